"""A date's place in the day, the week, the month and the year."""

from types import ModuleType
from typing import Any

import numpy as np

from fitwright.features.tensor import Tensor

DAY = 86_400.0
PERIODS = np.array([1, 7, 365.2425 / 12, 365.2425]) * DAY
WAVES = 2 * len(PERIODS)


def calendar_waves(seconds: Tensor, xp: ModuleType) -> Any:
    """Two triangle waves a period, a quarter apart: like sine and cosine, they join end to start.

    Takes [rows, dates] and gives [rows, WAVES × dates], wave by wave.
    """
    waves = []
    for period in PERIODS:
        for shifted in (seconds, seconds + period / 4):
            within = shifted - xp.floor(shifted / period) * period
            waves.append(xp.abs(within / period - 0.5))
    return xp.concatenate(waves, axis=1)
