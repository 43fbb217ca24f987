"""Blending the learners' members by their out-of-fold predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fitwright.evaluation.calibration import Calibration
from fitwright.learners.learner import Fit
from fitwright.learners.member import as_scores
from fitwright.learners.network.final import NetworkFit
from fitwright.learners.network.problem import Problem
from fitwright.learners.out_of_fold import OutOfFold, score_out_of_fold
from fitwright.recipe.options import Recipe
from fitwright.selection.out_of_fold import clearly_better
from fitwright.selection.shares import fit_shares

# Members give probabilities already. A steeper calibration would magnify how their folds differ.
_STEEPEST_MEMBER, _STEEPEST_BLEND = 3.0, 1.5


@dataclass(frozen=True, eq=False)
class Blend:
    shares: dict[str, float]  # Of the learners that earned one.
    calibrations: dict[str, Calibration]  # Of each one's scores, before they are added up.
    out_of_fold: OutOfFold


def fit_blend(problem: Problem, recipe: Recipe, fits: Mapping[str, Fit]) -> Blend:
    if problem.has_few_events:
        if "network" in fits:
            fits = {"network": fits["network"]}
        recipe = recipe.model_copy(update={"calibrate": False})
    alone = {name: _on_its_own(problem, recipe, fit) for name, fit in fits.items()}
    shares = (
        dict.fromkeys(alone, 1.0) if len(alone) == 1 else _choose_shares(problem, recipe, alone)
    )
    if len(shares) == 1:
        (name,) = shares
        return Blend(shares, {name: alone[name].calibration}, alone[name])
    blended = _blended(problem, recipe, alone, shares)
    calibrations = {name: alone[name].calibration.then(blended.calibration) for name in shares}
    return Blend(shares, calibrations, blended)


def _on_its_own(problem: Problem, recipe: Recipe, fit: Fit) -> OutOfFold:
    if isinstance(fit, NetworkFit):  # Networks hold their own calibration.
        return replace(fit.out_of_fold, calibration=Calibration())
    scores = as_scores(problem.dataset.target, fit.predictions)
    return score_out_of_fold(problem, recipe, scores, _STEEPEST_MEMBER)


def _choose_shares(
    problem: Problem, recipe: Recipe, alone: Mapping[str, OutOfFold]
) -> dict[str, float]:
    """The blend is never clearly worse than its best member, by the user's metric."""
    if len(problem.typical_folds) < len(problem.folds):
        problem = problem.on_folds(problem.typical_folds)
        later = slice(-len(problem.held_out), None)
        alone = {
            name: score_out_of_fold(problem, recipe, own.scores[later], _STEEPEST_BLEND)
            for name, own in alone.items()
        }
    best = min(alone, key=lambda name: alone[name].error)
    shares = _likeliest_shares(problem, recipe, alone)
    blended = _blended(problem, recipe, alone, shares)
    if blended.error > alone[best].error and clearly_better(problem, recipe, alone[best], blended):
        return {best: 1.0}
    return shares


def _blended(
    problem: Problem, recipe: Recipe, alone: Mapping[str, OutOfFold], shares: Mapping[str, float]
) -> OutOfFold:
    total = sum(share * alone[name].scores for name, share in shares.items())
    return score_out_of_fold(problem, recipe, np.asarray(total), _STEEPEST_BLEND)


def _likeliest_shares(
    problem: Problem, recipe: Recipe, alone: Mapping[str, OutOfFold]
) -> dict[str, float]:
    data, rows = problem.dataset, problem.held_out
    likelihood: str = data.target.task
    if likelihood == "regression":
        likelihood = "absolute" if problem.metric.name == "mae" else "squared"
    weights = problem.loss_weights(recipe)[rows]
    # Repeats of a split add no rows. Rows of one group say more than one row, and less than many.
    effective = weights.sum() ** 2 / np.square(weights).sum() * len(np.unique(rows)) / len(rows)
    effective *= np.sqrt(min(1, data.independent / len(data)))
    scores = {name: it.scores for name, it in alone.items() if np.isfinite(it.scores).all()}
    return fit_shares(scores, data.y[rows], weights, likelihood, effective)
