"""Fitting the linear model over random kernels.

The kernels see no labels, so all folds share one transform. The stored model learns all rows: that
costs no more than one fold, and has nothing to stop early.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from fitwright.dataset.dataset import Dataset
from fitwright.dataset.split import Fold
from fitwright.evaluation.calibration import fit_calibration
from fitwright.features.kernels import KernelCount, Kernels
from fitwright.features.sequences import Sequences, blocks_by_length
from fitwright.learners.fold_model import Decoder
from fitwright.learners.learner import Fit
from fitwright.learners.member import as_predictions
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.runner import Runner
from fitwright.learners.out_of_fold import decision_threshold
from fitwright.learners.random_kernels import KernelModel
from fitwright.learners.wide_ridge import WideRidge
from fitwright.recipe.options import Recipe

_MARGIN = 4.0  # Labels are coded as plus or minus this, which is about the size of a logit.
_SUREST = 30.0  # A logit past this would be a probability of exactly 1.
_TASK_STEPS, _TASK_ROWS = 24_000, 200  # Of the work that is handed out at once.
_SECONDS_A_STEP, _SECONDS_A_SEQUENCE = 6e-8, 5e-6  # For each pair of groups, on one core.
_OPERATIONS_A_SECOND = 1e11
_FEWEST_KEPT = 20


class Size(NamedTuple):
    kernels: KernelCount
    rows: int  # The most to learn from.

    def seconds(self, lengths: np.ndarray, folds: int, workers: int) -> float:
        each_pair = lengths.sum() * _SECONDS_A_STEP + len(lengths) * _SECONDS_A_SEQUENCE
        fewer, more = sorted([min(len(lengths), self.rows), self.kernels.features])
        solving = fewer**2 * (2 * more + (folds + 5) * fewer) / _OPERATIONS_A_SECOND
        return each_pair * self.kernels.pairs / workers + solving


# A solve is cubic in the rows or the features, whichever are fewer. The matrix has at most 400 MB.
_FOR_FEW = Size(KernelCount(12, 24), 4_000)
_SIZES = (
    Size(KernelCount(12, 18), 25_000),
    Size(KernelCount(8, 16), 15_000),
    Size(KernelCount(4, 16), 8_000),
    Size(KernelCount(2, 12), 4_000),
)


def fit_kernels(runner: Runner, recipe: Recipe) -> Fit:
    problem, rng = runner.problem, np.random.default_rng([recipe.seed, 5])
    data, row_weights = problem.dataset, problem.loss_weights(recipe)
    size = _affordable_size(runner)
    kernels = Kernels.drawn(data.schema, cast(Sequences, data.inputs), size.kernels, rng)
    rows = _sample(problem, size.rows, rng)
    y, centre, deviations = _coded(data)
    features = np.zeros((len(rows), kernels.width + 1), np.float32)
    _fill(features[:, 1:], runner, partial(_features, kernels), rows)
    ridge = WideRidge(features, y[rows], row_weights[rows], kernels.profile_width)
    folds = [
        Fold(np.flatnonzero(np.isin(rows, it.train)), np.flatnonzero(np.isin(rows, it.valid)))
        for it in problem.folds
    ]
    penalties = ridge.best_penalties(folds)

    def model_of(trained: np.ndarray) -> KernelModel:
        return KernelModel(kernels, *ridge.coefficients(trained, penalties), deviations)

    pooled = []
    for whole, fold in zip(problem.folds, folds, strict=True):
        if len(rows) == len(data):
            pooled.append(ridge.predictions(whole, penalties))
        else:
            scores = np.empty((len(whole.valid), y.shape[1]))
            _fill(scores, runner, partial(_scores, model_of(fold.train)), whole.valid)
            pooled.append(scores)
    outputs, held_out = np.concatenate(pooled), problem.held_out
    slope, offset = deviations, centre
    if data.target.task != "regression":
        slope, offset = _to_logits(outputs, data.y[held_out], row_weights[held_out])
    model = model_of(np.arange(len(rows)))
    weights, bias = (model.weights * slope[None]).astype(np.float32), model.bias * slope + offset
    scores = outputs * slope[None] + offset[None]
    if data.target.task != "regression":
        scores = scores.clip(-_SUREST, _SUREST)
    predictions = as_predictions(data.target, scores)
    threshold = decision_threshold(problem, recipe, predictions)
    score = problem.score(problem.metric, held_out, predictions, threshold)
    return Fit(replace(model, weights=weights, bias=bias), predictions, threshold, score)


def _lengths(data: Dataset) -> np.ndarray:
    sequences = cast(Sequences, data.inputs)
    return sequences.lengths[sequences.example]


def _affordable_size(runner: Runner) -> Size:
    lengths, folds = _lengths(runner.problem.dataset), len(runner.problem.folds)
    sizes = (_FOR_FEW, *_SIZES) if len(lengths) <= _FOR_FEW.rows else _SIZES
    left, workers = runner.budget.seconds_left, runner.executor.workers
    return next((it for it in sizes if it.seconds(lengths, folds, workers) <= left), sizes[-1])


def _sample(problem: Problem, most: int, rng: np.random.Generator) -> np.ndarray:
    """The rows to learn from, in order. Every fold and every class keeps some."""
    data = problem.dataset
    if len(data) <= most:
        return np.arange(len(data))
    order = rng.permutation(len(data))
    kept = [order[:most], *(fold.train[:_FEWEST_KEPT] for fold in problem.folds)]
    kept += [order[data.y[order] == it][:_FEWEST_KEPT] for it in range(len(data.target.classes))]
    return np.unique(np.concatenate(kept))


def _coded(data: Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What the ridge learns, [rows, outputs]; and the centre and scale of numeric targets."""
    if data.target.task == "regression":
        values = Decoder.of_values(data.y)
        return values.encoded(data.y), values.offsets, values.factors
    labels = (
        data.y[:, None] == np.arange(len(data.target.classes))[None] if data.y.ndim == 1 else data.y
    )
    count = len(data.target.names)
    return np.where(labels, _MARGIN, -_MARGIN).astype(np.float32), np.zeros(count), np.ones(count)


def _to_logits(
    outputs: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A slope and an offset for each output, fitted to the held-out rows."""
    if y.ndim == 1:
        calibration = fit_calibration(outputs, y, weights)
        offset = calibration(np.zeros((1, outputs.shape[1])))[0]
        return np.full(len(offset), calibration.slope), offset
    each = [
        fit_calibration(np.column_stack([0 * own, own]), label.astype(np.intp), weights)
        for own, label in zip(outputs.T, y.T, strict=True)
    ]
    return np.array([it.slope for it in each]), np.array([it.offset for it in each])


def _fill(
    result: np.ndarray,
    runner: Runner,
    function: Callable[[Problem, np.ndarray], np.ndarray],
    rows: np.ndarray,
) -> None:
    """Put `function` of these rows into `result`, a part on each worker."""
    parts = list(blocks_by_length(_lengths(runner.problem.dataset)[rows], _TASK_STEPS, _TASK_ROWS))
    found = runner.executor.map(runner.problem, function, [rows[part] for part in parts])
    for part, values in zip(parts, found, strict=True):
        result[part] = values


def _features(kernels: Kernels, problem: Problem, rows: np.ndarray) -> np.ndarray:
    sequences = cast(Sequences, problem.dataset.inputs.take(rows))
    result = np.empty((len(rows), kernels.width), np.float32)
    for block, features in kernels.in_blocks(sequences):
        result[block] = features
    return result


def _scores(model: KernelModel, problem: Problem, rows: np.ndarray) -> np.ndarray:
    return model.scores(problem.dataset.inputs.take(rows))
