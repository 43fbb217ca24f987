"""A table's rows as a network's batches."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.features.block import Features
from fitwright.features.encoder import Encoder
from fitwright.features.tensor import Tensor
from fitwright.learners.network.architecture import Outputs
from fitwright.learners.network.layers.embedding import Batch
from fitwright.learners.network.outputs import BLOCKS, forward
from fitwright.learners.network.trained import TrainedNetwork

MOST_COLUMNS = 500  # With more, the largest block would take hundreds of megabytes.


class TableBatches(NamedTuple):
    cells: Features

    def take(self, rows: Tensor) -> Batch:
        return Batch(self.cells.take(rows))


def table_outputs(networks: Sequence[TrainedNetwork], inputs: TableInputs) -> Outputs:
    size = BLOCKS[-2 if inputs.table_width > MOST_COLUMNS else -1]
    for first in range(0, len(inputs) or 1, size):
        rows = slice(first, first + size)
        yield _of_block(networks, inputs.take(rows)), rows


def _of_block(networks: Sequence[TrainedNetwork], inputs: TableInputs) -> list[np.ndarray]:
    rows = len(inputs)
    padding = next(size for size in BLOCKS if size >= rows) - rows
    numbers, codes = (
        np.concatenate([array, np.zeros((padding, array.shape[1]), array.dtype)])
        for array in (inputs.numbers, inputs.codes)
    )
    encoders = tuple(dict.fromkeys(network.encoder for network in networks))
    if len(numbers) == BLOCKS[0] and (joint := _abreast(encoders)):
        copies = len(encoders), 1
        whole = joint.features(np.tile(numbers, copies), np.tile(codes, copies))
        parts = [
            whole.take(slice(at, at + BLOCKS[0])) for at in range(0, len(whole.values), BLOCKS[0])
        ]
    else:
        parts = [encoder.features(numbers, codes) for encoder in encoders]
    features = dict(zip(encoders, parts, strict=True))
    pending = [forward(network, Batch(features[network.encoder])) for network in networks]
    return [np.asarray(outputs)[:rows] for outputs in pending]


@lru_cache(maxsize=4)
def _abreast(encoders: tuple[Encoder, ...]) -> Encoder | None:
    """On a few rows NumPy's calls cost more than its arithmetic, so the folds share them."""
    kinds = {(it.squashed, it.knots.shape, it.layout.slots) for it in encoders}
    return Encoder.abreast(encoders, BLOCKS[0]) if len(kinds) == 1 else None
