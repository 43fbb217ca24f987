"""The one training loop: an epoch of steps and its validation pass, as one pure function."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from fitwright.features.block import rows_of
from fitwright.learners.network.architecture import BatchSource
from fitwright.learners.network.augment import augment, partners
from fitwright.learners.network.layers.embedding import Batch
from fitwright.learners.network.layers.mlp import ForwardPass
from fitwright.learners.network.layers.noise import Noise, Training
from fitwright.learners.network.losses import CustomLoss, Head
from fitwright.learners.network.network import Network
from fitwright.learners.network.optimizers import direction
from fitwright.learners.network.settings import Settings
from fitwright.learners.network.skeleton import Skeleton, Weights, weights_of


@dataclass(frozen=True)
class Blueprint:
    """All that is compiled in. Jobs with equal blueprints and shapes share a program."""

    skeleton: Skeleton
    head: Head
    custom_loss: CustomLoss | None
    optimizer: str
    nesterov: bool
    iterations: int
    convolves: bool

    def direction(self, settings: Settings) -> optax.GradientTransformation:
        return direction(
            self.optimizer, self.nesterov, self.skeleton.roles, settings, self.iterations
        )

    def losses(self, outputs: Array, y: Array, settings: Settings) -> Array:
        """One for each row, or for each place of each example."""
        rows = outputs.shape[:-1]
        flat = outputs.reshape(-1, outputs.shape[-1]), y.reshape(-1, *y.shape[len(rows) :])
        return self.head.loss(*flat, settings.loss, self.custom_loss).reshape(rows)


class Rows(NamedTuple):
    """Examples. Where each has a row for every step, `y` and `weights` have an axis for those."""

    source: BatchSource
    y: Any
    weights: Any

    def take(self, rows: Any) -> "Taken":
        return Taken(self.source.take(rows), rows_of(self.y, rows), rows_of(self.weights, rows))


class Taken(NamedTuple):
    batch: Batch
    y: Any
    weights: Any


class EpochPlan(NamedTuple):
    """What each step of an epoch does, drawn on the host. Each array starts with the step."""

    rows: Any  # [steps, batch]. Past its size, a batch is padded with other training rows.
    size: Any
    seed: Any
    rate: Any
    fade: Any  # The share of the dropout that is left.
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


class EpochResult(NamedTuple):
    carry: Carry
    train_loss: Any  # Summed over the rows, as they were trained on.
    outputs: Any  # [blocks, rows, outputs] for the checked rows.
    losses: Any


def start(blueprint: Blueprint, weights: Weights, settings: Settings) -> Any:
    """The optimiser's first state, made on the host."""
    shapes = jax.eval_shape(blueprint.direction(settings).init, weights)
    return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)


def objective(
    weights: Weights, blueprint: Blueprint, settings: Settings, taken: Taken, step: EpochPlan
) -> tuple[Array, tuple[Array, ForwardPass]]:
    """The batch's mean loss plus the penalties; and its summed loss and forward pass."""
    network, noise = blueprint.skeleton.fill(weights), Noise(step.seed)
    real = (jnp.arange(len(taken.y)) < step.size).astype(jnp.float32)
    x = augmented(network, taken.batch, settings, step)
    training = Training(noise.stream(1), real, settings.dropout * step.fade, settings.dropconnect)
    trace = network.trace(x, taken.batch, training)

    def weighted_loss(y: Array, row_weights: Array) -> Array:
        losses = blueprint.losses(trace.outputs, y, settings) * row_weights
        return (losses.reshape(len(real), -1).sum(1) * real).sum()

    loss = weighted_loss(taken.y, taken.weights)
    if step.mix is not None:
        others = weighted_loss(partners(taken.y), partners(taken.weights))
        loss = step.mix * loss + (1 - step.mix) * others
    return loss / step.size + penalty(blueprint.skeleton.matrices(weights), settings), (loss, trace)


def augmented(network: Network, batch: Batch, settings: Settings, step: EpochPlan) -> Array:
    if settings.input_dropout is not None:
        settings = settings._replace(input_dropout=settings.input_dropout * step.fade)
    noise = Noise(step.seed).stream(0)
    return augment(network.inputs(batch), network.columns, noise, settings, step.mix, batch.lengths)


def penalty(matrices: Weights, settings: Settings) -> Array | float:
    total: Array | float = 0.0
    for layer, matrix in enumerate(matrices):
        if settings.l1 is not None:
            # Written with a sign so that a weight at zero feels no pull.
            total += settings.l1[layer] * (matrix * jnp.sign(matrix)).sum()
        if settings.l2 is not None:
            total += settings.l2[layer] / 2 * jnp.square(matrix).sum()
    return total


def train_step(
    blueprint: Blueprint, carry: Carry, settings: Settings, data: Rows, step: EpochPlan
) -> tuple[Carry, Array]:
    weights, state, average = carry
    gradients, (loss, trace) = jax.grad(objective, has_aux=True)(
        weights, blueprint, settings, data.take(step.rows), step
    )
    moves, state = blueprint.direction(settings).update(gradients, state, weights)
    weights = [weight - step.rate * move for weight, move in zip(weights, moves, strict=True)]
    weights = weights_of(blueprint.skeleton.fill(weights).after(trace))
    if average is not None:
        average = optax.incremental_update(weights, average, step.pull)
    return Carry(weights, state, average), loss


def check_block(
    blueprint: Blueprint, weights: Weights, settings: Settings, data: Rows, rows: Array
) -> tuple[Array, Array]:
    """These rows' outputs and losses, as at prediction."""
    block = data.take(rows)
    outputs = blueprint.skeleton.fill(weights)(block.batch)
    return outputs, blueprint.losses(outputs, block.y, settings)


def epoch(
    blueprint: Blueprint,
    carry: Carry,
    settings: Settings,
    data: Rows,
    steps: EpochPlan,
    count: Array,
    checked: Array,
) -> EpochResult:
    """Take the first `count` steps, then predict the `checked` rows, given as [blocks, rows]."""

    def train(index: Array, state: tuple[Carry, Array]) -> tuple[Carry, Array]:
        step = jax.tree.map(lambda array: array[index], steps)
        carry, loss = train_step(blueprint, state[0], settings, data, step)
        return carry, state[1] + loss

    carry, train_loss = jax.lax.fori_loop(0, count, train, (carry, jnp.float32(0)))
    check = partial(check_block, blueprint, carry.used, settings, data)
    return EpochResult(carry, train_loss, *jax.lax.map(check, checked))
