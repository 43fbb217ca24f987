"""Ridge regression on thousands of features, for many subsets of the same rows.

One Gram matrix serves every fold and penalty: that of the rows, or of the features if fewer.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from fitwright.dataset.split import Fold

_INTERCEPT = 4.0  # The value of a constant feature: large, so that it is all but unpenalised.
_LEAST_SCALE = 0.25  # Of the median feature's. One that barely varies would be blown up.
_PENALTIES = (0.1 * 4.0 ** np.arange(-3, 7)).tolist()  # For a row whose squares sum to about 1.
_EMPHASES = (1e-3, 0.2, 3.0, 40.0)
_FIRST_PENALTY, _ENOUGH_TO_CHOOSE_BY = 3, 600
_LEAST_GAIN = 0.01  # Of the squared error, for a setting to be left.


class Penalties(NamedTuple):
    usual: float
    emphasis: float  # The extra features have the usual penalty divided by this.


class WideRidge:
    def __init__(
        self, features: np.ndarray, y: np.ndarray, weights: np.ndarray, extra: int
    ) -> None:
        """It takes over `features`, which are float32 and begin with a spare column.

        The last `extra` are of another kind, and have a penalty of their own.
        """
        self._main, self._extra = slice(None, -extra), slice(-extra, None)
        self._centre = features.mean(0)
        features -= self._centre[None]
        scale = np.sqrt(np.einsum("rf,rf->f", features, features) / len(features))
        self._factor = np.append(_factors(scale[self._main]), _factors(scale[self._extra]))
        features *= self._factor[None]
        features[:, 0] = _INTERCEPT
        self._roots = np.sqrt(weights / weights.mean(), dtype=np.float32)[:, None]
        if np.ptp(weights):
            features *= self._roots
        self._x, self._y = features, y.astype(np.float32) * self._roots
        self._is_dual = len(features) <= features.shape[1]
        if self._is_dual:
            main, extras = features[:, self._main], features[:, self._extra]
            self._gram, self._extra_gram = main @ main.T, extras @ extras.T
        else:
            self._gram = features.T @ features

    def best_penalties(self, folds: Sequence[Fold]) -> Penalties:
        """By squared error on validation rows, going downhill from usual values."""
        enough = np.searchsorted(np.cumsum([len(it.valid) for it in folds]), _ENOUGH_TO_CHOOSE_BY)

        @cache
        def error(usual: float, emphasis: float) -> float:
            misses = (
                self.predictions(it, Penalties(usual, emphasis)) * self._roots[it.valid]
                - self._y[it.valid]
                for it in folds[: int(enough) + 1]
            )
            return sum(np.square(it).sum() for it in misses)

        emphasis = _downhill(_EMPHASES, 0, lambda it: error(_PENALTIES[_FIRST_PENALTY], it))
        usual = _downhill(_PENALTIES, _FIRST_PENALTY, lambda it: error(it, emphasis))
        return Penalties(usual, emphasis)

    def predictions(self, fold: Fold, penalties: Penalties) -> np.ndarray:
        """For the fold's validation rows, from its training rows."""
        solution = self._solution(fold.train, penalties)
        design = self._products(fold.valid, penalties) if self._is_dual else self._x[fold.valid]
        return design @ solution / self._roots[fold.valid]

    def coefficients(self, rows: np.ndarray, penalties: Penalties) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the bias for features as they were given, without the spare column."""
        solution = self._solution(rows, penalties)
        if self._is_dual:
            solution = self._x.T @ solution
            solution[self._extra] *= penalties.emphasis
        weights = (solution * self._factor[:, None])[1:].astype(np.float64)
        return weights, solution[0] * _INTERCEPT - self._centre[1:] @ weights

    def _products(self, rows: np.ndarray, penalties: Penalties) -> np.ndarray:
        """Of these rows with all rows."""
        return self._gram[rows] + penalties.emphasis * self._extra_gram[rows]

    def _solution(self, rows: np.ndarray, penalties: Penalties) -> np.ndarray:
        """A weight for every row if they are fewer, and otherwise for every feature."""
        by_row = np.zeros_like(self._y)
        if self._is_dual:
            gram = self._products(rows, penalties).take(rows, 1)
            by_row[rows] = _solved(gram, penalties.usual, self._y[rows])
            return by_row
        others, by_row[rows] = np.delete(self._x, rows, axis=0), self._y[rows]
        gram, diagonal = self._gram - others.T @ others, np.full(len(self._gram), penalties.usual)
        diagonal[self._extra] /= penalties.emphasis
        return _solved(gram, diagonal, self._x.T @ by_row)


def _solved(gram: np.ndarray, penalty: np.ndarray | float, right: np.ndarray) -> np.ndarray:
    """In single precision, which NumPy's solver lacks. Rounding could make a Cholesky fail."""
    gram[np.diag_indices(len(gram))] += penalty
    return lu_solve(lu_factor(gram.T, overwrite_a=True, check_finite=False), right)


def _factors(scale: np.ndarray) -> np.ndarray:
    varies = scale > 1e-5
    floor = _LEAST_SCALE * np.median(scale[varies]) if varies.any() else 1.0
    return varies / (scale + floor) / np.float32(max(varies.sum(), 1) ** 0.5)


def _downhill(settings: Sequence[float], at: int, error: Callable[[float], float]) -> float:
    def gains(step: int) -> bool:
        if not 0 <= at + step < len(settings):
            return False
        return error(settings[at + step]) < (1 - _LEAST_GAIN) * error(settings[at])

    step = 1 if gains(1) else -1
    while gains(step):
        at += step
    return settings[at]
