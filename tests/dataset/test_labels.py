"""What a target is taken for: classes in several spellings, counts, labels, tags and extremes."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from made_files import typed

from fitwright.columns.extremes import extreme_rows
from fitwright.dataset.target import Target
from fitwright.dataset.target_findings import target_findings
from fitwright.errors import InputError


def target(columns, implied=None, **options):
    columns = columns if isinstance(columns, dict) else {"y": columns}
    found = typed(columns, target=list(columns), **options).target(implied)
    return Target.model_validate_json(found.model_dump_json())


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["yes", "yes", "Yes", "No", "No", "no", "NO "], ("No", "yes")),
        (["Y", "Y", "y", "N"], ("N", "Y")),
        (["M", "M", "m", "F"], ("F", "M")),
        (["not spam", "not spam", "not  spam", "spam"], ("not spam", "spam")),
        (["Köln", "Köln", "KÖLN", "Bonn", "Ulm"], ("Bonn", "Köln", "Ulm")),
    ],
)
def test_one_label_in_several_spellings_is_one_class(cells, classes):
    found = target(cells * 4)
    assert found.classes == classes
    assert found.values(pl.DataFrame({"y": cells})).min() == 0
    (note,) = target_findings(found)
    assert (note.code, note.severity) == ("similar-labels", "note")
    assert len(target(cells * 4, merge_labels=False).classes) > len(classes)


@pytest.mark.parametrize(
    "cells",
    [
        ["AA", "Aa", "aa"],
        ["AABB", "AaBb", "aabb", "AAbb"],
        ["a", "A", "b", "B"],
        ["Co", "CO", "Ni"],
    ],
)
def test_codes_that_differ_by_case_stay_apart_and_are_named(cells):
    found = target(cells * 4)
    assert sorted(found.classes) == sorted(cells)
    assert "separate classes" in target_findings(found)[0].message


def test_the_positive_class_may_be_given_in_any_of_its_spellings():
    found = target(["cat", "cat", "Cat", "dog"] * 3, positive="Cat")
    assert found.classes[found.positive] == "cat"


@pytest.mark.parametrize("rows", [150, 400, 20_000])
@pytest.mark.parametrize("mean", [0.15, 0.4, 1, 2.5])
def test_counts_are_regressed(rows, mean):
    draws = [np.random.default_rng(seed).poisson(mean, rows) for seed in range(10)]
    tasks = [target(counts).task for counts in draws if counts.max() > 1]
    assert tasks.count("regression") >= 0.8 * len(tasks)


@pytest.mark.parametrize(
    "sizes",
    [
        {0: 100, 1: 100, 2: 100},
        {0: 1200, 1: 380, 2: 70, 3: 65},
        {1: 4900, 2: 330, 3: 30, 4: 90, 5: 115},
        {1: 20, 2: 60, 3: 300, 4: 400, 5: 30},
        {0: 500, 1: 100, 9: 5},
    ],
)
def test_classes_of_unequal_size_are_not_counts(sizes):
    assert target(np.repeat(list(sizes), list(sizes.values()))).task == "multiclass"


def test_several_yes_or_no_columns_are_labels():
    columns = {
        "a": ["0", "1", "1.0", None],
        "b": ["Yes", "no", "no", "yes"],
        "c": [True, False] * 2,
    }
    found = target(columns)
    assert found.task == "multilabel"
    expected = [[0, 1, 1], [1, 0, 0], [1, 0, 1], [np.nan, 1, 0]]
    np.testing.assert_array_equal(found.values(pl.DataFrame(columns)), expected)
    assert target({"a": [0, 1], "b": [1, 0]}, "regression").task == "regression"
    assert target({"a": [0, 1], "b": [1, 2]}).task == "regression"
    with pytest.raises(InputError, match="'b' holds other values"):
        target({"a": [0, 1], "b": ["cat", "dog"]})
    with pytest.raises(InputError, match="'a' must hold only 0 and 1"):
        found.values(pl.DataFrame(columns).with_columns(a=2))


@pytest.mark.parametrize(
    "cells",
    [
        ["news", "sport", "news sport", None, "news tech", "tech"],
        ["new york;food", "new york", "food"],
        ["['a']", "['a', 'b']", "['b']", "[]"],
    ],
)
def test_a_column_of_tags_is_told_how_to_become_labels(cells):
    with pytest.raises(InputError, match=r"lists of tags.*column of 0 and 1"):
        target(cells * 5)
    assert target(cells * 5, task="classification").task == "multiclass"


@pytest.mark.parametrize(
    "cells",
    [
        ["very good", "good", "bad", "very bad"],
        ["strongly agree", "agree", "neutral", "disagree", "strongly disagree"],
        ["Paris, France", "Lyon, France", "Monaco"],
        ["spam", "not spam"],
    ],
)
def test_labels_of_several_words_are_not_tags(cells):
    assert len(target(cells * 5).classes) == len(cells)


@pytest.mark.parametrize(("code", "count"), [(-9999, 1), (-9999, 3), (99999, 2)])
def test_even_one_missing_code_stops_a_regression(code, count):
    cells = np.r_[np.random.default_rng(0).normal(100, 10, 3000), [code] * count]
    with pytest.raises(InputError, match=f"in {count} row.*--missing {code}"):
        target(cells)
    assert target(cells, missing=code).task == target(cells, not_missing=code).task == "regression"


def test_a_long_tail_is_seldom_extreme_and_a_slip_always():
    rng = np.random.default_rng(0)
    assert sum(len(extreme_rows(rng.lognormal(0, 1.2, 2000))) > 0 for _ in range(200)) <= 4
    assert not len(extreme_rows(np.r_[np.zeros(500), 3.0, 40.0][:-1]))
    values = rng.normal(50, 5, 500)
    values[[7, 90]] = 5123, -4000
    assert extreme_rows(values).tolist() == [7, 90]


@pytest.mark.parametrize(
    ("seen", "clipped"),
    [
        ([0, 7], [0, 9]),
        ([2, 7], [0, 9]),
        ([-1, 7], [-9, 9]),
        ([-3, 0], [-9, 0]),
        ([0.2, 1], [0, 1]),
    ],
)
def test_bounds_follow_the_training_values(seen, clipped):
    bounded = target([0.5, 1.5, 2.5]).bounded_by(np.array(seen, float)[:, None])
    assert bounded.clipped(np.array([[-9.0], [9.0]])).ravel().tolist() == clipped


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["news;art", "news", "art", "art;tv", "tv"], ";"),
        (["news, art", "news", "art", "art,tv", " tv", "tv, news"], ", "),
        (["['news', 'art']", "['news']", "['art']", "['tv']", "[]"], ", "),
        (['["news","art"]', '["news"]', '["art"]', '["tv"]'], ","),
        (["news art", "news", "art", "art  tv", "tv", "tv news"], " "),
        (["news|art", "news", "art", "tv"], "|"),
    ],
)
def test_the_advice_for_tags_makes_a_column_of_each(cells, separator):
    with pytest.raises(InputError, match=re.escape(f"separated by {separator!r}")) as refusal:
        target(cells * 5)
    made = eval(str(refusal.value).split("`")[1], {"df": pd.DataFrame({"y": cells})})
    assert list(made.columns) == ["art", "news", "tv"]
    assert target({name: made[name].tolist() for name in made}).task == "multilabel"


def test_a_label_written_as_one_or_blank_keeps_its_rows():
    columns = {"a": [1, None, None, 1], "b": ["yes", None, "yes", None], "c": [0, 1, 0, None]}
    found = target(columns)
    expected = [[1, 1, 0], [0, 0, 1], [0, 1, 0], [1, 0, np.nan]]
    np.testing.assert_array_equal(found.values(pl.DataFrame(columns)), expected)
    assert target_findings(found)[0].columns == ("a", "b")


def test_a_label_that_is_mostly_blank_but_sometimes_no_is_refused():
    with pytest.raises(InputError, match="'a' is blank in 6 rows and no in only 1"):
        target({"a": [1, 1, 1, 0] + [None] * 6, "b": [0, 1] * 5})
    assert not target({"a": [1, 0] + [None] * 8, "b": [0, 1] + [None] * 8}).blank_is_no


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("huge", [1e300, -1.7e308])
def test_a_target_too_large_to_square_is_refused_by_its_row(huge):
    cells = np.r_[np.random.default_rng(0).normal(size=50), huge]
    with pytest.raises(InputError, match="in data row 51, too large"):
        target(cells).values(pl.DataFrame({"y": cells}))


def test_a_missing_code_is_said_to_blank_inputs_too():
    y = np.r_[np.random.default_rng(0).normal(size=99), 9999]
    with pytest.raises(InputError, match="--missing 9999, which also blanks that value in 'price'"):
        typed({"price": [9999, 12_500] * 50, "y": y}, target="y").target(None)
