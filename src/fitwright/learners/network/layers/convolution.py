"""Convolutions and pooling along the steps of a sequence, or over an image. Channels come last."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import broadcast_to_rank
from numpy.random import Generator

from fitwright.features.tensor import Tensor
from fitwright.learners.network.layers.initialisers import draw_weights
from fitwright.learners.network.layers.noise import Training, connected
from fitwright.recipe.options import ModelOptions

LOWEST = -1e30  # Stands for padding in a maximum. Infinity would turn a gradient into NaN.
_AXES = {1: ("NWC", "WIO", "NWC"), 2: ("NHWC", "HWIO", "NHWC")}


def kernel_of(options: ModelOptions, stride: int) -> int:
    """A strided kernel is wider, so that it covers each step as often as an unstrided one."""
    return options.kernel + 2 * (stride - 1)


class Convolution(eqx.Module):
    weight: Tensor  # [places × fan_in, fan_out]: a matrix, as initialisers and optimisers take it.
    bias: Tensor
    kernel: tuple[int, ...] = eqx.field(static=True)
    stride: int = eqx.field(static=True)
    dilation: int = eqx.field(static=True)
    causal: bool = eqx.field(static=True)

    @classmethod
    def drawn(
        cls, axes: int, stride: int, dilation: int, shape: tuple[int, int], options: ModelOptions,
        rng: Generator,
    ) -> "Convolution":  # fmt: skip
        kernel, (fan_in, fan_out) = kernel_of(options, stride), shape
        weight = draw_weights(options, (kernel**axes * fan_in, fan_out), rng)
        bias = np.zeros(fan_out, np.float32)
        return cls(weight, bias, (kernel,) * axes, stride, dilation, options.causal)

    def __call__(
        self, x: Array, training: Training | None = None, mask: Array | None = None
    ) -> Array:
        axes, reach = len(self.kernel), (self.kernel[0] - 1) * self.dilation
        before = reach if self.causal else reach // 2
        filters = connected(self.weight, training).reshape(*self.kernel, x.shape[-1], -1)
        return broadcast_to_rank(self.bias, x.ndim) + jax.lax.conv_general_dilated(
            x,
            jnp.asarray(filters),
            window_strides=(self.stride,) * axes,
            padding=[(before, reach - before)] * axes,
            rhs_dilation=(self.dilation,) * axes,
            dimension_numbers=_AXES[axes],
        )


def max_pool(x: Array, size: int) -> Array:
    """Over all axes but the rows and channels. The last window may be short.

    Slices and selects, since the gradient of `reduce_window` is slower on a CPU.
    """
    for axis in range(1, x.ndim - 1):
        length = x.shape[axis]
        if isinstance(length, int) and length % size == 0:  # An export's length is left open.
            windows = x.reshape(*x.shape[:axis], length // size, size, *x.shape[axis + 1 :])
            x, *others = (jax.lax.index_in_dim(windows, at, axis + 1, False) for at in range(size))
        else:
            edge = jnp.full_like(jax.lax.slice_in_dim(x, 0, 1, axis=axis), LOWEST)
            padded = jnp.concatenate([x, *[edge] * (size - 1)], axis)
            x, *others = (
                jax.lax.slice_in_dim(padded, at, at + length, size, axis) for at in range(size)
            )
        for later in others:
            x = jnp.where(later > x, later, x)
    return x
