"""The host's side of one job: planning each epoch, and deciding after it what to keep."""

import time
from collections.abc import Callable
from math import ceil, inf, isfinite

import jax
import numpy as np

from fitwright.evaluation.calibration import fit_calibration
from fitwright.features.tensor import Tensor
from fitwright.learners.member import as_predictions
from fitwright.learners.network import schedules
from fitwright.learners.network.jobs import Ending, Epoch, Job, JobState, comparable_errors
from fitwright.learners.network.loop import (
    Blueprint,
    Carry,
    EpochInputs,
    EpochPlan,
    EpochResult,
    Rows,
)
from fitwright.learners.network.network import Network
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.programs import bucketed_epoch_program, epoch_program
from fitwright.learners.network.settings import Settings
from fitwright.learners.network.skeleton import Skeleton, weights_of
from fitwright.learners.network.trained import raw_scores

MOST_EVALUATED_AT_ONCE, MOST_EVALUATED_POSITIONS = 1024, 1 << 16
LSUV_ROWS = 512
SMALL_EXAMPLES = 8_000


class Trainer:
    def __init__(
        self, problem: Problem, job: Job, state: JobState | None = None, deadline: float = inf
    ) -> None:
        recipe, dataset = job.recipe, problem.dataset
        self.problem, self.job, self.deadline = problem, job, deadline
        self.fold, self.examples = problem.folds[job.fold], problem.examples
        rows = np.arange(len(dataset)) if job.refit else self.fold.train
        self.trained = self.examples.holding(rows)
        self.batch_size = problem.example_count
        if recipe.train.optimizer != "gd":
            self.batch_size = min(self.batch_size, recipe.train.batch_size)
        self.buckets = None if recipe.train.optimizer == "gd" else problem.buckets
        self.step_count = self._steps_over(self.trained)
        # Every job leaves room for all rows, so that folds and refits share one shape.
        self._room = self._steps_over(self.examples.holding(np.arange(len(dataset))))
        self.metric = problem.stopping_metric(recipe)
        # Before encoding: JAX lets go of a finished job's table only when it is next called.
        self.evaluated = jax.device_put(self._blocks(self.fold.valid))
        self.encoder = problem.encoder(recipe, job.encoded_on)
        weights = problem.loss_weights(recipe)
        # So that an example weighs 1 on average, however many rows it has.
        self.row_weights = weights / (weights[rows].mean() * (len(rows) / len(self.trained)) or 1)
        y = self.encoder.targets(dataset.y)
        data = Rows(
            problem.architecture.batches(self.encoder, dataset.inputs),
            self.examples.scatter(y, np.arange(len(dataset))),
            self.examples.scatter(self.row_weights.astype(np.float32), rows),
        )
        network = self._starting_network(data, y, rows)
        skeleton, train = Skeleton.of(network), recipe.train
        self.blueprint = Blueprint(
            skeleton,
            problem.head(recipe),
            problem.custom_loss,
            train.optimizer,
            train.nesterov,
            train.muon_iterations,
            convolves=recipe.model.kind == "conv",
            is_small=recipe.model.kind == "mlp" and problem.example_count < SMALL_EXAMPLES,
        )
        starting = (job.refit and job.refit.weights) or weights_of(network)
        settings = Settings.of(recipe, len(skeleton.matrices(starting)), self.encoder.target_mean)
        self.data, self.settings, starting = jax.device_put((data, settings, starting))
        shapes = jax.eval_shape(self.blueprint.direction(self.settings).init, starting)
        zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        self.carry = Carry(starting, jax.device_put(zeros), starting if train.average else None)

        self.history: list[Epoch] = []
        self.drops: list[int] = []
        self.best_epoch, self.best = 0, starting
        self.outputs = np.zeros((0, self.blueprint.head.width), np.float32)
        self.ending: Ending | None = None
        if state is not None:
            self.carry = jax.tree.unflatten(
                jax.tree.structure(self.carry), jax.device_put(state.carry)
            )
            self.history, self.drops = list(state.history), list(state.drops)
            self.best_epoch, self.best, self.outputs = state.best_epoch, state.best, state.outputs
        self._began = time.monotonic() - (self.history[-1].seconds if self.history else 0)
        self._epoch_began = time.monotonic()
        self._epoch_seconds: float | None = None  # From one epoch's end to the next's.
        self._program: Callable[[EpochInputs], EpochResult] | None = None

    def advance(self) -> None:
        self.record(self.run(self.next_inputs()))

    def run(self, inputs: EpochInputs) -> EpochResult:
        if self._program is None:
            if self.buckets is None:
                self._program = epoch_program(self.blueprint, inputs)
            else:
                self._program = bucketed_epoch_program(self.blueprint, inputs, self.buckets)
            self._epoch_began = time.monotonic()  # Compiling is no part of an epoch's time.
        return self._program(inputs)

    def next_inputs(self) -> EpochInputs:
        self.steps = self.plan()
        return self.inputs(self.carry, self.steps, self.step_count, self.evaluated)

    def inputs(self, carry: Carry, steps: EpochPlan, count: int, evaluated: Tensor) -> EpochInputs:
        return EpochInputs(carry, self.settings, self.data, steps, np.int32(count), evaluated)

    def plan(self) -> EpochPlan:
        """The next epoch's steps, which follow from the seed and the epoch's number alone."""
        recipe, done = self.job.recipe, len(self.history)
        regularize, rng = recipe.regularize, self._generator(done + 1)
        count, room = self.step_count, self._room
        index = np.minimum(np.arange(room), count - 1)
        rows, sizes = self._batches(rng)
        begun = self.history[-1].progress if self.history else 0.0
        self._planned = begun + (1 - begun) / self._epochs_left()
        stride = (self._planned - begun) / count
        progress = begun + index * stride
        rates = schedules.learning_rates(recipe.train, progress, stride, done, len(self.drops))
        dropout_scale = 1 - progress if regularize.dropout_fades else np.ones(room)
        mixup = average_step = None
        if regularize.mixup:
            mixup = rng.beta(regularize.mixup, regularize.mixup, room).astype(np.float32)
        if decay := recipe.train.average:
            average_step = ((1 - decay) / (1 - decay ** (done * count + index + 1))).astype(
                np.float32
            )
        return EpochPlan(
            rows=rows[index],
            size=sizes[index].astype(np.float32),
            seed=rng.integers(2**32, size=room, dtype=np.uint32),
            learning_rate=rates.astype(np.float32),
            dropout_scale=dropout_scale.astype(np.float32),
            mixup=mixup,
            average_step=average_step,
        )

    def record(self, result: EpochResult) -> None:
        outputs, loss = self._read(result, self.fold.valid)
        train_loss = float(result.train_loss) / len(self.trained)
        finite = isfinite(loss) and isfinite(train_loss) and bool(np.isfinite(outputs).all())
        error = self._error(outputs, loss) if finite else inf
        now = time.monotonic()
        self._epoch_seconds, self._epoch_began = now - self._epoch_began, now
        rate = float(self.steps.learning_rate[0])
        self.history.append(Epoch(train_loss, loss, error, rate, self._planned, now - self._began))
        self.carry = result.carry
        keeps_last = self.job.refit or not self.best_epoch
        if finite and (keeps_last or self._is_best()):
            self.best_epoch, self.best, self.outputs = len(self.history), self.carry.used, outputs
        if self._on_plateau():
            self.drops.append(len(self.history))
        self.ending = self._ending(loss) if finite else "diverged"

    def state(self) -> JobState:
        """The job as it stands. Before its end, that is a checkpoint."""
        ending, sample = self.ending or "paused", self.examples.training_sample(self.fold)
        best = jax.device_put(self.best)
        carry = Carry(best, self.carry.optimizer, self.carry.average and best)
        result = self.run(self.inputs(carry, self.steps, 0, self._blocks(sample)))
        return JobState(
            ending,
            tuple(self.history),
            tuple(self.drops),
            self.best_epoch,
            [np.asarray(array) for array in best],
            self.outputs,
            *self._read(result, sample),
            carry=jax.device_get(jax.tree.leaves(self.carry)) if ending == "paused" else [],
        )

    def _steps_over(self, examples: np.ndarray) -> int:
        if self.buckets is None:
            return ceil(len(examples) / self.batch_size)
        return len(self.buckets.batches(examples, self.batch_size))

    def _batches(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The rows of each step, padded to the batch size, and how many of them count."""
        order = rng.permutation(self.trained).astype(np.int32)
        if self.buckets is None:
            # Batches are of even size, since a last batch of one row would take a full, noisy step.
            edges = np.arange(self.step_count + 1) * len(order) // self.step_count
            rows = order.take(edges[:-1, None] + np.arange(self.batch_size), mode="wrap")
            return rows, np.diff(edges)
        batches = self.buckets.batches(order, self.batch_size)
        batches = [batches[at] for at in rng.permutation(len(batches))]
        rows = np.array([np.resize(batch, self.batch_size) for batch in batches])
        return rows, np.array([len(batch) for batch in batches])

    def _generator(self, stream: int) -> np.random.Generator:
        recipe = self.job.recipe
        identity = [recipe.seed, recipe.train.draw, self.job.fold, self.job.refit is not None]
        return np.random.default_rng([*identity, stream])

    def _starting_network(self, data: Rows, y: np.ndarray, rows: np.ndarray) -> Network:
        recipe, rng = self.job.recipe, self._generator(0)
        weights = self.row_weights[rows] + np.finfo(np.float32).tiny  # Never all zero.
        bias = self.problem.head(recipe).starting_bias(y[rows], weights)
        slots, factory = self.encoder.layout.slots, self.problem.factory
        network = self.problem.architecture.network(slots, bias, recipe.model, factory, rng)
        if recipe.model.init != "lsuv":
            return network
        return network.with_unit_variance(
            data.source.take(rng.permutation(self.trained)[:LSUV_ROWS])
        )

    def _epochs_left(self) -> int:
        """Under a deadline the rest of the schedule is squeezed, so that it is completed."""
        left = self.job.recipe.train.epochs - len(self.history)
        if self.deadline == inf or self._epoch_seconds is None:
            return left
        return max(1, min(left, int((self.deadline - time.monotonic()) / self._epoch_seconds)))

    def _blocks(self, rows: np.ndarray) -> np.ndarray:
        room = self.problem.checked_rows
        most = max(1, MOST_EVALUATED_POSITIONS // self.problem.architecture.positions)
        blocks = ceil(room / min(most, MOST_EVALUATED_AT_ONCE))
        examples = self.examples.holding(rows).astype(np.int32)
        return np.resize(examples, (blocks, ceil(room / blocks)))

    def _read(self, result: EpochResult, rows: np.ndarray) -> tuple[np.ndarray, float]:
        """The outputs and mean loss of the evaluated rows, without the padding."""
        outputs, losses = (
            self.examples.gather(np.concatenate(np.asarray(blocks)), rows)
            for blocks in (result.outputs, result.losses)
        )
        weights = self.row_weights[rows]
        with np.errstate(invalid="ignore"):
            return outputs, float((losses * weights).sum() / (weights.sum() or 1))

    def _error(self, outputs: np.ndarray, loss: float) -> float:
        if self.metric is None:
            return loss
        recipe, rows = self.job.recipe, self.fold.valid
        scores, data = raw_scores(self.blueprint.head, self.encoder, outputs), self.problem.dataset
        if recipe.calibrate:
            scores = fit_calibration(scores, data.y[rows], self.row_weights[rows])(scores)
        predictions = as_predictions(data.target, scores)
        score = self.problem.score(self.metric, rows, predictions, recipe.threshold)
        return self.metric.ranking_error(score)

    def _is_best(self) -> bool:
        """Whether the epoch that has just ended is the best so far."""
        errors = comparable_errors(self.history)
        if not (tolerance := self.job.recipe.train.tolerance):
            return errors[-1] < errors[self.best_epoch - 1]
        first = next(filter(isfinite, errors))
        return errors[-1] <= min(errors) + tolerance * abs(first)

    def _on_plateau(self) -> bool:
        done = len(self.history)
        if self.job.refit:
            return done in self.job.refit.drops
        train, waited = self.job.recipe.train, done - max([self.best_epoch, *self.drops])
        return train.schedule == "plateau" and waited > train.plateau_patience

    def _ending(self, valid_loss: float) -> Ending | None:
        train, refit, done = self.job.recipe.train, self.job.refit, len(self.history)
        reached = refit and refit.until_loss is not None and valid_loss <= refit.until_loss
        if done >= train.epochs or reached:
            return "finished"
        if train.patience and done - self.best_epoch >= train.patience:
            return "out of patience"
        if self._planned > 1 - 1e-9 or time.monotonic() > self.deadline:
            return "out of time"
        return "paused" if done == self.job.pause_at else None
