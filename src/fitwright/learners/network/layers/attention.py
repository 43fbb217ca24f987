"""The layers of a Transformer encoder."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from fitwright.learners.network.layers.convolution import LOWEST
from fitwright.learners.network.layers.mlp import Hidden, LayerPass, Linear
from fitwright.learners.network.layers.noise import Training
from fitwright.learners.network.layers.norms import LayerNorm
from fitwright.recipe.options import ModelOptions

WIDENING = 2  # Of the feed-forward part.
LONGEST_WAVELENGTH = 10_000


class PositionalEncoding(eqx.Module):
    """Brings each step to the encoder's width, and adds sines and cosines of its position."""

    linear: Linear

    def __call__(self, x: Array, training: Training | None, mask: Array | None) -> LayerPass:
        x = self.linear(x, training)
        units = np.arange(x.shape[-1]).reshape(1, 1, -1)
        frequencies = (LONGEST_WAVELENGTH ** (-(units - units % 2) / units.size)).astype(np.float32)
        phases = (units % 2 * np.pi / 2).astype(np.float32)
        steps = jax.lax.broadcasted_iota(jnp.int32, (1, x.shape[1], 1), 1).astype(jnp.float32)
        x = x + jnp.sin(steps * frequencies + phases)
        return LayerPass(x, x)


class Attention(eqx.Module):
    qkv: Linear  # Queries, keys and values.
    projection: Linear
    heads: int = eqx.field(static=True)
    causal: bool = eqx.field(static=True)

    def __init__(self, width: int, options: ModelOptions, rng: Generator) -> None:
        self.qkv = Linear.drawn((width, 3 * width), options, rng, "xavier")
        self.projection = Linear.drawn((width, width), options, rng, "xavier")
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
        return self.projection(mixed.reshape(x.shape), training and training.fold_in(1))


class Block(eqx.Module):
    attention: Attention
    expand: Hidden
    contract: Linear
    norms: tuple[LayerNorm, LayerNorm]
    norm_first: bool = eqx.field(static=True)

    def __init__(self, width: int, options: ModelOptions, rng: Generator) -> None:
        self.attention = Attention(width, options, rng)
        plain = options.model_copy(update={"norm": "none"})
        self.expand = Hidden(width, WIDENING * width, plain, rng)
        self.contract = Linear.drawn((WIDENING * width, width), options, rng, "xavier")
        self.norms = (LayerNorm(width), LayerNorm(width))
        self.norm_first = options.norm_position == "before"

    def __call__(self, x: Array, training: Training | None, mask: Array | None) -> LayerPass:
        for index, norm in enumerate(self.norms):
            own = training and training.fold_in(index)
            h = norm(x, None)[0] if self.norm_first else x
            if index == 0:
                h = self.attention(h, own, mask)
            else:
                h = self.contract(self.expand(h, own and own.fold_in(2)).outputs, own)
            x = x + (own.fold_in(3).dropped(h) if own else h)
            x = x if self.norm_first else norm(x, None)[0]
        return LayerPass(x, x)
