"""A table as scikit-learn's models take it, with statistics from one fold's training rows.

`xp` is NumPy or `jax.numpy`, so that export traces the very same code.
"""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.columns.schema import Schema
from fitwright.dataset.dataset import Dataset
from fitwright.features.seasons import Seasons
from fitwright.features.tensor import Tensor

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_TREE_COLUMNS = 200
_SUMMARY_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class StandardFeatures:
    centre: np.ndarray
    scale: np.ndarray
    with_blanks: np.ndarray  # The numbers that training saw blank.
    ranks: np.ndarray  # Each level's place by frequency, category after category.
    rank_starts: np.ndarray  # [categories]
    rank_counts: np.ndarray  # [categories]. Levels that occur once share a rank.
    strongest: np.ndarray  # The columns that neighbours use: numbers, then categories.
    seasons: Seasons  # For a linear model.
    farthest: float = 30  # In standard deviations. One wild cell must not decide a score.

    @classmethod
    def of(cls, train: Dataset[TableInputs]) -> Self:
        return replace(cls.of_all(train.schema, train.inputs), strongest=strongest_columns(train))

    @classmethod
    def of_all(cls, schema: Schema, inputs: TableInputs) -> Self:
        numbers = inputs.numbers
        centre, scale = centres_and_scales(numbers[:: max(1, numbers.size // _SUMMARY_CELLS)])
        ranks = [
            _ranks(codes, len(column.levels) + 1)
            for codes, column in zip(inputs.codes.T, schema.categories, strict=True)
        ]
        return cls(
            centre=centre,
            scale=scale,
            with_blanks=np.flatnonzero(np.isnan(numbers).any(axis=0)),
            ranks=np.concatenate([np.zeros(0, np.int32), *ranks], dtype=np.int32),
            rank_starts=np.cumsum([0, *map(len, ranks)], dtype=np.int32)[:-1],
            rank_counts=np.array([it.max() + 1 for it in ranks], np.int32),
            strongest=np.arange(inputs.table_width),
            seasons=Seasons.of(numbers, []),
        )

    def reach(self, inputs: TableInputs) -> float:
        """How far the farthest number lies, in standard deviations."""
        with np.errstate(over="ignore"):
            distances = np.abs(inputs.numbers - self.centre) / self.scale
        return float(np.nanmax(distances, initial=0))

    @property
    def is_category(self) -> np.ndarray:
        return self.strongest >= len(self.centre)

    def as_numbers(self, inputs: TableInputs) -> np.ndarray:
        """The strongest columns: numbers with 0 for missing, and categories as ranks."""
        numbers = self._standardised(inputs, self.strongest[~self.is_category], np)
        return np.hstack([_filled(numbers, np), self._ranks(inputs, self._strong_categories, np)])

    def for_neighbours(self, inputs: TableInputs, xp: ModuleType = np) -> Any:
        numbers = self._standardised(inputs, self.strongest[~self.is_category], xp)
        counts = self._kept_levels(self._strong_categories, MOST_TREE_COLUMNS)
        owners = np.repeat(np.arange(len(counts)), counts)
        places = self._one_hot_places(inputs, self._strong_categories, MOST_TREE_COLUMNS, xp)
        one_hot = places[:, owners] == np.arange(len(owners))[None]
        return joined([xp.clip(_filled(numbers, xp), -4, 4), one_hot], np.float32, xp)

    def for_linear(self, inputs: TableInputs, most_levels: int) -> "np.ndarray | csr_array":
        from scipy import sparse  # Predicting needs neither SciPy nor scikit-learn.

        dense, places = self._linear_parts(inputs, most_levels, np)
        width = self._kept_levels(np.arange(places.shape[1]), most_levels).sum()
        starts = np.arange(len(inputs) + 1, dtype=np.int32) * places.shape[1]
        cells = np.ones(places.size, np.float32)
        one_hot = sparse.csr_array((cells, places.ravel(), starts), shape=(len(inputs), width))
        if width <= 2 * dense.shape[1]:
            return np.hstack([dense, one_hot.toarray()])
        return sparse.hstack([sparse.csr_array(dense), one_hot], format="csr")

    def times(
        self, weights: np.ndarray, inputs: TableInputs, most_levels: int, xp: ModuleType
    ) -> Any:
        """`for_linear(inputs, most_levels) @ weights`, with no sparse array, which ONNX lacks."""
        dense, places = self._linear_parts(inputs, most_levels, xp)
        of_numbers, of_levels = np.split(weights, [dense.shape[1]])
        terms = [xp.asarray(of_levels)[places[:, slot]] for slot in range(places.shape[1])]
        return sum(terms, dense @ of_numbers if dense.size else np.zeros((1, weights.shape[1])))

    def _linear_parts(
        self, inputs: TableInputs, most_levels: int, xp: ModuleType
    ) -> tuple[Any, Any]:
        numbers = self._standardised(inputs, np.arange(len(self.centre)), xp)
        blanks, waves = xp.isnan(numbers[:, self.with_blanks]), self.seasons(inputs.numbers, xp)
        places = self._one_hot_places(inputs, np.arange(len(self.rank_counts)), most_levels, xp)
        return joined([_filled(numbers, xp), blanks, waves], np.float64, xp), places

    @property
    def _strong_categories(self) -> np.ndarray:
        return self.strongest[self.is_category] - len(self.centre)

    def _ranks(self, inputs: TableInputs, slots: np.ndarray, xp: ModuleType) -> Any:
        return xp.asarray(self.ranks)[inputs.codes[:, slots] + self.rank_starts[None, slots]]

    def _standardised(self, inputs: TableInputs, slots: np.ndarray, xp: ModuleType) -> Any:
        with np.errstate(over="ignore"):
            centred = xp.take(inputs.numbers, slots, axis=1) - self.centre[None, slots]
            return xp.clip(centred / self.scale[None, slots], -self.farthest, self.farthest)

    def _kept_levels(self, slots: np.ndarray, most_levels: int) -> np.ndarray:
        return np.minimum(self.rank_counts[slots], max(5, most_levels // max(1, len(slots))))

    def _one_hot_places(
        self, inputs: TableInputs, slots: np.ndarray, most_levels: int, xp: ModuleType
    ) -> Any:
        """For each of these categories, the one-hot column that is 1."""
        counts = self._kept_levels(slots, most_levels)
        starts = np.cumsum(counts, dtype=np.int32) - counts
        return starts[None] + xp.minimum(self._ranks(inputs, slots, xp), counts[None] - 1)


def _filled(numbers: Tensor, xp: ModuleType) -> Any:
    return xp.where(xp.isnan(numbers), 0.0, numbers)


def joined(parts: list[Any], dtype: type, xp: ModuleType) -> Any:
    """Parts without columns are left out, since the ONNX converter fails on some."""
    kept = [part for part in parts if part.shape[1]] or parts[:1]
    return xp.concatenate([part.astype(dtype) for part in kept], axis=1)


def centres_and_scales(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and a standard deviation that a few wild cells do not move."""
    low, centre, high = _quantiles(numbers)
    with np.errstate(over="ignore", invalid="ignore"):
        deviation = np.nan_to_num(numbers - centre).std(axis=0)
        scale = np.where(high > low, (high - low) / 4.65, deviation)  # Alike for a normal column.
    return np.nan_to_num(centre), np.where((scale > 0) & np.isfinite(scale), scale, 1)


def _quantiles(numbers: np.ndarray) -> np.ndarray:
    """The 1st, 50th and 99th percentiles. `np.nanquantile` loops over the columns in Python."""
    last = np.maximum((~np.isnan(numbers)).sum(axis=0) - 1, 0)
    places = np.outer([0.01, 0.5, 0.99], last).round().astype(np.intp)
    return np.take_along_axis(np.sort(numbers, axis=0), places, axis=0)


def _ranks(codes: np.ndarray, levels: int) -> np.ndarray:
    counts = np.bincount(codes, minlength=levels)
    return np.minimum(np.argsort(np.argsort(-counts, kind="stable")), (counts > 1).sum())


def strongest_columns(train: Dataset[TableInputs]) -> np.ndarray:
    """Of a wide table, those that best predict the target alone, by their value or by its size."""
    if train.inputs.table_width <= MOST_TREE_COLUMNS:
        return np.arange(train.inputs.table_width)
    from sklearn.feature_selection import f_classif, f_regression

    table = StandardFeatures.of_all(train.schema, train.inputs).as_numbers(train.inputs)
    if train.y.ndim == 2:
        tests = [(f_regression, column) for column in train.y.T[:10]]
    else:
        tests = [(f_classif, train.y)]
    strength = [test(form, y)[0] for test, y in tests for form in (table, np.abs(table))]
    return np.sort(np.argsort(-np.nan_to_num(strength).max(axis=0))[:MOST_TREE_COLUMNS])
