"""Fitting the sharpness of probabilities to predictions on held-out rows."""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

FLATTEST, STEEPEST = 1e-12, 20.0
MOST_CELLS = 200_000  # Two numbers are fitted, and this many logits settle them.


class Calibration(NamedTuple):
    slope: float = 1.0
    offset: float = 0.0  # On the second of two classes.

    def __call__(self, logits: Any) -> Any:
        if not self.offset:
            return logits * self.slope
        return logits * self.slope + np.array([[0, self.offset]])

    def then(self, other: "Calibration") -> "Calibration":
        return Calibration(self.slope * other.slope, self.offset * other.slope + other.offset)


def softmax(logits: Any, xp: ModuleType = np) -> Any:
    powers = xp.exp(logits - logits.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def fit_calibration(
    logits: np.ndarray, y: np.ndarray, weights: np.ndarray, steepest: float = STEEPEST
) -> Calibration:
    """Temperature scaling, with Platt's offset for two classes, by damped Newton steps.

    As in Platt's method each label is softened by about one row's worth, so that the slope stays
    finite when every held-out row is right. Several labels share one slope, and have no offset.
    """
    has_offset = y.ndim == 1 and logits.shape[1] == 2
    if y.ndim == 2:
        logits = np.column_stack([np.zeros(logits.size), logits.ravel()])
        y, weights = y.ravel().astype(np.intp), np.repeat(weights, y[0].size)
    if logits.size > MOST_CELLS:
        sample = np.random.default_rng(0).integers(len(y), size=MOST_CELLS // logits.shape[1])
        logits, y, weights = logits[sample], y[sample], weights[sample]
    if not weights.any():
        return Calibration()
    rows = len(logits)
    z = np.array(logits.T, np.float64, order="C")  # NumPy reduces a long last axis far faster.
    shares, softening = weights / weights.sum(), 1 / (rows + 2)
    # Centred, or each change of slope would need a larger change of offset than a step may make.
    centre = float(shares @ (z[1] - z[0])) if has_offset else 0.0
    z[-1] -= centre
    z -= z.max(0)
    own = z[y, np.arange(rows)] * (1 - softening) + z.mean(0) * softening
    wanted = np.array([shares @ own, shares @ (y == 1) * (1 - softening) + softening / 2])
    # From a flat start Newton's steps rise to the answer; from a sharp one they overshoot.
    point = np.array([min(0.5, 2 / max(-z.mean(), 1e-9)), 0.0])
    if has_offset:
        point[1] = np.log(wanted[1] / (1 - wanted[1]))
    for _ in range(25):
        p = np.exp(z * point[0])
        if has_offset:
            p[1] *= np.exp(point[1])
        p /= p.sum(0)
        pz = p * z
        mean = pz.sum(0)
        gradient = np.array([shares @ mean, shares @ p[1]]) - wanted
        curvature = shares @ ((pz * z).sum(0) - mean * mean) + 1e-12
        if has_offset:
            cross = shares @ (pz[1] - p[1] * mean)
            offset_curvature = shares @ (p[0] * p[1]) + 1e-9
            step = _solve(curvature, cross, offset_curvature, gradient)
        else:
            step = np.array([gradient[0] / curvature, 0.0])
        slope = min(max(point[0] - step[0], point[0] / 3, FLATTEST), point[0] * 3, steepest)
        if has_offset:  # The best offset for the slope that was really taken.
            step[1] = (gradient[1] + cross * (slope - point[0])) / offset_curvature
        settled = abs(slope / point[0] - 1) < 0.01 and abs(step[1]) < 0.01
        point = np.array([slope, point[1] - min(max(step[1], -1), 1)])
        if settled:
            break
    return Calibration(float(point[0]), float(point[1] - point[0] * centre))


def _solve(a: float, b: float, c: float, right: np.ndarray) -> np.ndarray:
    """Solve [[a, b], [b, c]] x = right, where the matrix may be all but singular."""
    determinant = max(a * c - b * b, 1e-6 * a * c)
    return np.array([c * right[0] - b * right[1], a * right[1] - b * right[0]]) / determinant
