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
        assert "earlier predictions" in refusal(cli, "predict stacked data.csv --out", name)
    keep = [f"--keep={name}" for name in rows.columns]
    for _ in range(2):
        assert cli("predict", "stacked", "stack.csv", "--out", "out.csv", *keep).status == 0


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out [1].parquet", "out"])
def test_predict_writes_over_an_empty_file_and_its_own_output(cli, name):
    Path(name).touch()
    keep_all = [f"--keep={column}" for column in pl.read_csv("new.csv").columns]
    sizes = []
    for keep in ([], keep_all, []):
        assert cli(*PREDICT.split(), name, *keep).status == 0
        sizes.append(Path(name).stat().st_size)
    assert 0 < sizes[2] < sizes[1]


@pytest.mark.parametrize(
    "earlier",
    [
        "prediction\n1.5\n",
        "id,prediction\n",
        "id,input_low,prediction,low,high,q_0.5\n7,1,2,1,3,2\n",
        "prediction,p_a b,p_c\na b,0.6,0.4\n",
        "prediction_a,low_a,high_a,prediction_b,low_b,high_b\n2,1,3,2,1,3\n",
        "prediction_a,p_a,prediction_b,p_b\n1,0.9,0,0.1\n",
        "store,day,step,prediction\nnorth,2020-01-01,1,3.5\n",
    ],
)
def test_predict_writes_over_another_models_predictions(cli, earlier):
    Path("out.csv").write_text(earlier)
    assert cli(*PREDICT.split(), "out.csv").status == 0
    assert pl.read_csv("out.csv").height == 20


def test_once_the_file_is_deleted_export_writes_there_and_then_over_its_own(cli):
    assert "delete it" in refusal(cli, EXPORT, "data.csv")
    Path("data.csv").unlink()
    assert [cli(*EXPORT.split(), "data.csv").status for _ in range(2)] == [0, 0]
