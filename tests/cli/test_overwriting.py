import shutil
from pathlib import Path

import polars as pl
import pytest
from short_runs import ROWS, SHORT, as_options, contents

OLD = Path(__file__).parents[1] / "fixtures/format_1"
PREDICT, EXPORT = "predict run new.csv --out", "export run --onnx"


@pytest.fixture(autouse=True)
def old_run(cli):
    """A model of format 1 knows nothing of its training file but the columns."""
    shutil.copytree(OLD / "run", "run")
    shutil.copy(OLD / "new.csv", "new.csv")


def refusal(cli, words, out):
    before = contents(Path())
    ended = cli(*words.split(), out)
    assert ended.status == 2 and contents(Path()) == before
    (line,) = ended.err.splitlines()
    assert str(out) in line
    return line


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("table.csv", b"a,b,y\n1,2,3\n"),
        ("table.onnx", b"a,b,y\n1,2,3\n"),
        ("header.csv", b"a,b,y\n"),
        ("prices.csv", b"day,high,low\n1,2,3\n"),
        ("tests.csv", b"gene,p_value,q_value\na,0.1,0.2\n"),
        ("dates.csv", b"id,prediction_date\n1,2020-01-01\n"),
        ("labels.csv", b"text,prediction\ngood,positive\n"),
        ("reviewed.csv", b"id,prediction,p_no,p_yes,checked\n1,no,0.9,0.1,ok\n"),
        ("scored.csv", b"id,x,z,prediction\n1,2,3,0.5\n"),
        ("checked.csv", b"id,actual,prediction\n1,2,2.5\n"),
        ("genes.csv", b"gene,prediction,p_value\na,up,0.01\n"),
        ("other_model.csv", b"prediction,p_a b,p_c\na b,0.6,0.4\n"),
        ("notes.txt", b'A "prediction\n'),
        ("wide.csv", "a;b\nŁódź;2\n".encode("utf-16")),
        ("cut.parquet", b"PAR1\x00\x01"),
        ("cut.csv.gz", b"\x1f\x8b\x08\x00"),
        ("bytes", bytes(range(8, 256))),
    ],
)
def test_a_file_of_another_kind_is_refused(cli, name, content):
    Path(name).write_bytes(content)
    Path(link := f"link-{name}").symlink_to(name)
    for words in (PREDICT, EXPORT):
        assert "exists and does not hold" in refusal(cli, words, name)
        assert "exists and does not hold" in refusal(cli, words, link)


def test_a_link_that_is_named_as_a_page_is_not_one(cli):
    Path("page.html").symlink_to("data.csv")
    assert "not a page" in refusal(cli, "report run --out", "page.html")


def test_a_runs_own_files_are_refused_even_if_empty(cli):
    Path("run/trials.jsonl").write_text("")
    for words in (PREDICT, EXPORT):
        for path in [*Path("run").iterdir(), Path("run/report.html")]:
            refusal(cli, words, path)
    assert cli(*PREDICT.split(), "run/predictions.csv").status == 0


def test_the_training_table_is_refused_even_if_it_looks_like_predictions(cli):
    rows = ROWS.select("x0", "x1", prediction="x2")
    rows.write_csv("stack.csv")
    rows.write_parquet("copy.parquet")
    words = ["stack.csv", "--target", "prediction", "--out", "stacked", *as_options(SHORT)]
    assert cli("train", *words).status == 0
    for name in ("stack.csv", "copy.parquet"):
        words = "predict stacked data.csv --keep x0 --keep x1 --out"
        assert "training data" in refusal(cli, words, name)
    keep = [f"--keep={name}" for name in rows.columns]
    for _ in range(2):
        assert cli("predict", "stacked", "stack.csv", "--out", "out.csv", *keep).status == 0


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out [1].parquet", "out"])
def test_predict_writes_over_an_empty_file_and_its_own_output(cli, name):
    Path(name).touch()
    keep_all = [f"--keep={column}" for column in pl.read_csv("new.csv").columns]
    assert [cli(*PREDICT.split(), name, *keep_all).status for _ in range(2)] == [0, 0]
    assert "delete it" in refusal(cli, PREDICT, name)  # The kept columns would be lost.
    Path(name).unlink()
    assert cli(*PREDICT.split(), name).status == 0


def test_predictions_with_a_column_added_are_refused(cli):
    assert cli(*PREDICT.split(), "out.csv").status == 0
    pl.read_csv("out.csv").with_columns(p_checked=1).write_csv("out.csv")
    assert "this command writes" in refusal(cli, PREDICT, "out.csv")


def test_a_name_that_is_escaped_for_spreadsheets_is_still_ours(cli):
    pl.read_csv("new.csv").with_columns(pl.lit(1).alias("=a,b")).write_csv("new.csv")
    assert [cli(*PREDICT.split(), "out.csv", "--keep", "=a,b").status for _ in range(2)] == [0, 0]


def test_once_the_file_is_deleted_export_writes_there_and_then_over_its_own(cli):
    assert "delete it" in refusal(cli, EXPORT, "data.csv")
    Path("data.csv").unlink()
    assert [cli(*EXPORT.split(), "data.csv").status for _ in range(2)] == [0, 0]
