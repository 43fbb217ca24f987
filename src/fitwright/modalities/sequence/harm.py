"""Whether an augmentation would make the sequences of one class look like those of another.

Each sequence's nearest neighbours are found twice: among the others as they are, and among the
others shifted or scaled as suits it best. If its neighbours then share its class less often, the
place or the size is what tells the classes apart.
"""

from collections.abc import Iterable
from math import ceil
from typing import NamedTuple

import numpy as np

from fitwright.dataset.dataset import Dataset
from fitwright.features.encoder import LARGEST_CELL
from fitwright.modalities.sequence.inputs import SequenceInputs

SHIFT, SCALING = 0.08, 0.1  # The defaults, where they do no harm.
_MOST_SEQUENCES, _MOST_STEPS, _MOST_CHANNELS = 400, 256, 8
_NEIGHBOURS, _MOST_MOVES = 5, 17
_CLEAR_LOSS, _STANDARD_ERRORS = 0.1, 3


class Harm(NamedTuple):
    shift: bool = False
    scaling: bool = False


def harm_to(dataset: Dataset[SequenceInputs]) -> Harm:
    """For classes or labels, with one answer for each sequence."""
    sample = dataset.take(np.random.default_rng(0).permutation(len(dataset))[:_MOST_SEQUENCES])
    x, y = _on_one_grid(sample.inputs), sample.y.reshape(len(sample), -1)
    if not x.size or len(x) <= _NEIGHBOURS:
        return Harm()
    alike = (y[:, None] == y[None]).mean(2)
    plain = _agreement(x, [x], alike)

    def confuses(copies: Iterable[np.ndarray]) -> bool:
        lost = plain - _agreement(x, copies, alike)
        return bool(lost.mean() > max(_CLEAR_LOSS, _STANDARD_ERRORS * lost.std() / len(x) ** 0.5))

    places, reach = np.arange(x.shape[1]), max(1, round(SHIFT * x.shape[1]))
    moves = np.unique(np.linspace(-reach, reach, _MOST_MOVES).round().astype(int))
    return Harm(
        shift=confuses(x.take(places - move, 1, mode="clip") for move in moves),
        scaling=confuses(x * factor for factor in 1 + SCALING * np.linspace(-2, 2, 9)),
    )


def _on_one_grid(inputs: SequenceInputs) -> np.ndarray:
    """[sequences, steps, channels] at even shares of each one's length, standardised."""
    starts, lengths = inputs.starts[inputs.example], inputs.lengths[inputs.example]
    count = min(int(np.median(lengths)), _MOST_STEPS)
    steps = starts[:, None] + lengths[:, None] * np.arange(count)[None] // count
    numbers = inputs.steps.numbers
    some = numbers[:, :: max(1, ceil(numbers.shape[1] / _MOST_CHANNELS))]
    x = np.ma.masked_invalid(some[steps].clip(-LARGEST_CELL, LARGEST_CELL))
    x = (x - x.mean((0, 1), keepdims=True)) / x.std((0, 1), keepdims=True)
    return x.filled(0).astype(np.float32)


def _agreement(x: np.ndarray, copies: Iterable[np.ndarray], alike: np.ndarray) -> np.ndarray:
    """For each sequence, the share of its nearest copies that have its class."""
    flat, distances = x.reshape(len(x), -1), np.full(alike.shape, np.inf)
    for copy in copies:
        other = copy.reshape(len(x), -1)
        distances = np.minimum(distances, np.square(other).sum(1)[None] - 2 * flat @ other.T)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, _NEIGHBOURS)[:, :_NEIGHBOURS]
    return np.take_along_axis(alike, nearest, 1).mean(1)
