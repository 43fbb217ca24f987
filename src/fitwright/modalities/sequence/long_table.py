"""Reading sequences from a table with a row for each step."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from fitwright.columns.cells import parse_times
from fitwright.columns.kinds import infer_schema
from fitwright.columns.schema import Schema
from fitwright.columns.spelling import Spelling, infer_spellings
from fitwright.dataset.roles import numbered
from fitwright.errors import InputError
from fitwright.io.names import resolve_columns
from fitwright.modalities.sequence.source import SequenceSet
from fitwright.recipe.data import DataOptions


def from_table(frame: pl.DataFrame, data: DataOptions, saved: Schema | None) -> SequenceSet:
    """With no `saved` schema, the labels say whether they are the sequences' or the steps'."""
    if saved is None:
        data = resolve_columns(frame, data)
        spellings = infer_spellings(frame, data)
    else:
        data = saved.resolved(data, frame.columns)
        frame = saved.matched(frame, [str(data.sequence), *data.time_column])
        spellings = saved.spellings
    name = str(data.sequence)
    sequence, order = _ordered(frame, spellings, name, data.time_column)
    steps, lengths = frame[order], np.unique(sequence, return_counts=True)[1]
    names = steps[name].gather(np.cumsum(lengths) - lengths).cast(pl.String).to_numpy()
    labelled = _labelled_steps(steps, spellings, data.target, lengths)
    if saved.spec.per_step if saved else labelled is None:
        rows, step_of_row, ids = frame, np.argsort(order), (name, *data.time_column)
    elif labelled is not None:
        rows, step_of_row, ids = steps[labelled], None, (name,)
    else:
        raise InputError(
            f"The model gives a sequence one prediction, but {data.target[0]!r} varies in one."
        )
    describe = partial(_describe, spellings=spellings, data=data)
    return SequenceSet(
        rows, steps, lengths, step_of_row, names, describe, ids=ids, long_table=frame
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
    chosen = firsts = np.cumsum(lengths) - lengths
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
    schema = infer_schema(steps, spellings, data, roles)
    # A name that each sequence repeats on all its steps is still an identifier.
    keys = [
        column.name
        for column in schema.categories
        if column.name not in data.kinds
        and len(column.levels) >= max(20, 0.9 * (count := steps.n_unique(data.sequence)))
        and steps.n_unique([str(data.sequence), column.name]) == count
    ]
    as_ids = data.model_copy(update={"kinds": data.kinds | dict.fromkeys(keys, "id")})
    return infer_schema(steps, spellings, as_ids, roles) if keys else schema
