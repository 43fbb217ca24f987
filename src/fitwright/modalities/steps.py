"""Inputs that are stretches of one table of steps: sequences, and the windows of a forecast."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from fitwright.columns.inputs import Inputs, Rows, TableInputs
from fitwright.columns.schema import Schema
from fitwright.features.block import Features, rows_of
from fitwright.features.encoder import Encoder
from fitwright.features.sequences import Padded
from fitwright.features.tensor import Tensor
from fitwright.learners.network.layers.embedding import Batch
from fitwright.modalities.sampling import MOST_CELLS
from fitwright.modalities.tracing import mapped, with_blanks

COUNTED_LEVELS = 8  # Of a category, in a summary.


@dataclass(frozen=True)
class StepInputs(Inputs):
    """Windows that overlap share their memory."""

    steps: TableInputs
    starts: np.ndarray  # For each example.
    lengths: np.ndarray  # A forecast's horizon follows its window, and is not counted.
    names: np.ndarray  # Of each sequence, or of each window's series.
    example: np.ndarray  # For each row.
    place: np.ndarray  # For each row, the step that it is about, counted within its example.
    is_row_by_row: bool = False

    def __len__(self) -> int:
        return len(self.example)

    def take(self, rows: Rows) -> Self:
        return replace(self, example=self.example[rows], place=self.place[rows])

    @property
    def size(self) -> int:
        return self.steps.size

    @property
    @abstractmethod
    def own_step(self) -> np.ndarray:
        """Each row's place in `steps`."""

    def cells_of(self, rows: np.ndarray) -> tuple[TableInputs, np.ndarray]:
        used, room = np.flatnonzero(np.bincount(self.example[rows])), len(self.steps) + 1
        starts, ends = self.starts[used], self.starts[used] + self.lengths[used]
        held = np.flatnonzero(
            np.cumsum(np.bincount(starts, None, room) - np.bincount(ends, None, room))
        )
        if len(held) > MOST_CELLS:  # An even stride could keep meeting the same step of each.
            held = np.sort(np.random.default_rng(0).choice(held, MOST_CELLS, replace=False))
        return self.steps, held

    def row_by_row(self) -> Self:
        return replace(self, is_row_by_row=True)


class Spans(NamedTuple):
    """The `BatchSource` of steps."""

    cells: Features  # Of every step.
    starts: Any  # For each example.
    lengths: Any  # None if each fills the batch.
    offsets: Any  # Of a batch's steps from its example's start.
    at: Any  # The one place that each example is asked about, or None.
    history: Any = None  # For a forecast, every step's standardised targets,
    past: Any = None  # and the offsets of the window.

    @classmethod
    def of(cls, cells: Features, inputs: StepInputs, steps: int, has_places: bool) -> "Spans":
        own = inputs.example if inputs.places is None else slice(None)
        return cls(
            cells=cells,
            starts=inputs.starts[own].astype(np.int32),
            lengths=inputs.lengths[own].astype(np.int32) if np.ptp(inputs.lengths) else None,
            offsets=np.arange(steps, dtype=np.int32),
            at=inputs.place.astype(np.int32) if has_places and inputs.is_row_by_row else None,
        )

    def padded_to(self, steps: int) -> "Spans":
        return self._replace(offsets=np.arange(steps, dtype=np.int32))

    def take(self, rows: Tensor) -> Batch:
        starts, lengths = rows_of(self.starts, rows)[:, None], rows_of(self.lengths, rows)
        # Padding repeats the last step, so nothing of another sequence is ever in a row.
        offsets = self.offsets[None]
        if lengths is not None:
            offsets = offsets.clip(max=lengths[:, None] - 1)
        history = None if self.past is None else rows_of(self.history, starts + self.past[None])
        return Batch(self.cells.take(starts + offsets), lengths, history, rows_of(self.at, rows))


def traced_numbers(schema: Schema, steps: Array) -> Any:
    count = len(schema.numbers)
    return with_blanks(schema, steps[:, :count]) if count else np.zeros((1, 0))


def traced_codes(schema: Schema, steps: Array) -> Any:
    """In a graph, a category is its place among the column's levels. Any other is unknown."""
    if not schema.categories:
        return np.zeros((1, 0), np.int32)
    sizes = np.array([[len(column.levels) for column in schema.categories]], float)
    places = steps[:, len(schema.numbers) :]
    return jnp.where((places >= 0) & (places < sizes), places + 1, 0).astype(np.int32)


def traced_padded(schema: Schema, x: Array, lengths: Array) -> Padded:
    x = x.astype(np.float64)
    numbers = mapped(partial(traced_numbers, schema), [x]) if schema.numbers else None
    codes = mapped(partial(traced_codes, schema), [x]) if schema.categories else None
    return Padded(numbers, codes, lengths.astype(np.int32))


def traced_features(schema: Schema, encoder: Encoder, x: Array) -> Features:
    def encode(steps: Array) -> Features:
        features = encoder.features(traced_numbers(schema, steps), traced_codes(schema, steps), jnp)
        return Features(*(part if part.size else None for part in features))

    return mapped(encode, [x.astype(np.float64)])


def graph_steps(schema: Schema, x: np.ndarray) -> TableInputs:
    flat, count = x.reshape(-1, x.shape[-1]).astype(np.float64), len(schema.numbers)
    return TableInputs(flat[:, :count], np.nan_to_num(flat[:, count:] + 1).astype(np.int32))
