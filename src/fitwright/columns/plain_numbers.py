"""Finding the columns of text that hold nothing but plain numbers, in a few parallel passes."""

import numpy as np
import polars as pl

from fitwright.io.numerals import shows_point

_EXACT_DIGITS = 15  # A float holds every whole number of so many.


def plain_numbers(columns: dict[str, pl.Series]) -> tuple[set[str], set[str]]:
    """The columns of plain decimals, and those of plain integers."""
    frame = pl.DataFrame(
        [it for it in columns.values() if all(map(_is_float, it.head(3).to_list()))]
    )
    names, cell = frame.columns, pl.all()
    unpointed = {name for name in names if not shows_point(frame[name])}
    integers = _castable(frame, unpointed, pl.Int64)
    floats = _castable(frame, set(names) - integers, pl.Float64)
    proves_point = cell.str.contains(r"\.(\d?\d?$|\d{4})|(^|-)0?\.|\d{4}\.").any()
    padded = (cell.str.starts_with("0") & (cell.str.len_bytes() > 1)).any()
    decimals = (floats - unpointed) | _where(frame, floats & unpointed, proves_point)
    return decimals, integers - _where(frame, integers, padded)


def are_long_codes(column: pl.Series) -> bool:
    """Whether different whole numbers would become equal as floats."""
    if column.dtype not in (pl.String, pl.Int64, pl.UInt64, pl.Int128, pl.Decimal):
        return False
    if all(len(str(cell)) <= _EXACT_DIGITS for cell in spread_sample(column, 50).to_list()):
        return False
    if column.dtype == pl.String:
        column = column.str.strip_chars().cast(pl.Int128, strict=False)
    long = column.filter(column.cast(pl.Float64).abs() >= 10.0**_EXACT_DIGITS).unique()
    # Among timestamps in nanoseconds, a rare pair is that close.
    return long.cast(pl.Float64).n_unique() < 0.99 * len(long)


def spread_sample(column: pl.Series, count: int) -> pl.Series:
    """Up to `count` filled cells, from the whole length of the column."""
    filled = column.drop_nulls() if column.has_nulls() else column
    return filled.gather(np.arange(0, len(filled), len(filled) // count + 1))


def _castable(frame: pl.DataFrame, names: set[str], dtype: type[pl.DataType]) -> set[str]:
    unread = _each(frame, names, pl.all().cast(dtype, strict=False).null_count())
    return {name for name, count in unread.items() if count == frame[name].null_count()}


def _where(frame: pl.DataFrame, names: set[str], test: pl.Expr) -> set[str]:
    return {name for name, passed in _each(frame, names, test).items() if passed}


def _each(frame: pl.DataFrame, names: set[str], summary: pl.Expr) -> dict[str, int]:
    return frame[list(names)].select(summary).row(0, named=True) if names else {}


def _is_float(cell: str | None) -> bool:
    try:
        float(cell or 0)
    except ValueError:
        return False
    return True
