"""Encoded columns, and the column that each feature came from."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Features(NamedTuple):
    values: Any  # float32 [rows, values]: scaled numbers and flags.
    ranks: Any  # float32 [rows, curves]: each number's place among its column's, from 0 to 1.
    levels: Any  # int32 [rows, categories]: from 1, or 0 for a level that training did not see.

    def take(self, rows: Any) -> "Features":
        return Features(*(rows_of(array, rows) for array in self))


def rows_of(array: Any, rows: Any) -> Any:
    if array is None or isinstance(array, np.ndarray):
        return array if array is None else array[rows]
    return array.at[rows].get(mode="promise_in_bounds")


@dataclass(frozen=True)
class Slots:
    """The sizes of `Features`, and the column that each slot came from."""

    value_columns: tuple[int, ...]
    rank_columns: tuple[int, ...]
    spiky: tuple[bool, ...]  # For each curve, whether its column's values keep recurring.
    level_columns: tuple[int, ...]
    level_counts: tuple[int, ...]

    @property
    def owners(self) -> tuple[tuple[int, ...], ...]:
        return self.value_columns, self.rank_columns, self.level_columns
