import numpy as np
import polars as pl
import pytest
from made_files import typed

from fitwright import limits
from fitwright.dataset.target import BLANK, UNKNOWN, Target
from fitwright.errors import InputError

RATINGS = [1, 2, 3, 4, 5] * 10


def target(cells, implied=None, **options):
    found = typed({"y": cells}, target="y", **options).target(implied)
    return Target.model_validate_json(found.model_dump_json())


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["zebra", "ant", "moth"], ("ant", "moth", "zebra")),
        (["2", "10", "1"], ("1", "2", "10")),
        ([2, 10, 1], (1, 2, 10)),
        ([1.0, 0.0], (0.0, 1.0)),
        ([True, False], (False, True)),
        (["TRUE", "FALSE"], ("FALSE", "TRUE")),
        (["7", "007", "07"], ("007", "07", "7")),
        (["+1", "-1"], ("-1", "+1")),
        (["None", "NA", "Some"], ("NA", "None", "Some")),
    ],
)
def test_classes_are_sorted_and_keep_their_spelling(cells, classes):
    found = target(cells * 5)
    assert repr(found.classes) == repr(classes)
    assert [classes[index] for index in found.values(pl.DataFrame({"y": cells}))] == cells


def test_blank_and_unknown_labels_are_told_apart():
    found = target(["0", "1", "1.0", "?", None])
    assert found.classes == ("0", "1")
    later = pl.DataFrame({"y": ["1.0", None, "NA", "2", "maybe"]})
    assert found.values(later).tolist() == [1, BLANK, BLANK, UNKNOWN, UNKNOWN]
    assert found.values(pl.DataFrame({"y": [1.0, np.nan]})).tolist() == [1, BLANK]
    assert target(["a", "b"]).values(later).tolist()[:3] == [UNKNOWN, BLANK, UNKNOWN]


@pytest.mark.parametrize(
    ("cells", "options", "positive"),
    [
        (["yes", "yes", "no"], {}, "yes"),
        (["spam", "spam", "not spam"], {}, "spam"),
        (["blick", "wug", "wug"], {}, "blick"),
        (["0", "1", "1"], {}, "1"),
        (["0", "1"], {"positive": 0}, "0"),
        (["FALSE", "TRUE"], {"positive": False}, "FALSE"),
    ],
)
def test_the_positive_class(cells, options, positive):
    found = target(cells, **options)
    assert (found.task, found.classes[found.positive]) == ("binary", positive)


def test_ratings_are_a_guess_that_follows_the_metric_and_yields_to_the_task():
    assert (target(RATINGS).task, target(RATINGS).guessed) == ("multiclass", True)
    assert target(RATINGS, "regression").task == "regression"
    assert not target(RATINGS, "regression").guessed
    assert target(RATINGS, "regression", task="classification").task == "multiclass"
    assert target(np.random.default_rng(0).poisson(8, 500)).task == "regression"
    assert target(list(range(26)) * 20).task == "multiclass"


def test_several_targets_are_regressed():
    table = typed({"a": ["0.5", None, "2"], "b": ["1", "2", "1"]}, target=["b", "a"])
    values = table.target().values(table.frame)
    np.testing.assert_array_equal(values, [[1, 0.5], [2, np.nan], [1, 2]])


def test_a_missing_code_stops_a_regression_until_it_is_settled():
    cells = np.r_[np.linspace(0, 12, 100), [-200] * 10]
    with pytest.raises(InputError, match=r"--missing -200.*data.not_missing=\[-200"):
        target(cells)
    frame = pl.DataFrame({"y": cells})
    assert np.isnan(target(cells, missing=-200).values(frame)).sum() == 10
    assert target(cells, not_missing=-200).values(frame).min() == -200


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["a", "a", None], {}, "only one value"),
        ([1.5, 1.5], {"task": "regression"}, "only one value"),
        ([None, None], {}, "no values"),
        (["a", "b"], {"task": "regression"}, "needs numbers"),
        (["a", "b", "c"], {"task": "binary"}, "3 classes"),
        (["good", "bad"], {"positive": "god"}, "Did you mean 'good'"),
        (np.linspace(0, 1, 100), {"task": "classification"}, "continuous"),
        ([f"c{n}" for n in range(limits.MAX_CLASSES + 1)] * 3, {}, "limit"),
        (["2020-03-25", "2020-03-26"], {}, "dates"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_target_is_refused(cells, options, message):
    with pytest.raises(InputError, match=message):
        target(cells, **options)
