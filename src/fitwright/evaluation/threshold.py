"""Choosing the probability from which a row is called positive."""

import numpy as np

from fitwright.dataset.target import Target
from fitwright.evaluation import scores
from fitwright.evaluation.metrics import Metric, Predictions

EVEN_ODDS = 0.5

# Precision, recall and the false-positive rate are absent: each alone is best at a threshold
# that flags all rows or next to none.
_BY_THRESHOLD = {
    "accuracy": lambda t: (t.total - t.actual - t.called + 2 * t.hits) / t.total,
    "balanced_accuracy": lambda t: (scores.recall_of(t) + 1 - scores.false_positive_rate_of(t)) / 2,
    "f1": scores.f1_of,
}


def tune_threshold(
    metric: Metric,
    y: np.ndarray,
    probabilities: Predictions,
    weights: np.ndarray | None,
    target: Target,
) -> float:
    """The best threshold on these rows: midway between two probabilities, 0.5 if none beats it."""
    if (positive := target.positive) is None or metric.name not in _BY_THRESHOLD:
        return EVEN_ODDS
    ranking = scores.Ranking.of(y == positive, probabilities[:, positive].astype(np.float64))
    tally = ranking.tally(np.ones(len(y)) if weights is None else weights)
    if not 0 < tally.hits[-1] < tally.called[-1]:
        return EVEN_ODDS
    reached = _BY_THRESHOLD[metric.name](tally)
    if not reached.max() > metric.score(y, probabilities, weights, target, EVEN_ODDS) + 1e-12:
        return EVEN_ODDS
    midpoints = (ranking.thresholds + np.append(ranking.thresholds[1:], 0)) / 2
    best = midpoints[reached == reached.max()]
    return float(best[np.abs(best - EVEN_ODDS).argmin()])
