"""Deciding from a whole column whether it holds numbers, dates or words, and how they are spelt."""

from collections.abc import Iterable
from typing import Literal

import polars as pl

from fitwright.columns.date_spelling import are_compact_dates, date_order, is_day_first
from fitwright.columns.dates import COMPACT_DAY, FILLER, MAY_BE_DATE, iso_dates, to_times
from fitwright.columns.durations import has_short_clocks, shows_minutes_first
from fitwright.columns.number_spelling import (
    NumberReading,
    are_durations,
    are_numbers,
    likely_mark,
    limits_among,
    number_reading,
    units_among_words,
)
from fitwright.columns.plain_numbers import are_long_codes, plain_numbers, spread_sample
from fitwright.columns.units import units_in_use
from fitwright.errors import InputError
from fitwright.io.numerals import MISSING_WORDS, Mark
from fitwright.recipe.data import DataOptions
from fitwright.record import Record

_GLANCE, _LONG_GLANCE = 5, 500
_EARLY = 3 * 3600  # Clock times that are mostly below this are durations, and no times of day.
_PADDING = " \t\r\n\0\xa0\u2007\u202f\u3000\u200b\ufeff"


class Spelling(Record):
    """How the cells of one column are written."""

    kind: Literal["number", "date", "text"]
    missing: tuple[str, ...] = ()  # The user's own missing values, and fillers among dates.
    decimal: Mark = "point"
    grouped: bool = False  # The other mark separates thousands.
    settled: bool = False  # The user named the decimal mark.
    unit: str = ""
    day_first: bool | None = None  # None where every date shows its own order.
    time_of_day: bool = False
    units: tuple[str, ...] = ()  # Every currency, unit and percent sign, as in `units_in_use`.
    limits: bool = False  # Some cells are such as <1.
    duration: bool = False  # Read as seconds.
    short_clocks: bool = False  # Some cells are such as 12:30.
    minutes_first: bool | None = None  # 12:30 is minutes and seconds. None if nothing shows it.
    # Stored by 0.2.0, for which 12% is 12, and which reads no limits, durations, compact dates or
    # other spellings of a category.
    legacy: bool = True


