"""Recurrent cells by name, with PyTorch's equations and order of gates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from fitwright.learners.network.layers.initialisers import draw_weights
from fitwright.learners.network.layers.mlp import Linear
from fitwright.learners.network.layers.noise import Training, connected
from fitwright.recipe.options import ModelOptions

JobState = tuple[Array, ...]  # The output first.
# σ(z) is (1 + tanh(z/2)) / 2, so one pass of tanh(scale · z) serves every gate of a cell.
SIGMOID, TANH, AS_IT_IS = 0.5, 1.0, 0.0


def _simple(gates: Array, state: JobState, fed: None) -> JobState:
    return (gates,)


def _lstm(gates: Array, state: JobState, fed: None) -> JobState:
    input_gate, forget_gate, candidate, output_gate = jnp.split(gates, 4, axis=-1)
    memory = (0.5 + 0.5 * forget_gate) * state[1] + (0.5 + 0.5 * input_gate) * candidate
    return (0.5 + 0.5 * output_gate) * jnp.tanh(memory), memory


def _gru(gates: Array, state: JobState, fed: Array) -> JobState:
    reset, keep, own = jnp.split(gates, 3, axis=-1)
    candidate = jnp.tanh(fed + (0.5 + 0.5 * reset) * own)
    return (candidate + (0.5 + 0.5 * keep) * (state[0] - candidate),)


@dataclass(frozen=True)
class Cell:
    # Takes the gates and the state; and the input's term of a gate that is left as it is.
    update: Callable[[Array, JobState, Any], JobState]
    scales: tuple[float, ...]
    biases: tuple[float, ...]  # Where each gate's starts.
    states: int = 1

    def gates(self, z: Array) -> Array:
        scales = self._by_unit(z)
        squashed = jnp.tanh(z * scales)
        return squashed if scales.all() else jnp.where(scales > 0, squashed, z)

    def slopes(self, gates: Array) -> Array:
        scales = self._by_unit(gates)
        return (1 - gates * gates) * scales + (scales == 0)

    def advance(self, gates: Array, state: JobState, fed: Any, real: Array | None) -> JobState:
        """Padding leaves the state as it was."""
        moved = self.update(gates, state, fed)
        if real is None:
            return moved
        return tuple(jnp.where(real > 0, new, old) for new, old in zip(moved, state, strict=True))

    def _by_unit(self, z: Array) -> np.ndarray:
        return np.repeat(np.array([self.scales], np.float32), z.shape[-1] // len(self.scales), 1)


CELLS = {
    "rnn": Cell(_simple, (TANH,), (0,)),
    "lstm": Cell(_lstm, (SIGMOID, SIGMOID, TANH, SIGMOID), (0, 1, 0, 0), states=2),
    "gru": Cell(_gru, (SIGMOID, SIGMOID, AS_IT_IS), (0, 0, 0)),
}


class Direction(eqx.Module):
    fed: Linear
    own: Linear

    def __init__(self, shape: tuple[int, int], options: ModelOptions, rng: Generator) -> None:
        cell, (fan_in, units) = CELLS[options.kind], shape

        def gates(rows: int, usual: str) -> np.ndarray:
            named = (
                options.model_copy(update={"init": usual}) if options.init == "auto" else options
            )
            return np.hstack([draw_weights(named, (rows, units), rng) for _ in cell.biases])

        bias = np.repeat(np.array(cell.biases, np.float32), units)
        self.fed = Linear(gates(fan_in, "xavier"), bias)
        self.own = Linear(gates(units, "orthogonal"), np.zeros_like(bias))

    def __call__(self, cell: Cell, x: Array, training: Training | None, real: Any) -> Array:
        """Steps come first in `x` and `real`."""
        weight, bias, fed = connected(self.fed.weight, training), self.fed.bias, None
        if cell.scales[-1] == AS_IT_IS:  # Its term from the input must stay apart.
            joined = np.arange(len(bias)) < len(bias) - len(self.own.weight)
            fed = x @ weight[:, joined.sum() :] + bias[None, None, joined.sum() :]
            weight, bias = weight * joined[None], bias * joined
        own = connected(self.own.weight, training and training.apart(1))
        # One product a step, of the input and the last output side by side.
        both = jnp.concatenate([weight, own]), bias + self.own.bias
        return _unrolled(cell, *both, x, fed, real)


class Recurrence(eqx.Module):
    forward: Direction
    backward: Direction | None
    cell: Cell = eqx.field(static=True)

    def __init__(self, shape: tuple[int, int], options: ModelOptions, rng: Generator) -> None:
        """`shape` is the inputs and the outputs, of which each direction gives half."""
        shape = (shape[0], shape[1] // (1 + options.bidirectional))
        self.forward = Direction(shape, options, rng)
        self.backward = Direction(shape, options, rng) if options.bidirectional else None
        self.cell = CELLS[options.kind]

    def __call__(
        self, x: Array, training: Training | None = None, mask: Array | None = None
    ) -> Array:
        x, real = x.swapaxes(0, 1), None if mask is None else mask.T[..., None]
        outputs = self.forward(self.cell, x, training, real)
        if self.backward is not None:  # It meets the padding first, and stays at zero through it.
            x, real = jax.tree.map(_reversed, (x, real))
            others = self.backward(self.cell, x, training and training.apart(2), real)
            outputs = jnp.concatenate([outputs, _reversed(others)], axis=-1)
        return outputs.swapaxes(0, 1)


def _reversed(x: Array) -> Array:
    return jax.lax.rev(x, (0,))


def _forward(cell: Cell, weight: Array, bias: Array, x: Array, fed: Any, real: Any) -> Any:
    def step(state: JobState, given: Any) -> tuple[JobState, Any]:
        read = jnp.concatenate([given[0], state[0]], axis=1)
        gates = cell.gates(read @ weight + bias[None])
        moved = cell.advance(gates, state, *given[1:])
        return moved, (moved[0], read, gates, state[1:])

    start = (jnp.zeros((x.shape[1], len(weight) - x.shape[2]), jnp.float32),) * cell.states
    outputs, *kept = jax.lax.scan(step, start, (x, fed, real))[1]
    return outputs, (weight, (*kept, fed, real))


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _unrolled(cell: Cell, weight: Array, bias: Array, x: Array, fed: Any, real: Any) -> Array:
    return _forward(cell, weight, bias, x, fed, real)[0]


def _backward(cell: Cell, kept: Any, by_outputs: Array) -> tuple[Any, ...]:
    """Back through time, from the gates alone. Autodiff keeps far more, and is twice as slow."""
    weight, units = kept[0], by_outputs.shape[-1]
    to_input, to_output = weight[:-units].T, weight[-units:].T

    def step(sums: Any, given: Any) -> tuple[Any, Any]:
        (by_state, by_weight, by_bias), (by_output, (read, gates, others, fed, real)) = sums, given
        state = (read[:, -units:], *others)
        pull = jax.vjp(partial(cell.advance, real=real), gates, state, fed)[1]
        by_gates, by_state, by_fed = pull((by_state[0] + by_output, *by_state[1:]))
        by_z = by_gates * cell.slopes(gates)
        by_state = (by_state[0] + by_z @ to_output, *by_state[1:])
        return (by_state, by_weight + read.T @ by_z, by_bias + by_z.sum(0)), (
            by_z @ to_input,
            by_fed,
        )

    zeros = (
        (jnp.zeros_like(by_outputs[0]),) * cell.states,
        jnp.zeros_like(weight),
        jnp.zeros_like(weight[0]),
    )
    sums, by_inputs = jax.lax.scan(step, zeros, (by_outputs, kept[1]), reverse=True)
    return *sums[1:], *by_inputs, None


_unrolled.defvjp(_forward, _backward)
