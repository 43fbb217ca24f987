"""The one training loop: an epoch of steps and its validation pass, as one pure function."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from fitwright.nn.embedding import Features, input_columns
from fitwright.nn.losses import CustomLoss, Head
from fitwright.nn.mlp import Trace
from fitwright.nn.network import Skeleton, Weights, weights_of
from fitwright.nn.noise import Noise, Training
from fitwright.training.augment import augment, partners
from fitwright.training.optimizers import direction
from fitwright.training.settings import Settings


@dataclass(frozen=True)
class Blueprint:
    """All that is compiled in. Jobs with equal blueprints and shapes share a program."""

    skeleton: Skeleton
    head: Head
    custom_loss: CustomLoss | None
    optimizer: str
    nesterov: bool
    iterations: int

    def direction(self, settings: Settings) -> optax.GradientTransformation:
        return direction(
            self.optimizer, self.nesterov, self.skeleton.roles, settings, self.iterations
        )


class Rows(NamedTuple):
    features: Features
    y: Any
    weights: Any

    def take(self, rows: Any) -> "Rows":
        return jax.tree.map(lambda array: array.at[rows].get(mode="promise_in_bounds"), self)


class Steps(NamedTuple):
    """What each step of an epoch does, drawn on the host. Each array starts with the step."""

    rows: Any  # [steps, batch]. Past its size, a batch is padded with other training rows.
    size: Any
    seed: Any
    rate: Any
    dropout: Any
    fade: Any  # The share of the input dropout that is left.
    mix: Any  # Mixup's share, or None.
    pull: Any  # How far the moving average moves toward the weights, or None.


class Carry(NamedTuple):
    weights: Weights
    optimizer: Any
    average: Weights | None

    @property
    def used(self) -> Weights:
        """The weights that predict."""
        return self.average or self.weights


class Outcome(NamedTuple):
    carry: Carry
    train_loss: Any  # Summed over the rows, as they were trained on.
    outputs: Any  # [blocks, rows, outputs] for the checked rows.
    losses: Any


def start(blueprint: Blueprint, weights: Weights, settings: Settings) -> Any:
    """The optimiser's first state, made on the host."""
    shapes = jax.eval_shape(blueprint.direction(settings).init, weights)
    return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)


def objective(
    weights: Weights, blueprint: Blueprint, settings: Settings, batch: Rows, step: Steps
) -> tuple[Array, tuple[Array, Trace]]:
    """The batch's mean loss plus the penalties; and its summed loss and forward pass."""
    network, noise = blueprint.skeleton.fill(weights), Noise(step.seed)
    real = (jnp.arange(len(batch.y)) < step.size).astype(jnp.float32)
    columns = input_columns(network.embedding.slots, network.embedding.options)
    if settings.input_dropout is not None:
        settings = settings._replace(input_dropout=settings.input_dropout * step.fade)
    x = augment(network.embedding(batch.features), columns, noise.stream(0), settings, step.mix)
    trace = network.body(x, Training(noise.stream(1), real, step.dropout, settings.dropconnect))

    def weighted_loss(y: Array, row_weights: Array) -> Array:
        losses = blueprint.head.loss(trace.outputs, y, settings.loss, blueprint.custom_loss)
        return (losses * row_weights * real).sum()

    loss = weighted_loss(batch.y, batch.weights)
    if step.mix is not None:
        others = weighted_loss(partners(batch.y), partners(batch.weights))
        loss = step.mix * loss + (1 - step.mix) * others
    return loss / step.size + penalty(blueprint.skeleton.matrices(weights), settings), (loss, trace)


def penalty(matrices: Weights, settings: Settings) -> Array | float:
    total: Array | float = 0.0
    for layer, matrix in enumerate(matrices):
        if settings.l1 is not None:
            # Written with a sign so that a weight at zero feels no pull.
            total += settings.l1[layer] * (matrix * jnp.sign(matrix)).sum()
        if settings.l2 is not None:
            total += settings.l2[layer] / 2 * jnp.square(matrix).sum()
    return total


def epoch(
    blueprint: Blueprint,
    carry: Carry,
    settings: Settings,
    data: Rows,
    steps: Steps,
    count: Array,
    checked: Array,
) -> Outcome:
    """Take the first `count` steps, then predict the `checked` rows, given as [blocks, rows]."""
    skeleton, optimizer = blueprint.skeleton, blueprint.direction(settings)

    def train(index: Array, state: tuple[Carry, Array]) -> tuple[Carry, Array]:
        (weights, optimizer_state, average), total = state
        step = jax.tree.map(lambda array: array[index], steps)
        gradients, (loss, trace) = jax.grad(objective, has_aux=True)(
            weights, blueprint, settings, data.take(step.rows), step
        )
        moves, optimizer_state = optimizer.update(gradients, optimizer_state, weights)
        weights = [weight - step.rate * move for weight, move in zip(weights, moves, strict=True)]
        weights = weights_of(skeleton.fill(weights).after(trace))
        if average is not None:
            average = optax.incremental_update(weights, average, step.pull)
        return Carry(weights, optimizer_state, average), total + loss

    carry, train_loss = jax.lax.fori_loop(0, count, train, (carry, jnp.float32(0)))

    def predict(rows: Array) -> tuple[Array, Array]:
        block = data.take(rows)
        outputs = skeleton.fill(carry.used)(block.features)
        return outputs, blueprint.head.loss(outputs, block.y, settings.loss, blueprint.custom_loss)

    return Outcome(carry, train_loss, *jax.lax.map(predict, checked))
