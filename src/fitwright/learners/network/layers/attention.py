"""The layers of a Transformer encoder."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from fitwright.learners.network.layers.convolution import LOWEST
from fitwright.learners.network.layers.mlp import Hidden, Linear
from fitwright.learners.network.layers.noise import Training
from fitwright.learners.network.layers.norms import LayerNorm
from fitwright.recipe.options import ModelOptions

WIDENING = 2  # Of the feed-forward part.
LONGEST_WAVE = 10_000


def _linear(shape: tuple[int, int], options: ModelOptions, rng: Generator) -> Linear:
    plain = options.model_copy(update={"init": "xavier"}) if options.init == "auto" else options
    return Linear.drawn(shape, plain, rng)


class Entry(eqx.Module):
    """Brings each step to the encoder's width, and adds sines and cosines of its position."""

    linear: Linear

    def __init__(self, shape: tuple[int, int], options: ModelOptions, rng: Generator) -> None:
        self.linear = Linear.drawn(shape, options, rng)

    def __call__(
        self, x: Array, training: Training | None, mask: Array | None
    ) -> tuple[Array, Array, None]:
        x = self.linear(x, training)
        units = np.arange(x.shape[-1]).reshape(1, 1, -1)
        speeds = (LONGEST_WAVE ** (-(units - units % 2) / units.size)).astype(np.float32)
        phases = (units % 2 * np.pi / 2).astype(np.float32)
        steps = jax.lax.broadcasted_iota(jnp.int32, (1, x.shape[1], 1), 1).astype(jnp.float32)
        x = x + jnp.sin(steps * speeds + phases)
        return x, x, None


class Attention(eqx.Module):
    qkv: Linear  # Queries, keys and values.
    joining: Linear
    heads: int = eqx.field(static=True)
    causal: bool = eqx.field(static=True)

    def __init__(self, width: int, options: ModelOptions, rng: Generator) -> None:
        self.qkv = _linear((width, 3 * width), options, rng)
        self.joining = _linear((width, width), options, rng)
        self.heads, self.causal = options.heads, options.causal

    def __call__(self, x: Array, training: Training | None, mask: Array | None) -> Array:
        size = x.shape[-1] // self.heads
        queries, keys, values = (
            part.reshape(*x.shape[:2], self.heads, size)
            for part in jnp.split(self.qkv(x, training), 3, axis=-1)
        )
        scores = jnp.einsum("rqhs,rkhs->rhqk", queries * size**-0.5, keys)
        if mask is not None:
            scores = jnp.where(mask[:, None, None] > 0, scores, LOWEST)
        if self.causal:
            query, key = (jax.lax.broadcasted_iota(jnp.int32, scores.shape, it) for it in (2, 3))
            scores = jnp.where(key <= query, scores, LOWEST)
        mixed = jnp.einsum("rhqk,rkhs->rqhs", jax.nn.softmax(scores), values)
        return self.joining(mixed.reshape(x.shape), training and training.apart(1))


class Block(eqx.Module):
    attention: Attention
    widening: Hidden
    narrowing: Linear
    norms: tuple[LayerNorm, LayerNorm]
    norm_first: bool = eqx.field(static=True)

    def __init__(self, width: int, options: ModelOptions, rng: Generator) -> None:
        self.attention = Attention(width, options, rng)
        plain = options.model_copy(update={"norm": "none"})
        self.widening = Hidden(width, WIDENING * width, plain, rng)
        self.narrowing = _linear((WIDENING * width, width), options, rng)
        self.norms = (LayerNorm(width), LayerNorm(width))
        self.norm_first = options.norm_position == "before"

    def __call__(
        self, x: Array, training: Training | None, mask: Array | None
    ) -> tuple[Array, Array, None]:
        for index, norm in enumerate(self.norms):
            own, h = training and training.apart(index), norm(x, None)[0] if self.norm_first else x
            if index:
                h = self.narrowing(self.widening(h, own and own.apart(2))[0], own)
            else:
                h = self.attention(h, own, mask)
            x = x + (own.apart(3).dropped(h) if own else h)
            x = x if self.norm_first else norm(x, None)[0]
        return x, x, None
