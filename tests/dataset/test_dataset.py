import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from made_tables import days, prepared, subjects, table, with_code

from fitwright.errors import InputError
from fitwright.modalities.table.prepare import labelled
from fitwright.recipe.data import DataOptions

pytestmark = pytest.mark.filterwarnings("error")


def with_cells(frame, name, rows, value):
    return frame.with_columns(frame[name].clone().scatter(rows, value))


def test_the_test_rows_are_a_seeded_stratified_share():
    frame = table().sort("y")
    result = prepared(frame, seal=True)
    test = result.test.open()
    assert sorted([*result.train.rows, *test.rows]) == list(range(300))
    assert len(test) == len(result.test) == 60
    assert test.y.mean() == pytest.approx(result.train.y.mean(), abs=0.015)
    np.testing.assert_array_equal(test.inputs.numbers[:, 0], frame["x0"].gather(test.rows))
    assert result.split == (
        "60 random rows are sealed for the test, and the other 240 rows are split into 5 "
        "stratified folds."
    )
    assert result.test.digest == prepared(frame, seal=True, drop="x1").test.digest
    assert result.test.digest != prepared(frame, seal=True, seed=1).test.digest


def test_test_cells_do_not_reach_the_schema_or_the_training_rows():
    clean = prepared(table(), seal=True)
    rows = clean.test.open().rows
    frame = with_cells(with_cells(table(), "colour", rows, "pink"), "x0", rows[:5], None)
    changed = prepared(frame, seal=True)
    assert changed.train.schema == clean.train.schema
    np.testing.assert_array_equal(changed.train.inputs.numbers, clean.train.inputs.numbers)
    assert changed.test.open().inputs.unfamiliar == {"x0": 5, "colour": 60}


def test_a_test_file_is_checked_by_its_names_and_only_parsed_when_opened():
    with pytest.raises(InputError, match=r"test file cannot be used.*no column 'y'"):
        prepared(table(), seal=True, test_frame=table(20).drop("y"))
    result = prepared(table(), seal=True, test_frame=table(20).with_columns(x0=pl.lit("junk")))
    assert (len(result.train), len(result.test)) == (300, 20)
    with pytest.raises(InputError, match="'x0' held numbers"):
        result.test.open()


def test_the_times_of_new_rows_are_read_as_in_training():
    written = days(60).dt.strftime("%d/%m/%Y")
    train = prepared(table(60).with_columns(written), time_column="day").train
    data = DataOptions(target="y", time_column="day")
    new = labelled(table(10).with_columns(written[:10]), train.schema, train.target, data)
    np.testing.assert_array_equal(new.times, train.times[:10])


def test_groups_and_time_hold_for_the_test_rows():
    frame = subjects().with_columns(days(240).shuffle(seed=0))
    grouped = prepared(frame, seal=True, group="subject")
    sides = [set(frame["subject"].gather(s.rows)) for s in (grouped.train, grouped.test.open())]
    assert not sides[0] & sides[1]
    timed = prepared(frame, seal=True, time_column="day")
    assert timed.train.times.max() < timed.test.open().times.min()
    both = prepared(frame, seal=True, time_column="day", group="subject")
    lost = 240 - len(both.train) - len(both.test)
    assert with_code(both.findings, "time-order")[0].message.startswith(f"{lost} rows are left")


def test_unusable_rows_are_left_out_and_counted():
    frame = with_cells(table(), "y", [0, 7], None).with_columns(w=np.arange(300) % 100 * 0.5)
    result = prepared(frame, weight="w")
    assert [finding.message for finding in result.findings] == [
        "Left out for a blank target: 2 of 300 rows.",
        "Left out for a weight of zero: 2 of 300 rows.",
    ]
    assert set(range(300)) - set(result.train.rows) == {0, 7, 100, 200}
    np.testing.assert_array_equal(result.train.weights, frame["w"].gather(result.train.rows))


def test_identifiers_and_a_guessed_task_are_reported():
    frame = table().with_row_index("customer_id").with_columns(y=np.arange(300) % 5 + 1)
    findings = {finding.code: finding for finding in prepared(frame).findings}
    assert findings["identifier"].columns == ("customer_id",)
    assert "--task regression" in findings["guessed-task"].fix


def test_long_keys_stay_apart_and_blank_groups_stand_alone():
    keys = [2**60 + row % 2 if row < 20 else None for row in range(30)]
    groups = prepared(table(30).with_columns(g=pl.Series(keys)), group="g").train.groups
    assert sorted(np.bincount(groups)) == [1] * 10 + [10, 10]


def test_ten_rows_are_enough():
    result = prepared(table(10, "regression"), seal=True)
    assert (len(result.train), len(result.test)) == (8, 2)


@pytest.mark.parametrize(
    ("frame", "options", "reason"),
    [
        (table(9), {"seal": True}, "Too few rows.* 9 samples"),
        (table(1), {}, "1 sample to"),
        (table().with_columns(w=-1), {"weight": "w"}, "negative in 300 of its rows"),
        (table().with_columns(w=0), {"weight": "w"}, "weight of zero"),
        (table(), {"weight": "colour"}, "must hold numbers"),
        (table().with_columns(w=(pl.col("y") == "no") * 1), {"weight": "w"}, "only one class"),
        (table().select("y", same=1), {}, "No column is left.*'same' .constant"),
        (with_cells(table(), "colour", 3, None), {"fold_column": "colour"}, "blank in 1 of"),
    ],
)
def test_unusable_data_is_refused(frame, options, reason):
    with pytest.raises(InputError, match=reason):
        prepared(frame, **options)


def test_new_rows_say_what_could_not_be_scored():
    result = prepared(table().with_columns(w=2.0), weight="w")
    saved = result.train.schema, result.train.target, DataOptions(weight="w")
    new = labelled(with_cells(with_cells(table(40, seed=1), "y", 0, None), "y", 5, "maybe"), *saved)
    assert (len(new), new.y[4], new.weights) == (39, -2, None)
    assert [f.code for f in new.findings] == ["blank-target", "no-weights", "unseen-class"]
    with pytest.raises(InputError, match="is one of the model's classes"):
        labelled(table(40).with_columns(y=pl.lit("?!")), *saved)


def test_preparing_and_drift_import_neither_scikit_learn_nor_scipy():
    code = (
        "import sys, fitwright.modalities.table.prepare, fitwright.dataset.drift;"
        "sys.exit(bool({'sklearn', 'scipy'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
