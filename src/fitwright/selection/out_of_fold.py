"""Comparing fits on the same rows: out of fold, or those that they were trained on."""

from math import nan

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.evaluation.intervals import Interval, paired_interval
from fitwright.learners.member import as_predictions
from fitwright.learners.network.cross_fit import CrossFit, fold_scores, pooled
from fitwright.learners.network.problem import Problem
from fitwright.learners.out_of_fold import OutOfFold
from fitwright.recipe.options import Recipe

MOST_COMPARED = 40_000
CLEAR_MARGIN = 1.0  # In standard errors of the paired difference.

Decided = tuple[np.ndarray, float | None]  # Predictions, and the threshold that goes with them.


def training_score(problem: Problem, fit: CrossFit) -> float:
    """The score of the same weights on rows that they were trained on."""
    if fit.out_of_fold is None:
        return nan
    return problem.score(problem.metric, _trained_rows(problem), *_on_training(problem, fit))


def error_change(
    problem: Problem, new: OutOfFold, old: OutOfFold, seed: int, rough: bool = False
) -> Interval:
    """The out-of-fold error of `new` minus that of `old`, with a paired interval."""
    pairs = [(it.predictions(problem), it.threshold) for it in (new, old)]
    return paired_change(problem, problem.held_out, *pairs, seed=seed, rough=rough)


def clearly_better(
    problem: Problem, recipe: Recipe, challenger: OutOfFold, holder: OutOfFold
) -> bool:
    gap = error_change(problem, challenger, holder, recipe.seed, rough=True)
    standard_error = (gap.high - gap.low) / (2 * 1.96)
    return gap.score < -CLEAR_MARGIN * standard_error


def training_error_change(problem: Problem, new: CrossFit, old: CrossFit) -> Interval:
    pairs = [_on_training(problem, fit) for fit in (new, old)]
    return paired_change(problem, _trained_rows(problem), *pairs, seed=new.recipe.seed)


def paired_change(
    problem: Problem,
    rows: np.ndarray,
    new: Decided,
    old: Decided,
    *,
    seed: int,
    rough: bool = False,
) -> Interval:
    data = problem.dataset
    # Only the labels are needed, and a copy of the inputs could be large.
    labels = data.with_table(TableInputs.of_numbers(np.zeros((len(data), 0))))
    kept: np.ndarray | slice = slice(None)
    # Overlapping forecasts say much the same.
    if data.target_time is not None and len(rows) > MOST_COMPARED:
        kept = np.random.default_rng(seed).choice(len(rows), MOST_COMPARED, replace=False)
    pair = new[0][kept], old[0][kept]
    return paired_interval(
        problem.metric, labels.take(rows[kept]), *pair, new[1], old[1], seed=seed, rough=rough
    )


def _trained_rows(problem: Problem) -> np.ndarray:
    return np.concatenate([problem.examples.training_sample(fold) for fold in problem.folds])


def _on_training(problem: Problem, fit: CrossFit) -> Decided:
    assert fit.out_of_fold is not None
    scores = fold_scores(problem, fit.recipe, [state.train_outputs for state in fit.states])
    raw = pooled(scores, fit.slopes)
    return as_predictions(
        problem.dataset.target, fit.out_of_fold.calibration(raw)
    ), fit.out_of_fold.threshold
