"""What each column is, and turning rows into the numbers and codes that a model takes."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import BeforeValidator

from fitwright.columns.cells import CellReader
from fitwright.columns.input_spec import TABLE, InputSpec
from fitwright.columns.inputs import TableInputs
from fitwright.columns.levels import Lookup
from fitwright.columns.spelling import Spelling
from fitwright.columns.unit_findings import changed_writing
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.io.names import find_column, resolve_columns
from fitwright.recipe.data import DataOptions
from fitwright.record import Record, stored_as

ColumnKind = Literal["numeric", "category", "date", "text", "id", "constant", "empty"]

_MANY_UNREADABLE = 10  # Fewer may be slips, which count as blanks.


class Column(Record):
    name: str
    kind: ColumnKind
    missing: int
    used: bool
    reason: str  # Why the column is left out; empty if it is used.
    spelling: Spelling
    levels: tuple[str, ...] = ()
    missing_code: float | None = None
    rare: float = 0  # The share of filled cells whose values were too rare to be among `levels`.
    usual: tuple[float, float] | None = None  # The 5th and 95th percentile of non-zero sizes.


class Schema(Record):
    """Every column of the training file, in file order. Or those of a step or a pixel."""

    columns: tuple[Column, ...]
    # Files of formats 1 and 2 hold null for a table.
    spec: Annotated[InputSpec, BeforeValidator(lambda it: it or TABLE)] = stored_as("form", TABLE)

    def with_spec(self, spec: InputSpec) -> "Schema":
        return Schema(columns=self.columns, spec=spec)

    @property
    def used(self) -> tuple[Column, ...]:
        """In the order of `TableInputs`."""
        return (*self.numbers, *self.categories)

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.kind == "id")

    @cached_property
    def numbers(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.used and column.kind != "category")

    @cached_property
    def categories(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.used and column.kind == "category")

    @cached_property
    def dates(self) -> dict[int, Column]:
        """A table's columns of dates, by their place in `numbers`. Times of day are not dates."""
        numbers = enumerate(self.numbers if self.spec == TABLE else ())
        return {at: it for at, it in numbers if it.kind == "date" and not it.spelling.time_of_day}

    @cached_property
    def spellings(self) -> dict[str, Spelling]:
        return {column.name: column.spelling for column in self.columns}

    @cached_property
    def _lookups(self) -> list[Lookup]:
        return [Lookup(column.levels, column.spelling) for column in self.categories]

    @cached_property
    def _used_spellings(self) -> dict[str, Spelling]:
        return {column.name: column.spelling for column in self.used}

    @cached_property
    def _has_scaled(self) -> bool:
        """Whether even plain numbers could be on another scale than in training."""
        return any(column.spelling.units or column.spelling.duration for column in self.numbers)

    def resolved(self, options: DataOptions, others: Sequence[str] = ()) -> DataOptions:
        """The options, with each column named as in training, not by number or in another case."""
        names = [*(column.name for column in self.columns), *others]
        return resolve_columns(pl.DataFrame(schema=dict.fromkeys(names, pl.String)), options)

    def matched(self, frame: pl.DataFrame, needed: Iterable[str]) -> pl.DataFrame:
        """The frame, with these columns named as in training."""
        if not (absent := set(needed).difference(frame.columns)):
            return frame
        known = [column.name for column in self.columns]
        return frame.rename({find_column(frame, it, known): it for it in known if it in absent})

    def inputs(self, frame: pl.DataFrame) -> TableInputs:
        """The used columns of any frame, matched by name and parsed as in training."""
        frame = self.matched(frame, self._used_spellings)
        reader = CellReader(frame, self._used_spellings)
        numbers = reader.matrix([column.name for column in self.numbers])
        codes = np.empty((frame.height, len(self.categories)), np.int32, order="F")
        for slot, (column, lookup) in enumerate(zip(self.categories, self._lookups, strict=True)):
            codes[:, slot] = lookup.positions(frame.get_column(column.name), unknown=-1)
        codes += 1
        unfamiliar = reader.unreadable
        for column, blanks in zip(self.numbers, np.isnan(numbers).sum(0).tolist(), strict=True):
            if blanks == len(numbers) and unfamiliar.get(column.name, 0) >= _MANY_UNREADABLE:
                raise _unreadable(column, frame[column.name])
            if blanks and not column.missing:
                unfamiliar[column.name] = blanks
        for column, new in zip(self.categories, (codes == 0).sum(0).tolist(), strict=True):
            if new and not column.rare:
                unfamiliar[column.name] = new
        findings = []
        if reader.writings or self._has_scaled:
            findings = _scale_findings(reader, self.numbers, numbers)
        return TableInputs(numbers, codes, unfamiliar=unfamiliar, findings=tuple(findings))

    def target_findings(self, frame: pl.DataFrame) -> list[Finding]:
        """Warn if new rows write a numeric target on another scale than training did."""
        targets = [it for it in self.columns if it.reason == "target" and it.kind == "numeric"]
        names = [column.name for column in targets]
        reader = CellReader(self.matched(frame, names), self.spellings)
        return _scale_findings(reader, targets, reader.matrix(names))


def _scale_findings(
    reader: CellReader, columns: Sequence[Column], numbers: np.ndarray
) -> list[Finding]:
    findings = []
    for column, values in zip(columns, numbers.T, strict=True):
        writing = reader.writings.get(column.name)
        findings += changed_writing(column.name, column.spelling, column.usual, writing, values)
    return findings


def _unreadable(column: Column, cells: pl.Series) -> InputError:
    held = "dates" if column.kind == "date" else "numbers"
    if column.spelling.duration:
        held = "durations"
    elif column.spelling.time_of_day:
        held = "durations or times of day"
    return InputError(
        f"Column {column.name!r} held {held} in training, but none of its cells reads as one now, "
        f"such as {cells.drop_nulls()[0]!r:.60}. Write it as in training."
    )


def channel_schema(
    names: Sequence[str], blanks: Sequence[int], spec: InputSpec, missing: tuple[str, ...] = ()
) -> Schema:
    """For arrays, in which every channel is a number and is used."""
    spelling = Spelling(kind="number", missing=missing)
    columns = tuple(
        Column(name=name, kind="numeric", missing=count, used=True, reason="", spelling=spelling)
        for name, count in zip(names, blanks, strict=True)
    )
    return Schema(columns=columns, spec=spec)
