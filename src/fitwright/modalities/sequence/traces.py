"""One number for each step of each sequence, in which windows of one recording can be matched."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitwright.dataset.repeats import fingerprints
from fitwright.modalities.sequence.inputs import places_in, steps_of

_MOST_CHANNELS, _MOST_SHAPE_CHANNELS = 8, 2  # Enough to tell steps apart.
_MOST_ZEROS_INSIDE = 0.2  # With more, the zeros at the ends are values too.
_ROUNDING = 1e-4  # Of a sequence's range, for the arithmetic that rescaled it.
_SHAPE_BINS = 13.47  # Not whole, so that simple ratios do not fall on an edge.
_SEQUENCES_TRIED = 25

Channels = Sequence[np.ndarray]


@dataclass(frozen=True)
class Trace:
    """Sequence after sequence."""

    values: np.ndarray
    slack: np.ndarray  # How far rounding may have moved each value.
    keys: np.ndarray  # Hashes, equal for nearly all the values that are equal within their slack.
    lengths: np.ndarray
    reach: int = 1  # The steps that each value depends on.

    @cached_property
    def ends(self) -> np.ndarray:
        return np.cumsum(self.lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        return self.ends - self.lengths

    @cached_property
    def owner(self) -> np.ndarray:
        """Each step's sequence."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    @cached_property
    def changes(self) -> np.ndarray:
        """How often the value has changed, up to each step."""
        return np.cumsum(np.append(False, self.differ(slice(1, None), slice(-1))))

    def differ(self, one: np.ndarray | slice, other: np.ndarray | slice) -> np.ndarray:
        return np.abs(self.values[one] - self.values[other]) > self.slack[one] + self.slack[other]

    def backwards(self) -> "Trace":
        return Trace(
            self.values[::-1], self.slack[::-1], self.keys[::-1], self.lengths[::-1], self.reach
        )

    def cut(self, sequences: np.ndarray, skipped: np.ndarray, lengths: np.ndarray) -> "Trace":
        """A stretch of each of these sequences, which are given in ascending order."""
        if lengths.sum() == len(self.keys):
            return self
        steps = steps_of(self.starts[sequences] + skipped, lengths)
        return Trace(self.values[steps], self.slack[steps], self.keys[steps], lengths, self.reach)


def measured_channels(columns: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    """Without those that describe a window itself: its constants, and its count of steps."""
    starts, places = np.cumsum(lengths) - lengths, places_in(lengths)
    own_start, in_longest = np.repeat(starts, lengths), starts[lengths.argmax()] + places
    channels = []
    for column in columns.T:
        if not _equals_steps(column, own_start) and not _equals_steps(column, in_longest):
            channels.append(column)
        if len(channels) == _MOST_CHANNELS:
            break
    return channels


def _equals_steps(column: np.ndarray, steps: np.ndarray) -> bool:
    sample_then_all = (slice(None, None, 97), slice(None))
    return all(np.array_equal(column[it], column[steps[it]], True) for it in sample_then_all)


def without_padding(channels: Channels, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each sequence, its steps of padding at the start, and its steps that are not padding."""
    is_filled = np.zeros(lengths.sum(), bool)
    for channel in channels:
        is_filled |= (channel > 0) | (channel < 0)
    filled, ends = np.flatnonzero(is_filled), np.cumsum(lengths)
    first, stop = np.searchsorted(filled, [ends - lengths, ends])
    skipped, kept, used = np.zeros_like(lengths), np.zeros_like(lengths), first < stop
    skipped[used] = filled[first[used]] - (ends - lengths)[used]
    kept[used] = filled[stop[used] - 1] + 1 - filled[first[used]]
    if len(filled) < (1 - _MOST_ZEROS_INSIDE) * kept.sum():
        return np.zeros_like(lengths), lengths
    return skipped, kept


def trace_of_values(channels: Channels, lengths: np.ndarray) -> Trace:
    keys = fingerprints(channels, lengths.sum())
    return Trace(keys.astype(np.float64), np.broadcast_to(0.0, len(keys)), keys, lengths)


def trace_of_shapes(channels: Channels, lengths: np.ndarray) -> Trace | None:
    """How each move compares with the next, which no shift or scale of a window changes.

    The last two steps of each sequence have no such pair of moves, and must be cut off.
    """
    starts = np.cumsum(lengths) - lengths
    channels = [it for it in channels if not _is_pure_wave(it, starts, lengths)]
    if not channels:
        return None
    values, slack = np.zeros(lengths.sum()), np.zeros(lengths.sum())
    # The weights are unequal, so that channels which mirror each other do not cancel.
    for weight, channel in enumerate(channels[:_MOST_SHAPE_CHANNELS], 3):
        high, low = np.fmax.reduceat(channel, starts), np.fmin.reduceat(channel, starts)
        rounding = _ROUNDING * (high - low) + np.finfo(np.float32).eps * np.abs(high)
        rounding += 2 * _last_decimal(channel)
        moves = np.diff(channel)
        size = np.abs(moves[:-1]) + np.abs(moves[1:])
        moving = size > np.finfo(np.float32).tiny
        factor = np.divide(weight, size, out=np.zeros(len(size)), where=moving)
        values[:-2] += np.where(moving, factor * moves[:-1], 0)
        slack[:-2] += factor * np.repeat(np.nan_to_num(rounding), lengths)[:-2]
    keys = fingerprints([np.round(values * _SHAPE_BINS)], len(values))
    return Trace(values, slack, keys, lengths, reach=3)


def _last_decimal(channel: np.ndarray) -> float:
    """The rounding step of values saved with three to six decimals. With fewer they are exact."""
    sample = np.nan_to_num(channel[:: len(channel) // 1000 + 1])
    for decimals in range(2, 7):
        if np.allclose(sample, sample.round(decimals), rtol=1e-7, atol=0):
            return 10.0**-decimals if decimals > 2 else 0.0
    return 0.0


def _is_pure_wave(channel: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> bool:
    """Sines and lines without noise all have one shape, wherever they came from."""
    tried, pure = np.flatnonzero(lengths > 7), []
    for at in tried[:: len(tried) // _SEQUENCES_TRIED + 1]:
        moves = np.diff(np.nan_to_num(channel[starts[at] : starts[at] + lengths[at]]))
        middle, around = moves[1:-1], moves[:-2] + moves[2:]
        if power := middle @ middle:
            left = around - middle * (middle @ around) / power
            pure.append(left @ left < _ROUNDING**2 * power)
    return 2 * sum(pure) > len(pure)
