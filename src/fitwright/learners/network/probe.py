"""Short experiments on a recipe's first fold, through the same loop and program as training."""

from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from fitwright.dataset.split import Fold
from fitwright.learners.network import loop
from fitwright.learners.network.buckets import Buckets
from fitwright.learners.network.inspection import Inspection
from fitwright.learners.network.jobs import Job
from fitwright.learners.network.loop import Blueprint, Carry, EpochPlan, LabelledBatch
from fitwright.learners.network.network import gradient_sizes
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.programs import compiled
from fitwright.learners.network.settings import Settings
from fitwright.learners.network.skeleton import Weights
from fitwright.learners.network.trainer import Trainer
from fitwright.recipe.options import Recipe

MOST_ROWS, MOST_IN_A_BATCH, SAMPLED_ROWS = 50_000, 2_048, 4_096
WATCHED_ROWS, INSPECTED_PLACES = 1_024, 2_048


class ProbeSizes(NamedTuple):
    most: int  # Each call of the loop predicts a whole fold. Past this, a sample is cheaper.
    watched: int
    inspected: int

    @classmethod
    def of(cls, problem: Problem) -> "ProbeSizes":
        has_many_positions = problem.architecture.positions > 1
        return cls(1_500, 128, 32) if has_many_positions else cls(MOST_ROWS, WATCHED_ROWS, 256)


class Reading(NamedTuple):
    outputs: np.ndarray  # For the watched rows, as at prediction.
    losses: np.ndarray  # Weighted, so that their mean is the loss.

    @property
    def loss(self) -> float:
        with np.errstate(invalid="ignore"):
            return float(self.losses.mean())


