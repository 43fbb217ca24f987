"""Encoded inputs from which batches are drawn, on the host or inside a compiled program."""

from typing import Any, NamedTuple

import numpy as np

from fitwright.data.encode import Encoder
from fitwright.data.inputs import Images, Inputs, Sequences
from fitwright.nn.embedding import Features, Signal, rows_of


class Spans(NamedTuple):
    cells: Features  # Of every step.
    starts: Any  # For each example.
    lengths: Any  # None if each fills the batch.
    offsets: Any  # Of a batch's steps from its example's start.
    history: Any  # For a forecast, every step's standardised targets,
    past: Any  # and the offsets of the window.
    at: Any

    def take(self, rows: Any) -> Signal:
        starts, lengths = rows_of(self.starts, rows)[:, None], rows_of(self.lengths, rows)
        # Padding repeats the last step, so nothing of another sequence is ever in a row.
        offsets = self.offsets if lengths is None else self.offsets.clip(max=lengths[:, None] - 1)
        history = None if self.past is None else rows_of(self.history, starts + self.past)
        return Signal(self.cells.take(starts + offsets), lengths, history, rows_of(self.at, rows))


class Pixels(NamedTuple):
    pixels: Any
    example: Any
    centre: Any
    factor: Any

    def take(self, rows: Any) -> Signal:
        return self.scaled(rows_of(self.pixels, rows_of(self.example, rows)))

    def scaled(self, pixels: Any) -> Signal:
        values = (pixels.astype(np.float32) - self.centre) * self.factor
        return Signal(Features(values, None, None))


Feed = Features | Spans | Pixels


def feed_of(encoder: Encoder, inputs: Inputs) -> Feed:
    """It is indexed by row; or, where examples have several rows, by example."""
    if isinstance(inputs.signals, Images):
        return pixels_of(encoder, inputs.signals.pixels, inputs.signals.example.astype(np.int32))
    if inputs.signals is None:
        return encoder.all_features(inputs)
    return _spans(encoder, inputs.signals)


def pixels_of(encoder: Encoder, pixels: Any, example: Any) -> Pixels:
    return Pixels(pixels, example, *np.array([encoder.centre, encoder.factor], np.float32))


def history_of(encoder: Encoder, numbers: Any) -> Any:
    """The targets among a forecast's steps, standardised."""
    assert encoder.layout.form and encoder.layout.form.outlook
    return encoder.targets(numbers[:, np.array(encoder.layout.form.outlook.targets)])


def _spans(encoder: Encoder, sequences: Sequences) -> Spans:
    outlook, place = sequences.form.outlook, sequences.place
    own = sequences.example if sequences.alone or place is None else slice(None)
    longest = int(sequences.lengths.max())
    return Spans(
        cells=encoder.all_features(sequences.steps),
        starts=sequences.starts[own].astype(np.int32),
        lengths=sequences.lengths[own].astype(np.int32) if np.ptp(sequences.lengths) else None,
        offsets=np.arange(longest + (outlook.horizon if outlook else 0), dtype=np.int32),
        history=history_of(encoder, sequences.steps.numbers) if outlook else None,
        past=np.arange(longest, dtype=np.int32) if outlook else None,
        at=place.astype(np.int32) if sequences.alone and place is not None else None,
    )
