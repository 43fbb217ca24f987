"""Parsing cells by their column's spelling. It fits nothing, so it may see any row."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import polars as pl

from fitwright.columns.dates import extended, from_serials, iso_dates, to_dates, to_times
from fitwright.columns.durations import (
    SHORT_CLOCK,
    has_short_clocks,
    seconds_in_unit,
    shows_minutes_first,
    to_seconds,
)
from fitwright.columns.number_spelling import NumberReading, limits_among
from fitwright.columns.spelling import Spelling, different_cells, is_filled, trim, trimmed
from fitwright.columns.units import DAYS, units_in_use, units_of
from fitwright.errors import InputError
from fitwright.io.frames import as_text
from fitwright.io.numerals import Mark, bare, shows_point, to_numbers

_FEW_CELLS = 256  # Up to here, a Python loop is quicker than a polars query.
_GLANCE = 20
_DECIMAL = re.compile(r"([-+]?(?:0|[1-9]\d*))[.,](?!000$)(?:0*|(\d*[1-9])0*)")  # Not 5,000.


def parse_cells(frame: pl.DataFrame, spellings: Mapping[str, Spelling]) -> pl.DataFrame:
    """Each column as Float64, Datetime or trimmed String; null if missing."""
    reader = CellReader(frame, spellings)
    columns = []
    for name in frame.columns:
        if spellings[name].kind == "number":
            columns.append(pl.Series(name, reader.numbers(name), nan_to_null=True))
        elif spellings[name].kind == "date":
            columns.append(reader.dates(name))
        else:
            words = each_value(frame[name], partial(word, spelling=spellings[name]))
            columns.append(pl.Series(name, words, pl.String).replace("", None))
    return pl.DataFrame(columns)


def parse_times(
    frame: pl.DataFrame, spellings: Mapping[str, Spelling], columns: Sequence[str]
) -> np.ndarray:
    """Seconds since 1970, or the plain numbers, of a time column or of a date and a time of day."""
    for name in columns:
        if spellings[name].kind == "text":
            raise InputError(f"The time column {name!r} holds neither dates nor numbers.")
    reader = CellReader(frame, spellings)
    times = [reader.numbers(name) for name in columns]
    if len(times) == 1:
        return times[0]
    in_a_day = [bool(np.all((time >= 0) & (time <= 86_400) | np.isnan(time))) for time in times]
    if [spellings[name].kind for name in columns] != ["date", "date"] or sum(in_a_day) != 1:
        raise InputError("Give --time-column once, or twice for a date and a time such as 18:30.")
    return times[0] + times[1]


@dataclass(frozen=True)
class Writing:
    """What a column's cells show besides their numbers."""

    units: tuple[str, ...] = ()
    limits: bool = False
    duration: bool = False
    short_clocks: bool = False