class Probe:
    def __init__(self, problem: Problem, recipe: Recipe) -> None:
        rows = len(problem.examples.holding(problem.folds[0].train))
        batch = rows if recipe.train.optimizer == "gd" else min(rows, recipe.train.batch_size)
        self.recipe, self.planned_steps = recipe, recipe.train.epochs * ceil(rows / batch)
        is_large = len(problem.dataset) > ProbeSizes.of(problem).most
        if is_large or batch > MOST_IN_A_BATCH or problem.examples.places or problem.buckets:
            problem = _sampled(problem, recipe.seed)
        self.problem = problem
        self.trainer = trainer = Trainer(problem, Job(recipe, 0))
        self.start, self._plan = trainer.carry, trainer.plan()
        self.batch_size = min(self._plan.rows.shape[1], len(trainer.fold.train))
        self.rows = np.random.default_rng(recipe.seed).permutation(trainer.fold.train)
        self.watched = self.rows[: min(WATCHED_ROWS, trainer.evaluated.size)]

    def steps(self, learning_rates: np.ndarray, batch: np.ndarray | None = None) -> EpochPlan:
        """A step at each learning rate: over the training rows, or on one batch without mixup."""
        rng, count, plan = np.random.default_rng(self.recipe.seed), len(learning_rates), self._plan
        size = self.batch_size if batch is None else len(batch)
        rows = np.resize(self.rows if batch is None else batch, (count, size))

        def each(value: float) -> np.ndarray:
            return np.full(count, value, np.float32)

        mixup = (
            None
            if plan.mixup is None
            else np.resize(plan.mixup if batch is None else each(1), count)
        )
        return EpochPlan(
            rows=rows.take(np.arange(plan.rows.shape[1]), 1, mode="wrap").astype(np.int32),
            size=each(size),
            seed=rng.integers(2**32, size=count, dtype=np.uint32),
            learning_rate=learning_rates.astype(np.float32),
            dropout_scale=each(1),
            mixup=mixup,
            average_step=None if plan.average_step is None else each(1),
        )

    def follow(
        self,
        carry: Carry,
        steps: EpochPlan,
        span: range,
        watched: np.ndarray | None = None,
        settings: Settings | None = None,
    ) -> tuple[Carry, Reading]:
        """Take the steps in `span`, which may be none, and then predict the watched rows."""
        trainer, room = self.trainer, len(self._plan.size)
        watched = self.watched if watched is None else watched
        evaluated = np.resize(watched.astype(np.int32), trainer.evaluated.shape)
        for first in span[::room] or [span.start]:
            part = steps.at(np.arange(first, first + room).clip(max=len(steps.size) - 1))
            inputs = trainer.inputs(carry, part, min(room, span.stop - first), evaluated)
            result = trainer.run(inputs._replace(settings=settings or inputs.settings))
            carry = result.carry
        outputs = np.asarray(result.outputs).reshape(evaluated.size, -1)[: len(watched)]
        return carry, Reading(outputs, self._weighted(np.ravel(result.losses), watched))

    def predict(self, carry: Carry, rows: np.ndarray | None = None) -> Reading:
        return self.follow(carry, self._plan, range(0), rows)[1]

    def unregularised(self) -> Settings:
        """Zeros where there were values, since None would be another program."""
        settings = self.trainer.settings
        off = jax.tree.map(np.zeros_like, settings)
        return off._replace(
            momentum=settings.momentum,
            beta2=settings.beta2,
            clip=settings.clip,
            loss=settings.loss._replace(label_smoothing=off.loss.label_smoothing),
        )

    def take(self, rows: np.ndarray) -> LabelledBatch:
        return jax.tree.map(np.asarray, self.trainer.data).take(rows)

    def inspect(self, weights: Weights) -> Inspection:
        trainer, rows = self.trainer, self.rows[: ProbeSizes.of(self.problem).inspected]
        step = self.steps(np.zeros(1)).at(0)
        step = step._replace(rows=rows.astype(np.int32), size=np.asarray(len(rows), np.float32))
        y = np.asarray(trainer.data.y)
        bias = trainer.blueprint.head.starting_bias(y[self.rows], self._weights(self.rows))
        settings = trainer.settings, self.unregularised()
        taken = self.take(rows)
        arguments = (weights, *settings, taken, step, bias, y)
        program = compiled(_inspect, trainer.blueprint, *arguments)
        x, augmented, by_step, activations, gradients, losses = jax.device_get(program(*arguments))
        units = [it.reshape(-1, it.shape[-1]) for it in activations]
        return Inspection(
            inputs=x,
            augmented=augmented,
            columns=trainer.blueprint.skeleton.fill(weights).columns,
            lengths=cast(np.ndarray | None, taken.batch.lengths),
            by_step=by_step,
            activations=[it[:: len(it) // INSPECTED_PLACES | 1] for it in units],
            gradients=self.matrices(gradients),
            constant_loss=float(self._weighted(losses[self.watched], self.watched).mean()),
            usual_loss=float(self._weighted(losses[self.rows], self.rows).mean()),
        )

    def matrices(self, weights: Weights) -> dict[str, np.ndarray]:
        """The first matrix of each layer, and every matrix of a user's module."""
        skeleton, firsts = self.trainer.blueprint.skeleton, dict[str, tuple[str, np.ndarray]]()
        for name, array in skeleton.matrices(list(zip(skeleton.names, weights, strict=True))):
            layer = name.split(".")[:3] if name.startswith("trunk.") else name
            if not name.startswith("forecaster."):
                firsts.setdefault(str(layer), (name, np.asarray(array)))
        return dict(firsts.values())

    def _weights(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.trainer.data.weights)[rows].astype(float) + 1e-30

    def _weighted(self, losses: np.ndarray, rows: np.ndarray) -> np.ndarray:
        weights = self._weights(rows)
        return losses[: len(rows)] * weights / weights.mean()


def _inspect(
    blueprint: Blueprint,
    weights: Weights,
    settings: Settings,
    plain: Settings,
    taken: LabelledBatch,
    step: EpochPlan,
    bias: Array,
    y: Array,
) -> tuple[Any, ...]:
    unmixed = step._replace(mixup=None)
    gradients, (_, trace) = jax.grad(loop.objective, has_aux=True)(
        weights, blueprint, plain, taken, unmixed
    )
    network, by_step = blueprint.skeleton.fill(weights), None
    if (inputs := network.inputs(taken.batch)).ndim == 3:
        losses = partial(blueprint.losses, y=taken.y, settings=plain)
        by_step = gradient_sizes(network, taken.batch, losses)
    augmented = loop.augmented(network, taken.batch, settings, step)
    constant_losses = blueprint.losses(jnp.broadcast_to(bias, (len(y), len(bias))), y, plain)
    return inputs, augmented, by_step, trace.activations, gradients, constant_losses


def _of_one_bucket(problem: Problem, buckets: Buckets, fold: Fold) -> Fold:
    """A probe mixes its rows at will, so it leaves out the long sequences."""
    places = problem.examples.places
    bucket = buckets.of_example if places is None else buckets.of_example[places.example]
    is_short = bucket <= bucket[fold.train].min()
    train, valid = fold.train[is_short[fold.train]], fold.valid[is_short[fold.valid]]
    return Fold(train, valid if len(valid) else train[:1])


def _sampled(problem: Problem, seed: int) -> Problem:
    """Each of its rows is an example, also where a sequence has a row for every step."""
    fold, rng = problem.folds[0], np.random.default_rng(seed)
    if problem.buckets is not None:
        fold = _of_one_bucket(problem, problem.buckets, fold)
    train = rng.permutation(fold.train)[:SAMPLED_ROWS]
    valid = fold.valid[: ProbeSizes.of(problem).watched]
    dataset = problem.dataset.take(rows := np.concatenate([train, valid]))
    dataset = replace(dataset, inputs=dataset.inputs.row_by_row())
    folds = [Fold(*np.split(np.arange(len(rows)), [len(train)]))]
    return replace(problem, dataset=dataset, folds=folds, most_checked=0)
