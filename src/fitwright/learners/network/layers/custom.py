"""A user's own Equinox module in the place of the MLP."""

import inspect
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from fitwright.errors import InputError
from fitwright.learners.network.layers.mlp import ForwardPass
from fitwright.learners.network.layers.noise import Training

# factory(inputs, outputs, key) gives a module that maps [inputs] to [outputs], or a batch of each.
Factory = Callable[[int, int, Array], Any]


class CustomBody(eqx.Module):
    module: Callable[..., Array]
    bias: np.ndarray  # Added to the outputs, so that they start at the target's mean or shares.
    batched: bool = eqx.field(static=True)

    def __init__(
        self, inputs: int, output_bias: np.ndarray, factory: Factory, rng: Generator
    ) -> None:
        outputs = len(output_bias)
        self.module = factory(inputs, outputs, jax.random.key(rng.integers(2**31)))
        self.bias = output_bias
        arrays = jax.tree.leaves(eqx.filter(self.module, eqx.is_array))
        if not arrays or not all(map(eqx.is_inexact_array, arrays)):
            raise InputError("The factory's module needs weights, and only floating-point arrays.")
        self.batched = _takes_batches(self.module, inputs, outputs)

    def __call__(
        self, x: Array, training: Training | None = None, mask: Array | None = None
    ) -> ForwardPass:
        """With a label for each step, every step is one of the module's rows."""
        module = eqx.nn.inference_mode(self.module, training is None)
        key = jax.random.key(training.noise.seed) if training else None
        outputs = _apply(module, x.reshape(-1, x.shape[-1]), key, self.batched) + self.bias[None]
        return ForwardPass(outputs.reshape(*x.shape[:-1], len(self.bias)))


def _apply(module: Callable[..., Array], x: Array, key: Array | None, batched: bool) -> Array:
    takes_key = key is not None and "key" in inspect.signature(module).parameters

    def call(x: Array, key: Array | None) -> Array:
        return module(x, key=key) if takes_key else module(x)

    if batched:
        return call(x, key)
    return jax.vmap(call)(x, None if key is None else jax.random.split(key, len(x)))


def _takes_batches(module: Callable[..., Array], inputs: int, outputs: int) -> bool:
    """Whether the module is written for a batch. Equinox's own layers take one row."""
    rows = inputs + outputs + 1  # Unlike either size, so that no shape matches by accident.
    x = jax.ShapeDtypeStruct((rows, inputs), jnp.float32)
    for batched in (True, False):
        try:
            shape = eqx.filter_eval_shape(_apply, module, x, jax.random.key(0), batched).shape
        except (TypeError, ValueError, IndexError) as error:
            problem = f"it raised {error!r}"
        else:
            if shape == (rows, outputs):
                return batched
            problem = f"it gave shape {shape[1:]}"
    raise InputError(f"The factory's module must map {inputs} inputs to {outputs}, but {problem}.")