class CellReader:
    """Reads a frame's numbers and dates by saved spellings, and counts what it cannot read.

    A new file may be saved with another decimal mark or date form than the training file. What
    its own cells prove wins; the saved spelling settles the rest, or the file is refused.
    """

    def __init__(self, frame: pl.DataFrame, spellings: Mapping[str, Spelling]) -> None:
        self.frame, self.spellings = frame, spellings
        self.unreadable: dict[str, int] = {}
        self.writings: dict[str, Writing] = {}  # Of the columns that are not plain numbers.

    def numbers(self, name: str) -> np.ndarray:
        """Float64 with NaN for missing; a date as seconds since 1970."""
        spelling, cells = self.spellings[name], self.frame.get_column(name)
        if spelling.kind == "date":
            return self.dates(name).cast(pl.Int64).to_numpy() / 1e6
        dtype = cells.dtype
        if not dtype.is_float() and not dtype.is_integer():
            cells = self._as_numbers(cells, spelling)
        values = cells.to_numpy().astype(np.float64, copy=False)
        missing = np.isinf(values)
        for code in missing_numbers(spelling.missing):
            missing |= values == code
        return np.where(missing, np.nan, values) if missing.any() else values

    def matrix(self, names: list[str]) -> np.ndarray:
        """These columns' `numbers`, side by side."""
        frame, spellings = self.frame, [self.spellings[name] for name in names]
        plain = all(it.kind == "number" and not it.missing for it in spellings)
        # For a few rows, a call for each column would cost more than the prediction.
        few = plain and 0 < frame.height <= _FEW_CELLS and frame.columns == names
        if few and set(frame.dtypes) <= {pl.Float64, pl.Int64}:
            whole = frame.to_numpy().astype(np.float64)
            return np.where(np.isinf(whole), np.nan, whole)
        result = np.empty((frame.height, len(names)), order="F")
        for slot, name in enumerate(names):
            result[:, slot] = self.numbers(name)
        return result

    def dates(self, name: str) -> pl.Series:
        spelling, cells = self.spellings[name], self.frame.get_column(name)
        if cells.dtype in (pl.Date, pl.Datetime):
            dates = cells.dt.epoch("us").cast(pl.Datetime("us"))
        elif spelling.time_of_day and not spelling.legacy and _are_seconds(cells):
            # Durations that were all under a day in training look like times of day.
            self.writings[name] = Writing()
            seconds = self._as_numbers(cells, spelling) if cells.dtype == pl.Duration else cells
            dates = _as_moments(seconds)
        elif (quick := iso_dates(cells := _strings(cells))) is not None:
            dates = quick
        else:
            return self._through(cells, lambda different: self._read_dates(different, spelling))
        if spelling.missing:
            dates = dates.set(dates.is_in(missing_dates(spelling).to_list()).fill_null(False), None)
        return dates

    def _as_numbers(self, cells: pl.Series, spelling: Spelling) -> pl.Series:
        if cells.dtype == pl.Duration:
            unit = _time_unit(spelling)
            self.writings[cells.name] = Writing(spelling.units, duration=unit is None)
            return cells.dt.total_microseconds() / 1e6 / (unit or 1)
        if cells.dtype in (pl.Boolean, pl.Decimal):
            return cells.cast(pl.Float64)
        cells = _strings(cells)
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() == cells.null_count() and (
            shows_point(cells)
            or (spelling.decimal == "point" and self._file_mark != "comma")
            or not cells.str.contains(".", literal=True).any()
        ):
            return values
        return self._through(cells, lambda different: self._read_numbers(different, spelling))

    def _through(self, cells: pl.Series, read: Callable[[pl.Series], pl.Series]) -> pl.Series:
        """Read each different cell once."""
        missing = self.spellings[cells.name].missing
        different = different_cells(cells, missing).unique(maintain_order=True)
        values = read(different)
        cells = trimmed(cells)
        result = cells.replace_strict(different, values, default=None, return_dtype=values.dtype)
        if values.has_nulls():
            self.unreadable[cells.name] = int((result.is_null() & is_filled(cells, missing)).sum())
        return result.cast(values.dtype)

    def _read_numbers(self, cells: pl.Series, spelling: Spelling) -> pl.Series:
        if _holds_durations(cells, spelling):
            return self._read_seconds(cells, spelling).fill_null(
                cells.cast(pl.Float64, strict=False)
            )
        values = self._read_amounts(cells, spelling)
        units = set(units_in_use(cells, values))
        if (unit := _time_unit(spelling)) and values.has_nulls():
            converted = self._read_seconds(cells, spelling) / unit
            as_written = values.is_not_null() | converted.is_null()
            units = {
                *spelling.units,
                *units_in_use(cells.filter(as_written), values.filter(as_written)),
            }
            values = values.fill_null(converted)
        limits = not spelling.legacy and not limits_among(cells, spelling.unit).is_empty()
        self.writings[cells.name] = Writing(tuple(sorted(units)), limits)
        return values

    def _read_seconds(self, cells: pl.Series, spelling: Spelling) -> pl.Series:
        short, minutes_first = has_short_clocks(cells), spelling.minutes_first
        self.writings[cells.name] = Writing(duration=True, short_clocks=short)
        if minutes_first is None and short and not (minutes_first := shows_minutes_first(cells)):
            cell = cells.filter(cells.str.contains(SHORT_CLOCK))[0]
            raise InputError(
                f"In column {cells.name!r}, {cell!r} could be hours and minutes, or minutes and "
                "seconds, and training had no such cell. Write all three parts, as in 0:09:12 or "
                "9:12:00."
            )
        return to_seconds(cells, bool(minutes_first))

    def _read_dates(self, cells: pl.Series, spelling: Spelling) -> pl.Series:
        if not spelling.time_of_day:
            return _in_saved_order(
                cells if spelling.legacy else extended(cells), spelling.day_first
            )
        if spelling.legacy:
            return to_times(cells)
        return _as_moments(self._read_seconds(cells, spelling)).fill_null(to_times(cells))

    def _read_amounts(self, cells: pl.Series, spelling: Spelling) -> pl.Series:
        reading = NumberReading.of(cells, spelling.unit, spelling.legacy)
        mark, doubtful = reading.evident_mark, reading.doubtful
        if mark is None and len(doubtful):
            is_saved_decimal = ("," in doubtful[0]) == (spelling.decimal == "comma")
            mark = None if spelling.settled else self._file_mark
            if mark is None and not (is_saved_decimal or spelling.grouped or spelling.settled):
                raise InputError(
                    f"In column {cells.name!r}, {doubtful[0]!r} could have a decimal mark or a "
                    f"thousands separator. The training file had a decimal {spelling.decimal}, "
                    "and no thousands separators: write it that way."
                )
        values = reading.under(mark or spelling.decimal)
        if spelling.missing and not spelling.legacy:  # --missing -999 also means -999%.
            written = to_numbers(bare(cells, spelling.unit), mark or spelling.decimal)
            is_code = written.is_in(missing_numbers(spelling.missing)).fill_null(False)
            values = values.set(is_code, np.nan)
        return values

    @cached_property
    def _file_mark(self) -> Mark | None:
        """The decimal mark that the first rows show, if they show only one."""
        names = [
            name
            for name, dtype in self.frame.schema.items()
            if dtype == pl.String
            and name in self.spellings
            and self.spellings[name].kind == "number"
        ]
        if not names:
            return None
        cells = bare(pl.concat(self.frame[names].head(_FEW_CELLS).get_columns()).unique(), "")
        point, comma = (to_numbers(cells, mark).is_not_null() for mark in ("point", "comma"))
        shows_comma = (comma & ~point).any()
        if shows_comma == (point & ~comma).any():
            return None
        return "comma" if shows_comma else "point"


