"""Deciding from a whole column whether it holds numbers, dates or words, and how they are spelt."""

from collections.abc import Iterable
from typing import Any, Literal

import polars as pl

from fitwright.columns.date_spelling import are_compact_dates, date_orders, settle_order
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
from fitwright.columns.units import units_in_use
from fitwright.errors import InputError
from fitwright.io.numerals import MISSING_WORDS, Mark, shows_point
from fitwright.recipe.data import DataOptions
from fitwright.record import Record

_GLANCE, _LONG_GLANCE = 5, 500
_EXACT_DIGITS = 15  # A float holds every whole number of so many.
_EARLY = 3 * 3600  # Clock times that are mostly below this are durations, and no times of day.
_PADDING = " \t\r\n\0\xa0\u2007\u202f\u3000\u200b\ufeff"


class Spelling(Record):
    """How the cells of one column are written."""

    kind: Literal["number", "date", "text"]
    missing: tuple[str, ...] = ()  # The user's own missing values.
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
        Spelling(kind=kind, missing=options.missing, settled=bool(options.decimal), legacy=False)
        for kind in ("number", "date", "text")
    )
    spellings, strings = {}, []
    forced = [name for name, kind in options.kinds.items() if kind in ("numeric", "date")]
    as_text = pl.selectors.by_name(forced, require_all=False) & pl.selectors.by_dtype(
        pl.Categorical, pl.Enum
    )
    frame = frame.with_columns(as_text.cast(pl.String)) if forced else frame
    unread = {*options.drop, options.group, options.sequence} - {
        *options.time_column,
        options.weight,
    }
    for name, dtype in frame.schema.items():
        if dtype.is_numeric():
            spellings[name] = number
        elif dtype == pl.Duration:
            spellings[name] = number.model_copy(update={"duration": True})
        elif dtype == pl.Time:
            spellings[name] = date.model_copy(update={"time_of_day": True})
        else:
            spellings[name] = date if dtype.is_temporal() else text
        if options.kinds.get(name) in ("category", "id"):
            spellings[name] = text
        elif options.kinds.get(name) == "numeric" and dtype not in (pl.String, pl.Duration):
            spellings[name] = number
        elif dtype == pl.String and name not in unread:
            strings.append(name)
    decimals, integers = _plain_numbers(frame, strings)
    plain = decimals | integers
    marks: list[Mark] = ["point"] if decimals or pl.Float64 in frame.dtypes else []
    spellings |= dict.fromkeys(plain, number)
    for name, spelling in spellings.items():
        if spelling is number and _holds_compact_dates(frame[name], options):
            spellings[name] = _with_fillers(date, frame[name])
    readings, dates = {}, {}
    for name in (name for name in strings if name not in plain):
        if (cells := _candidates(frame[name], options)) is None:
            continue
        if iso_dates(cells) is not None:
            spellings[name] = date
        elif are_compact_dates(cells, options):
            spellings[name] = _with_fillers(date, cells)
        elif found := date_orders(cells, options):
            dates[name] = found
        elif are_durations(trimmed(frame[name]), cells, options):
            spellings[name] = _as_durations(number, cells)
        else:
            if reading := number_reading(cells, options):
                readings[name] = reading
            spellings[name] = text.model_copy(update={"units": units_among_words(cells)})
    file_mark = sole_mark([*marks, *(reading.evident_mark for reading in readings.values())])
    for name, reading in readings.items():
        mark = options.decimal or reading.evident_mark or file_mark or likely_mark(reading)
        if are_numbers(trimmed(frame[name]), reading, mark, options):
            spellings[name] = _as_read(number, reading, mark)
    for name, found in dates.items():
        spellings[name] = date.model_copy(update=settle_order(name, found, dates, frame))
    for name, spelling in spellings.items():
        if spelling.time_of_day:
            spellings[name] = _as_times_of_day(spelling, frame[name])
        elif (
            spelling.kind == "number" and name not in decimals and _collapses(frame[name], options)
        ):
            spellings[name] = text
    for name, kind in options.kinds.items():
        if kind == "date" and name in spellings and spellings[name].kind != "date":
            raise InputError(f"Column {name!r} holds no dates. Write them as 2020-03-25.")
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
    return date.model_copy(update={"short_clocks": short, "minutes_first": order})


def _with_fillers(date: Spelling, column: pl.Series) -> Spelling:
    cells = _digits(column, date.missing)
    fillers = cells.filter(cells.str.contains(FILLER.pattern))
    return date.model_copy(update={"missing": (*date.missing, *sorted(fillers))})


def _collapses(column: pl.Series, options: DataOptions) -> bool:
    """Whether different whole numbers would become equal as floats. They are then codes."""
    if column.name in (*options.kinds, *options.time_column, options.weight):
        return False
    if column.dtype == pl.String:
        if (column.str.len_bytes() <= _EXACT_DIGITS).all():
            return False
        column = trimmed(column).cast(pl.Int128, strict=False)
    elif column.dtype not in (pl.Int64, pl.UInt64, pl.Int128, pl.Decimal):
        return False
    long = column.filter(column.cast(pl.Float64).abs() >= 10.0**_EXACT_DIGITS).unique()
    # Among timestamps in nanoseconds, a rare pair is that close.
    return long.cast(pl.Float64).n_unique() < 0.99 * len(long)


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
    with_digits = cells.str.contains(rf"^(\W|[A-Z]{{1,3}}[ $])*\d|^-?PT?-?\d|{MAY_BE_DATE}").sum()
    return cells if 2 * with_digits >= len(cells) else None


def _holds_compact_dates(numbers: pl.Series, options: DataOptions) -> bool:
    """A glance comes first, so that other numbers cost next to nothing."""
    start = numbers.head(_GLANCE).to_list()
    if all(cell is None or cell != cell or FILLER.match(str(cell)) for cell in start):
        filled = numbers.drop_nulls()
        spread = filled.gather_every(len(filled) // _LONG_GLANCE + 1)
        start = spread.unique(maintain_order=True).head(_GLANCE).to_list()
    if not any(COMPACT_DAY.match(str(cell)) for cell in start):
        return False
    return are_compact_dates(_digits(numbers, options.missing), options)


def _digits(column: pl.Series, missing: Iterable[str]) -> pl.Series:
    """The different cells, with whole floats spelt as `CellReader` spells them."""
    cells = column.unique().cast(pl.String)
    return different_cells(
        cells.str.strip_suffix(".0") if column.dtype.is_float() else cells, missing
    )
