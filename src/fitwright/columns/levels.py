"""Matching the cells of a category or a label to saved values."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import polars as pl

from fitwright.columns.cells import each_value, word
from fitwright.columns.spelling import Spelling


class Lookup:
    """Finds a cell among saved values by its spelling.

    Failing that, it is the one equal number, or the one value that differs only in case and spaces.
    """

    def __init__(self, values: Sequence[object], spelling: Spelling) -> None:
        self._spelling = spelling
        self._by_word = {word(value, spelling): at for at, value in enumerate(values)}
        self._by_number = self._unambiguous(self._number)

    @cached_property
    def _by_folded(self) -> dict[Hashable, int]:
        return {} if self._spelling.legacy else self._unambiguous(folded)

    def positions(self, cells: pl.Series, unknown: int) -> np.ndarray:
        def position(cell: object) -> int:
            text = word(cell, self._spelling)
            if text in self._by_word:
                return self._by_word[text]
            # A frame or a spreadsheet turns 007 into 7, but nothing turns 7 into 007.
            if text[:1] == "0" and text.isdecimal() and text != "0":
                return unknown
            if (number := self._number(text)) in self._by_number:
                return self._by_number[number]
            return self._by_folded.get(folded(text), unknown)

        return np.asarray(each_value(cells, position), dtype=np.int32)

    def _unambiguous(self, key_of: Callable[[str], Hashable]) -> dict[Hashable, int]:
        """The positions by each key that only one value has."""
        keys = {at: key_of(text) for text, at in self._by_word.items()}
        counts = Counter(keys.values())
        return {key: at for at, key in keys.items() if key is not None and counts[key] == 1}

    def _number(self, text: str) -> float | None:
        if text.endswith("%") and not self._spelling.legacy:
            text = f"{text[:-1].rstrip()}e-2"
        with suppress(ValueError):
            number = float({"true": "1", "false": "0"}.get(text, text.replace(",", ".")))
            return number if abs(number) < 2**53 else None
        return None


def folded(text: str) -> str:
    return " ".join(text.casefold().split())
