"""The arithmetic of each metric.

Each function sorts or compares the predictions once, and returns a function from row weights
[draws, rows] to scores [draws], so that the bootstrap scores many resamples in one pass.
Undefined scores are NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

ByWeights = Callable[[np.ndarray], np.ndarray]
SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Scored:
    """The rows to score: their targets and predictions."""

    y: np.ndarray  # Class indices, negative for a class the model never saw; or [n, targets].
    predicted: np.ndarray
    positive: int | None  # Set for two classes.
    threshold: float | None


class Tally(NamedTuple):
    """Weight of rows, along a last axis of classes or of thresholds."""

    hits: np.ndarray
    actual: np.ndarray
    called: np.ndarray
    total: np.ndarray


def decide(
    probabilities: Any, positive: int | None, threshold: float | None, xp: ModuleType = np
) -> Any:
    """The likeliest class, or the positive one where its probability reaches the threshold."""
    if positive is None or threshold is None:
        return probabilities.argmax(axis=1)
    return xp.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


def accuracy(rows: Scored) -> ByWeights:
    return _mean(decide(rows.predicted, rows.positive, rows.threshold) == rows.y)


def log_loss(rows: Scored) -> ByWeights:
    return _mean(
        -np.log(np.maximum(true_class_probability(rows.y, rows.predicted), SMALLEST_PROBABILITY))
    )


def brier(rows: Scored) -> ByWeights:
    squares = np.einsum("ij,ij->i", rows.predicted, rows.predicted)
    distance = np.maximum(squares - 2 * true_class_probability(rows.y, rows.predicted) + 1, 0)
    return _mean(distance if rows.positive is None else distance / 2)


def true_class_probability(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return np.where(y >= 0, probabilities[np.arange(len(y)), y.clip(0)], 0.0)


def mae(rows: Scored) -> ByWeights:
    return _mean(np.abs(rows.predicted - rows.y).mean(axis=1))


def rmse(rows: Scored) -> ByWeights:
    squares = np.square(rows.predicted - rows.y)
    return lambda weights: np.sqrt(_averages(squares, weights)).mean(axis=1)


def r2(rows: Scored) -> ByWeights:
    squares = np.square(rows.predicted - rows.y)
    # Centred on one of its values, a constant target has a variance of exactly zero.
    centred = rows.y - np.quantile(rows.y, 0.5, axis=0, method="lower")

    def score(weights: np.ndarray) -> np.ndarray:
        mean_square = _averages(np.square(centred), weights)
        variance = mean_square - np.square(_averages(centred, weights))
        defined = variance > 1e-12 * mean_square
        return np.where(defined, 1 - _averages(squares, weights) / variance, np.nan).mean(axis=1)

    return score


def _averages(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    # Not a matrix product: BLAS would wake its threads, and its sums vary with their number.
    return np.einsum("dr,rc->dc", weights, columns) / weights.sum(axis=1, keepdims=True)


def _mean(per_row: np.ndarray) -> ByWeights:
    column = per_row.astype(np.float64, copy=False)[:, None]
    return lambda weights: _averages(column, weights)[:, 0]


def mean_where(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    return np.where(counted, values, 0).sum(axis=1) / counted.sum(axis=1)


def precision_of(tally: Tally) -> np.ndarray:
    return tally.hits / tally.called


def recall_of(tally: Tally) -> np.ndarray:
    return tally.hits / tally.actual


def false_positive_rate_of(tally: Tally) -> np.ndarray:
    return (tally.called - tally.hits) / (tally.total - tally.actual)


def f1_of(tally: Tally) -> np.ndarray:
    return 2 * tally.hits / (tally.actual + tally.called)


def by_class(rate: Callable[[Tally], np.ndarray], rows: Scored) -> ByWeights:
    """The positive class's rate, or the mean over the classes that occur or are predicted."""
    tally_under = _tally(rows)

    def score(weights: np.ndarray) -> np.ndarray:
        tally = tally_under(weights)
        if rows.positive is not None:
            return rate(tally)[:, rows.positive]
        return mean_where(np.nan_to_num(rate(tally)), tally.actual + tally.called > 0)

    return score


def balanced_accuracy(rows: Scored) -> ByWeights:
    tally_under = _tally(rows)

    def score(weights: np.ndarray) -> np.ndarray:
        tally = tally_under(weights)
        return mean_where(recall_of(tally), tally.actual > 0)

    return score


def _tally(rows: Scored) -> Callable[[np.ndarray], Tally]:
    unseen = rows.predicted.shape[1]
    y = np.where(rows.y < 0, unseen, rows.y)
    decided = decide(rows.predicted, rows.positive, rows.threshold)
    right = decided == y

    def per_class(classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(classes, draw, unseen + 1) for draw in weights])

    def under(weights: np.ndarray) -> Tally:
        actual, called = per_class(y, weights), per_class(decided, weights)
        return Tally(per_class(y, weights * right), actual, called, actual.sum(1, keepdims=True))

    return under


@dataclass(frozen=True)
class Ranking:
    """Rows from the highest probability of one class to the lowest."""

    order: np.ndarray
    in_class: np.ndarray
    last_of_ties: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def of(cls, in_class: np.ndarray, probability: np.ndarray) -> "Ranking":
        order = np.argsort(-probability)
        ranked = probability[order]
        last = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
        return cls(order, in_class[order], last, ranked[last])

    def tally(self, weights: np.ndarray) -> Tally:
        """What calling every row at or above each threshold would give."""
        ranked = weights.take(self.order, axis=-1)
        hits, called = np.cumsum(ranked * self.in_class, axis=-1), np.cumsum(ranked, axis=-1)
        if len(self.last_of_ties) < len(self.order):
            hits, called = hits.take(self.last_of_ties, -1), called.take(self.last_of_ties, -1)
        return Tally(hits, hits[..., -1:], called, called[..., -1:])


def roc_area(tally: Tally) -> np.ndarray:
    false = tally.called - tally.hits
    trapezia = np.einsum("dt,dt->d", np.diff(false), tally.hits[:, 1:] + tally.hits[:, :-1])
    return (false[:, 0] * tally.hits[:, 0] + trapezia) / (2 * tally.hits[:, -1] * false[:, -1])


def precision_area(tally: Tally) -> np.ndarray:
    return np.nansum(np.diff(tally.hits, prepend=0) * precision_of(tally), 1) / tally.hits[:, -1]


def by_ranking(area: Callable[[Tally], np.ndarray], rows: Scored) -> ByWeights:
    """The positive class's area, or the mean over the classes present of one against the rest."""
    present = np.unique(np.maximum(rows.y, 0)) if rows.positive is None else [rows.positive]
    rankings = [Ranking.of(rows.y == k, rows.predicted[:, k]) for k in present]

    def defined_area(tally: Tally) -> np.ndarray:
        mixed = (tally.actual > 0) & (tally.actual < tally.total)
        return np.where(mixed[:, 0], area(tally), np.nan)

    def score(weights: np.ndarray) -> np.ndarray:
        areas = np.column_stack([defined_area(ranking.tally(weights)) for ranking in rankings])
        return mean_where(areas, ~np.isnan(areas))

    return score
