"""Deciding whether a column's different cells are numbers or durations, and how to read them."""

from dataclasses import dataclass

import polars as pl

from fitwright.columns.durations import to_seconds
from fitwright.columns.units import (
    DAYS,
    are_measurements,
    different_units,
    in_rarer_units,
    is_known,
    respelt,
    shapes_of,
    units_of,
    usual_spelling,
)
from fitwright.errors import InputError
from fitwright.io.numerals import LIMIT, LIMIT_SIGN, UNIT, Mark, bare, to_numbers, to_values
from fitwright.phrases import counted, kind_option, missing_options
from fitwright.recipe.data import DataOptions

_CODE = r"^\s*(0\d+|\d{20,})\s*$"  # 007 is not 7, and no float holds a twenty-digit key.
_FEW_VALUES = 10  # So few may well be classes.
_MANY_VALUES = 20  # More are measurements.


@dataclass(frozen=True)
class NumberReading:
    """A column's different cells, read under each decimal mark."""

    cells: pl.Series
    unit: str
    point: pl.Series
    comma: pl.Series

    @classmethod
    def of(cls, cells: pl.Series, unit: str, legacy: bool = False) -> "NumberReading":
        if legacy:
            digits = bare(cells, unit)
            return cls(cells, unit, to_numbers(digits, "point"), to_numbers(digits, "comma"))
        digits = bare(respelt(cells, unit), unit)
        point, comma = to_values(cells, digits, "point"), to_values(cells, digits, "comma")
        return cls(cells, unit, point, comma)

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


def are_durations(column: pl.Series, cells: pl.Series, options: DataOptions) -> bool:
    """Whether to read seconds. One unit, as in `5 min`, stays numbers, except pandas' `3 days`."""
    if cells.is_empty() or 2 * to_seconds(cells.head(100)).null_count() > len(cells.head(100)):
        return False
    name, unread = cells.name, cells.filter(to_seconds(cells).is_null())
    if not units_of(shapes_of(cells)).has_nulls():  # Each cell is one number with its unit.
        units = different_units(cells)
        if len(units) == 1:
            return units == (DAYS,) and unread.is_empty() and name not in options.target
        if "m" in units and {"h", "min", "s"}.isdisjoint(units):  # It may be metres or months.
            return False
    if options.kinds.get(name) == "numeric":
        return True
    if len(cells) <= _MANY_VALUES:
        # A few lengths of time in words, such as 1 day and 1 week, name classes or plans.
        return unread.is_empty() and len(cells) > 1 and units_of(cells).has_nulls()
    if 0 < len(unread) <= max(3, len(cells) / 100):
        raise _slip(column, "durations", unread, options)
    return unread.is_empty()


def number_reading(cells: pl.Series, options: DataOptions) -> NumberReading | None:
    forced = options.kinds.get(cells.name) == "numeric"
    if not forced and cells.str.contains(_CODE).any() and not cells.str.contains(r"\d[.,]\d").any():
        return None
    reading = NumberReading.of(cells, _shared_unit(cells, forced))
    readable = (reading.point.is_not_null() | reading.comma.is_not_null()).sum()
    if forced or (2 * readable >= len(cells) and not _are_bins(reading, options)):
        return reading
    return None


def _shared_unit(cells: pl.Series, forced: bool) -> str:
    units = cells.str.extract(UNIT).drop_nulls()
    if units.is_empty() or (len(cells) <= 2 and not forced):
        return ""
    is_one = len(set(map(usual_spelling, units.unique()))) == 1
    # One letter may belong to a code, and a few cells may be slips.
    fewest = _MANY_VALUES if len(units[0]) == 1 or len(cells) <= _MANY_VALUES else 3
    is_usual = 2 * len(units) > len(cells) or (len(units) > fewest and is_known(units[0]))
    return units[0] if is_one and is_usual else ""


def limits_among(cells: pl.Series, unit: str) -> pl.Series:
    """The cells such as <1 and 90+."""
    signed = cells.filter(cells.str.contains(LIMIT_SIGN))
    if signed.is_empty():
        return signed
    digits = bare(respelt(signed, unit), unit)
    return signed.filter(digits.str.contains(LIMIT) & digits.str.contains(r"\d"))


