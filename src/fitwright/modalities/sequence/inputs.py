"""Parsed sequences, and their summary as a table."""

from dataclasses import dataclass

import numpy as np

from fitwright.columns.inputs import SUMMARY_COLUMNS, Places, TableInputs
from fitwright.dataset.repeats import fingerprints
from fitwright.modalities.sampling import in_blocks
from fitwright.modalities.steps import COUNTED_LEVELS, StepInputs

_NEIGHBOURS = np.array([0, -1, 1, -2, 2, -4, 4, -8, 8, -16, 16])


@dataclass(frozen=True, kw_only=True)
class SequenceInputs(StepInputs):
    """A row for each step, or else for each sequence, whose place is then its last step."""

    per_step: bool
    longest: int  # In training.

    @property
    def own_step(self) -> np.ndarray:
        return self.starts[self.example] + self.place

    @property
    def example_lengths(self) -> np.ndarray:
        """Of what a network is run on: each row's sequence, or each that has rows for its steps."""
        return (
            self.lengths if self.per_step and not self.is_row_by_row else self.lengths[self.example]
        )

    @property
    def places(self) -> Places | None:
        if not self.per_step or self.is_row_by_row:
            return None
        return Places(self.example, self.place, (len(self.starts), int(self.lengths.max())))

    def as_table(self) -> TableInputs:
        return _of_steps(self) if self.per_step else in_blocks(_of_sequences, self, self.longest)

    def identity(self) -> list[np.ndarray]:
        each = fingerprints(
            (it.astype(np.float64) for it in self.steps.identity()), len(self.steps)
        )
        totals = np.append(np.uint64(0), np.cumsum(each))
        whole = totals[self.starts + self.lengths] - totals[self.starts]
        return [whole[self.example] >> np.uint64(12), each[self.own_step] >> np.uint64(12)]


def places_in(lengths: np.ndarray) -> np.ndarray:
    """Each step's number within its sequence, from 0."""
    return steps_of(np.zeros_like(lengths), lengths)


def steps_of(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Every step of these stretches, one stretch after another."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def _of_sequences(sequences: SequenceInputs) -> TableInputs:
    """Each channel's piecewise means, mean, standard deviation, range and mean absolute change."""
    starts, lengths = sequences.starts[sequences.example], sequences.lengths[sequences.example]
    firsts = np.cumsum(lengths) - lengths
    steps = sequences.steps.take(steps_of(starts, lengths))
    levels = steps.codes[..., None] == np.arange(1, COUNTED_LEVELS + 1)
    values = np.hstack([steps.numbers, levels.reshape(len(steps), -1)])
    count = int(np.clip(SUMMARY_COLUMNS // values.shape[1] - 5, 1, sequences.longest))

    def means(cells: np.ndarray, edges: np.ndarray) -> np.ndarray:
        known = np.add.reduceat(~np.isnan(cells), edges, dtype=np.float64)
        return np.add.reduceat(np.nan_to_num(cells), edges) / np.where(known, known, np.nan)

    edges = firsts[:, None] + lengths[:, None] * np.arange(count) // count
    mean, moves = means(values, firsts), np.abs(np.diff(values, axis=0, prepend=np.nan))
    moves[firsts] = np.nan
    parts = [
        means(values, edges.ravel()).reshape(len(starts), -1),
        mean,
        np.sqrt(means(np.square(values - np.repeat(mean, lengths, 0)), firsts)),
        np.fmin.reduceat(values, firsts),
        np.fmax.reduceat(values, firsts),
        means(moves, firsts),
        lengths[:, None],
    ]
    return TableInputs(np.hstack(parts), sequences.steps.codes[sequences.own_step])


def _of_steps(sequences: SequenceInputs) -> TableInputs:
    """Each step with its neighbours on both sides, and its place."""
    starts, lengths = sequences.starts[sequences.example], sequences.lengths[sequences.example]
    numbers = sequences.steps.numbers
    offsets = _NEIGHBOURS[: max(1, SUMMARY_COLUMNS // max(1, numbers.shape[1]))]
    near = starts[:, None] + np.clip(sequences.place[:, None] + offsets, 0, lengths[:, None] - 1)
    numbers = np.column_stack([numbers[near].reshape(len(near), -1), sequences.place])
    return TableInputs(numbers, sequences.steps.codes[sequences.own_step])
