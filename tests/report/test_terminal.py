import shutil
from copy import deepcopy

import pytest
from rich.cells import cell_len

from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.phrases import figure
from fitwright.recipe.keys import build
from fitwright.report import live, terminal
from fitwright.report.summary import Step
from fitwright.report.verdict import in_words
from fitwright.workflow.compare import compare
from fitwright.workflow.describe import inspect


@pytest.fixture(autouse=True)
def narrow(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


def flowing(text):
    """The words of a text that has no control character and fits 80 columns."""
    assert all(line.isprintable() and cell_len(line) <= 80 for line in text.splitlines())
    return " ".join(text.split())


def finding(code, severity="warning", words=12):
    message, fix = "長い evidence " * words, f"Give --drop {code}."
    return {"code": code, "severity": severity, "message": message, "fix": fix, "columns": []}


@pytest.mark.parametrize("name", ["binary", "multiclass", "regression", "train"])
def test_the_summary_gives_the_score_on_one_screen(name, runs, capsys):
    summary = runs(name).summary | {"folder": "runs/here"}
    terminal.show_summary(summary)
    shown = capsys.readouterr().out
    assert len(shown.splitlines()) < 24
    scored = summary.get("test", summary["validation"])
    for part in ("'<em>y</em>'", figure(scored["score"]), "runs/here/report.html"):
        assert part in flowing(shown)
    assert ("95% interval" in shown) == ("test" in summary)


@pytest.mark.parametrize("words", [1, 12, 500])
def test_many_findings_still_fit_and_the_leak_stays_beside_the_score(words, runs, markup):
    summary = runs("binary").summary | {"folder": "runs/here"}
    others = [finding(f"fault-{k}", "error", words) for k in range(30)]
    text = terminal.summary_text(summary | {"findings": others + summary["findings"]})
    assert len(text.splitlines()) < 23
    before, after = flowing(text).split("Baseline")
    assert f"target-leak in {markup['image']!r}" in before
    assert "--drop fault-0" in after and "In the report: fault-" in after


def test_check_prints_every_finding_in_full(runs):
    summary = {k: v for k, v in runs("train").summary.items() if k not in ("folder", "validation")}
    findings = [finding(f"fault-{k}") for k in range(20)]
    text = flowing(terminal.summary_text(summary | {"command": "check", "findings": findings}))
    assert text.count("evidence") == 20 * 12 and "20 warnings" in text


@pytest.mark.parametrize(
    ("gap", "said"),
    [
        ((-2, -3, -1), "Clearly better"),
        ((2, 1, 3), "Clearly worse"),
        ((-1, -3, 1), "Ahead of"),
        ((1, -1, 3), "Behind"),
        ((1, None, None), "Behind"),
        ((-1, None, None), "Ahead of"),
    ],
)
def test_the_baseline_is_beaten_only_beyond_noise(gap, said, runs):
    summary = deepcopy(runs("regression").summary) | {"findings": []}
    test, best = summary["test"], summary["test"]["versus"]["baseline"]
    test["versus"] |= dict(zip(("score", "low", "high"), gap, strict=True))
    test["baselines"] = {best: test["score"] - gap[0]}
    test["beaten_by"] = [best] if (gap[1] or 0) > 0 else []
    assert in_words(summary).versus.startswith(said)
    assert ("within noise" in in_words(summary).versus) == (
        gap[1] is not None and gap[1] < 0 < gap[2]
    )


def test_progress_in_a_log_is_plain_lines_on_standard_error(capsys, markup):
    leak = Finding("target-leak", "warning", "", columns=("paid",))
    with live.live_progress() as progress:
        for step in (Step("data", markup["escape"], [leak]), Step("test", "AUC is 1.")):
            progress.step_began(step.name)
            progress.working("default", 0.5)
            progress.step_ended(step, 1.0)
    out, err = capsys.readouterr()
    assert not out
    assert flowing(err) == (
        r"warn 1 data 1.0 s \x1b[2J[/bold] ok 9 test 1.0 s AUC is 1. "
        "This score may be too good. Suspected leak: target-leak in 'paid'."
    )


def test_progress_on_a_terminal_shows_the_job_in_hand(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    with live.live_progress() as progress:
        progress.step_began("search")
        progress.working("trial-7", 0.5)
    assert "trial-7" in capsys.readouterr().err


def test_inspection_shows_names_and_cells_as_text(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("[red]a,b\n" + "1,[/x]\n2,\x1b[2J\n,[/x]\n" * 5)
    terminal.show_inspection(inspect(path, build({})))
    shown = flowing(capsys.readouterr().out)
    assert "15 rows" in shown and "[red]a numeric 5" in shown and r"[/x], \x1b[2J" in shown


def test_compare_shows_scores_leaks_and_only_what_differs(runs, capsys, monkeypatch):
    names = ["regression", "train", "binary", "multiclass"]
    made = [runs(name) for name in names]
    monkeypatch.chdir(made[0].folder.parent)
    folders = [run.folder.relative_to(run.folder.parent) for run in made]
    pair = compare(folders[:2])
    assert pair["differences"]["train.lr"] == [made[0].model.recipe.train.lr, 0.02]
    assert pair["differences"]["search.trials"] == [4, None]
    assert "model.layers" not in pair["differences"] and not pair["cautions"]
    terminal.show_comparison(compare(folders))
    shown = flowing(capsys.readouterr().out)
    assert f"{figure(made[2].summary['test']['score'])} (leak?)" in shown
    assert figure(made[3].summary["test"]["score"]) in shown
    assert "differ in their data, metrics" in shown


def test_compare_refuses_what_is_not_a_whole_run(runs, tmp_path):
    whole = runs("train").folder
    with pytest.raises(InputError, match="not a finished run"):
        compare([whole, tmp_path])
    shutil.copytree(whole, tmp_path / "broken")
    (tmp_path / "broken/summary.json").write_text('{"format": 1}')
    with pytest.raises(InputError, match="damaged"):
        compare([whole, tmp_path / "broken"])


def test_the_summary_gives_each_label_and_calls_no_repeated_row_unseen(runs):
    summary = deepcopy(runs("regression").summary) | {"folder": "runs/here", "findings": []}
    summary["test"]["by_label"] = {"news": 0.9, "art": 0.5}
    text = flowing(terminal.summary_text(summary))
    assert "By label news 0.9000; art 0.5000" in text and "unseen rows" in text
    assert "unseen" not in terminal.summary_text(
        summary | {"findings": [finding("duplicate-rows")]}
    )
