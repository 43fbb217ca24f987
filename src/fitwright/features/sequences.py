"""Sequences as padded arrays, and each sequence on a scale of its own.

The arithmetic takes `xp`, NumPy or `jax.numpy`, so that export traces the very same code.
"""

from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.features.encoder import LARGEST_CELL
from fitwright.features.tensor import Tensor

_MOST_PADDING = 1.25  # A block's longest sequence over its shortest.
_ROUNDING = 1e-13  # Of its level: a standard deviation below this is a constant's rounding error.
_MOST_JUDGED, _JUDGED_CELLS = 1_000, 500_000
_QUIET_SHARE, _QUIET_SCALE = 0.1, 0.05


class Sequences(Protocol):
    """Stretches of one table of steps."""

    @property
    def steps(self) -> TableInputs: ...
    @property
    def starts(self) -> np.ndarray: ...
    @property
    def lengths(self) -> np.ndarray: ...
    @property
    def example(self) -> np.ndarray:
        """Each row's sequence."""


class Padded(NamedTuple):
    """What follows a sequence's end may be anything. In a graph, an empty part is None."""

    numbers: Any  # float64 [sequences, steps, numbers], NaN if blank.
    codes: Any  # int32 [sequences, steps, categories]
    lengths: Any

    @classmethod
    def of(cls, sequences: Sequences, chosen: np.ndarray) -> "Padded":
        lengths = sequences.lengths[chosen]
        places = np.minimum(np.arange(lengths.max())[None], lengths[:, None] - 1)
        steps = sequences.starts[chosen][:, None] + places
        return cls(sequences.steps.numbers[steps], sequences.steps.codes[steps], lengths)

    def places(self, xp: ModuleType) -> Any:
        """[sequences, steps], from 0."""
        shape = (self.codes if self.numbers is None else self.numbers).shape[:2]
        if xp is np:
            return np.broadcast_to(np.arange(shape[1], dtype=np.int32), shape)
        return jax.lax.broadcasted_iota(np.int32, shape, 1)  # An export's sizes are left open.

    def is_step(self, xp: ModuleType) -> Any:
        return self.places(xp) < self.lengths[:, None]

    def without_codes(self, missing_codes: np.ndarray, xp: ModuleType) -> "Padded":
        """Values such as -999, which stand for a blank, as NaN."""
        if np.isnan(missing_codes).all():
            return self
        is_code = self.numbers == missing_codes[None, None]
        return self._replace(numbers=xp.where(is_code, np.nan, self.numbers))


def blocks_by_length(
    lengths: np.ndarray, most_steps: int, most_sequences: float = np.inf
) -> Iterator[np.ndarray]:
    """Indices of sequences of like length. A block has at least one, however long."""
    order = np.argsort(lengths, kind="stable")
    ordered, first = lengths[order], 0
    while first < len(order):
        longest = min(_MOST_PADDING * ordered[first] + 8, ordered[-1])
        alike = int(np.searchsorted(ordered, longest, "right"))
        end = min(alike, first + max(1, int(min(most_steps // longest, most_sequences))))
        yield order[first:end]
        first = end


class OwnScale(NamedTuple):
    shape: Any  # Each channel of each sequence standardised; 0 for blanks and padding.
    mean: Any  # [sequences, 1, numbers]; NaN if all blank.
    deviation: Any  # 0 for a constant.

    @classmethod
    def of(cls, padded: Padded, xp: ModuleType = np) -> "OwnScale":
        known = padded.is_step(xp)[..., None] & ~xp.isnan(padded.numbers)
        numbers = xp.where(known, xp.clip(padded.numbers, -LARGEST_CELL, LARGEST_CELL), 0.0)
        count = known.astype(np.float64).sum(1, keepdims=True)
        mean = numbers.sum(1, keepdims=True) / xp.maximum(count, 1.0)
        centred = xp.where(known, numbers - mean, 0.0)
        deviation = xp.sqrt((centred * centred).sum(1, keepdims=True) / xp.maximum(count, 1.0))
        varies = deviation > _ROUNDING * xp.abs(mean)
        shape = xp.where(varies, centred / xp.where(varies, deviation, 1.0), 0.0)
        return cls(shape, xp.where(count > 0, mean, np.nan), xp.where(varies, deviation, 0.0))


def levels_and_deviations(
    sequences: Sequences, missing_codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's mean and standard deviation in some of the sequences: [some, numbers]."""
    used = np.random.default_rng(0).permutation(np.unique(sequences.example))[:_MOST_JUDGED]
    steps = max(1, _JUDGED_CELLS // max(1, len(missing_codes)))
    enough = np.searchsorted(np.cumsum(sequences.lengths[used]), steps)
    used = used[: max(enough, 50)]
    scales = [
        OwnScale.of(Padded.of(sequences, used[block]).without_codes(missing_codes, np))[1:]
        for block in blocks_by_length(sequences.lengths[used], steps)
    ]
    means, deviations = (np.concatenate(part)[:, 0] for part in zip(*scales, strict=True))
    return means, deviations


def has_quiet_sequences(means: np.ndarray, deviations: np.ndarray) -> bool:
    """Whether, on one scale for all, many sequences that do vary would look flat."""
    for level, own in zip(means.T, deviations.T, strict=True):
        if (varies := own > 0).any():
            overall = np.sqrt(level[varies].var() + np.square(own[varies]).mean())
            if (varies & (own < _QUIET_SCALE * overall)).mean() >= _QUIET_SHARE:
                return True
    return False


def log_scale(deviation: Tensor, xp: ModuleType) -> Any:
    """Of a standard deviation that is given as a share of the usual one. Mostly within ±3."""
    return xp.log(deviation + 1e-9) / 3 + 1


def stretch(x: Any, start: int, steps: int, axis: int) -> Any:
    """A slice along one axis, whose size an export may leave open."""
    if isinstance(x, np.ndarray):
        return x[(slice(None),) * axis + (slice(start, start + steps),)]
    return jax.lax.slice_in_dim(x, start, start + steps, axis=axis)
