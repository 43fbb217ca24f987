"""The docs stay true: their examples run, their recipes are valid and their links work."""

import re
import runpy
from pathlib import Path

import pytest
import yaml
from quick_compiling import quick_compiling  # noqa: F401

from fitwright.recipe.keys import build
from fitwright.recipe.text import read_values

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    """A block right after `<!-- not run -->` is left out, as one that needs a cluster must be."""
    pattern = rf"(?<!<!-- not run -->\n)^```{language}\n(.*?)^```"
    return re.findall(pattern, page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(blocks(page, "python"))
    Path("page.py").write_text(code, "utf-8")
    if re.search(r"^(import|from) ", code, re.MULTILINE):
        runpy.run_path("page.py")
    else:  # Without an import they are fragments, on a reader's own model.
        compile(code, page.name, "exec")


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
