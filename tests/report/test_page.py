import json
import shutil
from copy import deepcopy

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from fitwright.errors import InputError
from fitwright.phrases import figure
from fitwright.report.page import OPTION, render_page
from fitwright.report.summary import STEP_NAMES
from fitwright.workflow.redraw import write_report

EVERY_TASK = {
    "Activations",
    "Gradients",
    "Change in validation error",
    "Change in training error",
    "Search progress",
    "Which settings mattered",
    "Learning curves",
    "Permutation importance",
    "The worst-predicted rows",
}
CLASSES = {"ROC", "Precision and recall", "By threshold", "Calibration", "Confusion"}
FIGURES = {
    "binary": EVERY_TASK | CLASSES,
    "multiclass": EVERY_TASK | CLASSES | {"Augmented rows"},
    "regression": EVERY_TASK | {"Actual against predicted", "Residuals"},
    "train": {"Learning curves"},
}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a file at a phone's width, and fails on any error or any request for another."""
    page, heard, opened = browser.new_page(viewport={"width": 360, "height": 700}), [], []
    page.on("console", lambda message: heard.append(message.text))
    page.on("pageerror", lambda error: heard.append(str(error)))
    page.on("request", lambda request: heard.append(request.url))

    def go(path):
        opened.append(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield go
    page.close()
    assert heard == opened


def sticks_out(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def evidence_of(run):
    return json.loads((run.folder / "evidence.json").read_text())


@pytest.mark.parametrize("name", FIGURES)
def test_the_page_draws_every_figure_offline_and_fits_a_phone(name, runs, visit):
    run = runs(name)
    page = visit(run.folder / "report.html")
    captions = page.locator("figcaption").all_inner_texts()
    assert {
        it for it in FIGURES[name] if not any(text.startswith(it) for text in captions)
    } == set()
    steps = page.eval_on_selector_all("section", "all => all.map(it => it.id)")
    assert steps == [
        *(("data", "network", "final-fit") if name == "train" else STEP_NAMES),
        "recipe",
    ]
    drawn = "all => all.map(it => it.getTotalLength())"
    assert min(page.eval_on_selector_all("path.line, path.bars, path.cloud", drawn)) > 0
    score = run.summary["validation" if name == "train" else "test"]["score"]
    assert page.inner_text(".verdict .score") == figure(score)
    assert "layers" in page.text_content("#recipe pre")
    assert not sticks_out(page)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_markup_in_names_and_labels_is_shown_as_text(task, runs, visit, markup):
    page = visit(runs(task).folder / "report.html")
    text = page.inner_text("body")
    for written in (markup["script"], markup["image"], "<em>y</em>", r"\x1b[2J[/bold]"):
        assert written in text
    assert page.locator(".confusion .down").all_inner_texts() == runs(task).summary["classes"]
    assert page.locator("script, img, em, u").count() == 0


def test_a_leak_stands_beside_the_test_score_and_fails_the_verdict(runs, visit, markup):
    page = visit(runs("binary").folder / "report.html")
    assert "Do not trust" in page.inner_text("h1")
    assert markup["image"] in page.inner_text("p:has(.score) + .leak")
    assert markup["image"] in page.inner_text("#test .leak")
    assert visit(runs("regression").folder / "report.html").locator(".leak").count() == 0


def test_a_notebook_shows_the_verdict_and_keeps_its_own_style(runs, visit, markup, tmp_path):
    path = tmp_path / "notebook.html"
    card = runs("binary")._repr_html_()
    path.write_text(f"<!doctype html><meta charset=utf-8><p id=own>Cell</p>{card}", "utf-8")
    page = visit(path)
    assert markup["image"] in page.inner_text(".leak")
    assert page.eval_on_selector("#own", "it => getComputedStyle(it).marginTop") == "16px"
    assert page.locator("script, img, em").count() == 0


def test_a_huge_run_stays_under_two_megabytes(runs, visit, tmp_path):
    run = runs("multiclass")
    summary, evidence = deepcopy(run.summary), evidence_of(run)
    summary["classes"] = [f"{'a long label ' * 5}{k}" for k in range(1000)]
    column, trial = evidence["data"]["columns"][0], evidence["search"]["results"][0]
    evidence["data"] = {"columns": [column] * 20_000, "target": {"counts": list(range(1000))}}
    evidence["test"]["confusion"] = {"labels": summary["classes"][:31], "counts": [[999] * 31] * 31}
    evidence["first-epochs"]["layers"] *= 200
    evidence["search"]["results"] = [
        trial | {"trial": k, "score": 1 / (k + 1), "params": {"train.lr": k + 1.0}}
        for k in range(5000)
    ]
    (path := tmp_path / "huge.html").write_text(render_page(summary, evidence, ""), "utf-8")
    assert path.stat().st_size < 2_000_000
    assert not sticks_out(visit(path))


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_undefined_scores_and_skipped_steps_still_give_a_page(task, runs, visit, tmp_path):
    run = runs(task)
    summary, evidence = deepcopy(run.summary), evidence_of(run)
    test, nothing = summary["test"], dict.fromkeys(("score", "low", "high"))
    test |= nothing | {"selection_gap": None, "baselines": dict.fromkeys(test["baselines"])}
    test["versus"] |= nothing
    evidence |= {"overfit": {}, "test": {}}
    evidence["regularize"]["rungs"][1] |= {"change": nothing, "training_change": nothing}
    evidence["first-epochs"]["range_test"]["losses"] = [None] * len(
        evidence["first-epochs"]["range_test"]["rates"]
    )
    evidence["final-fit"]["curves"][0]["valid_loss"][-1] = None
    for trial in evidence["search"]["results"]:
        trial["score"] = None
    (path := tmp_path / "undefined.html").write_text(render_page(summary, evidence, ""), "utf-8")
    assert visit(path).inner_text(".score") == "undefined"
    assert "nan%" not in path.read_text("utf-8")


def test_a_redrawn_page_is_the_same_and_needs_no_model(runs, tmp_path):
    folder = runs("regression").folder
    for name in ("summary.json", "evidence.json", "recipe.yaml"):
        shutil.copy(folder / name, tmp_path)
    assert write_report(tmp_path).read_bytes() == (folder / "report.html").read_bytes()
    with pytest.raises(InputError, match="is not a page"):
        write_report(tmp_path, out=tmp_path / "summary.json")
    (tmp_path / "summary.json").write_text('{"format": 1}')
    with pytest.raises(InputError, match="damaged"):
        write_report(tmp_path)


@pytest.mark.parametrize(
    ("fix", "options"),
    [
        ("Give --drop 'a b', or --set train.lr=0.1.", ["--drop 'a b'", "--set train.lr=0.1"]),
        ("""Give --set 'k={'"'"'a'"'"': b}'.""", ["""--set 'k={'"'"'a'"'"': b}'"""]),
        ("Drop --group and give --missing -200.", ["--group", "--missing -200"]),
    ],
)
def test_the_options_in_a_fix_are_set_apart_whole(fix, options):
    assert OPTION.findall(fix) == options


def test_only_a_recipe_with_augmentation_has_a_preview(runs):
    assert "augmented" not in evidence_of(runs("binary"))["first-epochs"]
    shown = evidence_of(runs("multiclass"))["first-epochs"]["augmented"]
    before, after = np.array(shown["before"]), np.array(shown["after"])
    assert 0 < (before != after).mean() < 0.6
    assert ((after == before)[1:] | (after[1:] == before[:-1])).all()  # Kept, or the neighbour's.
