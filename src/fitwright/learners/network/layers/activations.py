"""Activations by name. A new one is one entry in `ACTIVATIONS`."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from fitwright.recipe.options import ModelOptions


@dataclass(frozen=True)
class Activation:
    # Takes the pre-activations, the units' learned values (or None), and the model's options.
    apply: Callable[..., Array]
    init: str  # What `init: auto` means.
    # Where each unit's learned value starts, or None if nothing is learned.
    learned: Callable[[ModelOptions], float | None] = lambda options: None
    # Pre-activations for each unit.
    pieces: Callable[[ModelOptions], int] = lambda options: 1
    limits: tuple[float, float] | None = None  # The values at which it saturates.


def _plain(
    function: Callable[[Array], Array], init: str, limits: tuple[float, float] | None = None
) -> Activation:
    return Activation(lambda x, learned, options: function(x), init, limits=limits)


def _prelu(x: Array, slope: Array, options: ModelOptions) -> Array:
    # A select, because max(slope·x, x) is wrong once a learned slope passes 1.
    return jnp.where(x > 0, x, slope * x)


def _swish(x: Array, alpha: Array | None, options: ModelOptions) -> Array:
    return x * jax.nn.sigmoid(x * (float(options.swish_alpha) if alpha is None else alpha))


def _maxout(x: Array, learned: None, options: ModelOptions) -> Array:
    first, *others = jnp.split(x, options.pieces, axis=-1)
    for piece in others:
        first = jnp.where(piece > first, piece, first)
    return first


ACTIVATIONS = {
    "relu": _plain(jax.nn.relu, "he"),
    "sigmoid": _plain(jax.nn.sigmoid, "xavier", limits=(0, 1)),
    "tanh": _plain(jnp.tanh, "xavier", limits=(-1, 1)),
    "leaky_relu": _plain(lambda x: jax.nn.leaky_relu(x, 0.1), "he"),
    "abs": _plain(jnp.abs, "lecun"),
    "prelu": Activation(_prelu, "he", learned=lambda options: 0.25),
    "elu": _plain(jax.nn.elu, "he"),
    "swish": Activation(
        _swish, "he", learned=lambda options: 1.0 if options.swish_alpha == "learned" else None
    ),
    "gelu": _plain(lambda x: jax.nn.gelu(x, approximate=False), "he"),
    "maxout": Activation(_maxout, "lecun", pieces=lambda options: options.pieces),
}