def trimmed(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(_PADDING)


def trim(cell: str) -> str:
    return cell.strip(_PADDING)


def is_filled(cells: pl.Series, missing: Iterable[str]) -> pl.Series:
    """Which trimmed cells of a column of numbers or dates are neither blank nor such as NA."""
    words = [*MISSING_WORDS, *(word.lower() for word in missing)]
    return ~cells.str.to_lowercase().is_in(words).fill_null(True)


def different_cells(cells: pl.Series, missing: Iterable[str]) -> pl.Series:
    cells = trimmed(cells.unique(maintain_order=True))
    return cells.filter(is_filled(cells, missing))


def infer_spellings(frame: pl.DataFrame, options: DataOptions) -> dict[str, Spelling]:
    """Each column's spelling. What the cells cannot settle raises, naming the option that does."""
    number, date, text = (
        Spelling(kind=kind, missing=options.missing, settled=bool(options.decimal), legacy=False)
        for kind in ("number", "date", "text")
    )
    spellings, strings, readings, orders = {}, {}, {}, {}
    ordered = {*options.time_column, options.weight}  # These must be parsed, even if dropped.
    unparsed = {*options.drop, options.group, options.sequence} - ordered
    for name, dtype in frame.schema.items():
        kind = options.kinds.get(name)
        is_text = dtype == pl.String or (kind is not None and dtype in (pl.Categorical, pl.Enum))
        if kind in ("category", "id"):
            spellings[name] = text
        elif dtype == pl.Duration:
            spellings[name] = number.model_copy(update={"duration": True})
        elif dtype.is_numeric() or (kind == "numeric" and not is_text):
            spellings[name] = number
        elif dtype == pl.Time:
            spellings[name] = _as_times_of_day(date, frame[name])
        else:
            spellings[name] = date if dtype.is_temporal() else text
            if is_text and name not in unparsed:
                strings[name] = frame[name] if dtype == pl.String else frame[name].cast(pl.String)
    decimals, integers = plain_numbers(strings)
    spellings |= dict.fromkeys(decimals | integers, number)
    for name, spelling in spellings.items():
        if spelling is number and _holds_compact_dates(frame[name], options):
            spellings[name] = _with_fillers(date, frame[name])
    for name, column in strings.items():
        if name in decimals or name in integers or (cells := _candidates(column, options)) is None:
            continue
        if iso_dates(cells) is not None:
            spellings[name] = date
        elif are_compact_dates(cells, options):
            spellings[name] = _with_fillers(date, cells)
        elif (order := date_order(cells, options)) == "time of day":
            spellings[name] = _as_times_of_day(date, cells)
        elif order:
            orders[name] = order
        elif are_durations(trimmed(column), cells, options):
            spellings[name] = _as_durations(number, cells)
        else:
            if reading := number_reading(cells, options):
                readings[name] = reading
            spellings[name] = text.model_copy(update={"units": units_among_words(cells)})

    # One file has one decimal mark and one order of dates, so its columns settle one another.
    marks = {reading.evident_mark for reading in readings.values()} - {None}
    if decimals or pl.Float64 in frame.dtypes:
        marks.add("point")
    file_mark = marks.pop() if len(marks) == 1 else None
    for name, reading in readings.items():
        mark = options.decimal or reading.evident_mark or file_mark or likely_mark(reading)
        if are_numbers(trimmed(strings[name]), reading, mark, options):
            spellings[name] = _as_read(number, reading, mark)
    for name, order in orders.items():
        day_first = is_day_first(frame[name], order, orders.values())
        spellings[name] = date.model_copy(update={"day_first": day_first})

    never_codes = {*decimals, *options.kinds, *ordered}
    for name, spelling in spellings.items():
        if options.kinds.get(name) == "date" and spelling.kind != "date":
            raise InputError(f"Column {name!r} holds no dates. Write them as 2020-03-25.")
        if spelling.kind == "number" and name not in never_codes and are_long_codes(frame[name]):
            spellings[name] = text
    return spellings


def _as_read(number: Spelling, reading: NumberReading, mark: Mark) -> Spelling:
    values = reading.under(mark)
    cells = reading.cells.filter(values.is_not_null())
    found = {
        "decimal": mark,
        "unit": reading.unit,
        "grouped": reading.cells.str.contains("," if mark == "point" else r"\.").any(),
        "units": units_in_use(cells, values.drop_nulls()),
        "limits": not limits_among(cells, reading.unit).is_empty(),
    }
    return number.model_copy(update=found)


def _as_durations(number: Spelling, cells: pl.Series) -> Spelling:
    short = has_short_clocks(cells)
    order = shows_minutes_first(cells) if short else None
    found = {"duration": True, "short_clocks": short, "minutes_first": order}
    return number.model_copy(update=found)


def _as_times_of_day(date: Spelling, column: pl.Series) -> Spelling:
    cells = different_cells(column.cast(pl.String), date.missing)
    short = has_short_clocks(cells)
    are_late = (to_times(cells).dt.epoch("s") >= _EARLY).sum() > len(cells) / 2
    order = False if short or are_late else None
    found = {"time_of_day": True, "short_clocks": short, "minutes_first": order}
    return date.model_copy(update=found)


def _with_fillers(date: Spelling, column: pl.Series) -> Spelling:
    cells = _digits(column, date.missing)
    fillers = cells.filter(cells.str.contains(FILLER.pattern))
    return date.model_copy(update={"missing": (*date.missing, *sorted(fillers))})


def _candidates(column: pl.Series, options: DataOptions) -> pl.Series | None:
    """The column's different cells, unless they are plainly words."""
    cells = different_cells(column, options.missing)
    if options.kinds.get(column.name) or cells.is_empty():
        return cells
    with_digits = cells.str.contains(rf"^(\W|[A-Z]{{1,3}}[ $])*\d|^-?PT?-?\d|{MAY_BE_DATE}").sum()
    return cells if 2 * with_digits >= len(cells) else None


def _holds_compact_dates(numbers: pl.Series, options: DataOptions) -> bool:
    """A few cells are checked first, so that a column of other numbers costs next to nothing."""
    start = numbers.head(_GLANCE).to_list()
    if all(cell is None or cell != cell or FILLER.match(str(cell)) for cell in start):
        start = list(set(spread_sample(numbers, _LONG_GLANCE).to_list()))
    if not any(COMPACT_DAY.match(str(cell)) for cell in start):
        return False
    return are_compact_dates(_digits(numbers, options.missing), options)


def _digits(column: pl.Series, missing: Iterable[str]) -> pl.Series:
    """The different cells, with whole floats spelt as `CellReader` spells them."""
    cells = column.unique().cast(pl.String)
    if column.dtype.is_float():
        cells = cells.str.strip_suffix(".0")
    return different_cells(cells, missing)
