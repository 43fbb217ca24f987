"""The docs stay true: their examples run, their recipes are valid and their links work."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import yaml
from made_tables import days, table
from quick_compiling import quick_compiling  # noqa: F401

import fitwright
from benchmarks import __main__ as benchmarks
from fitwright.cli import main
from fitwright.cli.arguments import parser
from fitwright.recipe.keys import build
from fitwright.recipe.text import read_assignments, read_values

ROOT = Path(__file__).parents[1]
TUTORIAL = ROOT / "docs/tutorial.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCES = re.DOTALL | re.MULTILINE


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), FENCES)
    return [text for named, text in found if re.fullmatch(language, named)]


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language) and page != TUTORIAL]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def commands(text):
    """Each call of fitwright in a block of shell, as its arguments."""
    lines = [shlex.split(it, comments=True) for it in text.replace("\\\n", " ").splitlines()]
    return [words[1:] for words in lines if words[:1] == ["fitwright"]]


@pages_with("(?:sh)?")
def test_a_pages_commands_are_understood(page):
    for words in commands("".join(blocks(page, "(?:sh)?"))):
        build(read_assignments(getattr(parser().parse_args(words), "set", None) or []))


@pytest.mark.parametrize("topic", benchmarks.TOPICS)
def test_the_benchmark_commands_are_understood(topic):
    text = "".join(page.read_text("utf-8") for page in PAGES).replace("\\\n", " ")
    cited = [it.split() for it in re.findall(r"python -m benchmarks (\w[^`\n]*)", text)]
    assert {words[0] for words in cited} == benchmarks.TOPICS.keys()
    assert "benchmarks/" not in text
    for words in cited:
        if words[0] == topic:
            assert callable(benchmarks.parser(topic).parse_args(words).measure)


def test_the_tutorial_runs_from_start_to_end(tmp_path, monkeypatch):
    """As it is written, but for shorter training."""
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/tutorial_data.py"), run_name="__main__")
    shorter, names = ["--set", "train.epochs=2", "--set", "validation.folds=2"], {}
    more = {"run": [*shorter, "--trials", "0"], "train": shorter, "tune": shorter}
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", TUTORIAL.read_text("utf-8"), FENCES):
        if language == "python":
            exec(text, names)
        for words in commands(text) if language == "sh" else ():
            assert main(words + more.get(words[0], [])) == 0, words
    assert len(Path("next.csv").read_text().splitlines()) == 1 + 3 * 14


def a_readers_model():
    """The run, the ONNX file and the names that predicting.md takes its reader to have."""
    rows = table(60, columns=2).rename({"x0": "price", "colour": "city"}).drop("x1")
    rows = rows.with_columns(signed_up=days(20).sample(60, with_replacement=True, seed=0))
    recipe = {"preset": "textbook", "model.layers": [4], "train.epochs": 1}
    run = fitwright.train(rows, "y", recipe=recipe, out="runs/churn-run-1a2b3c4d", progress=False)
    assert main(["export", str(run.folder), "--onnx", "model.onnx"]) == 0
    return {"fitwright": fitwright, "np": np, "onnxruntime": onnxruntime, "frame": rows.drop("y")}


@pages_with("python")
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("page.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    runpy.run_path("page.py", a_readers_model() if page.name == "predicting.md" else {})


@pages_with("yaml")
def test_a_pages_recipes_are_valid(page):
    for text in blocks(page, "yaml"):
        build(read_values(yaml.safe_load(text)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_to_files(page):
    for link in re.findall(r"\]\(([^):#]+)[#)]", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link


def test_the_recipe_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "update_recipe.py"))
    stale = script["PAGE"].read_text("utf-8") != script["current_page"]()
    assert not stale, "Run: python docs/update_recipe.py"