def _time_unit(spelling: Spelling) -> float | None:
    """The seconds in the column's unit, if other durations are to be converted to it."""
    return None if spelling.legacy else seconds_in_unit(spelling.unit)


def _as_moments(seconds: pl.Series) -> pl.Series:
    return (seconds * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))


def _are_seconds(cells: pl.Series) -> bool:
    """Whether these are durations. Floats up to 1 are a spreadsheet's times, as parts of a day."""
    return cells.dtype == pl.Duration or (cells.dtype.is_float() and bool((cells.abs() > 1).any()))


def _holds_durations(cells: pl.Series, spelling: Spelling) -> bool:
    """Whether to read durations. Those of a frame or a workbook were plain numbers in training."""
    if spelling.duration or spelling.legacy or spelling.units:
        return spelling.duration
    start = cells.head(_GLANCE)
    if not start.str.contains(r"[:\p{L}]").any() or to_seconds(start).drop_nulls().eq(0).all():
        return False
    return set(units_of(cells.filter(cells != "0")).drop_nulls()) <= {DAYS}


def _in_saved_order(cells: pl.Series, order: bool | None) -> pl.Series:
    serials = from_serials(cells)
    saved, other = (to_dates(cells, it).fill_null(serials) for it in (bool(order), not order))
    lead = other.null_count() - saved.null_count()
    if order is None and lead:
        return saved if lead > 0 else other
    if lead < 0 or (order is None and not saved.equals(other)):
        example = cells.filter(saved.is_null() & other.is_not_null() if lead else saved != other)[0]
        raise InputError(
            f"The dates in column {cells.name!r}, such as {example!r}, are not written as in "
            "training, so day and month could be swapped. Write them as 2020-03-25."
        )
    return saved


def _strings(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return cells
    words = each_value(cells, lambda cell: None if cell is None or cell != cell else as_text(cell))
    return pl.Series(cells.name, words, pl.String)


@cache
def missing_numbers(missing: tuple[str, ...]) -> list[float]:
    if not missing:
        return []
    values = pl.Series(missing).str.replace(",", ".").cast(pl.Float64, strict=False)
    return values.drop_nulls().to_list()


def missing_dates(spelling: Spelling) -> pl.Series:
    cells = pl.Series(spelling.missing, dtype=pl.String)
    return to_dates(cells, bool(spelling.day_first)).drop_nulls()


def each_value(cells: pl.Series, convert: Callable[[object], object]) -> list[object] | pl.Series:
    """Convert every cell, calling `convert` only once for each value of a long column."""
    if len(cells) <= _FEW_CELLS or cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Null):
        return [convert(cell) for cell in cells.to_list()]
    if cells.dtype in (pl.Categorical, pl.Enum):
        cells = cells.cast(pl.String)
    different = cells.unique()
    return cells.replace_strict(
        different, pl.Series([convert(cell) for cell in different.to_list()])
    )


def word(cell: object, spelling: Spelling) -> str:
    """A cell of a text column, spelt so that equal values are equal: 1.0 is 1, and TRUE is true."""
    if cell is None or cell != cell:
        return ""
    text = _by_value(cell if type(cell) is str else as_text(cell))
    return "" if spelling.missing and text in map(_by_value, spelling.missing) else text


def _by_value(text: str) -> str:
    text = trim(text).replace("\xa0", " ")
    if text in ("True", "TRUE", "False", "FALSE"):
        return text.lower()
    if text[-1:] == "0" and (match := _DECIMAL.fullmatch(text)) and match[2] is None:
        return match[1]
    return unicodedata.normalize("NFC", text)
