"""Underfitting, overfitting, and whether more rows would help."""

from collections.abc import Mapping
from dataclasses import replace
from math import isfinite
from typing import NamedTuple

import numpy as np

from fitwright.checks.advice import advise
from fitwright.dataset.dataset import Dataset
from fitwright.dataset.split import Fold
from fitwright.findings import Finding
from fitwright.learners.budget import effort
from fitwright.learners.network.cross_fit import CrossFit, cross_fit
from fitwright.learners.network.final import NetworkFit
from fitwright.learners.network.jobs import JobState, comparable_errors
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.runner import Runner
from fitwright.learners.out_of_fold import decision_threshold
from fitwright.modalities.registry import modality_of
from fitwright.phrases import figure
from fitwright.recipe.options import Recipe
from fitwright.selection.out_of_fold import paired_change, training_score

# By what share one error exceeds another.
CLEARLY, FAR = 0.1, 0.5
WIDE_GAP = 1.0  # The validation loss over the training loss.
STILL_FALLING = 0.03  # The error a fifth of the epochs before the end, over that at the end.
ENOUGH_VALIDATION_ROWS, FEWEST_TO_HALVE = 2_000, 40
MOST_EFFORT = 20  # Past this, the check is not worth another fit of sequences or images.
WORTH_MORE_ROWS = 0.03  # The share of the error that doubling the rows took away.


