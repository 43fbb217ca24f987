"""The votes of the nearest training rows. A stored one holds those rows."""

from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import jax
import numpy as np
from sklearn.neighbors import NearestNeighbors

from fitwright.columns.inputs import TableInputs
from fitwright.evaluation.metrics import Predictions
from fitwright.features.standard import StandardFeatures
from fitwright.features.tensor import Tensor
from fitwright.learners.fold_model import Decoder, FoldLearner, FoldModel, TrainingSplit

_NEIGHBOURS = 15
_MOST_PAIRS = 150_000_000
# Added to a squared distance for each earlier row, so that every runtime breaks a tie alike.
_TIE_BREAK = 1e-11


@dataclass(frozen=True, eq=False)
class Neighbours(FoldModel):
    features: StandardFeatures
    count: int
    rows: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    decoder: Decoder

    def predict(self, inputs: TableInputs, xp: ModuleType = np) -> Predictions:
        table = self.features.for_neighbours(inputs, xp).astype(np.float64)
        squares, nearest = self._nearest(table, xp)
        squares = squares - _TIE_BREAK * nearest.astype(np.float64)
        distances = xp.sqrt(xp.where(squares < _TIE_BREAK, 0.0, squares))
        y, weights = xp.asarray(self.y)[nearest], xp.asarray(self.weights)[nearest]
        # Near rows count for more, but a twin does not silence the rest.
        votes = weights / (distances + 0.1 * distances[:, -1:] + 1e-9)
        votes = votes / votes.sum(axis=1, keepdims=True)
        if self.y.ndim == 1:
            y = y[..., None] == np.arange(len(self.decoder.sources), dtype=y.dtype)[None, None]
        return self.decoder((votes[..., None] * y).sum(axis=1))

    def _nearest(self, table: Tensor, xp: ModuleType) -> tuple[Any, Any]:
        """The squared distances to the nearest rows, and which those are."""
        if xp is np:
            distances, nearest = self._index.kneighbors(np.pad(table, ((0, 0), (0, 1))))
            return distances**2, nearest
        nearness = 2 * table @ self._points[:, :-1].T - np.square(self._points).sum(axis=1)[None]
        largest, nearest = jax.lax.top_k(nearness, self.count)
        return xp.square(table).sum(axis=1, keepdims=True) - largest, nearest

    @cached_property
    def _points(self) -> np.ndarray:
        return np.column_stack([self.rows, np.sqrt(_TIE_BREAK * np.arange(len(self.rows)))])

    @cached_property
    def _index(self) -> NearestNeighbors:
        return NearestNeighbors(n_neighbors=self.count, algorithm="brute").fit(self._points)


def fit(split: TrainingSplit) -> Neighbours:
    train = split.sample(_MOST_PAIRS / split.to_predict)
    count, y = min(_NEIGHBOURS, round(np.sqrt(len(train)))), train.y
    if classes := train.target.classes:
        decoder = Decoder.of_classes(train, np.arange(len(classes)), evidence=2 * count)
    else:
        decoder = Decoder.of_values(y)
        y = decoder.encoded(y)
    weights = np.ones(len(train)) if train.weights is None else train.weights
    features = StandardFeatures.of(train)
    return Neighbours(features, count, features.for_neighbours(train.inputs), y, weights, decoder)


LEARNER = FoldLearner("nearest_neighbours", fit, Neighbours, seconds_a_row=12e-6)
