"""The geometry of a small plot. The templates turn it into SVG.

Places are shares of the plot's box, so that it can stretch to any width while its text keeps its
size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from fitwright.record import Json

SIDE = 1000  # Of the box that paths are drawn in.
MOST_TICKS = 5
UNITS = ((1e3, "k"), (1e6, "M"))

Numbers = ArrayLike | Sequence[float | None]
Tone = Literal["main", "second", "faint"]


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    log: bool = False

    @classmethod
    def over(
        cls,
        label: str,
        values: Numbers,
        *,
        log: bool = False,
        whole: bool = False,
        pad: float = 0.04,
    ) -> "Axis":
        """An axis that holds every finite value. It is linear if a log scale would not help."""
        values = numbers(values)
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
        if log and low > 0 and high > 10 * low:
            margin = (high / low) ** min(pad, 1 / log10(high / low))
            return cls(label, low / margin, high * margin, _log_ticks(low, high), log=True)
        flat = high - low <= 1e-8 * abs(high) + 1e-300
        margin = (abs(high) / 10 if abs(high) > 1e-290 else 1) if flat else pad * (high - low)
        low, high = low - margin, high + margin
        return cls(label, low, high, _even_ticks(low, high, whole))

    def share(self, values: Numbers) -> np.ndarray:
        """From 0 to 1. A value beyond the axis is drawn at its end."""
        values, ends = np.clip(numbers(values), self.low, self.high), [self.low, self.high]
        values, (low, high) = (np.log(values), np.log(ends)) if self.log else (values, ends)
        return (values - low) / (high - low)

    def percent(self, value: float) -> float:
        return round(100 * float(self.share(value)), 2)


@dataclass(frozen=True)
class Series:
    kind: Literal["line", "guide", "dots", "cloud", "bars"]
    x: Numbers  # For bars, their edges.
    y: Numbers
    tone: Tone = "main"
    name: str = ""  # In the legend.


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    note: str = ""

    @property
    def legend(self) -> list[Series]:
        return list({series.name: series for series in self.series if series.name}.values())

    def path(self, series: Series) -> str:
        x, y = numbers(series.x), numbers(series.y)
        if series.kind == "bars":
            x, y = np.repeat(x, 2), np.pad(np.repeat(y, 2), 1)
        known = np.isfinite(x) & np.isfinite(y)
        places = np.column_stack([self.x.share(x[known]), 1 - self.y.share(y[known])])
        points = [
            f"{across} {down}" for across, down in np.rint(SIDE * places).astype(int).tolist()
        ]
        if series.kind in ("dots", "cloud") or len(points) == 1:
            return "".join(f"M{point}h.01" for point in points)  # Round caps make these dots.
        return f"M{'L'.join(points)}" if points else ""


def numbers(values: Numbers) -> np.ndarray:
    """JSON's nulls become NaN."""
    return np.asarray(values, np.float64)


def histogram(title: str, label: str, binned: Json, note: str = "", tone: Tone = "main") -> Plot:
    x = Axis.over(label, binned["edges"], pad=0.01)
    y = Axis("", 0, 1.04 * max(binned["counts"]) or 1, ())
    return Plot(title, x, y, [Series("bars", binned["edges"], binned["counts"], tone)], note)


def _even_ticks(low: float, high: float, whole: bool) -> list[tuple[float, str]]:
    unit = 10.0 ** floor(log10((high - low) / MOST_TICKS))
    steps = (max(unit * times, whole) for times in (1, 2, 5, 10, 20))
    step = next(it for it in steps if floor(high / it) - ceil(low / it) < MOST_TICKS + (low == 0))
    values = [index * step for index in range(ceil(low / step), floor(high / step) + 1)]
    largest = max(abs(low), abs(high))
    size, suffix = next(((a, b) for a, b in UNITS if 3 * a <= largest < 3000 * a), (1, ""))
    return [(it, _short(it / size) + suffix if it else "0") for it in values]


def _log_ticks(low: float, high: float) -> list[tuple[float, str]]:
    decades = range(floor(log10(low)), ceil(log10(high)) + 1)
    for multiples in ((1, 2, 5), (1, 3), (1,)):
        values = [times * 10.0**power for power in decades for times in multiples]
        if len(values := [it for it in values if low <= it <= high]) <= MOST_TICKS:
            break
    return [(it, _short(it)) for it in values[:: ceil(len(values) / MOST_TICKS)]]


def _short(value: float) -> str:
    text = f"{value:.10g}"
    if 0 < abs(value) < 1e-3 or abs(value) >= 1e6:
        digits, power = f"{value:.9e}".split("e")
        text = f"{float(digits):.10g}e{int(power)}"
    return text.replace("-", "−")
