"""Parsed images, their summary as a table, and their batches."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from fitwright.columns.inputs import SUMMARY_COLUMNS, Inputs, Rows, TableInputs
from fitwright.features.block import Features, rows_of
from fitwright.features.encoder import Encoder
from fitwright.features.tensor import Tensor
from fitwright.learners.network.layers.embedding import Batch
from fitwright.modalities.sampling import MOST_CELLS, in_blocks

_HASHED_PARTS = 8


@dataclass(frozen=True)
class ImageInputs(Inputs):
    pixels: np.ndarray  # [examples, height, width, channels]; bytes, unless the source had more.
    names: np.ndarray  # For each example.
    example: np.ndarray  # For each row.

    def __len__(self) -> int:
        return len(self.example)

    def take(self, rows: Rows) -> Self:
        return replace(self, example=self.example[rows])

    @property
    def size(self) -> int:
        return self.pixels.size

    @property
    def positions(self) -> int:
        return self.pixels[0, ..., 0].size

    def cells_of(self, rows: np.ndarray) -> tuple[TableInputs, np.ndarray]:
        count, positions = len(rows) * self.positions, self.positions
        drawn = np.arange(min(count, MOST_CELLS))
        if count > MOST_CELLS:
            drawn = np.random.default_rng(0).integers(count, size=MOST_CELLS)
        flat = self.pixels.reshape(len(self.pixels), positions, -1)
        numbers = flat[self.example[rows][drawn // positions], drawn % positions]
        return TableInputs.of_numbers(numbers.astype(np.float64)), np.arange(len(drawn))

    def as_table(self) -> TableInputs:
        return in_blocks(_coarse, self, self.positions)

    def identity(self) -> list[np.ndarray]:
        parts = np.array_split(self.pixels.reshape(len(self.pixels), -1), _HASHED_PARTS, axis=1)
        sums = np.column_stack([part.sum(1, dtype=np.float64) for part in parts])
        return TableInputs.of_numbers(sums[self.example]).identity()


def _coarse(images: ImageInputs) -> TableInputs:
    """The sum of each square of pixels."""
    pixels = images.pixels[images.example]
    side = int(np.ceil(np.sqrt(pixels[0].size / SUMMARY_COLUMNS)))
    for axis in (1, 2):
        pixels = np.add.reduceat(pixels, np.arange(0, pixels.shape[axis], side), axis, np.float32)
    return TableInputs.of_numbers(pixels.reshape(len(pixels), -1).astype(np.float64))


class Pixels(NamedTuple):
    """The `BatchSource` of images. They stay bytes until a batch is drawn."""

    pixels: Any
    example: Any
    centre: Any
    factor: Any

    @classmethod
    def of(cls, encoder: Encoder, pixels: Any, example: Any) -> "Pixels":
        return cls(pixels, example, *np.array([encoder.centre, encoder.factor], np.float32))

    def take(self, rows: Tensor) -> Batch:
        return self.scaled(rows_of(self.pixels, rows_of(self.example, rows)))

    def scaled(self, pixels: Any) -> Batch:
        centre, factor = self.centre[None, None, None], self.factor[None, None, None]
        values = (pixels.astype(np.float32) - centre) * factor
        return Batch(Features(values, None, None))
