import pickle
from pathlib import Path

import polars as pl
import pytest
import safetensors
import safetensors.numpy
from filelock import FileLock
from short_runs import ROWS, SHORT, as_options, contents

DATA = "data.csv --target y"


def refused(cli, words, *more):
    """The one line with which the command refuses, having changed no file."""
    before = contents(Path())
    ended = cli(*words.split(), *more)
    assert (ended.status, ended.out) == (2, ""), ended.err
    assert contents(Path()) == before
    (line,) = ended.err.splitlines()
    return line


@pytest.mark.parametrize("command", ["run", "train", "tune", "cv", "check", "init"])
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.csv --target y", "absent.csv"),
        (". --target y", "folder"),
        ("data.csv", "--target"),
        ("data.csv --target colur", "Did you mean 'colour'?"),
        ("one.csv --target y", "only one"),
        ("few.csv --target y", "Too few rows"),
        (f"{DATA} --recipe typo.yaml", "Did you mean 'train.epochs'?"),
        (f"{DATA} --recipe absent.yaml", "absent.yaml"),
        (f"{DATA} --set train.lr=-1", "train.lr cannot be"),
        (f"{DATA} --set train.lr", "key=value"),
        (f"{DATA} --set model.activation=rellu", "Did you mean 'relu'?"),
        (f"{DATA} --metric auk", "'auk'"),
        (f"{DATA} --seed many", "seed cannot be"),
        (f"{DATA} --drop absent", "'absent'"),
        (f"{DATA} --targte y", "Did you mean '--target'?"),
    ],
)
def test_every_command_that_reads_data_refuses(cli, command, words, message):
    ROWS.with_columns(y=pl.lit("yes")).write_csv("one.csv")
    ROWS.head(4).write_csv("few.csv")
    Path("typo.yaml").write_text("train: {epocs: 3}")
    assert message in refused(cli, f"{command} {words}")
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"run {DATA} --time soon", "like 90s, 5m"),
        (f"run {DATA} --time 0s", "like 90s, 5m"),
        (f"run {DATA} --workers 0", "cannot be 0"),
        (f"run {DATA} --trials -1", "search.trials cannot be"),
        (f"run {DATA} --method best", "'hyperband'"),
        (f"run {DATA} --test absent.csv", "absent.csv"),
        (f"run {DATA} --test narrow.csv", "test file cannot be used. The data has no column 'x1'"),
        (f"run {DATA} --test unlabelled.csv", "no column 'y'"),
        (f"run {DATA} --out data.csv", "is a file"),
        (f"run {DATA} --out .", "holds other files"),
        (f"run {DATA} --out data.csv/run", "Cannot write"),
        (f"run {DATA} --cluster=", "scheduler's address"),
        (f"tune {DATA} --method grid --recipe vast.yaml", "20,000 points"),
        (f"train {DATA} --trials 3", "does not apply"),
        (f"init {DATA} --out data.csv", "already exists"),
        ("predict absent data.csv", "no model at absent"),
        ("report .", "not a finished run"),
        ("trian", "invalid choice"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(cli, words, message):
    ROWS.drop("x1").write_csv("narrow.csv")
    ROWS.drop("y").write_csv("unlabelled.csv")
    Path("vast.yaml").write_text("search: {space: {train.epochs: {int: [1, 20000]}}}")
    assert message in refused(cli, words)
    assert not Path("runs").exists()


@pytest.fixture
def train(cli):
    options = as_options(SHORT)
    assert cli("train", *DATA.split(), "--out", "run", *options).status == 0
    return lambda words: refused(cli, f"{words} --target y --out run", *options)


@pytest.mark.parametrize("finished", [True, False])
def test_a_folder_that_holds_another_run_is_refused(train, finished):
    if not finished:
        Path("run/summary.json").unlink()
    assert "not the same settings" in train("train data.csv --seed 1")
    assert "not the same command" in train("tune data.csv")
    assert "not the same time limit" in train("train data.csv --time 1m")
    ROWS.with_columns(ROWS["x0"].clone().scatter(7, 0.5)).write_csv("data.csv")
    assert "not the same data" in train("train data.csv")


def test_a_folder_in_which_a_run_is_going_on_is_refused(train):
    Path("run/summary.json").unlink()
    with FileLock("run/.lock"):
        assert "Another fitwright is running" in train("train data.csv")


class Opener:
    def __reduce__(self):
        return open, ("opened", "w")


def test_a_cut_model_a_pickle_and_a_newer_format_are_refused_by_name(cli, train):
    model = Path("run/model.safetensors")
    Path("cut").write_bytes(model.read_bytes()[:-20])
    Path("pickled").write_bytes(pickle.dumps(Opener()))
    with safetensors.safe_open(model, "numpy") as file:
        header = file.metadata() | {"format_version": "99"}
    safetensors.numpy.save_file(safetensors.numpy.load_file(model), "newer", header)
    for name, message in {"cut": "cut short", "pickled": "pickle", "newer": "format 99"}.items():
        line = refused(cli, f"predict {name} data.csv --out out.csv")
        assert name in line and message in line


def test_an_output_never_replaces_an_input(cli, train):
    assert "overwrite the data" in refused(cli, "predict run data.csv --out data.csv")
    for words in ("predict run data.csv --out", "export run --onnx", "report run --out"):
        assert "model file" in refused(cli, f"{words} run/model.safetensors")
