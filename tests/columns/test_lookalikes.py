"""Cells and headers that look like something else."""

import datetime as dt

import pytest
from made_files import saved, typed

from fitwright.errors import InputError
from fitwright.io.read import stream_table
from fitwright.recipe.data import DataOptions


def test_a_stray_note_after_trailing_commas_shifts_no_column(tmp_path):
    rows = [f"{k % 2},{k * 1.5},{k + 0.25},{'check' * (k == 7)}" for k in range(30)]
    with pytest.raises(InputError, match="one more cell than the header"):
        typed(saved(tmp_path, "\n".join(["y,a,b", *rows])))


def test_a_thousands_separator_does_not_merge_labels():
    table = typed(
        {"x": range(40), "y": ["5", "50", "500", "5,000"] * 10}, target="y", task="multiclass"
    )
    target = table.target()
    assert len(set(target.values(table.frame).tolist())) == 4


def test_a_first_column_may_be_called_number_of(tmp_path):
    rows = [f"{k % 5},{k * 1.5}" for k in range(30)]
    assert "# of rooms" in typed(saved(tmp_path, "\n".join(["# of rooms,price", *rows]))).kinds


def test_a_typed_time_of_day_is_a_feature():
    table = typed({"at": [dt.time(k % 24, k % 60) for k in range(50)], "x": range(50)})
    assert table.kinds["at"] == "date"
    assert len(set(table.inputs.numbers[:, 0])) == 50


def test_a_dropped_time_column_is_still_read():
    days = [f"2021-03-{k + 1:02}" for k in range(28)]
    table = typed({"day": days, "x": range(28)}, time_column="day", drop="day")
    assert table.spellings["day"].kind == "date"


def test_rows_of_separators_alone_are_no_data(tmp_path):
    with pytest.raises(InputError, match="no rows"):
        list(stream_table(saved(tmp_path, "a,b\n,\n,\n,\n"), DataOptions(), ["a", "b"]))
