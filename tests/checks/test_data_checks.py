import numpy as np
import polars as pl
import pytest
from made_tables import dataset, days, subjects, table, with_code
from sklearn import datasets

from fitwright.checks.data import check_data
from fitwright.dataset.split import make_folds
from fitwright.recipe.options import Recipe
from fitwright.recipe.validation import ValidationOptions

pytestmark = pytest.mark.filterwarnings("error")
NOISE = np.random.default_rng(9).normal(size=600)


def check(frame, **options):
    data = dataset(frame, **options)
    return check_data(data, make_folds(data, ValidationOptions(), 0), Recipe())


def brief(frame, **options):
    return [(f.code, f.severity, *f.columns) for f in check(frame, **options)]


@pytest.mark.parametrize("name", ["breast_cancer", "diabetes", "digits", "wine"])
def test_real_clean_tables_have_no_findings(name):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert brief(pl.DataFrame(x).with_columns(y=y)) == []


def test_a_wide_table_of_noise_has_no_leak():
    x = np.random.default_rng(0).normal(size=(40, 1500))
    assert brief(pl.DataFrame(x).with_columns(y=np.arange(40) % 2)) == []


@pytest.mark.parametrize(
    ("task", "leak", "severity"),
    [
        ("regression", pl.col("y").exp() * np.sign(NOISE), "error"),
        ("regression", pl.col("y") + 0.2 * NOISE, "warning"),
        ("binary", pl.when(pl.col("y") == "yes").then(pl.Series(NOISE)), "error"),
        ("binary", (pl.col("y") == "yes").xor(pl.Series(NOISE > 2)), "warning"),
        ("multiclass", pl.col("y") + pl.Series(np.arange(600) % 9).cast(pl.String), "error"),
    ],
    ids=["non-linear", "noisy", "blank or not", "with mistakes", "finer categories"],
)
def test_a_column_that_gives_the_target_away_is_named(task, leak, severity):
    (finding,) = check(table(600, task).with_columns(leak.alias("the leak")))
    assert (finding.code, finding.severity) == ("target-leak", severity)
    assert finding.fix.endswith("--drop 'the leak'.")


def test_a_leak_of_a_rare_class_is_found_among_many_rows():
    y = (np.arange(60_000) % 1500 == 0).astype(int)
    frame = table(60_000).with_columns(y=y, leak=y + np.resize(NOISE, len(y)) / 100)
    assert ("target-leak", "error", "leak") in brief(frame)


def test_the_last_value_of_a_series_is_no_leak_but_the_next_one_is():
    walk = NOISE.cumsum()
    frame = pl.DataFrame({"last": walk[:-1], "y": walk[1:]}).with_columns(days(599))
    assert brief(frame) == []
    assert [found[2] for found in brief(frame.with_columns(next=2 * pl.col("y")))] == ["next"]


@pytest.mark.parametrize("options", [{}, {"drop": "subject"}])
@pytest.mark.parametrize("frame", [subjects(), subjects(10, 10), subjects(100, 3, noise=0.3)])
def test_near_copies_name_the_column_to_group_by(frame, options):
    assert brief(frame, **options) == [("group-leak", "warning", "subject")]
    assert brief(frame, group="subject") == []


def test_near_copies_are_found_without_a_column():
    assert brief(subjects().drop("subject")) == [("group-leak", "warning")]


def test_folds_that_keep_subjects_whole_have_no_group_leak():
    frame = subjects().with_columns(fold=pl.col("subject") % 3)
    assert ("group-leak", "warning", "subject") not in brief(frame, fold_column="fold")


def test_a_target_that_changes_with_the_date_is_a_warning():
    day = np.arange(600) // 6
    frame = table(600, "regression").with_columns(days(100).gather(day), y=pl.col("y") + day / 20)
    assert brief(frame) == [("time-order", "warning", "day")]
    assert brief(frame, time_column="day") == []
    assert brief(frame.rename({"day": "birth_date"})) == []


def test_a_rare_class_is_named():
    (finding,) = check(table(21).with_columns(y=np.repeat(["a", "b", "odd"], [10, 10, 1])))
    assert finding.code == "rare-class"
    assert "'odd' (1 row)" in finding.message


@pytest.mark.parametrize(("every", "expected"), [(4, []), (10, ["note"]), (40, ["warning"])])
def test_imbalance_is_graded(every, expected):
    findings = check(table(600).with_columns(y=np.arange(600) % every == 0))
    assert [(f.code, f.severity) for f in findings] == [("imbalance", s) for s in expected]


def test_rows_in_time_order_without_a_date_get_a_note():
    rng, frame = np.random.default_rng(0), table(1000)
    rate = np.repeat(rng.normal(size=10), 100)
    chances = 1 / (1 + np.exp(1 - rate - frame["x0"].to_numpy()))
    frame = frame.with_columns(rate=rate, y=rng.random(1000) < chances)
    (note,) = with_code(check(frame), "time-order")
    assert note.severity == "note" and "--set validation.scheme=time" in note.fix
    assert with_code(check(pl.concat([frame, frame[-100:]])), "time-order")
    for other in (frame.sample(fraction=1, shuffle=True, seed=0), frame.sort("y")):
        assert not with_code(check(other), "time-order")


def test_extreme_targets_are_named_with_their_rows():
    frame = table(500, "regression")
    frame[[3, 77], "y"] = [1234.5, -812.0]
    (finding,) = with_code(check(frame), "extreme-target")
    assert "1234.5 in data row 4, -812 in data row 78" in finding.message
    assert "--missing -812 --missing 1234.5" in finding.fix
    assert not with_code(check(frame, missing=[-812, 1234.5]), "extreme-target")


def test_a_fix_can_be_pasted_whatever_the_column_is_called():
    frame = table(300, "regression").with_columns(pl.col("y").alias("-copy"))
    assert "give --drop=-copy." in with_code(check(frame), "target-leak")[0].fix


def test_a_leak_and_a_rare_label_name_their_target():
    frame = table(300, "regression").with_columns(z=pl.col("x2") * 3)
    assert "of the target 'z'" in check(frame, target=["y", "z"])[0].message
    frame = table(300).with_columns(always=1, seldom=np.arange(300) < 3)
    (finding,) = with_code(check(frame, target=["y", "always", "seldom"]), "rare-class")
    assert "'always' is never no, 'seldom' is yes in 3 rows" in finding.message
