"""Columns that are left out, long tails, and other spellings of a category."""

import numpy as np
import polars as pl
import pytest
from made_columns import advice, found, later, prepared
from made_files import typed

from fitwright.modalities.table.prepare import prepare
from fitwright.recipe.data import DataOptions
from fitwright.recipe.validation import ValidationOptions

ROWS, CODES = 400, ("unused-column", "identifier")
RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.normal(size=(2, ROWS))
SHUFFLED = RANDOM.permutation(ROWS)
WORDS = ["".join(RANDOM.choice(list("abcdefgh"), 5)) for _ in range(200)]


def prose(*endings):
    """A sentence for each row. Given two endings, the second goes with positive NOISE."""
    rng = np.random.default_rng(len(endings))
    last = [endings[int(it > 0)] if endings else "" for it in NOISE]
    return [" ".join([*rng.choice(WORDS, 6), word]) for word in last]


def test_every_column_that_is_left_out_is_named_with_its_reason():
    constants = {f"c{at}": [1] * ROWS for at in range(20)}
    columns = {"x": X, "y": X + NOISE, "note": prose(), "void": [None] * ROWS, **constants}
    columns |= {"row_id": SHUFFLED, "mine": [0] * ROWS, "w": [1] * ROWS}
    made = prepared(columns, drop="mine", weight="w")
    unused, keys = (next(it for it in made.findings if it.code == code) for code in CODES)
    assert set(unused.columns) == {"note", "void", *constants}
    assert keys.columns == ("row_id",)
    assert {unused.severity, keys.severity} == {"note"}
    assert "'note' (free text); 'void' (empty); 'c0', " in unused.message
    assert unused.message.endswith("and 8 more (constant).")


@pytest.mark.parametrize(
    ("rows", "frequent", "share"),
    [(400, 3, 0.4), (400, 1, 0.05), (2000, 100, 0.4), (30_000, 1, 0.01)],
)
def test_frequent_levels_outlive_a_long_tail(rows, frequent, share):
    common = int(rows * share)
    cells = [f"big{at % frequent}" if at < common else f"v{at}" for at in range(rows)] + [None]
    table = typed({"x": cells})
    assert set(table.schema.categories[0].levels) == {"", *(f"big{at}" for at in range(frequent))}
    inputs = table.schema.inputs(pl.DataFrame({"x": ["big0", f"v{rows - 1}", "new"]}))
    assert (inputs.codes[:, 0] > 0).tolist() == [True, False, False]
    assert not inputs.unfamiliar


def test_a_placeholder_makes_no_category_of_an_identifier():
    assert typed({"x": ["N/A"] * 10 + [f"k{at}" for at in range(200)]}).kinds == {"x": "id"}


@pytest.mark.parametrize(
    ("name", "cells", "code"),
    [
        ("review", prose("awful", "superb"), "unused-column"),
        ("-review", ["none"] * 40 + prose("awful", "superb")[40:], "unused-column"),
        ("size", [f"about {it + 9:.4f} wide" for it in NOISE], "unused-column"),
        ("grade", NOISE.argsort().argsort(), "identifier"),
        ("atomic no", 7 * NOISE.argsort().argsort(), "identifier"),
        (
            "reading",
            [f"~{it + 9:.4f}" + "x" * (at % 2) for at, it in enumerate(NOISE)],
            "identifier",
        ),
    ],
)
@pytest.mark.parametrize("classes", [False, True])
def test_a_left_out_column_that_predicts_is_a_warning_whose_advice_works(
    name, cells, code, classes
):
    y = X + 2 * NOISE
    columns = {name: cells, "x": X, "y": y > 0 if classes else y}
    (finding,) = found(columns, code)
    assert (finding.severity, finding.columns) == ("warning", (name,))
    assert advice(finding)
    for options in advice(finding):
        assert all(it.severity == "note" for it in found(columns, code, **options))


@pytest.mark.parametrize(
    "columns",
    [
        {"note": prose(), "y": X + NOISE},
        {"note": prose("low", "high"), "sign": NOISE > 0, "y": (NOISE > 0) + X / 9},
        {"item": SHUFFLED, "y": X + NOISE},
        {"item": np.arange(ROWS), "y": np.repeat(list("cabd"), ROWS // 4)},
        {"item": np.arange(ROWS), "y": np.sort(NOISE)[::-1]},
        {"item": [f"S{at:04}" for at in range(ROWS)], "y": np.repeat(list("abab"), ROWS // 4)},
        {"Unnamed: 0": SHUFFLED, "y": SHUFFLED < ROWS / 2},
        {"PlantId": SHUFFLED, "y": SHUFFLED < ROWS / 2},
    ],
    ids=["idle", "redundant", "key", "by class", "by amount", "joined", "index", "named"],
)
def test_other_left_out_columns_are_only_noted(columns):
    made = prepared(columns | {"x": X}, seal=True)
    assert not made.train.schema.columns[0].used
    assert [it.severity for it in made.findings if it.code in CODES] == ["note"]


def test_only_training_rows_are_asked():
    later_rows = np.arange(ROWS) >= ROWS / 2
    columns = {
        "note": np.where(later_rows, prose("awful", "superb"), prose()),
        "at": np.arange(ROWS),
    }
    columns["y"] = NOISE > 0
    data, half = DataOptions(target="y", time_column="at"), ValidationOptions(test_share=0.5)
    for seal, severity in ((False, "warning"), (True, "note")):
        findings = prepare(pl.DataFrame(columns), data, half, None, 0, seal=seal).findings
        assert [it.severity for it in findings if it.code == "unused-column"] == [severity]


def test_a_table_that_is_mostly_free_text_is_a_warning():
    columns = {"title": prose(), "body": prose()[::-1], "x": X, "y": X + NOISE}
    (finding,) = found(columns, "unused-column")
    assert (finding.severity, finding.columns) == ("warning", ("title", "body"))
    assert not found(columns, "unused-column", **advice(finding)[0])


@pytest.mark.parametrize(
    ("name", "form"), [("dose", "{}"), ("a", "${}"), ("a", "{} kg"), ("serial", "{} days")]
)
def test_a_measurement_is_no_identifier(name, form):
    assert typed({name: [form.format(it) for it in SHUFFLED], "x": X}).kinds[name] == "numeric"


def test_another_spelling_of_one_known_category_is_that_category():
    trained, new = ["AA", "Aa", "New York"], ["new  york ", "NEW YORK", "aa", "Aa", "NewYork"]
    assert later(trained, new).codes[:, 0].tolist() == [3, 3, 0, 2, 0]
    assert later(trained, new, stored_by_0_2=True).codes[:, 0].tolist() == [0, 0, 0, 2, 0]
    target = typed({"y": ["no", "yes"]}, target="y").target()
    assert target.values(pl.DataFrame({"y": ["YES", "No"]})).tolist() == [1, 0]
