"""Sequences as they were read, from arrays or from a long table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from fitwright.data.cells import infer_spellings, parse_times, resolve_columns
from fitwright.data.frames import as_frame
from fitwright.data.inputs import Inputs, Sequences
from fitwright.data.memory import check_cells_fit
from fitwright.data.roles import numbered
from fitwright.data.schema import Schema, channel_schema, infer_schema
from fitwright.data.spelling import Spelling
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.form import Form
from fitwright.limits import MAX_STEPS
from fitwright.recipe.data import DataOptions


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

    def __post_init__(self) -> None:
        if (longest := self.lengths.max()) > MAX_STEPS:
            raise InputError(
                f"A sequence has {longest:,} steps, over the limit of {MAX_STEPS:,}. Cut it into "
                "shorter ones, or average neighbouring steps."
            )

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
        others = [name for name in self.steps.columns if name not in self.ids]
        hashable = self.steps[others].select(pl.exclude(pl.Object))
        place = pl.Series("", _places(self.lengths))  # No column has this name.
        prints = hashable.with_columns(place).hash_rows(seed=0).to_numpy()
        return np.add.reduceat(prints, self._starts)[self.example]

    def schema(self, rows: np.ndarray) -> Schema:
        """Decided by these rows' sequences alone."""
        used = np.unique(self.example[rows])
        steps, lengths = self._steps_of(used), self.lengths[used]
        form = Form(
            kind="sequences",
            size=(lengths.max(),),
            ragged=np.ptp(self.lengths) > 0,
            per_step=self.per_step,
            named=self.describe is not None,
        )
        if self.describe is not None:
            return self.describe(steps).of_form(form)
        blanks = steps.select((~pl.all().is_finite()).sum()).row(0)
        return channel_schema(steps.columns, blanks, form)

    def inputs(self, schema: Schema, rows: np.ndarray) -> Inputs:
        assert schema.form is not None
        used, example = np.unique(self.example[rows], return_inverse=True)
        steps, lengths = self._steps_of(used), self.lengths[used]
        if self.describe is None:
            steps = _named_as(steps, schema)
        place = None
        if self.step_of_row is not None:
            place = self.step_of_row[rows] - self._starts[used][example]
        names = used + 1 if self.names is None else self.names[used]
        starts, parsed = np.cumsum(lengths) - lengths, schema.inputs(steps)
        return Inputs.of(Sequences(schema.form, parsed, starts, lengths, names, example, place))

    def _steps_of(self, used: np.ndarray) -> pl.DataFrame:
        if len(used) == len(self.lengths):
            return self.steps
        lengths = self.lengths[used]
        return self.steps[np.repeat(self._starts[used], lengths) + _places(lengths)]


def _places(lengths: np.ndarray) -> np.ndarray:
    """Each step's number within its sequence, from 0."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def _named_as(steps: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    names = [column.name for column in schema.columns if column.used]
    if steps.width != len(names):
        raise InputError(
            f"The model reads {len(names)} channels a step, and these sequences have "
            f"{steps.width}. Give them as [sequences, steps, channels]."
        )
    return steps.rename(dict(zip(steps.columns, names, strict=True)))


def from_arrays(X: Any, lengths: Any = None) -> SequenceSet:
    """`X` is [n, time, channels], or a list of [time, channels]. It has no labels yet."""
    try:
        parts = X if isinstance(X, np.ndarray) and X.ndim == 3 else list(map(_as_steps, X))
        padded = np.array([len(part) for part in parts])
        check_cells_fit("The data", int(padded.sum()) * parts[0].shape[1])
        steps = parts.reshape(-1, parts.shape[2]) if parts is X else np.concatenate(parts)
        if steps.dtype != np.float32:
            steps = steps.astype(
                np.float64, casting="unsafe" if steps.dtype == object else "same_kind"
            )
    except InputError:
        raise
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(
            "Sequences are numbers, [n, time, channels] or a list of [time, channels] with the "
            f"same channels in each ({error!s:.100})."
        ) from None
    if not steps.size or not padded.all():
        raise InputError("Each sequence needs at least one step and one channel.")
    places = _places(padded)
    if lengths is None:  # Steps at the end that are NaN throughout are padding.
        filled = np.where(np.isnan(steps).all(1), 0, places + 1)
        lengths = np.maximum.reduceat(filled, np.cumsum(padded) - padded).clip(1)
    lengths = _checked_lengths(np.asarray(lengths), padded)
    if (lengths < padded).any():
        steps = steps[places < np.repeat(lengths, padded)]
    frame = pl.DataFrame({"sequence": np.arange(len(lengths)) + 1})
    return SequenceSet(frame, as_frame(steps), lengths, None)


def _as_steps(sequence: Any) -> np.ndarray:
    steps = np.asarray(sequence)
    if steps.ndim not in (1, 2):
        raise ValueError(f"one has shape {steps.shape}")
    return steps[:, None] if steps.ndim == 1 else steps


def _checked_lengths(lengths: np.ndarray, padded: np.ndarray) -> np.ndarray:
    whole = lengths.dtype.kind in "iuf" and lengths.size == len(padded) and (lengths % 1 == 0).all()
    if not whole or ((lengths.ravel() < 1) | (lengths.ravel() > padded)).any():
        raise InputError(
            f"`lengths` holds a whole number from 1 to {padded.max():,} for each of the "
            f"{len(padded):,} sequences."
        )
    return lengths.ravel().astype(np.intp)


def by_step(sequences: SequenceSet) -> SequenceSet:
    """The same arrays, with a row for each step."""
    lengths = sequences.lengths
    frame = sequences.frame[np.repeat(np.arange(len(lengths)), lengths)]
    frame = frame.with_columns(step=_places(lengths) + 1)
    return replace(
        sequences, frame=frame, step_of_row=np.arange(frame.height), ids=("sequence", "step")
    )


def step_labels(y: Any, lengths: np.ndarray, padded: int | None) -> np.ndarray | None:
    """The labels of all steps in turn, if `y` has one for each. `padded` is X's second axis."""
    try:
        counts = np.array([len(own) for own in y if not isinstance(own, str | bytes)])
    except TypeError:
        return None
    if len(counts) != len(lengths) or lengths.max() == 1:
        return None
    if not (counts == lengths).all() and not (counts == padded).all():
        return None
    return np.concatenate(
        [np.asarray(own)[:length] for own, length in zip(y, lengths, strict=True)]
    )