def _are_bins(reading: NumberReading, options: DataOptions) -> bool:
    """Whether limits name classes, as in <=50K and >50K, or in 1, 2 and 3+."""
    cells = reading.cells
    if (limits := limits_among(cells, reading.unit)).is_empty():
        return False
    if len(cells) - len(limits) < max(2, len(limits)):
        return True
    are_few = len(cells) <= _FEW_VALUES and not cells.str.contains(r"\d[.,]\d").any()
    if cells.name not in options.target:
        return are_few and bool(limits.str.contains("+", literal=True).all())
    if options.predicts_numbers:
        return False
    return are_few or options.task != "auto"


def units_among_words(cells: pl.Series) -> tuple[str, ...]:
    """The units of a text column of measurements, unless its few values make it a category."""
    if len(cells) <= _MANY_VALUES or not are_measurements(cells.head(1000)):
        return ()
    return different_units(cells)


def likely_mark(reading: NumberReading) -> Mark:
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


def are_numbers(
    column: pl.Series, reading: NumberReading, mark: Mark, options: DataOptions
) -> bool:
    """Whether the column is numbers, or codes such as 1, 2, x. A slip among measurements raises."""
    values = reading.under(mark)
    words, values = reading.cells.filter(values.is_null()), values.drop_nulls()
    if words.is_empty():
        return True
    if options.kinds.get(column.name) == "numeric":
        _require_one_unit(column, reading.cells, words)
        if values.is_empty():
            raise InputError(
                f"data.kinds makes {column.name!r} numeric, but none of its cells is a number, "
                f"such as {words[0]!r:.60}. Mend them, or take the column out of data.kinds."
            )
        return True
    measured = len(values) > _MANY_VALUES or (values != values.round()).any()
    slips = len(words) <= 3 or 100 * len(words) <= len(values)
    mixed_marks = not (reading.point.is_null() & reading.comma.is_null()).any()
    if measured and (slips or mixed_marks):
        raise _slip(column, "numbers", words, options)
    return False


def _require_one_unit(column: pl.Series, cells: pl.Series, unread: pl.Series) -> None:
    """Refuse mixed units in a column that the user made numeric, or cells would turn blank."""
    units = different_units(cells)
    if len(units) < 2 or not units_of(unread).is_in(units).any():
        return
    is_odd = in_rarer_units(column, units) & column.is_in(cells.implode()).fill_null(False)
    odd = column.filter(is_odd)
    raise InputError(
        f"Column {column.name!r} cannot be numeric, since it mixes units. "
        f"{odd_cells(column, is_odd)} Write the whole column in one unit, or read those cells as "
        f"missing with {missing_options(odd)}."
    )


def odd_cells(column: pl.Series, is_odd: pl.Series) -> str:
    row, count = is_odd.arg_true()[0], counted(int(is_odd.sum()), "cell")
    first = f"first {column[row]!r:.60} in data row {row + 1:,}"
    return f"Not in its commonest unit: {count}, {first}."


def _slip(column: pl.Series, held: str, cells: pl.Series, options: DataOptions) -> InputError:
    """The error for a few unreadable `cells` of a trimmed `column`."""
    row = (column == cells[0]).arg_true()[0] + 1
    return InputError(
        f"Column {column.name!r} holds {held}, but data row {row} has {cells[0][:60]!r}. "
        f"{slip_advice(column.name, cells, options)}"
    )


def slip_advice(name: str, cells: pl.Series, options: DataOptions) -> str:
    """For the few `cells` of a column that cannot be read as the rest are."""
    if name == options.weight:  # A weight can be neither blank nor a code.
        return "Mend it."
    advice = f"Mend it, or read it as missing with {missing_options(cells)}."
    is_regressed = name in options.target and options.predicts_numbers
    if is_regressed or name in options.time_column:
        return advice
    return f"{advice} If the column holds codes, give {kind_option(name, 'category')}."
