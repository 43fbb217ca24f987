"""Each number's place among its column's knots, for all columns at once."""

from types import ModuleType
from typing import Any

import numpy as np

from fitwright.features.tensor import Tensor

_NARROWEST_BIN = 1e-150  # So that no slope overflows.


class Ranks:
    """`np.interp` of each column onto 0 to 1, as a binary search made of look-ups.

    A loop over the columns is slower, and would be exported as nodes for each of them.
    """

    def __init__(self, knots: np.ndarray) -> None:
        """`knots` is [curves, bins + 1], or has a first axis that gives each row its own."""
        shape, knots = knots.shape[:-1], knots.reshape(-1, knots.shape[-1])
        curves, self.bins = knots.shape[0], knots.shape[1] - 1
        self.steps = [1 << power for power in reversed(range(self.bins.bit_length()))]
        size, widths = 2 * self.steps[0], np.diff(knots)
        starts, slopes = np.full((curves, size), np.inf), np.zeros((curves, size))
        starts[:, : self.bins + 1] = knots
        np.divide(1, widths, out=slopes[:, : self.bins], where=widths > _NARROWEST_BIN)
        self.starts, self.slopes = starts.ravel(), slopes.ravel()
        self.first = np.atleast_2d(np.arange(curves).reshape(shape)) * size

    def __call__(self, cells: Tensor, xp: ModuleType) -> Any:
        if not self.first.size:
            return cells
        starts, slopes, at = xp.asarray(self.starts), xp.asarray(self.slopes), self.first
        for step in self.steps:
            at = at + step * (cells >= starts[at + step])
        return xp.maximum((at - self.first + (cells - starts[at]) * slopes[at]) / self.bins, 0)
