"""A table as trees take it: float32 numbers, with statistics from one fold's training rows."""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, Self

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.features.calendar import calendar_waves
from fitwright.features.levels import LevelFeatures
from fitwright.features.pairs import Pairs
from fitwright.features.standard import centres_and_scales, joined, strongest_columns

_LARGEST = 1e30  # Within float32.
_SAMPLE_ROWS, _CHUNK_ROWS = 20_000, 4096


@dataclass(frozen=True, eq=False)
class TreeFeatures:
    """The numbers, their pairs and their calendar waves, and then the categories."""

    numbers: np.ndarray  # The numeric columns that are used.
    dates: np.ndarray
    pairs: Pairs
    levels: LevelFeatures
    centre: np.ndarray  # Taken out before the cast, so that a large offset costs no precision.
    scale: np.ndarray
    fills_blanks: bool  # With the median. A flag then marks them in `flagged`.
    flagged: np.ndarray

    @classmethod
    def fit(
        cls, train: Dataset[TableInputs], pairs: Pairs | None = None, fills_blanks: bool = False
    ) -> tuple[Self, np.ndarray]:
        """Also gives the training rows' table, as `LevelFeatures.fit` does."""
        inputs, used = train.inputs, strongest_columns(train)
        width = inputs.numbers.shape[1]
        numbers, (levels, of_levels) = (
            used[used < width],
            LevelFeatures.fit(train, used[used >= width] - width),
        )
        is_date = [column.kind == "date" for column in train.schema.numbers]
        dates = np.intersect1d(numbers, np.flatnonzero(is_date))
        blank = np.flatnonzero(np.isnan(inputs.numbers).any(axis=0) & fills_blanks)
        unscaled = cls(
            numbers=numbers,
            dates=dates,
            pairs=pairs or Pairs.none(),
            levels=levels,
            centre=np.zeros(0),
            scale=np.zeros(0),
            fills_blanks=fills_blanks,
            flagged=np.intersect1d(numbers, blank),
        )
        centre, scale = centres_and_scales(unscaled._wide(inputs.numbers[:_SAMPLE_ROWS], np))
        features = replace(unscaled, centre=centre, scale=scale)
        chunks = np.split(inputs.numbers, range(_CHUNK_ROWS, len(inputs), _CHUNK_ROWS))
        of_numbers = np.concatenate([features._of_numbers(chunk, np) for chunk in chunks])
        return features, joined([of_numbers, of_levels], np.float32, np)

    def __call__(self, inputs: TableInputs, xp: ModuleType = np) -> Any:
        parts = [self._of_numbers(inputs.numbers, xp), self.levels(inputs, xp)]
        return joined(parts, np.float32, xp)

    def _of_numbers(self, numbers: Any, xp: ModuleType) -> Any:
        if not len(self.numbers):
            return np.zeros((len(numbers), 0), np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = (self._wide(numbers, xp) - self.centre[None]) / self.scale[None]
        # Blanks are put back, since a runtime may clip one to a bound.
        blank = 0.0 if self.fills_blanks else np.nan
        scaled = xp.where(xp.isnan(scaled), blank, xp.clip(scaled, -_LARGEST, _LARGEST))
        return joined([scaled, xp.isnan(numbers[:, self.flagged])], np.float32, xp)

    def _wide(self, numbers: Any, xp: ModuleType) -> Any:
        parts = [numbers[:, self.numbers], self.pairs(numbers, xp)]
        if len(self.dates):
            parts.append(calendar_waves(numbers[:, self.dates], xp))
        return joined(parts, np.float64, xp)
