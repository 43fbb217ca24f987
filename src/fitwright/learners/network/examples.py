"""From the rows that are scored to the examples that a network is run on, and back.

They are the same, except where a sequence or a window has a row for each of its steps.
"""

from dataclasses import dataclass

import numpy as np

from fitwright.columns.inputs import Places
from fitwright.dataset.split import Fold


@dataclass(frozen=True)
class Examples:
    places: Places | None  # None where each row is an example.

    def holding(self, rows: np.ndarray) -> np.ndarray:
        if self.places is None:
            return rows
        return np.flatnonzero(np.bincount(self.places.example[rows]))

    def scatter(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[examples, places] from a value for each row. Other rows' places hold zero."""
        if self.places is None:
            return values
        result = np.zeros((*self.places.shape, *values.shape[1:]), values.dtype)
        result[self.places.example[rows], self.places.place[rows]] = values[rows]
        return result

    def gather(self, results: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Each row's result, from those of the examples `holding(rows)` and any padding."""
        if self.places is None:
            return results[: len(rows)]
        at = np.searchsorted(self.holding(rows), self.places.example[rows])
        return results[at, self.places.place[rows]]

    def training_sample(self, fold: Fold) -> np.ndarray:
        """Training rows on which to measure the fit: of as many examples as are validated."""
        train = self.holding(fold.train)
        count = min(len(train), len(self.holding(fold.valid)))
        chosen = train[np.linspace(0, len(train) - 1, count).astype(int)]
        if self.places is None:
            return chosen
        return fold.train[np.isin(self.places.example[fold.train], chosen)]
