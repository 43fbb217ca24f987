"""Durations as programs and people write them: 28:05:06, 1 days 04:05:06, P1DT4H and 1h 30m."""

import polars as pl

from fitwright.columns.units import usual_spelling

_OTHER_DIGITS = r"[\d--0-9]"  # They match \d, but no cast reads them.
_DAY = 86_400
_SECONDS_IN = {
    "years": 365.25 * _DAY,
    "months": 365.25 * _DAY / 12,
    "weeks": 7 * _DAY,
    "days": _DAY,
    "hours": 3600,
    "minutes": 60,
    "seconds": 1,
    "millis": 1e-3,
    "micros": 1e-6,
}
_TIME_UNITS = _SECONDS_IN | {"h": 3600, "min": 60, "s": 1, "ms": 1e-3}
_WORDS = {
    "weeks": "w|wks?|[Ww]eeks?",
    "days": "d|[Dd]ays?",
    "hours": "h|[Hh]rs?|[Hh]ours?",
    "minutes": "m|[Mm]ins?|[Mm]inutes?",
    "seconds": "s|[Ss]ecs?|[Ss]econds?",
    "millis": "ms",
    "micros": "[uµ]s",
}
_AMOUNT = r"\d+(?:[.,]\d+)?"
_SIXTIETHS = r"[0-5]\d(?:[.,]\d+)?"
_SIGN = r"(?<sign>[-+])?"
# pandas and Python sign the days alone: -1 days +23:00:00 is an hour below zero.
_DAYS_AND_CLOCK = (
    rf"(?:(?<days>[-+]?\d+) days?,? )?{_SIGN}"
    rf"(?<hours>\d+):(?<minutes>[0-5]\d):(?<seconds>{_SIXTIETHS})"
)
_DOTTED_DAYS = (
    rf"{_SIGN}(?<days>\d+)(?:[.:]|d )(?<hours>[0-2]\d):(?<minutes>[0-5]\d):"
    rf"(?<seconds>{_SIXTIETHS})"
)
_HOURS_AND_MINUTES = rf"(?:(?<days>[-+]?\d+) days?,? )?{_SIGN}(?<hours>\d+):(?<minutes>[0-5]\d)"
SHORT_CLOCK = r"^[-+−]?\d+:[0-5]\d$"  # Hours and minutes, or minutes and seconds.
_MINUTES_AND_SECONDS = rf"{_SIGN}(?<minutes>\d+):(?<seconds>{_SIXTIETHS})"
_ISO = (
    rf"{_SIGN}P(?:(?<years>{_AMOUNT})Y)?(?:(?<months>{_AMOUNT})M)?(?:(?<weeks>{_AMOUNT})W)?"
    rf"(?:(?<days>-?{_AMOUNT})D)?(?:T(?:(?<hours>-?{_AMOUNT})H)?(?:(?<minutes>-?{_AMOUNT})M)?"
    rf"(?:(?<seconds>-?{_AMOUNT})S)?)?"
)
# A comma before three digits separates thousands, as in 1,200 days.
_COUNT = r"\d+(?:\.\d+|,\d\d?)?"
_IN_WORDS = _SIGN + "".join(
    rf"(?:-?(?<{unit}>{_COUNT}) ?(?:{words}),? ?)?" for unit, words in _WORDS.items()
)


def to_seconds(cells: pl.Series, minutes_first: bool = False) -> pl.Series:
    """Trimmed cells as Float64; null where one is no duration.

    12:30 is hours and minutes, or with `minutes_first` minutes and seconds.
    """
    short = (_HOURS_AND_MINUTES, _MINUTES_AND_SECONDS)
    forms = (_DAYS_AND_CLOCK, _ISO, _DOTTED_DAYS, *(short[::-1] if minutes_first else short))
    cells = cells.str.replace("−", "-", literal=True)
    cells = cells.set(cells.str.contains(_OTHER_DIGITS), None)
    seconds = cells.replace_strict({"0": 0.0}, default=None, return_dtype=pl.Float64)
    for form in (*forms, _IN_WORDS):
        if not seconds.has_nulls():
            break
        if cells.str.contains(f"^{form}$").any():
            seconds = seconds.fill_null(_under(form, cells))
    return seconds


def seconds_in_unit(unit: str) -> float | None:
    """None if it is no unit of time. `m` alone is more often metres."""
    return _TIME_UNITS.get(usual_spelling(unit))


def has_short_clocks(cells: pl.Series) -> bool:
    return cells.str.contains(SHORT_CLOCK).any()


def shows_minutes_first(cells: pl.Series) -> bool:
    """Beside 1:02:03 or 3:05.2, as in race times, 59:30 is minutes and seconds."""
    return cells.str.contains(r"^-?\d+:\d\d[:.,]\d").any()


def _under(form: str, cells: pl.Series) -> pl.Series:
    parts = cells.str.extract_groups(f"^{form}$").struct.unnest()
    amounts = {
        unit: pl.col(unit).str.replace(",", ".").cast(pl.Float64) * seconds
        for unit, seconds in _SECONDS_IN.items()
        if unit in parts.columns
    }
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    signed_apart = ("days",) if form in (_DAYS_AND_CLOCK, _HOURS_AND_MINUTES) else ()
    total = pl.sum_horizontal(
        amount if unit in signed_apart else sign * amount for unit, amount in amounts.items()
    )
    matched = pl.any_horizontal(pl.col(*amounts).is_not_null())
    return parts.select(pl.when(matched).then(total.round(9))).to_series()
