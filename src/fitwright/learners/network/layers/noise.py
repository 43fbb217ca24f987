"""Random masks from an integer hash of position and seed.

`jax.random` would add three quarters to the cost of a step; this adds a twentieth.
"""

from math import prod
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from fitwright.features.tensor import Tensor


def _scramble(bits: Array) -> Array:
    bits = (bits ^ (bits >> 16)) * np.uint32(0x7FEB352D)
    return (bits ^ (bits >> 15)) * np.uint32(0x846CA68B)


class Noise(NamedTuple):
    seed: Tensor  # uint32, drawn afresh for each step.

    def stream(self, number: int) -> "Noise":
        """Noise that is independent of this one and of its other streams."""
        # Scrambled, since seeds that are evenly spaced can give one mask at several shifts.
        offset = np.uint32((number + 1) * 0x2545F491 % 2**32)
        return Noise(_scramble(jnp.add(self.seed, offset)))

    def uniform(self, shape: tuple[int, ...]) -> Array:
        """Values in [0, 1)."""
        return self._at(jax.lax.iota(jnp.uint32, prod(shape)).reshape(shape))

    def uniform_by_column(self, rows: int, columns: np.ndarray) -> Array:
        """[rows, len(columns)], where a row's values are equal if their `columns` are."""
        starts = jax.lax.iota(jnp.uint32, rows) * np.uint32(columns.max() + 1)
        return self._at(starts[:, None] + columns.astype(np.uint32)[None])

    def normal(self, shape: tuple[int, ...]) -> Array:
        return np.float32(np.sqrt(2)) * jax.lax.erf_inv(2 * self.uniform(shape) - (1 - 2.0**-24))

    def drop(self, x: Tensor, share: Tensor) -> Array:
        return masked(x, self.uniform(x.shape), share)

    def _at(self, position: Array) -> Array:
        bits = _scramble(position * np.uint32(0x9E3779B1) + self.seed)
        return (bits >> 8).astype(jnp.int32).astype(jnp.float32) * 2.0**-24


def masked(x: Tensor, uniform: Array, share: Tensor) -> Array:
    """Zero this share of the values, and scale the rest so that the mean stays."""
    return jnp.where(uniform >= share, x * (1 / (1 - share)), 0)


class Training(NamedTuple):
    """What a forward pass needs in training and lacks in prediction."""

    noise: Noise
    row_mask: Array  # [rows]: 1 for a row, 0 for padding.
    dropout: Tensor | None
    dropconnect: Tensor | None

    def fold_in(self, number: int) -> "Training":
        """The same, with noise of its own for a part of the network."""
        return self._replace(noise=self.noise.stream(number + 2))

    def dropped(self, x: Array) -> Array:
        return x if self.dropout is None else self.noise.stream(1).drop(x, self.dropout)


def connected(weight: Tensor, training: Training | None) -> Tensor:
    """The weights that DropConnect leaves in this step."""
    if training is None or training.dropconnect is None:
        return weight
    return training.noise.stream(0).drop(weight, training.dropconnect)
