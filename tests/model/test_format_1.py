"""Files written in format 1 open whole, with the answers that they gave then."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fitwright.cli import main


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format_1", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("model", ["run", "model.safetensors"])
def test_predictions_are_those_that_were_kept(model):
    assert main(["predict", model, "new.csv", "--out", "now.csv"]) == 0
    kept = pl.read_csv(f"{Path(model).stem}_predictions.csv")
    assert_frame_equal(pl.read_csv("now.csv"), kept, abs_tol=1e-5)


def test_the_run_is_reported_and_compared(capfd):
    summary = json.loads(Path("run/summary.json").read_text(encoding="utf-8"))
    assert main(["report", "run"]) == 0
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert "=moth" in page
    assert f"{summary['test']['score']:.3f}"[:-1] in page
    capfd.readouterr()
    shutil.copytree("run", "copy")
    assert main(["compare", "run", "copy", "--json"]) == 0
    compared = json.loads(capfd.readouterr().out)
    assert [run["test"] for run in compared["runs"]] == [summary["test"]] * 2
    assert not compared["differences"]


@pytest.mark.parametrize("command", ["report", "compare"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "summary.json is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"format": 2}), "format 2, newer"),
    ],
)
def test_a_damaged_or_newer_run_is_refused(command, change, message, capfd):
    path = Path("run/summary.json")
    path.write_text(change(path.read_text(encoding="utf-8")), encoding="utf-8")
    assert main([command, "run"]) == 2
    assert message in capfd.readouterr().err