class _Curve(NamedTuple):
    """The shape of one fold's learning curve."""

    rebound: float  # Of the validation error, from its lowest to its last.
    late_fall: float
    gap: float  # Between the last validation loss and training loss.
    best_epoch: int
    epochs: int

    @classmethod
    def of(cls, state: JobState) -> "_Curve":
        errors, last = list(filter(isfinite, comparable_errors(state.history))), state.history[-1]
        return cls(
            _excess(errors[-1], min(errors)),
            _excess(errors[len(errors) * 4 // 5 - 1], errors[-1]),
            _excess(last.valid_loss, last.train_loss) if last.train_loss >= 0 else 0,
            int(np.argmin(errors)) + 1,
            len(state.history),
        )


def check_fit(
    problem: Problem, final: NetworkFit, baselines: Mapping[str, np.ndarray]
) -> list[Finding]:
    fit, metric = final.fits[0], problem.metric
    trained = training_score(problem, fit)
    baseline, baseline_score = _best_baseline(problem, fit.recipe, baselines)
    behind = _excess(final.out_of_fold.error, metric.error(baseline_score)) > CLEARLY
    scores = (
        f"{metric.label} is {figure(trained)} on training rows and {figure(fit.score)} out of fold"
    )
    if behind:
        scores += f", where the {baseline} baseline has {figure(baseline_score)}"
    curves = sorted(map(_Curve.of, fit.states), key=lambda curve: curve.rebound)
    rebound, late_fall, gap, *_ = np.median(curves, 0)

    better_on_training = _excess(fit.error, metric.error(trained)) > CLEARLY
    if better_on_training and gap > WIDE_GAP and (rebound > CLEARLY or behind):
        message = f"The network memorises its training rows: {scores}."
        if rebound > CLEARLY:
            typical = curves[len(curves) // 2]
            message += (
                f" In a typical fold the validation error rose after epoch {typical.best_epoch} "
                f"of {typical.epochs}."
            )
        # Keeping the best epoch has done its job if no baseline is ahead.
        grave = behind if baselines else rebound > FAR
        fix = _overfitting_fix(problem, fit.recipe)
        return [Finding("overfitting", "warning" if grave else "note", message, fix)]
    unfinished = late_fall > STILL_FALLING and gap < WIDE_GAP
    if behind and metric.error(trained) > metric.error(baseline_score):
        message = f"The network does not even fit its training rows: {scores}."
        return [
            Finding("underfitting", "warning", message, _underfitting_fix(problem, fit, unfinished))
        ]
    if unfinished and not better_on_training:
        message = f"The network was still improving when training ended: {scores}."
        return [
            Finding("underfitting", "note", message, _underfitting_fix(problem, fit, unfinished))
        ]
    return []


def check_more_data(runner: Runner, fit: CrossFit) -> list[Finding]:
    """Train a few folds again on half their rows, for as many steps and on the same program."""
    problem, recipe = runner.problem, fit.recipe
    out_of_fold = np.cumsum([len(fold.valid) for fold in problem.folds])
    count = int(np.searchsorted(out_of_fold, ENOUGH_VALIDATION_ROWS)) + 1
    rng = np.random.default_rng(recipe.seed)
    folds = [Fold(_half(problem.dataset, it.train, rng), it.valid) for it in problem.folds[:count]]
    cost = sum(state.history[-1].seconds for state in fit.states[:count])
    hurried = any(state.ending == "out of time" for state in fit.states)
    if runner.budget.is_limited and (hurried or runner.budget.seconds_left < 2 * cost + 1):
        return []
    if problem.dataset.target_time is not None:  # A forecast's first folds are too short to say.
        return []
    if modality_of(problem.dataset.schema).is_costly and effort(problem, recipe) > MOST_EFFORT:
        return []
    if fit.out_of_fold is None or min(len(fold.train) for fold in folds) < FEWEST_TO_HALVE:
        return []
    halved = problem.on_folds(folds)
    longer = problem.resolve(recipe, {"train.epochs": 2 * recipe.train.epochs})
    (half,) = cross_fit(replace(runner.apart(halved), watcher=None), {"half": longer})
    if half.out_of_fold is None or half.diverged:
        return []
    rows = halved.held_out
    new = fit.out_of_fold.predictions(problem)[: len(rows)], fit.out_of_fold.threshold
    old = half.out_of_fold.predictions(halved), half.out_of_fold.threshold
    change = paired_change(problem, rows, new, old, seed=recipe.seed)
    if not (change.high < 0 and -change.score > WORTH_MORE_ROWS * abs(half.error)):
        return []
    message = (
        f"Going from half of the training rows to all of them took {problem.metric.label} from "
        f"{figure(half.score)} to {figure(problem.score(problem.metric, rows, *new))}, "
        "so more rows would likely help again."
    )
    return [Finding("more-data-helps", "note", message, "Collect more rows like these.")]


def _excess(error: float, over: float) -> float:
    return (error - over) / (abs(over) + 1e-30)


def _half(dataset: Dataset, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The later half, half of the groups, or a random half."""
    if dataset.times is not None:
        order = dataset.times[rows]
    elif dataset.groups is not None:
        groups = np.unique(dataset.groups[rows], return_inverse=True)[1]
        order = rng.permutation(groups.max() + 1)[groups]
    else:
        order = rng.permutation(len(rows))
    return np.sort(rows[np.argsort(order, kind="stable")[len(rows) // 2 :]])


def _best_baseline(
    problem: Problem, recipe: Recipe, baselines: Mapping[str, np.ndarray]
) -> tuple[str, float]:
    """The first, since they come best first. Without any, a score that compares with nothing."""
    for name, predicted in baselines.items():
        threshold = decision_threshold(problem, recipe, predicted)
        score = problem.score(problem.metric, problem.held_out, predicted, threshold)
        return name.replace("_", " "), score
    return "", np.nan


def _overfitting_fix(problem: Problem, recipe: Recipe) -> str:
    now = recipe.regularize
    decay = {"regularize.weight_decay": round(max(0.1, 4 * now.weight_decay), 3)}
    dropout = {"regularize.dropout": round(max(now.dropout, min(now.dropout + 0.3, 0.6)), 2)}
    options = advise(problem, recipe, dropout | decay, decay)
    return f"{options} Or add rows." if options else "Add rows."


def _underfitting_fix(problem: Problem, fit: CrossFit, unfinished: bool) -> str:
    recipe = fit.recipe
    limits = {"dropout": 0.5, "input_dropout": 0.3, "weight_decay": 1, "l1": 3e-3, "l2": 0.03}
    lighter = {
        f"regularize.{key}": 0
        for key, limit in limits.items()
        if np.max(getattr(recipe.regularize, key)) > limit
    }
    if options := advise(problem, recipe, lighter):
        return f"Regularise less. {options}"
    if any(state.ending == "out of time" for state in fit.states):
        return "The time limit cut training short: give a longer --time."
    is_narrow = recipe.model.kind == "mlp" and min(recipe.model.layers, default=32) < 32
    # As deep as before, since a penalty may list a value for each layer.
    wider = {"model.layers": [max(128, width) for width in recipe.model.layers]}
    if is_narrow and not unfinished and (options := advise(problem, recipe, wider)):
        return options
    longer = {"train.epochs": max(4 * recipe.train.epochs, 20)}
    return f"Train for longer. {advise(problem, recipe, longer)}".strip()
