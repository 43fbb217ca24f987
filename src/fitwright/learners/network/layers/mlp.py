"""A hidden layer, and the stack of fully connected ones."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import broadcast_to_rank
from numpy.random import Generator

from fitwright.features.tensor import Tensor
from fitwright.learners.network.layers.activations import ACTIVATIONS
from fitwright.learners.network.layers.initialisers import after_start, draw_weights
from fitwright.learners.network.layers.noise import Training, connected
from fitwright.learners.network.layers.norms import NORMS, BatchNorm, LayerNorm, Moments
from fitwright.recipe.options import ModelOptions


class LayerPass(NamedTuple):
    outputs: Array
    activations: Array
    moments: Moments | None = None  # What its batch norm saw.


class ForwardPass(NamedTuple):
    """A forward pass, with what each hidden layer did on the way."""

    outputs: Array  # [rows, outputs]
    activations: tuple[Array, ...] = ()
    moments: tuple[Moments | None, ...] = ()

    @classmethod
    def of(cls, outputs: Array, layers: list[LayerPass]) -> "ForwardPass":
        return cls(
            outputs, tuple(it.activations for it in layers), tuple(it.moments for it in layers)
        )


class Linear(eqx.Module):
    weight: Tensor  # [fan_in, fan_out]
    bias: Tensor

    @classmethod
    def drawn(
        cls, shape: tuple[int, int], options: ModelOptions, rng: Generator, auto: str | None = None
    ) -> "Linear":
        return cls(draw_weights(options, shape, rng, auto), np.zeros(shape[1], np.float32))

    def __call__(
        self, x: Array, training: Training | None = None, mask: Array | None = None
    ) -> Array:
        return x @ connected(self.weight, training) + broadcast_to_rank(self.bias, x.ndim)


def _with_unit_variance(linear: Linear, x: Array) -> Linear:
    # Without the bias one division is exact, so the paper's iteration is not needed.
    std = float(np.std(np.asarray(linear(x)) - linear.bias)) or 1.0
    return eqx.tree_at(lambda it: it.weight, linear, linear.weight / std)


class Hidden(eqx.Module):
    linear: Any  # A `Linear`, a `Convolution` or a `Recurrence`.
    learned: np.ndarray | None
    norm: BatchNorm | LayerNorm | None
    activated: bool = eqx.field(static=True)  # A recurrent cell has its own non-linearities.
    residual: bool = eqx.field(static=True)
    options: ModelOptions = eqx.field(static=True)

    def __init__(
        self,
        fan_in: int,
        units: int,
        options: ModelOptions,
        rng: Generator,
        draw: Callable[[tuple[int, int], ModelOptions, Generator], Any] = Linear.drawn,
        activated: bool = True,
    ) -> None:
        activation = ACTIVATIONS[options.activation if activated else "tanh"]
        fan_out = units * activation.pieces(options)
        self.linear, self.activated = draw((fan_in, fan_out), options, rng), activated
        start = activation.learned(options)
        self.learned = None if start is None else np.full(units, start, np.float32)
        normed = fan_out if options.norm_position == "before" else units
        self.norm = NORMS[options.norm](normed) if options.norm in NORMS else None
        self.residual = options.residual and fan_in == units
        self.options = after_start(options)

    def __call__(
        self,
        x: Array,
        training: Training | None,
        mask: Array | None = None,
        pool: Callable[[Array], Array] = lambda z: z,
    ) -> LayerPass:
        before, moments = self.options.norm_position == "before", None
        z = pool(self.linear(x, training, mask))
        unpadded = training and _unpadded(training.row_mask, z, mask)
        if self.norm is not None and before:
            z, moments = self.norm(z, unpadded)
        activate = ACTIVATIONS[self.options.activation].apply
        learned = None if self.learned is None else broadcast_to_rank(self.learned, z.ndim)
        h = active = activate(z, learned, self.options) if self.activated else z
        if self.norm is not None and not before and not self.residual:
            h, moments = self.norm(h, unpadded)
        if training:
            h = training.dropped(h)
        if self.residual:
            h = x + h
            if self.norm is not None and not before:
                h, moments = self.norm(h, unpadded)
        return LayerPass(h, active, moments)

    def with_unit_variance(self, x: Array) -> "Hidden":
        return eqx.tree_at(lambda it: it.linear, self, _with_unit_variance(self.linear, x))


def _unpadded(rows: Array, z: Array, mask: Array | None) -> Array:
    """1 for each row, step or pixel of `z` that is not padding."""
    rows = jnp.broadcast_to(rows.reshape(-1, *[1] * (z.ndim - 2)), z.shape[:-1])
    return rows * mask if mask is not None and z.ndim > 2 else rows


class MLP(eqx.Module):
    hidden: tuple[Hidden, ...]
    output: Linear

    def __init__(
        self, inputs: int, output_bias: np.ndarray, options: ModelOptions, rng: Generator
    ) -> None:
        widths = (inputs, *options.layers)
        self.hidden = tuple(Hidden(*shape, options, rng) for shape in pairwise(widths))
        weight = draw_weights(options, (widths[-1], len(output_bias)), rng)
        self.output = Linear(weight if options.output_init == "same" else 0 * weight, output_bias)

    def __call__(
        self, x: Array, training: Training | None = None, mask: Array | None = None
    ) -> ForwardPass:
        trace = []
        for depth, layer in enumerate(self.hidden):
            trace.append(layer(x, training and training.fold_in(depth), mask))
            x = trace[-1].outputs
        return ForwardPass.of(self.output(x), trace)

    @property
    def linears(self) -> list[Linear]:
        return [*(layer.linear for layer in self.hidden), self.output]

    def with_linears(self, linears: list[Linear]) -> "MLP":
        if not self.hidden:  # `tree_at` takes an empty tuple for a leaf, and cannot look into it.
            return eqx.tree_at(lambda mlp: [mlp.output], self, linears)
        return eqx.tree_at(lambda mlp: mlp.linears, self, linears)

    def with_unit_variance(self, x: Array) -> "MLP":
        linears = []
        for layer in self.hidden:
            scaled = layer.with_unit_variance(x)
            linears.append(scaled.linear)
            x = scaled(x, None).outputs
        return self.with_linears([*linears, _with_unit_variance(self.output, x)])
