"""A sequence's columns as the channels that random kernels read."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

import numpy as np

from fitwright.columns.schema import Schema
from fitwright.features.sequences import (
    OwnScale,
    Padded,
    Sequences,
    has_quiet_sequences,
    levels_and_deviations,
    log_scale,
    stretch,
)

_MOST_LEVELS = 16  # Of a category: the commonest.
_LARGEST = 1e4  # In standard deviations.
_BRIDGES = (1, 2, 4, 8)  # A gap is filled from this far on each side, in turn.


@dataclass(frozen=True, eq=False)
class Channels:
    """Each number on its sequence's own scale and on one for all; blanks and levels as 0 or 1.

    Where some sequences are quiet, the log of each number's scale comes in between. No view has it.
    """

    missing_codes: np.ndarray
    centre: np.ndarray
    factor: np.ndarray  # 0 for a column that was constant.
    blank_flags: np.ndarray  # The numbers that have blanks.
    level_columns: np.ndarray
    level_codes: np.ndarray
    has_quiet_sequences: bool

    @classmethod
    def of(cls, schema: Schema, sequences: Sequences) -> Self:
        codes = np.array([column.missing_code for column in schema.numbers], float)
        means, deviations = levels_and_deviations(sequences, codes)
        centre, scale = np.array([*map(_spread, means.T, deviations.T)]).reshape(-1, 2).T
        levels = [_commonest(column) for column in sequences.steps.codes.T]
        return cls(
            missing_codes=codes,
            centre=centre,
            factor=1 / np.where(scale > 0, scale, np.inf),
            blank_flags=np.flatnonzero([column.missing for column in schema.numbers]),
            level_columns=np.repeat(np.arange(len(levels)), [len(it) for it in levels]),
            level_codes=np.concatenate([np.zeros(0, np.int32), *levels]),
            has_quiet_sequences=has_quiet_sequences(means, deviations),
        )

    @property
    def _of_numbers(self) -> int:
        return (3 if self.has_quiet_sequences else 2) * len(self.centre)

    @property
    def width(self) -> int:
        return self._of_numbers + len(self.blank_flags) + len(self.level_codes)

    @property
    def views(self) -> tuple[np.ndarray, np.ndarray]:
        """The channels to read for a sequence's shape alone, and for its level and size as well."""
        numbers, flags = len(self.centre), np.arange(self._of_numbers, self.width)
        useful = np.flatnonzero(self.factor) if self.factor.any() else np.arange(numbers)
        return np.append(useful, flags), np.append(numbers + useful, flags)

    def __call__(self, padded: Padded, xp: ModuleType = np) -> Any:
        """float32 [sequences, channels, steps], with zeros after a sequence's end."""
        parts, is_step = [], padded.is_step(xp)[..., None]
        if len(self.centre):
            padded = padded.without_codes(self.missing_codes, xp)
            own, is_blank = OwnScale.of(padded, xp), xp.isnan(padded.numbers)
            shape = own.shape
            if xp is not np or is_blank.any():
                shape = _bridged(shape, (is_step & ~is_blank).astype(np.float64), xp)
            level = xp.where(xp.isnan(own.mean), 0.0, own.mean - self.centre[None, None])
            scaled = (shape * own.deviation + level) * self.factor[None, None]
            parts += [shape, xp.clip(scaled, -_LARGEST, _LARGEST)]
            if self.has_quiet_sequences:
                size = log_scale(own.deviation * self.factor[None, None], xp)
                parts.append(size + xp.zeros_like(shape))
            if len(self.blank_flags):
                parts.append(is_blank[..., self.blank_flags])
        if len(self.level_codes):
            parts.append(padded.codes[..., self.level_columns] == self.level_codes[None, None])
        x = xp.concatenate([part.astype(np.float32) for part in parts], axis=2)
        return xp.where(is_step, x, np.float32(0)).transpose(0, 2, 1)


def _spread(means: np.ndarray, deviations: np.ndarray) -> tuple[float, float]:
    """The centre and the scale of the typical sequence, which no wild one can move."""
    if not (known := ~np.isnan(means)).any():
        return 0.0, 0.0
    centre = np.median(means[known])
    sizes = np.hypot(means[known] - centre, deviations[known])
    return centre, np.median(sizes[sizes > 0]) if sizes.any() else 0.0


def _commonest(codes: np.ndarray) -> np.ndarray:
    levels, counts = np.unique(codes, return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]


def _bridged(x: Any, known: Any, xp: ModuleType) -> Any:
    """Blanks, which are 0, filled from their neighbours. Kernels would take them for spikes."""

    def neighbours(values: Any, distance: int) -> Any:
        wide, steps = xp.pad(values, [(0, 0), (distance, distance), (0, 0)]), values.shape[1]
        return stretch(wide, 0, steps, 1) + stretch(wide, 2 * distance, steps, 1)

    for distance in _BRIDGES:
        count = neighbours(known, distance)
        x = xp.where(known > 0, x, neighbours(x, distance) / xp.maximum(count, 1.0))
        known = xp.minimum(known + count, 1.0)
    return x
