"""The layers that share their weights along a sequence or over an image, and their pooling."""

from collections.abc import Iterator
from functools import partial
from math import prod
from typing import Any, Literal, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from fitwright.learners.network.layers.activations import ACTIVATIONS
from fitwright.learners.network.layers.attention import WIDENING, Block, PositionalEncoding
from fitwright.learners.network.layers.convolution import (
    LOWEST,
    Convolution,
    kernel_of,
    max_pool,
)
from fitwright.learners.network.layers.initialisers import after_start
from fitwright.learners.network.layers.mlp import ForwardPass, Hidden, LayerPass, Linear
from fitwright.learners.network.layers.noise import Training
from fitwright.learners.network.layers.recurrent import CELLS, Recurrence
from fitwright.recipe.options import ModelOptions


class Grid(NamedTuple):
    """The steps or pixels that a trunk runs over."""

    size: tuple[int, ...]
    # `none` keeps every step, and `by recency` changes how `kind: mlp` flattens them.
    pooling: Literal["as chosen", "none", "by recency"] = "as chosen"

    @property
    def positions(self) -> int:
        return prod(self.size)


class LayerSize(NamedTuple):
    """A layer's sizes, known before it is built."""

    fan_in: int
    units: int
    stride: int
    positions: int  # Of its output.
    weights: int


