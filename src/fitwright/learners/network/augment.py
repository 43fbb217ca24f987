"""What is done to a training batch's inputs, and never to any other rows."""

from math import prod

import jax.numpy as jnp
import numpy as np
from jax import Array

from fitwright.features.tensor import Tensor
from fitwright.learners.network.layers.noise import Noise, masked
from fitwright.learners.network.settings import Settings


def partners(rows: Array) -> Array:
    """Each row's neighbour. Batches are shuffled, so it is a random training row."""
    return jnp.roll(rows, 1, axis=0)


def augment(
    x: Array,
    columns: np.ndarray,
    noise: Noise,
    settings: Settings,
    mix: Tensor | None,
    lengths: Tensor | None = None,
) -> Array:
    """`columns` says which column each input came from.

    A cell is swapped or dropped with all the inputs made from it, or the others would give it away.
    """

    def by_cell(stream: int) -> Array:
        return noise.stream(stream).uniform_by_column(prod(x.shape[:-1]), columns).reshape(x.shape)

    if settings.flip is not None:
        x = jnp.where(_by_row(noise.stream(3), x) < settings.flip, x[:, :, ::-1], x)
    if settings.shift is not None:
        x = _shifted(x, noise.stream(4), settings.shift, lengths)
    if settings.scaling is not None:
        shape = (len(x), *[1] * (x.ndim - 2), x.shape[-1])
        x = x * (1 + settings.scaling * noise.stream(5).normal(shape))
    if settings.cutout is not None:
        x = _cut_out(x, noise.stream(6), settings.cutout)
    if settings.swap is not None:
        x = jnp.where(by_cell(0) < settings.swap, partners(x), x)
    if mix is not None:
        x = mix * x + (1 - mix) * partners(x)
    if settings.noise is not None:
        x = x + settings.noise * noise.stream(1).normal(x.shape)
    if settings.input_dropout is not None:
        x = masked(x, by_cell(2), settings.input_dropout)
    return x


def _by_row(noise: Noise, x: Array) -> Array:
    return noise.uniform((len(x), *[1] * (x.ndim - 1)))


def _places(x: Array, axis: int) -> Array:
    others = [other for other in range(x.ndim) if other != axis]
    return jnp.expand_dims(jnp.arange(x.shape[axis]), others)


def _shifted(x: Array, noise: Noise, share: Tensor, lengths: Tensor | None) -> Array:
    """The edge is repeated into the room that a move leaves."""
    for axis in range(1, x.ndim - 1):
        size = x.shape[axis] if lengths is None else lengths[:, None, None]
        reach = jnp.maximum(share * size, share > 0)  # Less than one place would round to none.
        move = jnp.round((2 * _by_row(noise.stream(axis), x) - 1) * reach).astype(jnp.int32)
        source = jnp.clip(_places(x, axis) - move, 0, size - 1)
        x = jnp.take_along_axis(x, source, axis, mode="promise_in_bounds")
    return x


def _cut_out(x: Array, noise: Noise, share: Tensor) -> Array:
    down, across = (
        jnp.abs((_places(x, axis) + 0.5) / x.shape[axis] - _by_row(noise.stream(axis), x))
        for axis in (1, 2)
    )
    return jnp.where((down < share / 2) & (across < share / 2), 0, x)
