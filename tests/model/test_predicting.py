import io
import json
import os

import numpy as np
import polars as pl
import pytest
from model.small_models import mixed, model
from short_runs import python
from sklearn.metrics import log_loss, mean_absolute_error

from fitwright.cli import main
from fitwright.io import delimited
from fitwright.workflow import predict

NEW = mixed(50, seed=1)
PROBABILITIES = ["p_=moth", "p_ant", "p_zebra"]


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs a command on a frame saved as rows.csv, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(name, rows, *options, task="multiclass", status=0):
        model(task).save("model.safetensors")
        content = rows if isinstance(rows, str) else rows.write_csv()
        (tmp_path / "rows.csv").write_text(content, encoding="utf-8")
        assert main([name, "model.safetensors", "rows.csv", *options]) == status
        return capfd.readouterr()

    return run


def as_spelt(text):
    return pl.read_csv(io.StringIO(text), infer_schema=False)


def probabilities(text):
    return as_spelt(text)[PROBABILITIES].cast(pl.Float64).to_numpy()


def test_a_row_comes_back_for_each_row_with_ids_kept_columns_and_named_classes(command):
    rows = NEW.with_columns(note=pl.lit(" 1,50 "), prediction=pl.lit("old"), y=None)
    out = command("predict", rows[:, ::-1], "--keep", "note", "--keep", "prediction").out
    written = as_spelt(out)
    assert written.columns == ["id", "note", "input_prediction", "prediction", *PROBABILITIES]
    assert written["id", "note"].equals(rows["id", "note"])
    assert written["prediction"].to_list() == [it.replace("=", "'=") for it in model().predict(NEW)]
    assert "'=moth" in written["prediction"]
    np.testing.assert_array_equal(probabilities(out), model().predict_proba(NEW))


def test_batches_change_nothing_and_a_sorted_file_does_not_drift(command, monkeypatch):
    rows = pl.concat([mixed()] * 4).sort("x0")
    whole = command("predict", rows)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 9000)
    monkeypatch.setattr(delimited, "_HEAD_CHARACTERS", 9000)
    monkeypatch.setattr(predict, "_OUTPUT_CELLS", 200)
    monkeypatch.setattr(predict, "_SAMPLE_CELLS", 3000)
    summary = json.loads(command("predict", rows, "--out", "p.parquet", "--json").out)
    assert summary["rows"] == len(rows)
    assert "drift" not in [finding["code"] for finding in summary["findings"]]
    written = pl.read_parquet("p.parquet")
    assert written["id"].equals(rows["id"])
    assert "=moth" in written["prediction"]
    np.testing.assert_allclose(written[PROBABILITIES], probabilities(whole.out), atol=1e-6)
    assert "drift" in command("predict", rows.with_columns(pl.col("x0") + 3)).err


def test_new_words_first_blanks_and_huge_cells_give_finite_answers_and_are_counted(command):
    rows = NEW.head(4).with_columns(
        colour=pl.Series(["pink", "teal", "red", "red"]), x0=pl.Series(["", "1e39", "inf", "1"])
    )
    out, err = command("predict", rows)
    np.testing.assert_allclose(probabilities(out).sum(1), 1)
    assert "2 in 'x0'" in err
    assert "2 in 'colour'" in err


def test_the_saved_schema_reads_codes_that_now_look_like_numbers(command):
    rows = NEW.filter(pl.col("code") != "x")
    out = command("predict", rows.with_columns(pl.col("code").cast(pl.Float64))).out
    np.testing.assert_array_equal(probabilities(out), model().predict_proba(rows))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (NEW.drop("sensor"), [], "no column 'sensor'"),
        (NEW, ["--keep", "twon"], "no column 'twon' to keep. Did you mean 'town'?"),
        (NEW, ["--threshold", "0.3"], "needs two classes"),
        (NEW, ["--quantile", "0.3"], "train.loss=mixture"),
        (NEW, ["--set", "train.lr=1"], "settled in training"),
        (NEW, ["--out", "rows.csv"], "would overwrite the data"),
        (NEW, ["--out", "model.safetensors"], "would be lost"),
        (NEW.write_csv() + "1,2\n", [], "Line 52 has 2 cells"),
    ],
    ids=range(8),
)
def test_a_refusal_is_one_line_and_writes_nothing(command, rows, options, message, tmp_path):
    out, err = command("predict", rows, "--out", "p.csv", *options, status=2)
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert {path.name for path in tmp_path.iterdir()} == {"rows.csv", "model.safetensors"}


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes and links")
def test_a_pipe_stays_a_pipe_and_a_link_stays_a_link(command, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    (link := tmp_path / "link.csv").symlink_to("real.csv")
    command("predict", NEW, "--out", "link.csv")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)  # The rows fit in the pipe's buffer.
    command("predict", NEW, "--out", "pipe")
    with open(reader) as received:  # noqa: PTH123
        assert received.read() == (tmp_path / "real.csv").read_text()
    assert pipe.is_fifo()
    assert link.is_symlink()


def test_python_reads_a_file_as_the_command_does(command, tmp_path):
    rows = NEW.select(it.name for it in model().schema.columns if it.name != "y")
    text = rows.write_csv(include_header=False, separator=";") + "\n"
    np.testing.assert_array_equal(
        probabilities(command("predict", text).out), model().predict_proba(tmp_path / "rows.csv")
    )
    np.testing.assert_array_equal(model().predict(tmp_path / "rows.csv"), model().predict(NEW))


def test_evaluate_leaves_out_blank_targets_and_takes_weights_new_to_the_model(command):
    weights = np.arange(1, 51) / 10
    rows = NEW.with_columns(NEW["y"].clone().scatter(0, None), w=weights, shop=np.arange(50) // 5)
    options = ["--weight", "w", "--group", "shop", "--json"]
    result = json.loads(command("evaluate", rows, *options).out)
    expected = log_loss(NEW["y"][1:], model().predict_proba(NEW[1:]), sample_weight=weights[1:])
    assert (result["rows"], result["score"]) == (49, pytest.approx(expected))
    assert result["low"] < expected < result["high"]
    assert "blank-target" in [finding["code"] for finding in result["findings"]]
    assert "Did you mean 'shop'?" in command("evaluate", rows, "--group", "shp", status=2).err
    assert "no column 'y'" in command("evaluate", NEW.drop("y"), status=2).err


def test_regression_is_predicted_and_scored_in_the_targets_units(command):
    rows = mixed(50, "regression", seed=1)
    predicted = as_spelt(command("predict", rows, task="regression").out)["prediction"]
    result = command("evaluate", rows, "--metric", "mae", "--json", task="regression").out
    expected = mean_absolute_error(rows["y"], predicted.cast(pl.Float64))
    assert json.loads(result)["score"] == pytest.approx(expected)


def test_predict_imports_nothing_that_only_training_needs(tmp_path):
    model().save(tmp_path / "model.safetensors")
    NEW.write_csv(tmp_path / "rows.csv")
    code = (
        "import sys; from fitwright.cli import main; assert not main(sys.argv[1:]); "
        "print({'optax', 'sklearn', 'scipy', 'pandas', 'optuna'} & set(sys.modules))"
    )
    out = python(code, "predict", tmp_path, tmp_path / "rows.csv", "--out", tmp_path / "p.csv")
    assert out == "set()\n"
