"""Sequences as they were read, whether from arrays or from a long table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fitwright.columns.cells import missing_numbers
from fitwright.columns.input_spec import InputSpec
from fitwright.columns.schema import Schema, channel_schema
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.io.hashes import row_hashes
from fitwright.limits import MAX_STEPS
from fitwright.modalities.sequence.inputs import SequenceInputs, places_in, steps_of


@dataclass(frozen=True)
class SequenceSet:
    frame: pl.DataFrame  # A row for each sequence, or each step, with its ids and any label.
    steps: pl.DataFrame  # Sequence after sequence, each in order.
    lengths: np.ndarray
    step_of_row: np.ndarray | None  # Where `frame` has a row for each step.
    names: np.ndarray | None = None
    describe: Callable[[pl.DataFrame], Schema] | None = None  # For a table's columns.
    findings: tuple[Finding, ...] = ()
    ids: tuple[str, ...] = ()  # The columns of `frame` that say which row it is.
    missing: tuple[str, ...] = ()  # The user's own missing values, for arrays.
    long_table: pl.DataFrame | None = None
    kind = "sequences"

    def __post_init__(self) -> None:
        if (longest := self.lengths.max()) > MAX_STEPS:
            raise InputError(
                f"A sequence has {longest:,} steps, over the limit of {MAX_STEPS:,}. Cut it into "
                "shorter ones, or average neighbouring steps."
            )

    @property
    def table(self) -> pl.DataFrame:
        """The rows of the user's file."""
        return self.frame if self.long_table is None else self.long_table

    @property
    def per_step(self) -> bool:
        return self.step_of_row is not None

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def example(self) -> np.ndarray:
        """Each row's sequence."""
        if self.step_of_row is None:
            return np.arange(len(self.lengths))
        return np.searchsorted(self._starts, self.step_of_row, "right") - 1

    def fingerprints(self) -> np.ndarray:
        """Equal for the rows of equal sequences."""
        steps = row_hashes(self.steps[[it for it in self.steps.columns if it not in self.ids]])
        placed = pl.DataFrame({"step": steps, "place": places_in(self.lengths)})
        return np.add.reduceat(row_hashes(placed), self._starts)[self.example]

    def schema(self, rows: np.ndarray) -> Schema:
        """Decided by these rows' sequences alone."""
        used = np.unique(self.example[rows])
        steps, lengths = self._steps_of(used), self.lengths[used]
        spec = InputSpec(
            kind="sequences",
            size=(lengths.max(),),
            usual=round(np.median(lengths)),
            ragged=np.ptp(self.lengths) > 0,
            per_step=self.per_step,
            named=self.describe is not None,
        )
        if self.describe is not None:
            return self.describe(steps).with_spec(spec)
        blank = ~pl.all().is_finite() | pl.all().cast(float).is_in(missing_numbers(self.missing))
        return channel_schema(steps.columns, steps.select(blank.sum()).row(0), spec, self.missing)

    def inputs(self, schema: Schema, rows: np.ndarray) -> SequenceInputs:
        used, example = np.unique(self.example[rows], return_inverse=True)
        steps, lengths = self._steps_of(used), self.lengths[used]
        parsed = schema.inputs(steps if self.describe else _named_as(steps, schema))
        place = lengths[example] - 1
        if self.step_of_row is not None:
            place = self.step_of_row[rows] - self._starts[used][example]
        return SequenceInputs(
            steps=parsed,
            starts=np.cumsum(lengths) - lengths,
            lengths=lengths,
            names=used + 1 if self.names is None else self.names[used],
            example=example,
            place=place,
            per_step=self.per_step,
            longest=schema.spec.positions,
            unfamiliar=parsed.unfamiliar,
            findings=parsed.findings,
        )

    def _steps_of(self, used: np.ndarray) -> pl.DataFrame:
        if len(used) == len(self.lengths):
            return self.steps
        return self.steps[steps_of(self._starts[used], self.lengths[used])]


def _named_as(steps: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    names = [column.name for column in schema.columns if column.used]
    if not any(name.isdecimal() for name in (*names, *steps.columns)):
        return steps  # Both sides have names of their own, and are matched by them.
    if steps.width != len(names):
        raise InputError(
            f"The model reads {len(names)} channels a step, and these sequences have "
            f"{steps.width}. Give them as [sequences, steps, channels]."
        )
    return steps.rename(dict(zip(steps.columns, names, strict=True)))
