"""What is done to a training batch's inputs, and never to any other rows."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from fitwright.nn.noise import Noise, masked
from fitwright.training.settings import Settings


def partners(rows: Array) -> Array:
    """Each row's neighbour. Batches are shuffled, so it is a random training row."""
    return jnp.roll(rows, 1, axis=0)


def augment(
    x: Array, columns: np.ndarray, noise: Noise, settings: Settings, mix: Array | None
) -> Array:
    """`columns` says which column each input came from.

    A cell is swapped or dropped whole: one that enters five times would outlast five masks.
    """
    if settings.swap is not None:
        swapped = noise.stream(0).uniform_by_column(len(x), columns) < settings.swap
        x = jnp.where(swapped, partners(x), x)
    if mix is not None:
        x = mix * x + (1 - mix) * partners(x)
    if settings.noise is not None:
        x = x + settings.noise * noise.stream(1).normal(x.shape)
    if settings.input_dropout is not None:
        x = masked(x, noise.stream(2).uniform_by_column(len(x), columns), settings.input_dropout)
    return x
