"""A recipe trained on every fold, and judged by its pooled out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, nan

import numpy as np

from fitwright.evaluation.calibration import fit_calibration
from fitwright.learners.network.jobs import Job, JobState
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.runner import Runner
from fitwright.learners.network.trained import raw_scores
from fitwright.learners.out_of_fold import OutOfFold, score_out_of_fold
from fitwright.recipe.options import Recipe

MOST_LEVELLING, HALF_TRUSTED_ROWS = 4.0, 100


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


def _pool(problem: Problem, recipe: Recipe, states: list[JobState]) -> CrossFit:
    if not all(state.best_epoch for state in states):
        return CrossFit(recipe, states, None, np.ones(len(states)))
    scores = fold_scores(problem, recipe, [state.outputs for state in states])
    slopes = _levelling_slopes(problem, recipe, scores)
    return CrossFit(
        recipe, states, score_out_of_fold(problem, recipe, pooled(scores, slopes)), slopes
    )


def _levelling_slopes(problem: Problem, recipe: Recipe, scores: list[np.ndarray]) -> np.ndarray:
    """A fold that kept a later epoch has larger logits, and would outvote the others."""
    if not recipe.calibrate or problem.has_few_events:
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


def fold_scores(
    problem: Problem, recipe: Recipe, outputs: Sequence[np.ndarray]
) -> list[np.ndarray]:
    head = problem.head(recipe)
    return [raw_scores(head, problem.encoder(recipe, k), own) for k, own in enumerate(outputs)]


def pooled(scores: list[np.ndarray], slopes: np.ndarray) -> np.ndarray:
    return np.concatenate([own * slope for own, slope in zip(scores, slopes, strict=True)])
