"""Parsed inputs. A row is one thing to predict: a table's row, a sequence, a step or an image."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from fitwright.findings import Finding

SUMMARY_COLUMNS = 200
Rows = np.ndarray | slice


class Places(NamedTuple):
    """Where each row lies, if a sequence or a window has a row for each of its steps."""

    example: np.ndarray  # For each row.
    place: np.ndarray  # For each row: its step, or its step ahead, from 0.
    shape: tuple[int, int]  # The number of examples, and the places in each.


@dataclass(frozen=True, kw_only=True)
class Inputs(ABC):
    """Each modality has its own subclass."""

    # New categories, first blanks and unreadable cells, by column. `take` leaves the counts whole.
    unfamiliar: dict[str, int] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()  # What whoever asks for predictions should know.

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Rows) -> Self: ...

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of cells in memory."""

    @abstractmethod
    def cells_of(self, rows: np.ndarray) -> tuple["TableInputs", np.ndarray]:
        """A table in the schema's columns, and its rows that hold these rows' steps or pixels."""

    @abstractmethod
    def as_table(self) -> "TableInputs":
        """A summary of each row, for learners that take only tables."""

    @abstractmethod
    def identity(self) -> list[np.ndarray]:
        """Columns that are equal for equal rows. Models store their hash, so they never change."""

    def cells(self) -> "TableInputs":
        """The rows, or a sample of their steps or pixels."""
        table, rows = self.cells_of(np.arange(len(self)))
        return table.take(rows)

    @property
    def table_width(self) -> int:
        """About as many columns as `as_table` gives."""
        return SUMMARY_COLUMNS

    @property
    def places(self) -> Places | None:
        return None

    @property
    def example_count(self) -> int:
        return len(self) if self.places is None else len(np.unique(self.places.example))

    @property
    def independent_count(self) -> int:
        """How many examples do not overlap."""
        return self.example_count

    def row_by_row(self) -> Self:
        """The same rows, each of which is an example of its own."""
        return self


@dataclass(frozen=True)
class TableInputs(Inputs):
    numbers: np.ndarray  # float64 [rows, numbers]; NaN if missing, a date as seconds since 1970.
    codes: np.ndarray  # int32 [rows, categories]; 0 if never seen, i + 1 for levels[i].

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> "TableInputs":
        return cls(numbers, np.zeros((len(numbers), 0), np.int32))

    @classmethod
    def joined(cls, parts: Sequence["TableInputs"]) -> "TableInputs":
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.numbers for part in parts]),
            np.concatenate([part.codes for part in parts]),
            unfamiliar=sum((Counter(part.unfamiliar) for part in parts), Counter[str]()),
            findings=tuple(dict.fromkeys(it for part in parts for it in part.findings)),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Rows) -> Self:
        return replace(self, numbers=self.numbers[rows], codes=self.codes[rows])

    @property
    def columns(self) -> list[np.ndarray]:
        """In the order of `Schema.used`."""
        return [*self.numbers.T, *self.codes.T]

    @property
    def size(self) -> int:
        return self.numbers.size + self.codes.size

    @property
    def table_width(self) -> int:
        return self.numbers.shape[1] + self.codes.shape[1]

    def cells_of(self, rows: np.ndarray) -> tuple["TableInputs", np.ndarray]:
        return self, rows

    def cells(self) -> "TableInputs":
        return self

    def as_table(self) -> "TableInputs":
        return self

    def identity(self) -> list[np.ndarray]:
        """In single precision, which survives most ways of saving a number."""
        with np.errstate(over="ignore"):
            return [column.astype(np.float32) for column in self.columns]
