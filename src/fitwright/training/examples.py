"""From the rows that are scored to the examples that a network is run on, and back.

They are the same, except where a sequence or a window has a row for each of its steps.
"""

from dataclasses import dataclass

import numpy as np

from fitwright.data.inputs import Inputs, Sequences
from fitwright.data.split import Fold


@dataclass(frozen=True)
class Examples:
    sequences: Sequences | None  # None where each row is an example.

    @classmethod
    def of(cls, inputs: Inputs) -> "Examples":
        signals = inputs.signals
        shared = isinstance(signals, Sequences) and signals.place is not None and not signals.alone
        return cls(signals if isinstance(signals, Sequences) and shared else None)

    def holding(self, rows: np.ndarray) -> np.ndarray:
        if self.sequences is None:
            return rows
        return np.flatnonzero(np.bincount(self.sequences.example[rows]))

    def spread(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[examples, places] from a value for each row. All but these rows' places are zero."""
        if (own := self.sequences) is None:
            return values
        result = np.zeros((len(own.starts), own.places, *values.shape[1:]), values.dtype)
        result[own.example[rows], own.place[rows]] = values[rows]  # type: ignore[index]
        return result

    def gather(self, results: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Each row's own, from results that begin with those of `holding(rows)`."""
        if (own := self.sequences) is None:
            return results[: len(rows)]
        at = np.searchsorted(self.holding(rows), own.example[rows])
        return results[at, own.place[rows]]  # type: ignore[index]

    def training_sample(self, fold: Fold) -> np.ndarray:
        """Training rows on which to measure the fit: of as many examples as are validated."""
        train = self.holding(fold.train)
        count = min(len(train), len(self.holding(fold.valid)))
        chosen = train[np.linspace(0, len(train) - 1, count).astype(int)]
        if self.sequences is None:
            return chosen
        return fold.train[np.isin(self.sequences.example[fold.train], chosen)]
