"""A table as scikit-learn's models take them, with statistics from one fold's training rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.feature_selection import f_classif, f_regression

from fitwright.columns.inputs import TableInputs
from fitwright.columns.schema import Schema
from fitwright.dataset.dataset import Dataset

TREE_LEVELS = 255  # The most that boosted trees take; the rarest levels share the last.
MOST_TREE_COLUMNS = 200
_FARTHEST = 30  # In standard deviations. One wild cell must not decide a score.
_SUMMARY_CELLS = 1_000_000


@dataclass(frozen=True)
class StandardFeatures:
    centre: np.ndarray
    scale: np.ndarray
    has_blanks: np.ndarray
    ranks: list[np.ndarray]  # For each category, a code's place by frequency. Rare ones share one.
    strongest: np.ndarray  # The columns that trees and neighbours use: numbers, then categories.

    @classmethod
    def of(cls, train: Dataset[TableInputs]) -> "StandardFeatures":
        features = cls.of_all(train.schema, train.inputs)
        if len(features.strongest) <= MOST_TREE_COLUMNS:
            return features
        return replace(features, strongest=_strongest(features, train))

    @classmethod
    def of_all(cls, schema: Schema, inputs: TableInputs) -> "StandardFeatures":
        numbers, codes = inputs.numbers, inputs.codes
        width = numbers.shape[1] + codes.shape[1]
        sample = numbers[:: max(1, numbers.size // _SUMMARY_CELLS)]
        low, centre, high = _quantiles(sample)
        with np.errstate(over="ignore"):
            deviation = np.nan_to_num(sample - centre).std(axis=0)
        scale = np.where(high > low, (high - low) / 4.65, deviation)  # Alike for a normal column.
        return cls(
            centre=np.nan_to_num(centre),
            scale=np.where(scale > 0, scale, 1),
            has_blanks=np.isnan(numbers).any(axis=0),
            ranks=[
                _ranks(column, len(described.levels) + 1)
                for column, described in zip(codes.T, schema.categories, strict=True)
            ],
            strongest=np.arange(width),
        )

    @property
    def is_category(self) -> np.ndarray:
        return self.strongest >= len(self.centre)

    def for_trees(self, inputs: TableInputs) -> np.ndarray:
        """Numbers with NaN for missing, and categories as ranks."""
        numbers = self.strongest[~self.is_category]
        ranks = [np.minimum(self._rank(inputs, slot), TREE_LEVELS - 1) for slot in self._categories]
        return np.column_stack([self._standardised(inputs, numbers), *ranks])

    def for_neighbours(self, inputs: TableInputs) -> np.ndarray:
        numbers = self._standardised(inputs, self.strongest[~self.is_category])
        one_hot = self._one_hot(inputs, self._categories, MOST_TREE_COLUMNS).toarray()
        return np.hstack([np.nan_to_num(numbers).clip(-4, 4), one_hot], dtype=np.float32)

    def for_linear(self, inputs: TableInputs, most_levels: int) -> np.ndarray | sparse.csr_array:
        numbers = self._standardised(inputs, slice(None))
        dense = np.hstack([np.nan_to_num(numbers), np.isnan(numbers[:, self.has_blanks])])
        one_hot = self._one_hot(inputs, np.arange(len(self.ranks)), most_levels)
        if one_hot.shape[1] <= 2 * dense.shape[1]:
            return np.hstack([dense, one_hot.toarray()])
        return sparse.hstack([sparse.csr_array(dense), one_hot], format="csr")

    @property
    def _categories(self) -> np.ndarray:
        return self.strongest[self.is_category] - len(self.centre)

    def _rank(self, inputs: TableInputs, slot: int) -> np.ndarray:
        return self.ranks[slot][inputs.codes[:, slot]]

    def _standardised(self, inputs: TableInputs, slots: np.ndarray | slice) -> np.ndarray:
        with np.errstate(over="ignore"):
            numbers = (inputs.numbers[:, slots] - self.centre[slots]) / self.scale[slots]
        return numbers.clip(-_FARTHEST, _FARTHEST, out=numbers)

    def _one_hot(
        self, inputs: TableInputs, slots: np.ndarray, most_levels: int
    ) -> sparse.csr_array:
        each = max(5, most_levels // max(1, len(slots)))
        columns, width = np.empty((len(inputs), len(slots)), np.int32), 0
        for at, slot in enumerate(slots):
            levels = min(each, self.ranks[slot].max() + 1)
            columns[:, at] = width + np.minimum(self._rank(inputs, slot), levels - 1)
            width += levels
        starts = np.arange(len(inputs) + 1, dtype=np.int32) * len(slots)
        cells = np.ones(columns.size, np.float32)
        return sparse.csr_array((cells, columns.ravel(), starts), shape=(len(inputs), width))


def _quantiles(numbers: np.ndarray) -> np.ndarray:
    """The 1st, 50th and 99th percentiles. `np.nanquantile` loops over the columns in Python."""
    last = np.maximum((~np.isnan(numbers)).sum(axis=0) - 1, 0)
    places = np.outer([0.01, 0.5, 0.99], last).round().astype(np.intp)
    return np.take_along_axis(np.sort(numbers, axis=0), places, axis=0)


def _ranks(codes: np.ndarray, levels: int) -> np.ndarray:
    counts = np.bincount(codes, minlength=levels)
    return np.minimum(np.argsort(np.argsort(-counts, kind="stable")), (counts > 1).sum())


def _strongest(features: StandardFeatures, train: Dataset[TableInputs]) -> np.ndarray:
    """The columns that best predict the target alone, by their value or by its size."""
    table = np.nan_to_num(features.for_trees(train.inputs))
    if train.y.ndim == 2:
        tests = [(f_regression, column) for column in train.y.T[:10]]
    else:
        tests = [(f_classif, train.y)]
    strength = [test(form, y)[0] for test, y in tests for form in (table, np.abs(table))]
    return np.sort(np.argsort(-np.nan_to_num(strength).max(axis=0))[:MOST_TREE_COLUMNS])
