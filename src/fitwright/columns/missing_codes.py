"""Recognising a number, such as -200 or 999, that stands for a missing value."""

import re

import numpy as np

from fitwright.columns.cells import missing_numbers
from fitwright.columns.extremes import extreme_rows
from fitwright.recipe.data import DataOptions

_CODE_LIKE = re.compile(
    r"-?9{2,}(\.9+)?|-?9{2,}[78]|-[19]|-[1-9]0{2,}|-(7{2,}|8{2,})|-?3276[78]|65535"
)


def missing_code(values: np.ndarray, options: DataOptions) -> float | None:
    """The least or greatest value, if it looks like a code, is frequent and is far from the rest.

    `values` is not empty, and holds no NaN.
    """
    for code in (values.min(), values.max()):
        if not _may_be_code(code, options):
            continue
        rest = values[values != code]
        if len(values) - len(rest) < max(3, len(values) / 500) or len(np.unique(rest[:5000])) < 3:
            continue
        low, high = rest.min(), rest.max()
        gap = max(low - code, code - high)
        # A large negative number among amounts that are never negative needs less of a gap.
        if gap > (high - low) * (0.1 if code < -1 and low >= 0 else 1):
            return float(code)
    return None


def extreme_code(values: np.ndarray, options: DataOptions) -> float | None:
    """A code among a target's few extreme values, where even one row would spoil the fit."""
    extremes = np.unique(values[extreme_rows(values)]).tolist()
    return next((value for value in extremes if _may_be_code(value, options)), None)


def _may_be_code(value: float, options: DataOptions) -> bool:
    is_real = value in missing_numbers(options.not_missing)
    return bool(_CODE_LIKE.fullmatch(f"{value:.12g}")) and not is_real
