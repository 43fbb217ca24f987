"""What one step of a series is, and counting in such steps. Dates are seconds since 1970."""

import numpy as np

from fitwright.columns.input_spec import Spacing
from fitwright.errors import InputError
from fitwright.features.calendar import DAY, PERIODS

HOUR, WEEK, MONTH, YEAR = 3600, 7 * DAY, PERIODS[2], PERIODS[3]
_UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": 60, "second": 1}
_ONE_DAY, _ONE_MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
_USUAL_SHARE = 0.3  # Of the gaps, for the commonest to be the step.
_LONGEST_SEASON = 400


def find_spacing(times: np.ndarray, series: np.ndarray, dated: bool, column: str) -> Spacing:
    order = np.lexsort((times, series))
    gaps = np.diff(times[order])[np.diff(series[order]) == 0]
    if not len(gaps := gaps[gaps > 0]):
        raise InputError(f"No series has two different values of {column!r}, so it has no steps.")
    if not dated:
        _refuse_coded_dates(times, column)
        return Spacing(unit="number", count=_usual(gaps))
    gaps = gaps.round(6)  # Seconds since 1970 are no finer in a float.
    months = np.quantile(gaps, 0.25) / MONTH
    if months > 0.9 and abs(months - round(months)) < 0.1 * np.sqrt(months):
        days = _days(times)
        if (_months(days + _ONE_DAY) > _months(days)).all():
            return Spacing(unit="month end", count=round(months))
        if (gaps % WEEK).any():  # Or else they are every four weeks.
            return Spacing(unit="month", count=round(months))
    step = _usual(gaps)
    if step == DAY and np.ptp(times) > 2 * WEEK and np.is_busday(_days(times)).all():
        return Spacing(unit="weekday", count=1)
    return Spacing(unit="second", count=step)


def steps_between(spacing: Spacing, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """With a fraction, where `end` lies between two steps."""
    if spacing.unit == "weekday":
        start, end = _days(start), _days(end)
        return -np.busday_count(end, start) + 0.5 * ~np.is_busday(end)
    if spacing.unit.startswith("month"):
        return (_months(_days(end)) - _months(_days(start))).astype(float) / spacing.count
    return (end - start) / spacing.count


def after(spacing: Spacing, start: np.ndarray, steps: np.ndarray) -> np.ndarray:
    if spacing.unit in ("number", "second"):
        return start + steps * spacing.count
    days = _days(start)
    if spacing.unit == "weekday":
        moved = np.busday_offset(days, steps, roll="backward")
    else:
        month = _months(days) + steps * int(spacing.count) * _ONE_MONTH
        last = (month + _ONE_MONTH).astype("datetime64[D]") - _ONE_DAY
        same_day = month.astype("datetime64[D]") + (days - _months(days))
        moved = last if spacing.unit == "month end" else np.minimum(same_day, last)
    return moved.astype(np.int64) * DAY + start % DAY


def seconds_in(spacing: Spacing) -> float | None:
    sizes = {"second": 1, "weekday": DAY, "month": MONTH, "month end": MONTH}
    return float(spacing.count * sizes[spacing.unit]) if spacing.unit in sizes else None


def season_of(spacing: Spacing) -> int | None:
    """The steps in a day, or else in an hour, a week or a year."""
    if spacing.unit == "weekday":
        return 5
    if (step := seconds_in(spacing)) is None:
        return None
    for period in (DAY, HOUR, WEEK, YEAR):
        count = period / step
        if 1.5 < count < _LONGEST_SEASON and abs(count / round(count) - 1) < 0.01:
            return round(count)
    return None


def spoken(spacing: Spacing, steps: int) -> str:
    """Such as "24 hours"."""
    name, size = "month", 1.0
    if spacing.unit == "second":
        name = next((it for it in _UNITS if spacing.count % _UNITS[it] == 0), "second")
        size = _UNITS[name]
    elif not spacing.unit.startswith("month"):
        name = "unit" if spacing.unit == "number" else "weekday"
    elif spacing.count % 12 == 0:
        name, size = "year", 12
    count = steps * spacing.count / size
    return f"1 {name}" if count == 1 else f"{count:,.10g} {name}s"


def _usual(gaps: np.ndarray) -> float:
    """The commonest gap; or, where the clock jitters, the median as a round amount."""
    scale = 10.0 ** np.floor(np.log10(gaps))
    values, counts = np.unique((gaps / scale).round(6) * scale, return_counts=True)
    median = float(np.median(gaps))
    step = values[counts.argmax()] if counts.max() >= _USUAL_SHARE * len(gaps) else median
    unit = next((it for it in _UNITS.values() if step > 0.98 * it), 0)
    if counts.max() < 0.7 * len(gaps) and unit and abs(round(step / unit) * unit / step - 1) < 0.02:
        return round(step / unit) * unit
    return float(f"{step:.7g}")


def _refuse_coded_dates(times: np.ndarray, column: str) -> None:
    """202012 is followed by 202101, which no count of steps would give."""
    for periods, most in ((times, 53), (times // 100, 12)):
        year, period = np.divmod(periods, 100)
        coded = (year > 1500) & (year < 2200) & (period >= 1) & (period <= most)
        if coded.all() and not (times % 1).any() and np.ptp(year if most > 12 else periods) > 0:
            raise InputError(
                f"{column!r} seems to hold dates written as numbers, such as {times[0]:.0f}. "
                "Write them as 2020-03-25."
            )


def _days(times: np.ndarray) -> np.ndarray:
    return (times // DAY).astype(np.int64).astype("datetime64[D]")


def _months(days: np.ndarray) -> np.ndarray:
    return days.astype("datetime64[M]")
