"""Finding the few values of a target that lie far from all the others."""

import numpy as np

_FEWEST_ROWS = 20
_MOST_SHARE, _ALWAYS_FEW = 0.02, 3
_GAP = 5  # How much farther from the median they are than any other value.


def extreme_rows(values: np.ndarray) -> np.ndarray:
    """The rows of a few values that stand apart, and hold most of the variance. No NaN."""
    if len(values) < _FEWEST_ROWS:
        return np.arange(0)
    distances = np.abs(values - np.median(values))
    order = np.argsort(-distances)
    ranked = distances[order] / (distances.max() or 1)
    few = max(_ALWAYS_FEW, int(_MOST_SHARE * len(values)))
    farther, nearer = ranked[:few], ranked[1 : few + 1]
    dominant = np.cumsum(np.square(farther)) > np.square(ranked).sum() / 2
    # A long tail thins out step by step, and leaves no such gap.
    gaps = np.flatnonzero((farther > _GAP * nearer) & (nearer > 0) & dominant)
    return np.sort(order[: gaps[-1] + 1]) if len(gaps) else np.arange(0)
