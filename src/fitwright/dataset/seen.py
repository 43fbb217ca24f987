"""Short hashes of the training rows, by which `evaluate` knows rows that a model has learnt."""

from dataclasses import dataclass

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.dataset.repeats import fingerprints
from fitwright.findings import Finding

MOST_HASHES = 250_000  # A megabyte. With more rows, those with the lowest hashes stand for all.
_TELLING_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class SeenRows:
    hashes: np.ndarray  # uint32, sorted.
    chance: float  # The share of new rows that would equal a training row anyway.

    @classmethod
    def of(cls, train: Dataset) -> "SeenRows":
        hashes = _hashes(train)
        # Equal rows within one group are copies. Only those across groups recur by chance.
        sides = train.groups if train.groups is not None else train.rows
        hashes = np.unique(hashes.astype(np.uint64) << np.uint64(32) | sides.astype(np.uint64))
        different, counts = np.unique(
            (hashes >> np.uint64(32)).astype(np.uint32), return_counts=True
        )
        return cls(different[:MOST_HASHES], float(counts[counts > 1].sum() / counts.sum()))

    def check(self, rows: Dataset) -> list[Finding]:
        hashes = _hashes(rows)
        if len(self.hashes) == MOST_HASHES:
            hashes = hashes[hashes <= self.hashes[-1]]
        if not len(hashes):
            return []
        share = np.isin(hashes, self.hashes).mean()
        variance = self.chance * (1 - self.chance) * (1 / len(hashes) + 2 / len(self.hashes))
        if share < self.chance + 3 * np.sqrt(variance) + _TELLING_SHARE:
            return []
        message = (
            f"The model was trained on {share:.0%} of these rows, so the score rewards memorising, "
            "and new rows will likely do worse."
        )
        fix = "Score rows that the model has not seen, or quote the test score of `fitwright run`."
        if rows.target_time is not None:
            fix = "Score a file that begins after the training rows end."
        return [Finding("seen-rows", "warning", message, fix)]


def _hashes(rows: Dataset) -> np.ndarray:
    """Hash the parsed inputs and the target, so that how a file is saved does not matter."""
    targets = TableInputs.of_numbers(rows.y.reshape(len(rows), -1)).identity()
    times = [] if rows.target_time is None else [rows.target_time]
    columns = (column.astype(np.float64) for column in (*targets, *times, *rows.inputs.identity()))
    return (fingerprints(columns, len(rows)) >> np.uint64(32)).astype(np.uint32)
