"""The arithmetic of each metric.

Each function sorts or compares the predictions once, and returns the score as a function of the
row weights, so that a bootstrap resample costs one pass. Undefined scores are NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

ByWeights = Callable[[np.ndarray], float]
SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Answers:
    y: np.ndarray  # Class indices, negative for a class the model never saw; or [n, targets].
    predicted: np.ndarray
    positive: int | None  # Set for two classes.
    threshold: float | None


class Tally(NamedTuple):
    """Weight of rows, for each class or for each threshold."""

    hits: np.ndarray
    actual: np.ndarray
    called: np.ndarray
    total: float


def decide(probabilities: np.ndarray, positive: int | None, threshold: float | None) -> np.ndarray:
    """The likeliest class, or the positive one where its probability reaches the threshold."""
    if positive is None or threshold is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


def accuracy(answers: Answers) -> ByWeights:
    return _mean(decide(answers.predicted, answers.positive, answers.threshold) == answers.y)


def log_loss(answers: Answers) -> ByWeights:
    return _mean(-np.log(np.maximum(true_class_probability(answers), SMALLEST_PROBABILITY)))


def brier(answers: Answers) -> ByWeights:
    squares = np.einsum("ij,ij->i", answers.predicted, answers.predicted)
    distance = np.maximum(squares - 2 * true_class_probability(answers) + 1, 0)
    return _mean(distance if answers.positive is None else distance / 2)


def true_class_probability(answers: Answers) -> np.ndarray:
    given = answers.predicted[np.arange(len(answers.y)), np.maximum(answers.y, 0)]
    return np.where(answers.y >= 0, given, 0.0)


def mae(answers: Answers) -> ByWeights:
    return _mean(np.abs(answers.predicted - answers.y).mean(axis=1))


def rmse(answers: Answers) -> ByWeights:
    squares = np.square(answers.predicted - answers.y)
    return lambda weights: np.sqrt(weights @ squares / weights.sum()).mean()


def r2(answers: Answers) -> ByWeights:
    squares = np.square(answers.predicted - answers.y)
    shifted = answers.y - answers.y[0]  # A constant target then has a spread of exactly zero.

    def score(weights: np.ndarray) -> float:
        spread = weights @ np.square(shifted - weights @ shifted / weights.sum())
        return np.where(spread > 0, 1 - weights @ squares / spread, np.nan).mean()

    return score


def _mean(per_row: np.ndarray) -> ByWeights:
    values = per_row.astype(np.float64, copy=False)
    return lambda weights: (weights * values).sum() / weights.sum()


def precision_of(tally: Tally) -> np.ndarray:
    return tally.hits / tally.called


def recall_of(tally: Tally) -> np.ndarray:
    return tally.hits / tally.actual


def false_positive_rate_of(tally: Tally) -> np.ndarray:
    return (tally.called - tally.hits) / (tally.total - tally.actual)


def f1_of(tally: Tally) -> np.ndarray:
    return 2 * tally.hits / (tally.actual + tally.called)


def by_class(rate: Callable[[Tally], np.ndarray], answers: Answers) -> ByWeights:
    """The positive class's rate, or the mean over the classes that occur or are predicted."""
    tally_under = _tally(answers)

    def score(weights: np.ndarray) -> float:
        tally = tally_under(weights)
        if answers.positive is not None:
            return rate(tally)[answers.positive]
        return np.nan_to_num(rate(tally)[tally.actual + tally.called > 0]).mean()

    return score


def balanced_accuracy(answers: Answers) -> ByWeights:
    tally_under = _tally(answers)

    def score(weights: np.ndarray) -> float:
        tally = tally_under(weights)
        return recall_of(tally)[tally.actual > 0].mean()

    return score


def _tally(answers: Answers) -> Callable[[np.ndarray], Tally]:
    unseen = answers.predicted.shape[1]
    y = np.where(answers.y < 0, unseen, answers.y)
    decided = decide(answers.predicted, answers.positive, answers.threshold)
    right = decided == y

    def under(weights: np.ndarray) -> Tally:
        actual = np.bincount(y, weights, unseen + 1)
        hits = np.bincount(y, weights * right, unseen + 1)
        return Tally(hits, actual, np.bincount(decided, weights, unseen + 1), actual.sum())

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
        ranked = weights[self.order]
        hits = np.cumsum(ranked * self.in_class)[self.last_of_ties]
        called = np.cumsum(ranked)[self.last_of_ties]
        return Tally(hits, hits[-1], called, called[-1])


def roc_area(tally: Tally) -> float:
    false = tally.called - tally.hits
    doubled = false[0] * tally.hits[0] + (np.diff(false) * (tally.hits[1:] + tally.hits[:-1])).sum()
    return doubled / (2 * tally.hits[-1] * false[-1])


def precision_area(tally: Tally) -> float:
    return np.nansum(np.diff(tally.hits, prepend=0) * precision_of(tally)) / tally.hits[-1]


def by_ranking(area: Callable[[Tally], float], answers: Answers) -> ByWeights:
    """The positive class's area, or the mean over the classes present of one against the rest."""
    present = np.unique(answers.y[answers.y >= 0])
    classes = present if answers.positive is None else [answers.positive]
    rankings = [Ranking.of(answers.y == k, answers.predicted[:, k]) for k in classes]

    def score(weights: np.ndarray) -> float:
        tallies = (ranking.tally(weights) for ranking in rankings)
        areas = [area(tally) for tally in tallies if 0 < tally.actual < tally.total]
        return float(np.mean(areas)) if areas else np.nan

    return score
