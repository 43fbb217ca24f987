"""The one training loop: an epoch of steps and its validation pass, as one pure function."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from fitwright.features.block import rows_of
from fitwright.features.tensor import Tensor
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
    is_small: bool  # Compiling would take about as long as training.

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
    y: Tensor
    weights: Tensor

    def take(self, rows: Tensor) -> "LabelledBatch":
        return LabelledBatch(
            self.source.take(rows), rows_of(self.y, rows), rows_of(self.weights, rows)
        )


class LabelledBatch(NamedTuple):
    batch: Batch
    y: Array
    weights: Array


class EpochPlan(NamedTuple):
    """What each step of an epoch does, drawn on the host. Each array starts with the step."""

    rows: np.ndarray  # [steps, batch]. Past its size, a batch is padded with other training rows.
    size: np.ndarray
    seed: np.ndarray
    learning_rate: np.ndarray
    dropout_scale: np.ndarray  # From 1, falling if the dropout fades.
    mixup: np.ndarray | None  # A row's own share.
    average_step: np.ndarray | None  # How far the moving average moves toward the weights.

    def at(self, index: int | Tensor) -> "EpochPlan":
        return jax.tree.map(lambda array: array[index], self)


class Carry(NamedTuple):
    weights: Weights
    optimizer: optax.OptState
    average: Weights | None

    @property
    def used(self) -> Weights:
        """The weights that predict."""
        return self.average or self.weights


class EpochResult(NamedTuple):
    carry: Carry
    train_loss: Tensor  # Summed over the rows, as they were trained on.
    outputs: Tensor  # [blocks, rows, outputs] for the evaluated rows.
    losses: Tensor


class EpochInputs(NamedTuple):
    carry: Carry
    settings: Settings
    data: Rows
    steps: EpochPlan
    step_count: np.int32  # How many of the steps to take.
    evaluated: Tensor  # [blocks, rows]: the rows to predict afterwards.


def objective(
    weights: Weights,
    blueprint: Blueprint,
    settings: Settings,
    examples: LabelledBatch,
    step: EpochPlan,
) -> tuple[Array, tuple[Array, ForwardPass]]:
    """The batch's mean loss plus the penalties; and its summed loss and forward pass."""
    network, noise = blueprint.skeleton.fill(weights), Noise(step.seed)
    row_mask = (jnp.arange(len(examples.y)) < step.size).astype(jnp.float32)
    x = augmented(network, examples.batch, settings, step)
    training = Training(
        noise.stream(1), row_mask, settings.dropout * step.dropout_scale, settings.dropconnect
    )
    trace = network.trace(x, examples.batch, training)

    def weighted_loss(y: Array, row_weights: Array) -> Array:
        losses = blueprint.losses(trace.outputs, y, settings) * row_weights
        return (losses.reshape(len(row_mask), -1).sum(1) * row_mask).sum()

    loss = weighted_loss(examples.y, examples.weights)
    if step.mixup is not None:
        others = weighted_loss(partners(examples.y), partners(examples.weights))
        loss = step.mixup * loss + (1 - step.mixup) * others
    return loss / step.size + penalty(blueprint.skeleton.matrices(weights), settings), (loss, trace)


def augmented(network: Network, batch: Batch, settings: Settings, step: EpochPlan) -> Array:
    if settings.input_dropout is not None:
        settings = settings._replace(input_dropout=settings.input_dropout * step.dropout_scale)
    noise = Noise(step.seed).stream(0)
    return augment(
        network.inputs(batch), network.columns, noise, settings, step.mixup, batch.lengths
    )


def penalty(matrices: Weights, settings: Settings) -> Array | float:
    total: Array | float = 0.0
    for layer, matrix in enumerate(matrices):
        if settings.l1 is not None:
            # Written with a sign so that the gradient at zero is zero.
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
    weights = [
        weight - step.learning_rate * move for weight, move in zip(weights, moves, strict=True)
    ]
    weights = weights_of(blueprint.skeleton.fill(weights).with_running_moments(trace))
    if average is not None:
        average = optax.incremental_update(weights, average, step.average_step)
    return Carry(weights, state, average), loss


def evaluate(
    blueprint: Blueprint, weights: Weights, settings: Settings, data: Rows, rows: Array
) -> tuple[Array, Array]:
    """These rows' outputs and losses, as at prediction."""
    block = data.take(rows)
    outputs = blueprint.skeleton.fill(weights)(block.batch)
    return outputs, blueprint.losses(outputs, block.y, settings)


def epoch(blueprint: Blueprint, inputs: EpochInputs) -> EpochResult:
    carry, settings, data, steps, step_count, evaluated = inputs

    def train(index: Array, state: tuple[Carry, Array]) -> tuple[Carry, Array]:
        carry, total = state
        carry, loss = train_step(blueprint, carry, settings, data, steps.at(index))
        return carry, total + loss

    carry, train_loss = jax.lax.fori_loop(0, step_count, train, (carry, jnp.float32(0)))
    evaluate_block = partial(evaluate, blueprint, carry.used, settings, data)
    return EpochResult(carry, train_loss, *jax.lax.map(evaluate_block, evaluated))
