"""From encoded columns to one vector for each row of a table, each step or each pixel."""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import broadcast_to_rank
from numpy.random import Generator

from fitwright.features.block import Features, Slots
from fitwright.features.tensor import Tensor
from fitwright.recipe.options import ModelOptions

MOST_ONE_HOT = 16
LEVEL_SIZE = 8
START_SCALE = 0.1
USUAL_BINS = 48  # With more bins, an embedding is scaled to start as large as with these.


class Batch(NamedTuple):
    cells: Features  # After the rows, an axis for any steps, or two for pixels.
    lengths: Tensor | None = None  # [rows], if there is padding.
    history: Any = None  # [rows, window, targets]: a forecast's standardised targets; NaN if blank.
    at: Tensor | None = None  # [rows]: the one step, or step ahead, that each row predicts.


def _is_embedded(slots: Slots, options: ModelOptions) -> np.ndarray:
    return (np.array(slots.level_counts, int) > MOST_ONE_HOT) & (options.embedding != "none")


def input_columns(slots: Slots, options: ModelOptions) -> np.ndarray:
    """For each input of the first layer, the column that it came from."""
    embedded, columns = _is_embedded(slots, options), np.array(slots.level_columns, int)
    parts = [
        np.array(slots.value_columns, int),
        np.repeat(np.array(slots.rank_columns, int), options.embedding_size),
        np.repeat(columns[~embedded], np.array(slots.level_counts, int)[~embedded]),
        np.repeat(columns[embedded], LEVEL_SIZE),
    ]
    return np.concatenate(parts)


class Embedding(eqx.Module):
    rises: np.ndarray | None  # [columns, bins, size]: a piecewise-linear embedding's rise per bin.
    spikes: np.ndarray | None  # [columns, bins + 1, size]: added at knots, where values recur.
    vectors: np.ndarray | None  # [levels, LEVEL_SIZE], for the columns of many levels.
    gate: np.ndarray | None
    slots: Slots = eqx.field(static=True)
    options: ModelOptions = eqx.field(static=True)

    def __init__(self, slots: Slots, options: ModelOptions, rng: Generator) -> None:
        def draw(*shape: int) -> np.ndarray | None:
            return rng.standard_normal(shape, np.float32) * START_SCALE if shape[0] else None

        self.rises = draw(len(slots.rank_columns), options.bins, options.embedding_size)
        knots = (len(slots.spiky), options.bins + 1, options.embedding_size)
        self.spikes = np.zeros(knots, np.float32) if any(slots.spiky) else None
        counts = np.array(slots.level_counts, int)
        self.vectors = draw(counts[_is_embedded(slots, options)].sum(), LEVEL_SIZE)
        width = len(input_columns(slots, options))
        self.gate = np.ones(width, np.float32) if options.gate else None
        self.slots, self.options = slots, options

    def __call__(self, features: Features) -> Array:
        counts = np.array(self.slots.level_counts, np.int32)
        embedded = _is_embedded(self.slots, self.options)
        parts = [] if features.values is None else [features.values]
        if self.rises is not None:
            parts.append(_interpolated(self._heights(self.rises), features.ranks))
        if not embedded.all():
            column = np.repeat(np.flatnonzero(~embedded), counts[~embedded])
            level = np.concatenate([np.arange(1, n + 1, dtype=np.int32) for n in counts[~embedded]])
            is_level = features.levels[..., column] == broadcast_to_rank(
                level, features.levels.ndim
            )
            parts.append(is_level.astype(jnp.float32))
        if self.vectors is not None:
            levels = features.levels[..., np.flatnonzero(embedded)]
            first = (np.cumsum(counts[embedded]) - counts[embedded]).astype(np.int32)
            rows = jnp.maximum(levels - 1, 0) + broadcast_to_rank(first, levels.ndim)
            found = _look_up(self.vectors, rows)
            parts.append(_side_by_side(jnp.where(levels[..., None] > 0, found, 0)))
        x = jnp.concatenate(parts, axis=-1)
        return x if self.gate is None else x * broadcast_to_rank(self.gate, x.ndim)

    def _heights(self, rises: np.ndarray) -> Array:
        """Each embedding at its knots. Summed rises learn smooth shapes, and spikes the rest."""
        bins = self.options.bins
        signs = (np.tri(bins + 1, bins, k=-1) - 0.5) * np.sqrt(USUAL_BINS / bins)
        heights = jnp.einsum("kb,cbs->cks", signs.astype(np.float32), rises)
        if self.spikes is None:
            return heights
        return heights + self.spikes * np.array(self.slots.spiky, np.float32)[:, None, None]


def _look_up(table: Tensor, rows: Array) -> Array:
    return jnp.asarray(table).at[rows].get(mode="promise_in_bounds")


def _interpolated(heights: Array, ranks: Array) -> Array:
    """One look-up for each cell costs a fifth of a matrix product over all the bins."""
    starts, ends = heights[:, :-1], heights[:, 1:]
    columns, bins, size = starts.shape
    table = jnp.concatenate([starts, ends - starts], axis=-1).reshape(columns * bins, 2 * size)
    place = ranks * bins
    whole = jnp.minimum(place.astype(jnp.int32), bins - 1)
    first = bins * np.arange(columns, dtype=np.int32)
    found = _look_up(table, whole + broadcast_to_rank(first, whole.ndim))
    return _side_by_side(found[..., :size] + (place - whole)[..., None] * found[..., size:])


def _side_by_side(vectors: Array) -> Array:
    return vectors.reshape(*vectors.shape[:-2], vectors.shape[-2] * vectors.shape[-1])
