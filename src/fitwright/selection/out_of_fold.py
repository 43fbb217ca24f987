"""A recipe trained on every fold, and judged by its pooled out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, nan

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.evaluation.calibration import Calibration, fit_calibration
from fitwright.evaluation.intervals import Interval, paired_interval
from fitwright.learners.network.jobs import Job, JobState
from fitwright.learners.network.member import as_predictions, raw_scores
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.runner import Runner
from fitwright.recipe.options import Recipe
from fitwright.selection.threshold import tune_threshold

MOST_LEVELLING, HALF_TRUSTED_ROWS = 4.0, 100
MOST_COMPARED = 40_000

Decided = tuple[np.ndarray, float | None]  # Predictions, and the threshold that goes with them.


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Out-of-fold logits or values, calibrated and scored. Rows are `Problem.held_out`."""

    calibration: Calibration
    scores: np.ndarray  # Calibrated logits, or values.
    threshold: float | None
    score: float
    error: float  # Infinite where the score is undefined, so that it ranks last.

    def predictions(self, problem: Problem) -> np.ndarray:
        return as_predictions(problem.dataset.target, self.scores)


@dataclass(frozen=True, eq=False)
class CrossFit:
    recipe: Recipe
    states: list[JobState]
    out_of_fold: OutOfFold | None  # None if a fold never had a finite loss.
    slopes: np.ndarray  # What each fold's scores are multiplied by, to be as sharp as the others'.

    @property
    def diverged(self) -> bool:
        return any(state.ending == "diverged" for state in self.states)

    @property
    def score(self) -> float:
        return self.out_of_fold.score if self.out_of_fold else nan

    @property
    def error(self) -> float:
        """What recipes are ranked by."""
        return self.out_of_fold.error if self.out_of_fold and not self.diverged else inf


def fold_jobs(
    problem: Problem, recipe: Recipe, pause_at: int | None = None, label: str = ""
) -> list[Job]:
    return [Job(recipe, fold, pause_at, label=label) for fold in range(len(problem.folds))]


def cross_fit(
    runner: Runner, recipes: dict[str, Recipe], pause_at: int | None = None
) -> list[CrossFit]:
    """Train each recipe, given by its label, on all folds side by side."""
    problem, count = runner.problem, len(runner.problem.folds)
    jobs = [job for name, it in recipes.items() for job in fold_jobs(problem, it, pause_at, name)]
    states = runner.run(jobs)
    return [
        _pool(problem, recipe, states[index * count : (index + 1) * count])
        for index, recipe in enumerate(recipes.values())
    ]


def score_out_of_fold(problem: Problem, recipe: Recipe, raw: np.ndarray) -> OutOfFold:
    data, rows, calibration = problem.dataset, problem.held_out, Calibration()
    if recipe.calibrate:
        calibration = fit_calibration(raw, data.y[rows], problem.loss_weights(recipe)[rows])
    scores = calibration(raw)
    predictions = as_predictions(problem.dataset.target, scores)
    threshold = decision_threshold(problem, recipe, predictions)
    score = problem.score(problem.metric, rows, predictions, threshold)
    error = problem.metric.ranking_error(score)
    return OutOfFold(calibration, scores, threshold, score, error)


def decision_threshold(problem: Problem, recipe: Recipe, out_of_fold: np.ndarray) -> float | None:
    """The user's threshold, or a tuned one if the metric needs it."""
    data, rows, metric = problem.dataset, problem.held_out, problem.metric
    if recipe.threshold is not None or not metric.needs_threshold or data.target.task != "binary":
        return recipe.threshold
    weights = None if data.weights is None else data.weights[rows]
    return tune_threshold(metric, data.y[rows], out_of_fold, weights, data.target)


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
    if (
        data.target_time is not None and len(rows) > MOST_COMPARED
    ):  # Overlapping forecasts say much the same.
        kept = np.random.default_rng(seed).choice(len(rows), MOST_COMPARED, replace=False)
    pair = new[0][kept], old[0][kept]
    return paired_interval(
        problem.metric, labels.take(rows[kept]), *pair, new[1], old[1], seed=seed, rough=rough
    )


def _trained_rows(problem: Problem) -> np.ndarray:
    return np.concatenate([problem.examples.training_sample(fold) for fold in problem.folds])


def _on_training(problem: Problem, fit: CrossFit) -> Decided:
    assert fit.out_of_fold is not None
    scores = _fold_scores(problem, fit.recipe, [state.train_outputs for state in fit.states])
    raw = _pooled(scores, fit.slopes)
    return as_predictions(
        problem.dataset.target, fit.out_of_fold.calibration(raw)
    ), fit.out_of_fold.threshold


def _pool(problem: Problem, recipe: Recipe, states: list[JobState]) -> CrossFit:
    if not all(state.best_epoch for state in states):
        return CrossFit(recipe, states, None, np.ones(len(states)))
    scores = _fold_scores(problem, recipe, [state.outputs for state in states])
    slopes = _levelling_slopes(problem, recipe, scores)
    return CrossFit(
        recipe, states, score_out_of_fold(problem, recipe, _pooled(scores, slopes)), slopes
    )


def _levelling_slopes(problem: Problem, recipe: Recipe, scores: list[np.ndarray]) -> np.ndarray:
    """A fold that kept a later epoch has larger logits, and would outvote the others."""
    if not recipe.calibrate:
        return np.ones(len(scores))
    y, weights = problem.dataset.y, problem.loss_weights(recipe)
    valid = [fold.valid for fold in problem.folds]
    slopes = [
        fit_calibration(own, y[rows], weights[rows]).slope
        for own, rows in zip(scores, valid, strict=True)
    ]
    relative = np.clip(np.divide(slopes, np.median(slopes)), 1 / MOST_LEVELLING, MOST_LEVELLING)
    counts = np.array([len(rows) for rows in valid])
    return relative ** (counts / (counts + HALF_TRUSTED_ROWS))


def _fold_scores(
    problem: Problem, recipe: Recipe, outputs: Sequence[np.ndarray]
) -> list[np.ndarray]:
    head = problem.head(recipe)
    return [raw_scores(head, problem.encoder(recipe, k), own) for k, own in enumerate(outputs)]


def _pooled(scores: list[np.ndarray], slopes: np.ndarray) -> np.ndarray:
    return np.concatenate([own * slope for own, slope in zip(scores, slopes, strict=True)])
