"""Users' data frames, arrays and lists as polars frames, without pandas or pyarrow."""

import datetime as dt
import numbers
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from fitwright.errors import InputError
from fitwright.io.header import unique_names

LISTS = (list, tuple, np.ndarray)
_FEW_ROWS = 32  # Up to here, taking a pandas frame apart by column costs more than its cells do.
_PLAIN = {float: pl.Float64, int: pl.Int64, str: pl.String, bool: pl.Boolean}


def as_frame(data: Any) -> pl.DataFrame:
    """Any table as a polars frame with unique names. Unnamed columns are "1", "2"..."""
    if isinstance(data, pl.DataFrame):
        names = unique_names(data.columns)
        renamed = {old: new for old, new in zip(data.columns, names, strict=True) if old != new}
        return data.rename(renamed) if renamed else data
    if _is_pandas_frame(data):
        return _from_pandas(data)
    if isinstance(data, list | tuple):
        return _from_matrix(np.array(data, dtype=object))
    if not isinstance(data, np.ndarray):
        import narwhals

        frame = narwhals.from_native(data, pass_through=True)
        if isinstance(frame, narwhals.LazyFrame):
            frame = frame.collect()
        if isinstance(frame, narwhals.DataFrame):
            return as_frame(frame.to_polars())
    return _from_matrix(np.asarray(data))


def _is_pandas_frame(data: Any) -> bool:
    return hasattr(data, "iloc") and data.ndim == 2


def with_named_index(data: Any) -> Any:
    """The named levels of a pandas index become the last columns, as in a Parquet file."""
    if not _is_pandas_frame(data):
        return data
    names = [name for name in data.index.names if name is not None and name not in data.columns]
    levels = {str(name): data.index.get_level_values(name) for name in names}
    return data.assign(**levels) if levels else data


def _from_pandas(data: Any) -> pl.DataFrame:
    names = unique_names(map(str, data.columns.tolist()))
    if len(data) <= _FEW_ROWS:
        cells = data.to_numpy(dtype=object)
        types = set(map(type, cells.flat))
        if types == {float} or (
            types == {float, int} and all(abs(it) < 2**63 for it in cells.flat)
        ):
            return pl.DataFrame(cells.tolist(), names, orient="row")
        return pl.DataFrame(list(map(from_objects, names, cells.T.tolist())))
    arrays = (
        column.to_numpy(dtype=None if isinstance(column.dtype, np.dtype) else object)
        for _, column in data.items()
    )
    return pl.DataFrame(list(map(_from_array, names, arrays)))


def _from_matrix(matrix: np.ndarray) -> pl.DataFrame:
    if matrix.ndim != 2:
        raise InputError(
            f"A table is a data frame, a 2-D array or rows of one length; got shape {matrix.shape}."
        )
    names = unique_names([""] * matrix.shape[1])
    if matrix.dtype in (np.float32, np.float64) and matrix.size:
        # Polars borrows contiguous columns. A copy of its own would never go back to the system.
        return pl.from_numpy(np.asfortranarray(matrix), schema=names, orient="row")
    return pl.DataFrame(list(map(_from_array, names, matrix.T)))


def _from_array(name: str, values: np.ndarray) -> pl.Series:
    if values.dtype.kind == "M":
        return pl.Series(name, values.astype("datetime64[us]"))
    if values.dtype.kind == "m":
        return pl.Series(name, values.astype("timedelta64[us]"))
    if values.dtype.kind in "fiub" and values.dtype.isnative and values.itemsize <= 8:
        return pl.Series(name, values)
    return from_objects(name, values.tolist())


def from_objects(name: str, cells: Sequence[object]) -> pl.Series:
    """Python objects as a column of their one type, or as text where the types are mixed.

    Lists and dicts stay Python objects, until they are spread into columns or turned into text.
    """
    types = set(map(type, cells)) - {type(None)}
    if len(types) > 1 or not types <= _PLAIN.keys():
        cells = [cell if type(cell) is str else _plain(cell) for cell in cells]
        types = set(map(type, cells)) - {type(None)}
    if any(issubclass(it, (*LISTS, dict)) for it in types):
        return pl.Series(name, cells, pl.Object)
    if types == {int, float}:
        return pl.Series(name, cells, pl.Float64, strict=False)
    if types == {dt.datetime}:
        return pl.Series(name, cells, pl.Datetime("us"))
    if types == {dt.timedelta}:
        return pl.Series(name, cells, pl.Duration("us"))
    if len(types) == 1 and (dtype := _PLAIN.get(next(iter(types)))):
        with suppress(OverflowError, TypeError):  # Integers past 64 bits are keys, kept as text.
            return pl.Series(name, cells, dtype)
    return _text_column(name, cells)


def objects_as_text(column: pl.Series) -> pl.Series:
    return _text_column(column.name, column.to_list()) if column.dtype == pl.Object else column


def _text_column(name: str, cells: Sequence[object]) -> pl.Series:
    return pl.Series(name, [None if cell is None else as_text(cell) for cell in cells], pl.String)


def _plain(cell: object) -> object:
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]")
    if isinstance(cell, np.generic) or (isinstance(cell, np.ndarray) and not cell.ndim):
        cell = cell.item()
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, float | Decimal | np.floating):
        return float(cell) if cell == cell else None
    if isinstance(cell, dt.datetime):
        moment = cell.astimezone(dt.UTC) if cell.tzinfo else cell
        return dt.datetime.combine(moment.date(), moment.time())
    if isinstance(cell, dt.date):
        return dt.datetime.combine(cell, dt.time())
    if isinstance(cell, dt.timedelta):
        return dt.timedelta(seconds=cell.total_seconds())
    if isinstance(cell, numbers.Complex) and not isinstance(cell, numbers.Real):
        raise InputError(
            "Complex data not supported: give the real and imaginary parts a column each."
        )
    return cell


def as_text(cell: object) -> str:
    """A cell as a file would spell it."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63:
        return str(int(cell))
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
