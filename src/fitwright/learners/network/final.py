"""The final networks: those of the folds bagged, others refitted on all rows, or both."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from statistics import fmean

import jax
import numpy as np

from fitwright.errors import TrainingError
from fitwright.evaluation.calibration import Calibration
from fitwright.learners.learner import Fit
from fitwright.learners.network.cross_fit import CrossFit, cross_fit
from fitwright.learners.network.jobs import Job, JobState, Refit
from fitwright.learners.network.learner import Networks
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.runner import Runner
from fitwright.learners.network.trained import TrainedNetwork
from fitwright.learners.out_of_fold import OutOfFold, score_out_of_fold
from fitwright.recipe.options import Recipe

LOWEST_RATE_SHARE = 0.1  # Of the peak, for going on from an epoch whose rate was near 0.


@dataclass(frozen=True, eq=False)
class NetworkFit(Fit):
    member: Networks
    fits: list[CrossFit]  # One for each recipe in the blend.
    out_of_fold: OutOfFold  # Of the blend.
    epochs: list[list[int]]  # For each recipe, the epochs that each of its networks trained.


def member_recipes(problem: Problem, recipe: Recipe) -> list[tuple[float, Recipe]]:
    """The resolved recipes that `recipe` blends, with shares that sum to 1."""
    total = sum(member.share for member in recipe.ensemble)
    blended = [(it.share / total, problem.resolve(recipe, it.set)) for it in recipe.ensemble]
    return blended or [(1.0, recipe)]


def fit_networks(runner: Runner, recipe: Recipe, label: str = "") -> NetworkFit:
    """Whatever the runner has already trained on the folds is not trained again."""
    problem = runner.problem
    fits, out_of_fold = networks_on_folds(runner, recipe, label)
    shares = [share for share, _ in member_recipes(problem, recipe)]
    networks, epochs = [], []
    for share, fit, refits in zip(shares, fits, _refits(runner, fits), strict=True):
        both = _require_trained(fit).calibration.then(out_of_fold.calibration)
        kept = _with_shares(fit, refits)
        for job, state, part in kept:
            calibration = Calibration(1 if job.refit else float(fit.slopes[job.fold])).then(both)
            networks.append(_trained(problem, job, state, calibration, share * part))
        epochs.append([state.best_epoch for _, state, _ in kept])
    member = Networks(problem.architecture, tuple(networks))
    predictions, threshold = out_of_fold.predictions(problem), out_of_fold.threshold
    return NetworkFit(member, predictions, threshold, out_of_fold.score, fits, out_of_fold, epochs)


def networks_on_folds(
    runner: Runner, recipe: Recipe, label: str = ""
) -> tuple[list[CrossFit], OutOfFold]:
    """Each recipe of the ensemble, and their mean out of fold."""
    shares, recipes = zip(*member_recipes(runner.problem, recipe), strict=True)
    if recipe.refit_share == 1:
        runner = runner.within(runner.budget.share(0.5))
    labels = [f"member-{at + 1}" for at in range(len(recipes))] if recipe.ensemble else [label]
    fits = cross_fit(runner, dict(zip(labels, recipes, strict=True)))
    mean = sum(share * _require_trained(it).scores for share, it in zip(shares, fits, strict=True))
    return fits, score_out_of_fold(runner.problem, recipe, np.asarray(mean))


def _require_trained(fit: CrossFit) -> OutOfFold:
    if fit.out_of_fold is None:
        raise diverged(fit.recipe)
    return fit.out_of_fold


def diverged(recipe: Recipe) -> TrainingError:
    return TrainingError(
        "Training diverged: the loss was no longer finite after the first epoch. Try a lower "
        f"learning rate, with --set train.lr={recipe.train.lr / 10:g}.{clipping_hint(recipe)}"
    )


def clipping_hint(recipe: Recipe) -> str:
    return "" if recipe.train.clip else " Or clip the gradient, with --set train.clip=1."


def refit_seconds(runner: Runner, epochs: Sequence[int]) -> float:
    """To train a network on all rows for each of these lengths. Too few leave cores idle."""
    folds = runner.problem.folds
    growth = len(runner.problem.dataset) / fmean(len(fold.train) for fold in folds)
    side_by_side = min(runner.executor.workers, len(folds))
    return runner.budget.training_seconds(growth * max(sum(epochs), side_by_side * max(epochs)))


def _refits(runner: Runner, fits: Sequence[CrossFit]) -> list[list[tuple[Job, JobState]]]:
    """For each recipe, its networks that are trained on all rows."""
    final = fits[0].recipe.final
    if final == "bag":
        return [[] for _ in fits]
    plan = _to_loss_jobs if final == "refit-to-loss" else _refit_jobs
    plans = [plan(runner.problem, fit) for fit in fits]
    if final == "both":  # An ensemble's recipes share the refits.
        plans = [jobs[: ceil(len(jobs) / len(plans))] for jobs in plans]
    epochs = [job.pause_at or 0 for jobs in plans for job in jobs]
    if final == "both" and runner.budget.seconds_left < refit_seconds(runner, epochs):
        return [[] for _ in fits]
    states = iter(runner.run([job for jobs in plans for job in jobs]))
    return [[(job, next(states)) for job in jobs] for jobs in plans]


def _with_shares(
    fit: CrossFit, refits: list[tuple[Job, JobState]]
) -> list[tuple[Job, JobState, float]]:
    """The networks that a recipe keeps. Under `both`, a refit that diverged is left out."""
    if fit.recipe.final == "both":
        refits = [(job, state) for job, state in refits if state.ending != "diverged"]
    elif not all(state.best_epoch for _, state in refits):
        raise diverged(fit.recipe)
    share = fit.recipe.refit_share if refits else 0
    folds = [
        (Job(fit.recipe, fold), state, (1 - share) / len(fit.states))
        for fold, state in enumerate(fit.states if share < 1 else [])
    ]
    return folds + [(job, state, share / len(refits)) for job, state in refits]


def _refit_jobs(problem: Problem, fit: CrossFit) -> list[Job]:
    """Start afresh, and replay the schedule of the fold with the median best epoch."""
    typical = sorted(fit.states, key=lambda state: state.best_epoch)[len(fit.states) // 2]
    # If time ran short, the fold went through its schedule in fewer epochs than the recipe's.
    progress = typical.history[typical.best_epoch - 1].progress
    pause_at = max(1, round(progress * fit.recipe.train.epochs))
    draws = [fit.recipe.train.draw * 100 + index for index in range(fit.recipe.refits)]
    recipes = [problem.resolve(fit.recipe, {"train.draw": draw}) for draw in draws]
    return [
        Job(recipe, 0, pause_at, Refit(typical.drops), label=f"refit-{index + 1}")
        for index, recipe in enumerate(recipes)
    ]


def _to_loss_jobs(problem: Problem, fit: CrossFit) -> list[Job]:
    """Go on from each fold's best weights until its former validation rows fit as the rest did."""
    train, regularize, jobs = fit.recipe.train, fit.recipe.regularize, []
    for fold, state in enumerate(fit.states):
        best = state.history[state.best_epoch - 1]
        fade = max(0.0, 1 - best.progress * regularize.dropout_fades)
        changes = {
            "train.schedule": "constant",
            "train.warmup": 0.0,
            "train.lr": max(best.rate, LOWEST_RATE_SHARE * train.lr),
            "train.epochs": state.best_epoch,  # The cap.
            "regularize.dropout": regularize.dropout * fade,
            "regularize.input_dropout": regularize.input_dropout * fade,
            "regularize.dropout_fades": False,
        }
        refit = Refit(weights=state.best, until_loss=state.train_loss)
        jobs.append(Job(problem.resolve(fit.recipe, changes), fold, refit=refit, label="refit"))
    return jobs


def _trained(
    problem: Problem, job: Job, state: JobState, calibration: Calibration, share: float
) -> TrainedNetwork:
    encoder, head = problem.encoder(job.recipe, job.encoded_on), problem.head(job.recipe)
    options = job.recipe.model
    skeleton = problem.blank_network(job.recipe)[0]
    return TrainedNetwork(
        encoder, options, skeleton, jax.device_put(state.best), head, calibration, share
    )