def trunk_sizes(channels: int, grid: Grid, options: ModelOptions) -> Iterator[LayerSize]:
    size, pieces = np.array(grid.size), ACTIVATIONS[options.activation].pieces(options)
    if options.kind == "transformer":
        width = options.layers[0]
        yield LayerSize(channels, width, 1, grid.positions, channels * width)
        channels = width
    for depth, width in enumerate(options.layers if options.kind != "mlp" else ()):
        stride, units = (*options.strides[depth:], 1)[0], width * options.directions
        size = -(-size // stride)
        if options.kind == "conv":
            kernel = kernel_of(options, 1 if depth else stride)
            weights = kernel ** len(size) * channels * width * pieces
        elif options.kind == "transformer":
            weights = (4 + WIDENING * (1 + pieces)) * width**2
        else:
            weights = len(CELLS[options.kind].biases) * (channels + width) * units
        yield LayerSize(channels, units, stride, int(size.prod()), weights)
        channels = units


def pooled_width(channels: int, grid: Grid, options: ModelOptions) -> int:
    start = LayerSize(0, channels, 1, grid.positions, 0)
    *_, last = start, *trunk_sizes(channels, grid, options)
    if grid.pooling == "none":
        return last.units
    if grid.pooling == "by recency" and options.kind == "mlp":
        return last.units * len(_recency_weights(grid.positions))
    if options.flattens:
        return last.units * last.positions
    return 2 * last.units if options.pooling == "mean_max" else last.units


def _recency_weights(steps: int) -> np.ndarray:
    """[spans, steps]: means over the last step, the one before, the two before that, and so on.

    With a weight for every step of every column, a forecast would learn the noise.
    """
    span = np.ceil(np.log2(np.arange(steps, 0, -1)))
    within = span == np.arange(span[0] + 1)[:, None]
    return (within / within.sum(1, keepdims=True)).astype(np.float32)


class Trunk(eqx.Module):
    layers: tuple[Any, ...]  # Empty under `kind: mlp`, which only flattens.
    strides: tuple[int, ...] = eqx.field(static=True)
    grid: Grid = eqx.field(static=True)
    options: ModelOptions = eqx.field(static=True)

    def __init__(self, channels: int, grid: Grid, options: ModelOptions, rng: Generator) -> None:
        planned = list(trunk_sizes(channels, grid, options))
        self.layers = tuple(
            _layer(depth, stage, len(grid.size), options, rng)
            for depth, stage in enumerate(planned)
        )
        self.strides = tuple(stage.stride for stage in planned)
        self.grid, self.options = grid, after_start(options)

    def __call__(
        self, x: Array, mask: Array | None, training: Training | None = None
    ) -> ForwardPass:
        """`mask` is [rows, steps], 1 for a step and 0 for padding; or None if there is none."""
        kind, trace = self.options.kind, []
        for depth, layer in enumerate(self.layers):
            own = training and training.fold_in(depth)
            # Neighbouring outputs are too alike for dropout to bite, so it comes after the pooling.
            if own and (kind == "conv" or (kind in CELLS and layer is self.layers[-1])):
                own = own._replace(dropout=None)
            passed, mask = self._through(depth, layer, x, mask, own)
            trace.append(passed)
            x = passed.outputs
        if self.grid.pooling != "none":
            x = self._pooled(x, mask)
        if training and (kind == "conv" or kind in CELLS):
            x = training.dropped(x)
        return ForwardPass.of(x, trace)

    def with_unit_variance(self, x: Array, mask: Array | None) -> "Trunk":
        layers = []
        for depth, layer in enumerate(self.layers):
            layers.append(layer.with_unit_variance(_padded_with(0, x, mask)))
            (x, *_), mask = self._through(depth, layers[-1], x, mask, None)
        return eqx.tree_at(lambda it: it.layers, self, tuple(layers)) if layers else self

    def _through(
        self, depth: int, layer: Hidden, x: Array, mask: Array | None, training: Training | None
    ) -> tuple[LayerPass, Array | None]:
        """The layer's pass, max-pooled by the next layer's stride, and its mask."""
        x, (size, *_) = _padded_with(0, x, mask), (*self.strides[depth + 1 :], 1)
        mask = mask if depth else _every(mask, self.strides[0])
        if size == 1:
            return layer(x, training, mask), mask
        shorter = _every(mask, size)

        def pool(z: Array) -> Array:
            return _padded_with(0, max_pool(_padded_with(LOWEST, z, mask), size), shorter)

        if layer.residual:
            passed = layer(x, training, mask)
            return passed._replace(outputs=pool(passed.outputs)), shorter
        # Pooled first, the norm and the activation have a quarter of an image's pixels to do.
        return layer(x, training, shorter, pool), shorter

    def _pooled(self, x: Array, mask: Array | None) -> Array:
        pooling, axes = self.options.pooling, tuple(range(1, x.ndim - 1))
        if self.grid.pooling == "by recency" and self.options.kind == "mlp":
            x = jnp.einsum("ks,rsc->rkc", _recency_weights(self.grid.positions), x)
        if self.options.flattens:
            return x.reshape(x.shape[0], -1)
        if pooling == "last":
            return self._last(x, mask)
        parts = []
        if "mean" in pooling and mask is None:
            parts.append(x.mean(axes))
        elif "mean" in pooling and mask is not None:
            parts.append(_padded_with(0, x, mask).sum(1) / mask.sum(1)[:, None])
        if "max" in pooling:
            parts.append(_padded_with(LOWEST, x, mask).max(axes))
        return jnp.concatenate(parts, axis=1)

    def _last(self, x: Array, mask: Array | None) -> Array:
        """The step at which each direction has seen the whole sequence."""
        if mask is None:
            last = x[:, -1]
        else:
            is_last = mask * (jnp.cumsum(mask, axis=1) == mask.sum(1)[:, None])
            last = _padded_with(0, x, is_last).sum(1)
        if not self.options.bidirectional:
            return last
        half = x.shape[-1] // 2
        return jnp.concatenate([last[:, :half], x[:, 0, half:]], axis=1)


def _every(mask: Array | None, stride: int) -> Array | None:
    return (
        mask
        if mask is None or stride == 1
        else jax.lax.slice_in_dim(mask, 0, mask.shape[1], stride, 1)
    )


def _padded_with(value: float, x: Array, mask: Array | None) -> Array:
    return x if mask is None else jnp.where(mask[..., None] > 0, x, np.float32(value))


def _layer(
    depth: int, stage: LayerSize, axes: int, options: ModelOptions, rng: Generator
) -> eqx.Module:
    if options.kind == "transformer" and depth:
        return Block(stage.units, options, rng)
    if options.kind == "transformer":
        return PositionalEncoding(Linear.drawn((stage.fan_in, stage.units), options, rng))
    if options.kind in CELLS:
        return Hidden(stage.fan_in, stage.units, options, rng, Recurrence, activated=False)
    stride = 1 if depth else stage.stride
    if stride > 1:
        options = options.model_copy(update={"residual": False})
    draw = partial(Convolution.drawn, axes, stride, options.dilation**depth)
    return Hidden(stage.fan_in, stage.units, options, rng, draw)
