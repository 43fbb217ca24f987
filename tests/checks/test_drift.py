import numpy as np
import polars as pl
import pytest
from made_tables import dataset, days, prepared, subjects, table

from fitwright.checks.drift import check_drift, check_test_period
from fitwright.dataset.drift import Profile
from fitwright.recipe.data import DataOptions
from fitwright.report.verdict import leak_warning

pytestmark = pytest.mark.filterwarnings("error")
TRAIN = dataset(table(1000))
PROFILE = Profile.model_validate_json(Profile.of(TRAIN.schema, TRAIN.inputs).model_dump_json())


def drifted(frame):
    return [f.columns for f in PROFILE.drift(TRAIN.schema, TRAIN.schema.inputs(frame))]


@pytest.mark.parametrize(
    "change",
    [
        pl.col("x1") + 0.7,
        pl.col("x1") * 100,
        pl.col("x1") * 0,
        pl.when(pl.col("x0") > 0.3).then("x1").alias("x1"),
        pl.col("colour").replace("red", "rot"),
        pl.col("colour").replace("red", "blue"),
    ],
)
def test_a_saved_profile_names_the_changed_column(change):
    assert drifted(table(400, seed=1).with_columns(change)) == [(change.meta.output_name(),)]


@pytest.mark.parametrize("rows", [0, 1, 5, 30, 200, 3000])
def test_rows_from_the_same_source_have_not_drifted(rows):
    assert [found for seed in range(1, 9) for found in drifted(table(rows, seed=seed))] == []


def test_later_dates_and_a_few_new_subjects_are_no_drift():
    timed = prepared(table().with_columns(days(300)), seal=True)
    assert check_drift(timed.train, timed.test.open()) == []
    grouped = prepared(subjects(15, 60), seal=True, group="subject")
    assert check_drift(grouped.train, grouped.test.open()) == []


def test_a_test_file_that_repeats_training_rows_is_a_warning():
    test = pl.concat([table(80, seed=1), table()[np.arange(20)]])
    result = prepared(table(), test_frame=test, seal=True)
    (finding,) = check_drift(result.train, result.test.open())
    assert (finding.code, finding.severity) == ("duplicate-rows", "warning")
    assert finding.message.startswith("20 of 100 test rows")


DAILY = table(400).with_columns(days(400))
STAMPED = table(400).with_columns(days(40).gather(np.arange(400) // 10))


@pytest.mark.parametrize(
    ("train", "test", "keys", "early"),
    [
        (DAILY[80:], DAILY[:80], {"time_column": "day"}, "80 of 80"),
        (DAILY[80:], DAILY[:80].reverse(), {}, "80 of 80"),
        (DAILY[80:], DAILY[:80], {"time_column": "day", "drop": "day"}, "80 of 80"),
        (DAILY[:320:2], DAILY[241::2], {"time_column": "day"}, "39 of 80"),
        (DAILY[:320], DAILY[320:], {"time_column": "day"}, None),
        (STAMPED[:325], STAMPED[325:], {"time_column": "day"}, None),
        (STAMPED[80:], STAMPED[:80], {}, None),
    ],
)
def test_a_test_file_must_come_after_rows_in_time_order(train, test, keys, early):
    result = prepared(train, test_frame=test, seal=True, **keys)
    findings = check_test_period(result.train, result.test.open(), DataOptions(**keys))
    assert [it.message[:8] for it in findings] == ([early] if early else [])
    assert bool(leak_warning(list(map(vars, findings)))) == bool(early)


def test_rows_left_out_to_keep_groups_apart_are_no_leak():
    frame = STAMPED.with_columns(shop=np.arange(400) % 10)
    findings = prepared(frame, seal=True, time_column="day", group="shop").findings
    assert [it.code for it in findings if it.severity == "warning"] == ["time-order"]
    assert not leak_warning(list(map(vars, findings)))
