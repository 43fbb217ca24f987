"""Running a model's networks on new rows, in blocks of a few sizes so that little compiles."""

from collections.abc import Callable
from functools import lru_cache
from weakref import WeakKeyDictionary

import jax
import numpy as np

from fitwright.learners.network.architecture import BatchSource
from fitwright.learners.network.layers.embedding import Batch
from fitwright.learners.network.skeleton import Skeleton
from fitwright.learners.network.trained import TrainedNetwork

BLOCKS = (4, 64, 384, 2048)  # A table's rows are padded to one of these.
BLOCK_POSITIONS, MOST_EXAMPLES = 1 << 15, 256
_PROGRAMS: WeakKeyDictionary[TrainedNetwork, Callable[..., jax.Array]] = WeakKeyDictionary()


@lru_cache(maxsize=16)
def _program(skeleton: Skeleton) -> Callable[..., jax.Array]:
    return jax.jit(lambda weights, batch: skeleton.fill(weights)(batch))


def forward(network: TrainedNetwork, batch: Batch) -> jax.Array:
    """Comparing skeletons takes longer than predicting a row, so each network does it once."""
    if (program := _PROGRAMS.get(network)) is None:
        program = _PROGRAMS[network] = _program(network.skeleton)
    return program(network.weights, batch)


def run_examples(
    network: TrainedNetwork, source: BatchSource, examples: np.ndarray, positions: int
) -> np.ndarray:
    """The outputs for these examples, each of this many steps or pixels."""
    size = int(np.clip(BLOCK_POSITIONS // positions, 1, MOST_EXAMPLES))
    if len(examples) <= BLOCKS[0]:
        size = min(size, BLOCKS[0])
    blocks = np.split(examples, range(size, len(examples), size))
    outputs = (
        np.asarray(forward(network, source.take(np.resize(it, size))))[: len(it)] for it in blocks
    )
    return np.concatenate(list(outputs))
