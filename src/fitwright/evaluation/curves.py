"""The confusion matrix and the curves of a classifier, as small data that JSON can hold.

With two classes a curve is the positive class's. With more, ROC and precision-recall pool every
class against the rest, and calibration and thresholds follow the confidence in the likeliest one.
"""

import numpy as np

from fitwright.dataset.target import Target
from fitwright.evaluation import scores
from fitwright.evaluation.metrics import Predictions
from fitwright.record import Json

MOST_POINTS = 200
MOST_SHOWN_CLASSES = 30
CALIBRATION_BINS = 10
_MOST_POOLED_CELLS = 2_000_000

Curve = dict[str, list[float]]


def classification_curves(
    y: np.ndarray,
    probabilities: Predictions,
    weights: np.ndarray | None,
    target: Target,
    threshold: float | None,
) -> Json:
    """`confusion`, `calibration`, `roc`, `precision_recall` and `by_threshold`.

    The last three are absent where the rows hold only one class.
    """
    weights = np.ones(len(y)) if weights is None else weights
    probabilities = np.asarray(probabilities, dtype=np.float64)
    positive = target.positive
    decided = scores.decide(probabilities, positive, threshold)
    if positive is None:
        came_true, claimed = decided == y, probabilities.max(axis=1)
    else:
        came_true, claimed = y == positive, probabilities[:, positive]
    curves = {
        "confusion": _confusion(y, decided, weights, target),
        "calibration": _calibration(came_true, claimed, weights),
    }
    if len(np.unique(y)) < 2 or (positive is not None and not came_true.any()):
        return curves
    ranking = scores.Ranking.of(came_true, claimed)
    tally = pooled = ranking.tally(weights)
    if positive is None:
        tally = tally._replace(actual=tally.total)  # Any row could have been called rightly.
        pooled = _pool_classes(y, probabilities, weights)
    return curves | {
        "roc": _thinned(
            false_positive_rate=np.append(0, scores.false_positive_rate_of(pooled)),
            recall=np.append(0, scores.recall_of(pooled)),
        ),
        "precision_recall": _thinned(
            recall=scores.recall_of(pooled), precision=scores.precision_of(pooled)
        ),
        "by_threshold": _thinned(
            threshold=ranking.thresholds,
            precision=scores.precision_of(tally),
            recall=scores.recall_of(tally),
        ),
    }


def _confusion(y: np.ndarray, decided: np.ndarray, weights: np.ndarray, target: Target) -> Json:
    """Weights by [true class][predicted class]. Rare and unseen classes share a last row."""
    sizes = np.bincount(y[y >= 0], minlength=len(target.classes))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MOST_SHOWN_CLASSES])
    labels = [str(target.classes[k]) for k in shown]
    if len(shown) < len(sizes) or (y < 0).any():
        labels.append("(other)")
    slots = np.full(len(sizes) + 1, len(shown))
    slots[shown] = np.arange(len(shown))
    cells = slots[np.maximum(y, -1)] * len(labels) + slots[decided]
    counts = np.bincount(cells, weights, len(labels) ** 2).reshape(len(labels), -1)
    return {"labels": labels, "counts": counts.tolist()}


def _calibration(came_true: np.ndarray, claimed: np.ndarray, weights: np.ndarray) -> Curve:
    bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], claimed)
    filled = np.unique(bins)
    mass = np.bincount(bins, weights)[filled]
    return {
        "predicted": (np.bincount(bins, weights * claimed)[filled] / mass).tolist(),
        "observed": (np.bincount(bins, weights * came_true)[filled] / mass).tolist(),
        "rows": np.bincount(bins)[filled].tolist(),
    }


def _pool_classes(y: np.ndarray, probabilities: Predictions, weights: np.ndarray) -> scores.Tally:
    classes = probabilities.shape[1]
    order = np.argsort(y < 0, kind="stable")  # Starts with a known class, so some cell is a hit.
    rows = order[:: -(-probabilities.size // _MOST_POOLED_CELLS)]
    in_class = y[rows, None] == np.arange(classes)
    ranking = scores.Ranking.of(in_class.ravel(), probabilities[rows].ravel())
    return ranking.tally(np.repeat(weights[rows], classes))


def _thinned(**axes: np.ndarray) -> Curve:
    """Points evenly spaced along the curve's length, and both its ends."""
    length = np.append(0, np.cumsum(sum(np.abs(np.diff(axis)) for axis in axes.values())))
    marks = np.searchsorted(length, np.linspace(0, length[-1], MOST_POINTS - 1))
    kept = np.union1d(marks, len(length) - 1) if len(length) > MOST_POINTS else slice(None)
    return {name: axis[kept].round(6).tolist() for name, axis in axes.items()}
