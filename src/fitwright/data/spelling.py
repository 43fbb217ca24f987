"""Deciding from a whole column whether it holds numbers, dates or words, and how they are spelt."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel, ConfigDict

from fitwright.data.dates import MAY_BE_DATE, iso_dates, to_dates, to_times
from fitwright.data.numbers import MISSING_WORDS, UNIT, Mark, bare, shows_point, to_numbers
from fitwright.data.phrases import kind_option
from fitwright.errors import InputError
from fitwright.recipe.data import DataOptions

_CODE = r"^\s*(0\d+|\d{20,})\s*$"  # 007 is not 7, and no float holds a twenty-digit key.
_PADDING = " \t\r\n\0\xa0\u2007\u202f\u3000\u200b\ufeff"


class Spelling(BaseModel):
    """How the cells of one column are written."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    kind: Literal["number", "date", "text"]
    missing: tuple[str, ...] = ()  # The user's own missing values.
    decimal: Mark = "point"
    grouped: bool = False  # The other mark separates thousands.
    settled: bool = False  # The user named the decimal mark.
    unit: str = ""
    day_first: bool | None = None  # None where every date shows its own order.
    time_of_day: bool = False


@dataclass(frozen=True)
class NumberReading:
    """A column's different cells, read under each decimal mark."""

    cells: pl.Series
    unit: str
    point: pl.Series
    comma: pl.Series

    @classmethod
    def of(cls, cells: pl.Series, unit: str) -> "NumberReading":
        digits = bare(cells, unit)
        return cls(cells, unit, to_numbers(digits, "point"), to_numbers(digits, "comma"))

    def under(self, mark: Mark) -> pl.Series:
        return self.point if mark == "point" else self.comma

    @property
    def evident_mark(self) -> Mark | None:
        lead = self.comma.null_count() - self.point.null_count()
        return "point" if lead > 0 else "comma" if lead < 0 else None

    @property
    def doubtful(self) -> pl.Series:
        """Cells such as 1,234, whose value depends on the mark."""
        return self.cells.filter(self.point != self.comma)


