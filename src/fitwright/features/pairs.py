"""Differences, ratios, sums and products of two columns. A tree can only draw them as stairs."""

from dataclasses import dataclass
from itertools import combinations
from types import ModuleType
from typing import Any, Self

import numpy as np

from fitwright.features.tensor import Tensor

_MOST_COLUMNS, _MOST_PAIRS = 12, 12
_FEWEST_VALUES = 7  # A tree splits a column of fewer values well enough.
_CLEAR_MARGIN = 2.0  # In standard deviations of the chi-squared statistic.
_ROWS_A_BIN, _FEWEST_BINS, _MOST_BINS = 100, 4, 24
_LARGEST = 1e100  # So that no product overflows.
_SUM, _PRODUCT, _RATIO = range(3)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Each is `first + factor * second`, `first * second` or `first / second`."""

    firsts: np.ndarray
    seconds: np.ndarray
    operations: np.ndarray
    second_factors: np.ndarray

    @classmethod
    def none(cls) -> Self:
        return cls._of([])

    @classmethod
    def explaining(cls, numbers: np.ndarray, residuals: np.ndarray, ranking: np.ndarray) -> Self:
        """Those that explain what a quick model has left. `ranking` has the best columns first."""
        varied = [at for at in ranking if len(np.unique(numbers[:, at])) >= _FEWEST_VALUES]
        deviations = {at: np.nanstd(numbers[:, at].clip(-_LARGEST, _LARGEST)) for at in varied}
        groups = []  # Of candidates that say much the same.
        for a, b in combinations(varied[:_MOST_COLUMNS], 2):
            balance = deviations[a] / (deviations[b] or 1)
            groups.append([(a, b, _SUM, -1), (a, b, _SUM, -balance), (a, b, _RATIO, 1)])
            groups.append([(a, b, _SUM, balance), (a, b, _PRODUCT, 1)])
        best = []
        for group in groups:
            margins = _margins(cls._of(group)(numbers, np), residuals)
            if margins.max() > _CLEAR_MARGIN:
                best.append((margins.max(), group[margins.argmax()]))
        chosen = [candidate for _, candidate in sorted(best, reverse=True)[:_MOST_PAIRS]]
        return cls._of(chosen)

    @classmethod
    def _of(cls, candidates: list[tuple[int, int, int, float]]) -> Self:
        table = np.array(candidates, np.float64).reshape(-1, 4)
        firsts, seconds, operations = table[:, :3].T.astype(np.int32)
        return cls(firsts, seconds, operations, table[:, 3])

    def __call__(self, numbers: Tensor, xp: ModuleType) -> Any:
        if not len(self.firsts):
            return np.zeros((len(numbers), 0))
        first, second = (
            xp.clip(numbers[:, slots], -_LARGEST, _LARGEST) for slots in (self.firsts, self.seconds)
        )
        operations = self.operations[None]
        with np.errstate(over="ignore"):
            ratios = first / xp.where(second == 0, np.nan, second)
            sums = first + self.second_factors[None] * second
        return xp.where(
            operations == _SUM, sums, xp.where(operations == _RATIO, ratios, first * second)
        )


def _margins(candidates: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """By how much the mean residuals in each candidate's quantile bins differ beyond chance."""
    bins = int(np.clip(len(candidates) // _ROWS_A_BIN, _FEWEST_BINS, _MOST_BINS))
    size = len(candidates) // bins
    order = np.argsort(candidates.T, axis=1)[:, : bins * size]
    sums = residuals[order].reshape(len(order), bins, size, -1).sum(axis=2)
    freedom = bins * residuals.shape[1]
    return (np.square(sums).sum(axis=(1, 2)) / size - freedom) / np.sqrt(2 * freedom)
