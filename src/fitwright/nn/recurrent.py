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

from fitwright.nn.initialisers import draw_weights
from fitwright.nn.mlp import Linear
from fitwright.nn.noise import Training, connected
from fitwright.recipe.options import ModelOptions

State = tuple[Array, ...]  # The output first.


def _sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * jnp.tanh(0.5 * x)  # XLA's tanh is quicker than its logistic.


def _simple(fed: Array, own: Array, state: State) -> State:
    return (jnp.tanh(fed + own),)


def _lstm(fed: Array, own: Array, state: State) -> State:
    admit, forget, candidate, show = jnp.split(fed + own, 4, axis=-1)
    memory = _sigmoid(forget) * state[1] + _sigmoid(admit) * jnp.tanh(candidate)
    return _sigmoid(show) * jnp.tanh(memory), memory


def _gru(fed: Array, own: Array, state: State) -> State:
    fed_reset, fed_keep, fed_candidate = jnp.split(fed, 3, axis=-1)
    own_reset, own_keep, own_candidate = jnp.split(own, 3, axis=-1)
    candidate = jnp.tanh(fed_candidate + _sigmoid(fed_reset + own_reset) * own_candidate)
    return (candidate + _sigmoid(fed_keep + own_keep) * (state[0] - candidate),)


@dataclass(frozen=True)
class Cell:
    # Takes the gates' terms from the input, those from the last output, and the state.
    advance: Callable[[Array, Array, State], State]
    biases: tuple[float, ...]  # Where each gate's starts.
    states: int = 1

    def masked(self, fed: Array, own: Array, state: State, real: Array | None) -> State:
        """Padding leaves the state as it was."""
        moved = self.advance(fed, own, state)
        if real is None:
            return moved
        return tuple(jnp.where(real > 0, new, old) for new, old in zip(moved, state, strict=True))


CELLS = {
    "rnn": Cell(_simple, (0,)),
    "lstm": Cell(_lstm, (0, 1, 0, 0), 2),
    "gru": Cell(_gru, (0, 0, 0)),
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
        fed, own = self.fed(x, training), self.own
        if training is None:
            return _forward(cell, fed, own.weight, own.bias, real)[0]
        weight = connected(own.weight, training.apart(1))
        return _unrolled(cell, fed, weight, own.bias, real)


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


def _forward(cell: Cell, fed: Array, weight: Array, bias: Array, real: Any) -> tuple[Array, Any]:
    def step(state: State, given: Any) -> tuple[State, Any]:
        own = state[0] @ weight + bias
        moved = cell.masked(given[0], own, state, given[1])
        return moved, (moved[0], own, state)

    start = (jnp.zeros((fed.shape[1], len(weight)), jnp.float32),) * cell.states
    outputs, own, states = jax.lax.scan(step, start, (fed, real))[1]
    return outputs, (weight, (fed, own, states, real))


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _unrolled(cell: Cell, fed: Array, weight: Array, bias: Array, real: Any) -> Array:
    return _forward(cell, fed, weight, bias, real)[0]


def _backward(cell: Cell, kept: Any, by_outputs: Array) -> tuple[Any, ...]:
    """Back through time. Unlike autodiff, it finds the weights' gradient in one product."""
    weight, given = kept
    transposed = weight.T

    def step(by_state: State, given: Any) -> tuple[State, Any]:
        by_output, (*terms, real) = given
        pull = jax.vjp(partial(cell.masked, real=real), *terms)[1]
        by_fed, by_own, by_state = pull((by_state[0] + by_output, *by_state[1:]))
        return (by_state[0] + by_own @ transposed, *by_state[1:]), (by_fed, by_own)

    end = (jnp.zeros_like(by_outputs[0]),) * cell.states
    by_fed, by_own = jax.lax.scan(step, end, (by_outputs, given), reverse=True)[1]
    return by_fed, jnp.einsum("tru,trg->ug", given[2][0], by_own), by_own.sum((0, 1)), None


_unrolled.defvjp(_forward, _backward)
