"""The stack of fully connected layers."""

from itertools import pairwise
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np
from jax import Array
from numpy.random import Generator

from fitwright.nn.activations import ACTIVATIONS
from fitwright.nn.initialisers import after_start, draw_weights
from fitwright.nn.noise import Training
from fitwright.nn.norms import NORMS, BatchNorm, LayerNorm, Moments
from fitwright.recipe.options import ModelOptions


class Trace(NamedTuple):
    """A forward pass, with what each hidden layer did on the way."""

    outputs: Array  # [rows, outputs]
    activations: tuple[Array, ...] = ()
    moments: tuple[Moments | None, ...] = ()


class Linear(eqx.Module):
    weight: Any  # [fan_in, fan_out]
    bias: Any

    def __call__(self, x: Array, training: Training | None = None) -> Array:
        weight = self.weight
        if training and training.dropconnect is not None:
            weight = training.noise.stream(0).drop(weight, training.dropconnect)
        return x @ weight + self.bias

    def with_unit_variance(self, x: Array) -> "Linear":
        # Without the bias one division is exact, so the paper's iteration is not needed.
        return Linear(self.weight / (float(np.std(np.asarray(x) @ self.weight)) or 1.0), self.bias)


class Hidden(eqx.Module):
    linear: Linear
    learned: np.ndarray | None
    norm: BatchNorm | LayerNorm | None
    residual: bool = eqx.field(static=True)
    options: ModelOptions = eqx.field(static=True)

    def __init__(self, fan_in: int, units: int, options: ModelOptions, rng: Generator) -> None:
        activation = ACTIVATIONS[options.activation]
        fan_out = units * activation.pieces(options)
        weight = draw_weights(options, (fan_in, fan_out), rng)
        self.linear = Linear(weight, np.zeros(fan_out, np.float32))
        start = activation.learned(options)
        self.learned = None if start is None else np.full(units, start, np.float32)
        normed = fan_out if options.norm_position == "before" else units
        self.norm = NORMS[options.norm](normed) if options.norm in NORMS else None
        self.residual = options.residual and fan_in == units
        self.options = after_start(options)

    def __call__(self, x: Array, training: Training | None) -> tuple[Array, Array, Moments | None]:
        """The layer's output, its activations, and the moments that its batch norm saw."""
        real, moments = training.real if training else None, None
        before = self.options.norm_position == "before"
        z = self.linear(x, training)
        if self.norm is not None and before:
            z, moments = self.norm(z, real)
        h = active = ACTIVATIONS[self.options.activation].apply(z, self.learned, self.options)
        if self.norm is not None and not before and not self.residual:
            h, moments = self.norm(h, real)
        if training:
            h = training.noise.stream(1).drop(h, training.dropout)
        if self.residual:
            h = x + h
            if self.norm is not None and not before:
                h, moments = self.norm(h, real)
        return h, active, moments


class MLP(eqx.Module):
    hidden: tuple[Hidden, ...]
    output: Linear

    def __init__(
        self, inputs: int, output_bias: np.ndarray, options: ModelOptions, rng: Generator
    ) -> None:
        widths = (inputs, *options.layers)
        self.hidden = tuple(Hidden(*shape, options, rng) for shape in pairwise(widths))
        weight = draw_weights(options, (widths[-1], len(output_bias)), rng)
        self.output = Linear(weight * (options.output_init == "same"), output_bias)

    def __call__(self, x: Array, training: Training | None = None) -> Trace:
        trace = []
        for depth, layer in enumerate(self.hidden):
            own = training._replace(noise=training.noise.stream(depth + 2)) if training else None
            x, active, moments = layer(x, own)
            trace.append((active, moments))
        return Trace(self.output(x), *zip(*trace, strict=True))

    @property
    def linears(self) -> list[Linear]:
        return [*(layer.linear for layer in self.hidden), self.output]

    def with_linears(self, linears: list[Linear]) -> "MLP":
        if not self.hidden:  # `tree_at` takes an empty tuple for a leaf, and cannot look into it.
            return eqx.tree_at(lambda mlp: [mlp.output], self, linears)
        return eqx.tree_at(lambda mlp: mlp.linears, self, linears)

    def after(self, trace: Trace) -> "MLP":
        """This network with its running moments moved toward the batch's."""
        if all(moments is None for moments in trace.moments):
            return self
        norms = [
            layer.norm.updated(moments)
            for layer, moments in zip(self.hidden, trace.moments, strict=True)
            if isinstance(layer.norm, BatchNorm) and moments
        ]
        return eqx.tree_at(lambda mlp: [layer.norm for layer in mlp.hidden], self, norms)

    def with_unit_variance(self, x: Array) -> "MLP":
        """LSUV: from the bottom up, scale each layer so that its output on `x` has variance 1."""
        linears = []
        for layer in self.hidden:
            linears.append(layer.linear.with_unit_variance(x))
            x = eqx.tree_at(lambda it: it.linear, layer, linears[-1])(x, None)[0]
        return self.with_linears([*linears, self.output.with_unit_variance(x)])
