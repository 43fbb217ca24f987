"""Batches of sequences of like length, for data in which a few are far longer than the rest."""

from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np

SPREAD = 4  # A bucket's longest sequence over its shortest; in the first, over the median.
_MOST_BATCH_STEPS = 1 << 17  # In a batch of the longer buckets.


@dataclass(frozen=True, eq=False)
class Buckets:
    steps: tuple[int, ...]  # What each bucket is padded to, rising.
    of_example: np.ndarray

    @classmethod
    def of(cls, lengths: np.ndarray, usual: int) -> Self:
        steps = [int(lengths.max())]
        while steps[0] > SPREAD * usual and (shorter := lengths * SPREAD <= steps[0]).any():
            steps.insert(0, int(lengths[shorter].max()))
        return cls(tuple(steps), np.searchsorted(steps, lengths))

    def width(self, bucket: int, batch_size: int) -> int:
        """The most sequences in one of its batches."""
        if bucket == 0:
            return batch_size
        count = int((self.of_example == bucket).sum())
        return max(1, min(batch_size, count, _MOST_BATCH_STEPS // self.steps[bucket]))

    def batches(self, examples: np.ndarray, batch_size: int) -> list[np.ndarray]:
        """Bucket after bucket, and within each in the order given and of even sizes."""
        batches: list[np.ndarray] = []
        for bucket in np.unique(self.of_example[examples]):
            own = examples[self.of_example[examples] == bucket]
            batches += np.array_split(own, ceil(len(own) / self.width(bucket, batch_size)))
        return batches
