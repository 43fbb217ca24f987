"""Deciding whether a column's different cells are dates, and in which order."""

from collections.abc import Collection
from typing import Literal

import polars as pl

from fitwright.columns.dates import COMPACT_DAY, FILLER, MAY_BE_DATE, extended, to_dates, to_times
from fitwright.columns.identifiers import is_named_as_key
from fitwright.columns.number_spelling import slip_advice
from fitwright.errors import InputError
from fitwright.recipe.data import DataOptions

# "evident" is for dates that each show their own order, as 2020-03-25 does.
DateOrder = Literal["day first", "month first", "evident", "ambiguous", "time of day"]

_SURELY_DATES = 20  # So many different numbers are not all dates by chance.


def are_compact_dates(cells: pl.Series, options: DataOptions) -> bool:
    """Whether all are dates such as 20141013, or fillers. Fewer than three could be chance."""
    name, kind = cells.name, options.kinds.get(cells.name)
    cells = cells.filter(~cells.str.contains(FILLER.pattern))
    if kind is None and (len(cells) < 3 or name in options.target or is_named_as_key(name)):
        return False
    others = (~cells.str.contains(COMPACT_DAY.pattern)).sum()
    slips = 3 if len(cells) > _SURELY_DATES and name not in options.target else 0
    if kind == "numeric" or cells.is_empty() or others > slips:
        return False
    unread = cells.filter(to_dates(extended(cells), True).is_null())
    if kind is None and 0 < len(unread) <= slips:
        raise InputError(
            f"Column {name!r} holds dates such as 20200325, but {unread[0]!r:.60} is not one. "
            f"{slip_advice(name, unread, options)}"
        )
    return len(unread) <= slips


def date_order(cells: pl.Series, options: DataOptions) -> DateOrder | None:
    """None if the cells are neither dates nor times of day."""
    kind = options.kinds.get(cells.name)
    if kind == "date" or not cells.str.contains(r"^\d+$").all():
        cells = extended(cells)
    if kind == "numeric" or 2 * cells.str.contains(MAY_BE_DATE).sum() <= len(cells):
        return None
    orders = [True, False] if options.day_first is None else [options.day_first]
    read = {order: to_dates(cells, order) for order in orders}
    best = min(orders, key=lambda order: read[order].null_count())
    unread = cells.filter(read[best].is_null())
    if len(unread) and not to_times(cells).has_nulls():
        are_lap_times = cells.str.contains(r"^\d+:\d\d[.,]\d+$").any()  # 1:23.45
        return None if are_lap_times else "time of day"
    if 5 * len(unread) > len(cells) and kind != "date" and options.day_first is None:
        if (read[True].is_null() & read[False].is_null()).any():
            return None
    elif len(unread) == len(cells):
        return None
    if len(unread) and kind != "date":
        raise InputError(
            f"Column {cells.name!r} holds dates, but {unread[0]!r} is not one in the same order. "
            f"{slip_advice(cells.name, unread, options)}"
        )
    if len(orders) == 1 or read[True].null_count() != read[False].null_count():
        return "day first" if best else "month first"
    return "evident" if read[True].equals(read[False]) else "ambiguous"


def is_day_first(column: pl.Series, order: DateOrder, orders: Collection[DateOrder]) -> bool | None:
    """One file has one order, so any of its columns' `orders` settles an ambiguous one."""
    shown = {"day first", "month first"}.intersection(orders if order == "ambiguous" else [order])
    if order == "ambiguous" and len(shown) != 1:
        raise InputError(
            f"The dates in column {column.name!r}, such as {column.drop_nulls()[0]!r}, could have "
            "the day or the month first. Say which with --set data.day_first=true or false."
        )
    return "day first" in shown if shown else None
