import datetime as dt
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from fitwright.io import hashes
from fitwright.io.hashes import row_hashes

COLUMNS = {
    "floats": [0.5, -1e300, float("nan"), 0.0, None],
    "integers": [0, -1, 2**53, 2**53 + 1, None],
    "flags": [True, False, None],
    "words": ["", "\0", "\1", "Łódź", "12345678abcdefgh", "abcdefgh12345678", None],
    "dates": [dt.date(1969, 1, 1), dt.date(2020, 3, 25), None],
    "times": [dt.time(1), dt.time(2), None],
    "durations": [dt.timedelta(1), dt.timedelta(2), None],
    "decimals": [Decimal("1.5"), Decimal("2.5"), None],
    "bytes": [b"\xff", b"\xfe", None],
    "lists": [[1, 2], [2, 1], [], [None], [0], None],
    "objects": [{"a": 1, "b": 2}, {"a": 2, "b": 1}, None],
    "blanks": [None],
}


def test_hashes_are_those_that_run_folders_already_hold():
    frame = pl.DataFrame({name: (cells * 3)[:3] for name, cells in COLUMNS.items()})
    assert row_hashes(frame).tolist() == [
        17893650963498951075,
        4129678973082429121,
        18175787642495820812,
    ]


@pytest.mark.parametrize("name", COLUMNS)
def test_only_equal_cells_hash_alike_wherever_they_stand(name, monkeypatch):
    monkeypatch.setattr(hashes, "_CHUNK_ROWS", 2)
    cells = COLUMNS[name]
    found = row_hashes(pl.DataFrame({name: cells + cells[::-1]})).tolist()
    assert len(set(found)) == len(cells)
    assert found == found[::-1]


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        ([0.5, -2.0], pl.Float32),
        ([1, -2], pl.Int8),
        (["b", "a"], pl.Categorical),
        ([dt.datetime(2020, 3, 25)], pl.Datetime("ns")),
        ([[1, 2]], pl.Array(pl.Int64, 2)),
    ],
)
def test_the_way_a_value_is_held_does_not_count(cells, dtype):
    frame = pl.DataFrame({"x": cells})
    np.testing.assert_array_equal(row_hashes(frame.cast(dtype)), row_hashes(frame))


def test_the_rows_of_a_grid_all_differ():
    grid = pl.DataFrame(np.indices((50, 50, 50)).reshape(3, -1).T)
    for frame in (grid, grid.cast(pl.Float64), grid.cast(pl.String)):
        assert len(np.unique(row_hashes(frame))) == frame.height
