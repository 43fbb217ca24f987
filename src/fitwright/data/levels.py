"""Matching the cells of a category or a label to saved values."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from fitwright.data.cells import each_value, word
from fitwright.data.spelling import Spelling


class Lookup:
    """Finds a cell among saved values: by its spelling, or else as the one equal number."""

    def __init__(self, values: Sequence[Any], spelling: Spelling) -> None:
        self._spelling = spelling
        self._by_word = {word(value, spelling): at for at, value in enumerate(values)}
        numbers = {at: _number(text) for text, at in self._by_word.items()}
        counts = Counter(numbers.values())
        self._by_number = {
            number: at
            for at, number in numbers.items()
            if number is not None and counts[number] == 1
        }

    def positions(self, cells: pl.Series, unknown: int) -> np.ndarray:
        def position(cell: Any) -> int:
            text = word(cell, self._spelling)
            if text in self._by_word:
                return self._by_word[text]
            # A frame or a spreadsheet turns 007 into 7, but nothing turns 7 into 007.
            if text[:1] == "0" and text.isdecimal() and text != "0":
                return unknown
            return self._by_number.get(_number(text), unknown)  # type: ignore[arg-type]

        return np.asarray(each_value(cells, position), dtype=np.int32)


def _number(text: str) -> float | None:
    with suppress(ValueError):
        number = float({"true": "1", "false": "0"}.get(text, text.replace(",", ".")))
        return number if abs(number) < 2**53 else None
    return None
