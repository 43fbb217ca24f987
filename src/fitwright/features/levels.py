"""Categories as numbers that a tree can split: flags for few levels, or else target statistics."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset

_MOST_FLAGS = 8
_PRIOR_ROWS = 10  # A level's mean target is drawn to the overall mean as if by this many rows.
_MOST_OUTPUTS = 4  # More classes or targets are reduced to their principal components.
_INNER_FOLDS = 5


@dataclass(frozen=True, eq=False)
class LevelFeatures:
    """Each feature is a number for each level of one category."""

    categories: np.ndarray  # [features]
    level_starts: np.ndarray  # [features]: where its numbers begin in `level_values`.
    level_values: np.ndarray

    @classmethod
    def fit(cls, train: Dataset[TableInputs], slots: np.ndarray) -> tuple[Self, np.ndarray]:
        """Also gives the training rows' features, in which no row has seen its own target."""
        weights = np.ones(len(train)) if train.weights is None else train.weights
        weights, outputs, inner = weights / weights.mean(), few_outputs(train), _inner_folds(train)
        categories, tables, columns = [], [np.zeros(0)], [np.zeros((len(train), 0))]
        for slot in slots:
            codes, size = train.inputs.codes[:, slot], len(train.schema.categories[slot].levels) + 1
            counts = np.bincount(codes, minlength=size)
            if len(seen := np.flatnonzero(counts)) <= _MOST_FLAGS:
                own = [np.arange(size) == level for level in (seen[1:] if len(seen) == 2 else seen)]
                columns += [flags[codes] for flags in own]
            else:
                own = [_means(codes, y, weights, size) for y in outputs.T] + [counts]
                columns += [_held_out_means(codes, y, weights, size, inner) for y in outputs.T]
                columns.append(counts[codes])
            categories += [slot] * len(own)
            tables += own
        starts = np.cumsum([len(table) for table in tables], dtype=np.int32)[:-1]
        values = np.concatenate(tables, dtype=np.float32)
        features = cls(np.array(categories, np.int32), starts, values)
        return features, np.column_stack(columns).astype(np.float32)

    def __call__(self, inputs: TableInputs, xp: ModuleType) -> Any:
        if not len(self.categories):
            return np.zeros((len(inputs), 0), np.float32)
        places = inputs.codes[:, self.categories] + self.level_starts[None]
        return xp.asarray(self.level_values)[places]


def few_outputs(train: Dataset) -> np.ndarray:
    """The target as a few centred columns of like size."""
    if classes := len(train.target.classes):
        y = (train.y[:, None] == np.arange(1 if classes == 2 else 0, classes)).astype(float)
    else:
        y = train.y / np.where(train.y.std(axis=0) > 0, train.y.std(axis=0), 1)
    y = y - y.mean(axis=0)
    if y.shape[1] <= _MOST_OUTPUTS:
        return y
    return y @ np.linalg.eigh(y.T @ y)[1][:, -_MOST_OUTPUTS:]


def _inner_folds(train: Dataset) -> np.ndarray:
    """They keep groups and periods whole, as validation does. The rows come shuffled."""
    if train.groups is not None:
        return np.unique(train.groups, return_inverse=True)[1] % _INNER_FOLDS
    if train.times is not None:
        return np.searchsorted(np.sort(train.times), train.times) * _INNER_FOLDS // len(train)
    return np.arange(len(train)) % _INNER_FOLDS


def _means(codes: np.ndarray, y: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(codes, y * weights, size) / (np.bincount(codes, weights, size) + _PRIOR_ROWS)


def _held_out_means(
    codes: np.ndarray, y: np.ndarray, weights: np.ndarray, size: int, inner: np.ndarray
) -> np.ndarray:
    means = [_means(codes, y, weights * (inner != fold), size) for fold in range(_INNER_FOLDS)]
    return np.stack(means)[inner, codes]
