"""Sines and cosines of dates, by which a linear model follows the day, the week and the year."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

import numpy as np

from fitwright.features.calendar import PERIODS
from fitwright.features.tensor import Tensor

_HARMONICS = (3, 3, 1, 2)  # For each of `PERIODS`. Three give every weekday a level of its own.
_FEWEST_CYCLES = 1.2  # Within fewer, a season cannot be told from a trend.


@dataclass(frozen=True, eq=False)
class Seasons:
    wave_columns: np.ndarray
    wavelengths: np.ndarray  # In seconds.
    phases: np.ndarray  # In cycles.

    @classmethod
    def of(cls, numbers: np.ndarray, dates: list[int]) -> Self:
        """The waves that these rows span, and are close enough in time to show."""
        waves = []
        for column in dates:
            times = np.unique(numbers[~np.isnan(numbers[:, column]), column])
            if len(times) < 2:
                continue
            gap = np.median(np.diff(times))
            for period, harmonics in zip(PERIODS, _HARMONICS, strict=True):
                if np.ptp(times) >= _FEWEST_CYCLES * period:
                    lengths = [it for it in period / np.arange(1, harmonics + 1) if it > 2 * gap]
                    waves += [(column, length, phase) for length in lengths for phase in (0, 0.25)]
        table = np.array(waves, np.float64).reshape(-1, 3)
        return cls(table[:, 0].astype(np.int32), table[:, 1], table[:, 2])

    def __call__(self, numbers: Tensor, xp: ModuleType) -> Any:
        if not len(self.phases):
            return np.zeros((len(numbers), 0))
        cycles = numbers[:, self.wave_columns] / self.wavelengths[None] + self.phases[None]
        return xp.where(xp.isnan(cycles), 0.0, xp.sin(2 * np.pi * (cycles - xp.floor(cycles))))
