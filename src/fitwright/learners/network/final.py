"""The final networks: those of the folds bagged, or others refitted on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass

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

LOWEST_RATE_SHARE = (
    0.1  # Of the peak learning rate, for going on from an epoch where it was near 0.
)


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
    shares, recipes = zip(*member_recipes(problem, recipe), strict=True)
    on_folds = runner if recipe.final == "bag" else runner.within(runner.budget.share(0.5))
    labels = (
        [f"member-{index + 1}" for index in range(len(recipes))] if recipe.ensemble else [label]
    )
    fits = cross_fit(on_folds, dict(zip(labels, recipes, strict=True)))
    scored = [_require_trained(fit) for fit in fits]
    blended = sum(share * own.scores for share, own in zip(shares, scored, strict=True))
    out_of_fold = score_out_of_fold(problem, recipe, np.asarray(blended))
    networks, epochs = [], []
    for share, fit, own, trained in zip(shares, fits, scored, _train(runner, fits), strict=True):
        both = own.calibration.then(out_of_fold.calibration)
        for job, state in trained:
            calibration = Calibration(1 if job.refit else float(fit.slopes[job.fold])).then(both)
            networks.append(_trained(problem, job, state, calibration, share / len(trained)))
        epochs.append([state.best_epoch for _, state in trained])
    member = Networks(problem.architecture, tuple(networks))
    predictions, threshold = out_of_fold.predictions(problem), out_of_fold.threshold
    return NetworkFit(member, predictions, threshold, out_of_fold.score, fits, out_of_fold, epochs)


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


def _train(runner: Runner, fits: Sequence[CrossFit]) -> list[list[tuple[Job, JobState]]]:
    if fits[0].recipe.final == "bag":
        return [[(Job(f.recipe, fold), it) for fold, it in enumerate(f.states)] for f in fits]
    plans = [
        _refit_jobs(runner.problem, fit)
        if fit.recipe.final == "refit"
        else _to_loss_jobs(runner.problem, fit)
        for fit in fits
    ]
    states = iter(runner.run([job for jobs in plans for job in jobs]))
    trained = [[(job, next(states)) for job in jobs] for jobs in plans]
    for pairs in trained:
        for job, state in pairs:
            if not state.best_epoch:
                raise diverged(job.recipe)
    return trained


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