def from_table(frame: pl.DataFrame, data: DataOptions, saved: Schema | None) -> SequenceSet:
    """With no `saved` schema, the labels say whether they are the sequences' or the steps'."""
    if saved is None:
        data = resolve_columns(frame, data)
        spellings = infer_spellings(frame, data)
    else:
        data = saved.resolved(data)
        frame = saved.matched(frame, [str(data.sequence), *data.time_column])
        spellings = {column.name: column.spelling for column in saved.columns}
    assert data.sequence is not None
    sequence, order = _ordered(frame, spellings, data.sequence, data.time_column)
    steps, lengths = frame[order], np.unique(sequence, return_counts=True)[1]
    firsts, ids = np.cumsum(lengths) - lengths, (data.sequence, *data.time_column)
    labelled = _labelled_steps(steps, spellings, data.target, lengths)
    per_step = saved.form.per_step if saved and saved.form else labelled is None
    if not per_step and labelled is None:
        raise InputError(
            f"The model gives a sequence one answer, but {data.target[0]!r} varies in one."
        )
    names = steps[data.sequence].gather(firsts).cast(pl.String).to_numpy()
    describe = partial(_describe, spellings=spellings, data=data)
    rows, step_of_row = (frame, np.argsort(order)) if per_step else (steps[labelled], None)  # type: ignore[index]
    return SequenceSet(
        rows, steps, lengths, step_of_row, names, describe, (), ids[: 1 + 2 * per_step]
    )


def _ordered(
    frame: pl.DataFrame, spellings: dict[str, Spelling], name: str, clock: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's sequence, numbered as they first appear, and the order of all steps."""
    sequence = numbered(frame, spellings, name)
    times = parse_times(frame, spellings, clock) if clock else np.zeros(frame.height)
    for blank, column in ((sequence == 0, name), (np.isnan(times), clock and clock[0])):
        if blank.any():
            raise InputError(
                f"{column!r} is blank in {blank.sum():,} rows, first in data row "
                f"{blank.argmax() + 1:,}, so those steps have no place in a sequence."
            )
    _, firsts, sequence = np.unique(sequence, return_index=True, return_inverse=True)
    return firsts[sequence], np.lexsort((times, firsts[sequence]))


def _labelled_steps(
    steps: pl.DataFrame, spellings: dict[str, Spelling], targets: Sequence[str], lengths: np.ndarray
) -> np.ndarray | None:
    """For each sequence, a step that holds its label; None if some sequence holds two labels."""
    firsts = np.cumsum(lengths) - lengths
    chosen = firsts
    for name in (name for name in targets if name in steps.columns):
        labels = numbered(steps, spellings, name)
        highest = np.repeat(np.maximum.reduceat(labels, firsts), lengths)
        if ((labels > 0) & (labels != highest)).any():
            return None
        chosen = np.minimum.reduceat(
            np.where(labels == highest, np.arange(len(labels)), len(labels)), firsts
        )
    return chosen


def _describe(steps: pl.DataFrame, spellings: dict[str, Spelling], data: DataOptions) -> Schema:
    roles = {str(data.sequence): "sequence"} | dict.fromkeys(data.time_column, "order")
    return infer_schema(steps, spellings, data, roles)
