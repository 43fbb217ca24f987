"""Recurrent cells by name, with PyTorch's equations and order of gates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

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

CellState = tuple[Array, ...]  # The output first.
_Sums = tuple[CellState, Array, Array]  # The gradients of the state, the weight and the bias.
# σ(z) is (1 + tanh(z/2)) / 2, so one pass of tanh(scale · z) serves every gate of a cell.
SIGMOID, TANH, LINEAR = 0.5, 1.0, 0.0


def _simple(gates: Array, state: CellState, input_term: None) -> CellState:
    return (gates,)


def _lstm(gates: Array, state: CellState, input_term: None) -> CellState:
    input_gate, forget_gate, candidate, output_gate = jnp.split(gates, 4, axis=-1)
    memory = (0.5 + 0.5 * forget_gate) * state[1] + (0.5 + 0.5 * input_gate) * candidate
    return (0.5 + 0.5 * output_gate) * jnp.tanh(memory), memory


def _gru(gates: Array, state: CellState, input_term: Array) -> CellState:
    reset, update, from_state = jnp.split(gates, 3, axis=-1)
    candidate = jnp.tanh(input_term + (0.5 + 0.5 * reset) * from_state)
    return (candidate + (0.5 + 0.5 * update) * (state[0] - candidate),)


@dataclass(frozen=True)
class Cell:
    # Takes the gates, the state and, for a GRU, the input's term of its candidate.
    update: Callable[..., CellState]
    scales: tuple[float, ...]
    biases: tuple[float, ...]  # Each gate's initial bias.
    states: int = 1

    def gates(self, z: Array) -> Array:
        scales = self._by_unit(z)
        squashed = jnp.tanh(z * scales)
        return squashed if scales.all() else jnp.where(scales > 0, squashed, z)

    def slopes(self, gates: Array) -> Array:
        scales = self._by_unit(gates)
        return (1 - gates * gates) * scales + (scales == 0)

    def advance(
        self, gates: Array, state: CellState, input_term: Array | None, step_mask: Array | None
    ) -> CellState:
        """Padding leaves the state as it was."""
        moved = self.update(gates, state, input_term)
        if step_mask is None:
            return moved
        return tuple(
            jnp.where(step_mask > 0, new, old) for new, old in zip(moved, state, strict=True)
        )

    def _by_unit(self, z: Array) -> np.ndarray:
        return np.repeat(np.array([self.scales], np.float32), z.shape[-1] // len(self.scales), 1)


CELLS = {
    "rnn": Cell(_simple, (TANH,), (0,)),
    "lstm": Cell(_lstm, (SIGMOID, SIGMOID, TANH, SIGMOID), (0, 1, 0, 0), states=2),
    "gru": Cell(_gru, (SIGMOID, SIGMOID, LINEAR), (0, 0, 0)),
}


class Direction(eqx.Module):
    from_input: Linear
    from_state: Linear

    def __init__(self, shape: tuple[int, int], options: ModelOptions, rng: Generator) -> None:
        cell, (fan_in, units) = CELLS[options.kind], shape

        def gates(rows: int, auto: str) -> np.ndarray:
            return np.hstack([draw_weights(options, (rows, units), rng, auto) for _ in cell.biases])

        bias = np.repeat(np.array(cell.biases, np.float32), units)
        self.from_input = Linear(gates(fan_in, "xavier"), bias)
        self.from_state = Linear(gates(units, "orthogonal"), np.zeros_like(bias))

    def __call__(
        self, cell: Cell, x: Array, training: Training | None, step_mask: Array | None
    ) -> Array:
        """Steps come first in `x` and `step_mask`."""
        weight, bias, input_term = (
            connected(self.from_input.weight, training),
            self.from_input.bias,
            None,
        )
        if cell.scales[-1] == LINEAR:  # A GRU's reset gate scales only the state's term.
            joined = np.arange(len(bias)) < len(bias) - len(self.from_state.weight)
            input_term = x @ weight[:, joined.sum() :] + bias[None, None, joined.sum() :]
            weight, bias = weight * joined[None], bias * joined
        recurrent = connected(self.from_state.weight, training and training.fold_in(1))
        # One product a step, of the input and the last output side by side.
        both = jnp.concatenate([weight, recurrent]), bias + self.from_state.bias
        return _unrolled(cell, *both, x, input_term, step_mask)


class Recurrence(eqx.Module):
    forward: Direction
    backward: Direction | None
    cell: Cell = eqx.field(static=True)

    def __init__(self, shape: tuple[int, int], options: ModelOptions, rng: Generator) -> None:
        """`shape` is the inputs and the outputs, of which each direction gives half."""
        shape = (shape[0], shape[1] // options.directions)
        self.forward = Direction(shape, options, rng)
        self.backward = Direction(shape, options, rng) if options.bidirectional else None
        self.cell = CELLS[options.kind]

    def __call__(
        self, x: Array, training: Training | None = None, mask: Array | None = None
    ) -> Array:
        x, step_mask = x.swapaxes(0, 1), None if mask is None else mask.T[..., None]
        outputs = self.forward(self.cell, x, training, step_mask)
        if self.backward is not None:  # It meets the padding first, and stays at zero through it.
            x, step_mask = jax.tree.map(_reversed, (x, step_mask))
            others = self.backward(self.cell, x, training and training.fold_in(2), step_mask)
            outputs = jnp.concatenate([outputs, _reversed(others)], axis=-1)
        return outputs.swapaxes(0, 1)


def _reversed(x: Array) -> Array:
    return jax.lax.rev(x, (0,))


class _Step(NamedTuple):
    """What the backward pass keeps of a step."""

    joined: Array  # The input and the last output, side by side.
    gates: Array
    memory: CellState  # The state before the step, without its output.
    input_term: Array | None
    step_mask: Array | None


def _forward(
    cell: Cell,
    weight: Array,
    bias: Array,
    x: Array,
    input_term: Array | None,
    step_mask: Array | None,
) -> tuple[Array, tuple[Array, _Step]]:
    def step(state: CellState, given: tuple[Array, ...]) -> tuple[CellState, tuple[Array, _Step]]:
        joined = jnp.concatenate([given[0], state[0]], axis=1)
        gates = cell.gates(joined @ weight + bias[None])
        moved = cell.advance(gates, state, *given[1:])
        return moved, (moved[0], _Step(joined, gates, state[1:], None, None))

    start = (jnp.zeros((x.shape[1], len(weight) - x.shape[2]), jnp.float32),) * cell.states
    inputs: Any = x, input_term, step_mask
    outputs, steps = jax.lax.scan(step, start, inputs)[1]
    return outputs, (weight, steps._replace(input_term=input_term, step_mask=step_mask))


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _unrolled(cell: Cell, *arguments: Any) -> Array:
    return _forward(cell, *arguments)[0]


def _backward(cell: Cell, kept: tuple[Array, _Step], d_outputs: Array) -> tuple[Array | None, ...]:
    """Backpropagation through time. Autodiff stores far more, and is twice as slow."""
    (weight, steps), units = kept, d_outputs.shape[-1]
    to_input, to_output = weight[:-units].T, weight[-units:].T

    def step(sums: _Sums, given: tuple[Array, _Step]) -> tuple[_Sums, tuple[Array, Array]]:
        (d_state, d_weight, d_bias), (d_output, at) = sums, given
        state = (at.joined[:, -units:], *at.memory)
        _, vjp = jax.vjp(
            partial(cell.advance, step_mask=at.step_mask), at.gates, state, at.input_term
        )
        d_gates, d_state, d_term = vjp((d_state[0] + d_output, *d_state[1:]))
        d_z = d_gates * cell.slopes(at.gates)
        d_state = (d_state[0] + d_z @ to_output, *d_state[1:])
        return (d_state, d_weight + at.joined.T @ d_z, d_bias + d_z.sum(0)), (
            d_z @ to_input,
            d_term,
        )

    d_state = (jnp.zeros_like(d_outputs[0]),) * cell.states
    zeros = d_state, jnp.zeros_like(weight), jnp.zeros_like(weight[0])
    (_, d_weight, d_bias), (d_x, d_term) = jax.lax.scan(
        step, zeros, (d_outputs, steps), reverse=True
    )
    return d_weight, d_bias, d_x, d_term, None


_unrolled.defvjp(_forward, _backward)
