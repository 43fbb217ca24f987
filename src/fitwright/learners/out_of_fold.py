"""Pooled out-of-fold scores: calibrated, given a threshold, and scored."""

from dataclasses import dataclass

import numpy as np

from fitwright.evaluation.calibration import STEEPEST, Calibration, fit_calibration
from fitwright.evaluation.threshold import tune_threshold
from fitwright.learners.member import as_predictions
from fitwright.learners.network.problem import Problem
from fitwright.recipe.options import Recipe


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


def score_out_of_fold(
    problem: Problem, recipe: Recipe, raw: np.ndarray, steepest: float = STEEPEST
) -> OutOfFold:
    data, rows, calibration = problem.dataset, problem.held_out, Calibration()
    if recipe.calibrate:
        weights = problem.loss_weights(recipe)[rows]
        calibration = fit_calibration(raw, data.y[rows], weights, steepest)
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