def trimmed(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(_PADDING)


def trim(cell: str) -> str:
    return cell.strip(_PADDING)


def is_filled(cells: pl.Series, missing: Iterable[str]) -> pl.Series:
    """Which trimmed cells of a column of numbers or dates claim to hold a value."""
    words = [*MISSING_WORDS, *(word.lower() for word in missing)]
    return ~cells.str.to_lowercase().is_in(words).fill_null(True)


def different_cells(cells: pl.Series, missing: Iterable[str]) -> pl.Series:
    cells = trimmed(cells.unique(maintain_order=True))
    return cells.filter(is_filled(cells, missing))


def sole_mark(marks: Iterable[Mark | None]) -> Mark | None:
    evident = set(marks) - {None}
    return evident.pop() if len(evident) == 1 else None


def infer_spellings(frame: pl.DataFrame, options: DataOptions) -> dict[str, Spelling]:
    """Each column's spelling. What the cells cannot settle raises, naming the option that does."""
    number, date, text = (
        Spelling(kind=kind, missing=options.missing, settled=bool(options.decimal))
        for kind in ("number", "date", "text")
    )
    spellings, strings = {}, []
    unread = {*options.drop, options.group, options.sequence} - {
        *options.time_column,
        options.weight,
    }
    for name, dtype in frame.schema.items():
        if dtype.is_numeric() or dtype == pl.Duration:
            spellings[name] = number
        elif dtype == pl.Time:
            spellings[name] = date.model_copy(update={"time_of_day": True})
        else:
            spellings[name] = date if dtype.is_temporal() else text
        if options.kinds.get(name) in ("category", "id"):
            spellings[name] = text
        elif options.kinds.get(name) == "numeric" and dtype != pl.String:
            spellings[name] = number
        elif dtype == pl.String and name not in unread:
            strings.append(name)
    decimals, integers = _plain_numbers(frame, strings)
    plain = decimals | integers
    marks: list[Mark] = ["point"] if decimals or pl.Float64 in frame.dtypes else []
    spellings |= dict.fromkeys(plain, number)
    readings, dates = {}, {}
    for name in (name for name in strings if name not in plain):
        if (cells := _candidates(frame[name], options)) is None:
            continue
        if iso_dates(cells) is not None:
            spellings[name] = date
        elif found := _date_orders(cells, options):
            dates[name] = found
        elif reading := _number_reading(cells, options):
            readings[name] = reading
    file_mark = sole_mark([*marks, *(reading.evident_mark for reading in readings.values())])
    for name, reading in readings.items():
        mark = options.decimal or reading.evident_mark or file_mark or _likely_mark(reading)
        if _are_numbers(frame[name], reading, mark, options):
            grouped = reading.cells.str.contains("," if mark == "point" else r"\.").any()
            spellings[name] = number.model_copy(
                update={"decimal": mark, "unit": reading.unit, "grouped": grouped}
            )
    for name, found in dates.items():
        spellings[name] = date.model_copy(update=_settle_order(name, found, dates, frame))
    for name, kind in options.kinds.items():
        if kind == "date" and name in spellings and spellings[name].kind != "date":
            raise InputError(f"Column {name!r} holds no dates. Write them as 2020-03-25.")
    return spellings


def _plain_numbers(frame: pl.DataFrame, names: list[str]) -> tuple[set[str], set[str]]:
    """The columns of plain decimals and of plain integers, found in a few parallel passes."""
    names = [name for name in names if all(map(_is_float, frame[name].head(3).to_list()))]
    cell = pl.all()
    unpointed = {name for name in names if not shows_point(frame[name])}
    integers = _castable(frame, unpointed, pl.Int64)
    floats = _castable(frame, set(names) - integers, pl.Float64)
    proves_point = cell.str.contains(r"\.(\d?\d?$|\d{4})|(^|-)0?\.|\d{4}\.").any()
    padded = (cell.str.starts_with("0") & (cell.str.len_bytes() > 1)).any()
    decimals = (floats - unpointed) | _where(frame, floats & unpointed, proves_point)
    return decimals, integers - _where(frame, integers, padded)


def _castable(frame: pl.DataFrame, names: set[str], dtype: type[pl.DataType]) -> set[str]:
    unread = _each(frame, names, pl.all().cast(dtype, strict=False).null_count())
    return {name for name, count in unread.items() if count == frame[name].null_count()}


def _where(frame: pl.DataFrame, names: set[str], test: pl.Expr) -> set[str]:
    return {name for name, passed in _each(frame, names, test).items() if passed}


def _each(frame: pl.DataFrame, names: set[str], summary: pl.Expr) -> dict[str, Any]:
    return frame[list(names)].select(summary).row(0, named=True) if names else {}


def _is_float(cell: str | None) -> bool:
    try:
        float(cell or 0)
    except ValueError:
        return False
    return True


def _candidates(column: pl.Series, options: DataOptions) -> pl.Series | None:
    """The column's different cells, unless they are plainly words."""
    cells = different_cells(column, options.missing)
    if options.kinds.get(column.name) or cells.is_empty():
        return cells
    with_digits = cells.str.contains(rf"^(\W|[A-Z]{{1,3}}[ $])*\d|{MAY_BE_DATE}").sum()
    return cells if 2 * with_digits >= len(cells) else None


def _date_orders(cells: pl.Series, options: DataOptions) -> list[dict[str, bool | None]]:
    """The ways in which the cells read as dates: none, one, or both day first and month first."""
    kind = options.kinds.get(cells.name)
    if kind == "numeric" or 2 * cells.str.contains(MAY_BE_DATE).sum() <= len(cells):
        return []
    orders = [True, False] if options.day_first is None else [options.day_first]
    read = {order: to_dates(cells, order) for order in orders}
    best = min(orders, key=lambda order: read[order].null_count())
    unread = cells.filter(read[best].is_null())
    if len(unread) and not to_times(cells).has_nulls():
        return [{"time_of_day": True}]
    if 5 * len(unread) > len(cells) and kind != "date" and options.day_first is None:
        if (read[True].is_null() & read[False].is_null()).any():
            return []
    elif len(unread) == len(cells):
        return []
    if len(unread) and kind != "date":
        raise InputError(
            f"Column {cells.name!r} holds dates, but {unread[0]!r} is not one in the same order. "
            f"Mend it, or read it as missing with --missing. {_kind_hint(cells.name)}"
        )
    if len(orders) == 1 or read[True].null_count() != read[False].null_count():
        return [{"day_first": best}]
    return [{}] if read[True].equals(read[False]) else [{"day_first": order} for order in orders]


def _settle_order(
    name: str, found: list[dict], columns: Mapping[str, list[dict]], frame: pl.DataFrame
) -> dict:
    """One file has one order, so a column that shows it settles the others."""
    if len(found) == 1:
        return found[0]
    shown = {ways[0].get("day_first") for ways in columns.values() if len(ways) == 1} - {None}
    if len(shown) == 1:
        return {"day_first": shown.pop()}
    raise InputError(
        f"The dates in column {name!r}, such as {frame[name].drop_nulls()[0]!r}, could have the "
        "day or the month first. Say which with --set data.day_first=true or false."
    )


def _number_reading(cells: pl.Series, options: DataOptions) -> NumberReading | None:
    forced = options.kinds.get(cells.name) == "numeric"
    if not forced and cells.str.contains(_CODE).any() and not cells.str.contains(r"\d[.,]\d").any():
        return None
    units = cells.str.extract(UNIT).drop_nulls()
    shared = 2 * len(units) > len(cells) > 2 and units.n_unique() == 1
    reading = NumberReading.of(cells, units[0] if shared else "")
    readable = (reading.point.is_not_null() | reading.comma.is_not_null()).sum()
    return reading if forced or 2 * readable >= len(cells) else None


def _likely_mark(reading: NumberReading) -> Mark:
    """The mark where no cell of the file proves it, as when all are like 1,234 or 567."""
    doubtful = reading.doubtful
    if doubtful.is_empty():
        return "point"
    # Beside 567, 1,234 is a count. Beside 2 or alone, 1.234 is a fraction.
    has_hundreds = ((reading.point == reading.comma) & (reading.point.abs() >= 100)).any()
    if ("," in doubtful[0]) == has_hundreds:
        return "point"
    raise InputError(
        f"In column {doubtful.name!r}, {doubtful[0]!r} could have a decimal mark or a thousands "
        "separator. Name the decimal mark with --set data.decimal=point or comma."
    )


def _are_numbers(
    column: pl.Series, reading: NumberReading, mark: Mark, options: DataOptions
) -> bool:
    """Whether the column is numbers, or codes such as 1, 2, x. A slip among measurements raises."""
    values = reading.under(mark)
    words, values = reading.cells.filter(values.is_null()), values.drop_nulls()
    if words.is_empty() or options.kinds.get(column.name) == "numeric":
        return True
    measured = len(values) > 20 or (values != values.round()).any()
    slips = len(words) <= 3 or 100 * len(words) <= len(values)
    mixed_marks = not (reading.point.is_null() & reading.comma.is_null()).any()
    if measured and (slips or mixed_marks):
        row = (trimmed(column) == words[0]).arg_true()[0] + 1
        raise InputError(
            f"Column {column.name!r} holds numbers, but data row {row} has {words[0][:60]!r}. Mend "
            f"it, or read it as missing with --missing. {_kind_hint(column.name)}"
        )
    return False


def _kind_hint(name: str) -> str:
    return f"If the column holds codes, give {kind_option(name, 'category')}."
