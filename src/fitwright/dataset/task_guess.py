"""Guessing whether a target of numbers holds classes, or values to regress."""

import re
from typing import Literal

import numpy as np

_MOST_GUESSED_CLASSES = 30
_CLASS_NAME = re.compile(r"(?i)(^|[\W_])(class|label|type|category|species|cluster|kind)($|[\W_])")


def guess_task(
    name: str, values: np.ndarray
) -> tuple[Literal["classification", "regression"], bool]:
    """The task, and whether the values would also suit the other.

    Two values are classes, and so are a few whole numbers that repeat and leave few gaps.
    """
    values = values[~np.isnan(values)]
    different, counts = np.unique(values, return_counts=True)
    if len(different) <= 2:
        return "classification", False
    if len(different) > _MOST_GUESSED_CLASSES or (different != different.round()).any():
        return "regression", False
    if len(different) <= 10:
        are_counts = _are_counts(different, counts) and not _CLASS_NAME.search(name)
        are_classes = len(values) >= 3 * len(different) and not are_counts
    else:  # Many classes are numbered in a row and are of like size.
        numbered = different[0] in (0, 1) and np.ptp(different) < len(different)
        are_classes = numbered and counts.min() >= max(10, counts.max() / 4)
    return ("classification" if are_classes else "regression"), True


def _are_counts(different: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the values start at 0 or 1, have one peak, and then thin out to next to nothing."""
    start = different[:4].tolist()
    if start[:3] != [0, 1, 2] and start != [1, 2, 3, 4]:
        return False
    peak, last = int(counts.argmax()), counts[-1]
    toward_peak = np.diff(counts) * np.where(np.arange(1, len(counts)) <= peak, 1, -1)
    one_peak = (toward_peak > -2 * np.sqrt(counts[1:] + counts[:-1])).all()
    next_expected = last * last / counts[-2]
    thin = last <= counts[peak] / 8 and (next_expected <= 6 or last <= counts[peak] / 50)
    # Ratings also thin out, but about a peak in the middle of their scale.
    leans_low = different[0] == 0 or peak < (len(counts) - 1) / 2
    return bool(one_peak and thin and leans_low)
