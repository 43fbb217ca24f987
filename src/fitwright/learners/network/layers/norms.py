"""Batch norm and layer norm over the units, which are the last axis."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import broadcast_to_rank

from fitwright.features.tensor import Tensor

EPSILON = 1e-5
MOMENTUM = 0.1

# A batch's mean and unbiased variance, from which the running moments are updated.
Moments = tuple[Array, Array]


class LayerNorm(eqx.Module):
    gain: Tensor
    shift: Tensor

    def __init__(self, units: int) -> None:
        self.gain, self.shift = np.ones(units, np.float32), np.zeros(units, np.float32)

    def __call__(self, x: Array, mask: Array | None) -> tuple[Array, None]:
        centred = x - x.mean(-1, keepdims=True)
        variance = jnp.square(centred).mean(-1, keepdims=True)
        gain, shift = (broadcast_to_rank(it, x.ndim) for it in (self.gain, self.shift))
        return centred * jax.lax.rsqrt(variance + EPSILON) * gain + shift, None


class BatchNorm(eqx.Module):
    """Unlike Equinox's, it leaves padding out and trains on the batch's own moments."""

    gain: Tensor
    shift: Tensor
    running_mean: Tensor
    running_variance: Tensor

    def __init__(self, units: int) -> None:
        self.gain, self.running_variance = np.ones((2, units), np.float32)
        self.shift, self.running_mean = np.zeros((2, units), np.float32)

    def __call__(self, x: Array, mask: Array | None) -> tuple[Array, Moments | None]:
        """`mask` is 0 for a training batch's padding. Without it the running moments are used."""
        if mask is None:
            return self._normalise(x, self.running_mean, self.running_variance), None
        mask, flat = mask.ravel(), x.reshape(-1, x.shape[-1])
        rows = mask.sum()
        mean = mask @ flat / rows
        variance = mask @ jnp.square(flat - mean[None]) / rows
        unbiased = variance * rows / jnp.maximum(rows - 1, 1)
        return self._normalise(x, mean, variance), (mean, unbiased)

    def _normalise(self, x: Array, mean: Tensor, variance: Tensor) -> Array:
        scale = jax.lax.rsqrt(variance + EPSILON) * self.gain
        mean, scale, shift = (broadcast_to_rank(it, x.ndim) for it in (mean, scale, self.shift))
        return (x - mean) * scale + shift

    def updated(self, moments: Moments) -> "BatchNorm":
        running = (self.running_mean, self.running_variance)
        moved = tuple(
            old + MOMENTUM * (new - old) for old, new in zip(running, moments, strict=True)
        )
        return eqx.tree_at(lambda norm: (norm.running_mean, norm.running_variance), self, moved)


NORMS: dict[str, type[BatchNorm | LayerNorm]] = {"batch": BatchNorm, "layer": LayerNorm}
