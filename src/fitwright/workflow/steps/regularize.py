"""Step 6: from no regularisation, add one regulariser at a time, on the same folds and seeds."""

import time
from contextlib import suppress
from dataclasses import replace
from math import isfinite

import numpy as np

from fitwright.dataset.split import Fold
from fitwright.errors import InputError
from fitwright.evaluation.intervals import Interval
from fitwright.learners.budget import effort
from fitwright.learners.network.cross_fit import CrossFit, cross_fit
from fitwright.learners.network.problem import Problem
from fitwright.phrases import counted
from fitwright.recipe.keys import Values, given, in_effect
from fitwright.recipe.moves import REGULARISERS, Regulariser
from fitwright.recipe.options import Recipe
from fitwright.record import Json
from fitwright.report.summary import Step
from fitwright.selection.out_of_fold import error_change, training_error_change, training_score
from fitwright.workflow.context import RunContext

OTHERS_OFF = {
    f"regularize.{key}": 0.0
    for key in (
        "input_dropout",
        "dropconnect",
        "l1",
        "l2",
        "scaling",
        "elastic_net",
        "noise",
        "mixup",
    )
} | {"regularize.l1_ratio": 0.5, "regularize.gate_sparsity": 0.0, "regularize.label_smoothing": 0.0}
DEFAULT_TIME_SHARE, ABLATION_TIME_SHARE = 1.0, 0.3
ENOUGH_VALIDATION_ROWS = 4_500
MOST_EFFORT = 10.0  # A rung of sequences or images that would take more has fewer folds and epochs.


def ablate(context: RunContext) -> tuple[Step, Values]:
    """Also gives the keys that clearly helped, for the search to start from."""
    runner, began = context.runner, time.monotonic()
    # The recipe itself comes first, so that a model exists however little time is left.
    share = DEFAULT_TIME_SHARE if context.default.final == "bag" else DEFAULT_TIME_SHARE / 2
    cross_fit(runner.within(runner.budget.share(share)), {"default": context.default})
    budget = runner.budget.share(ABLATION_TIME_SHARE)
    regularisers = {name: REGULARISERS[name] for name in context.modality.regularisers}
    folds, epochs = _within_effort(context)
    cost = (time.monotonic() - began) * len(folds) / len(context.problem.folds)
    cost *= epochs / context.default.train.epochs
    if budget.seconds_left < 3 * cost:
        return Step("regularize", "Skipped: the time limit left no room.", skipped=True), {}

    # These are the run's own first folds, so their checkpoints and programs are the run's too.
    problem = context.problem.on_folds(folds)

    def fit(name: str, changes: Values) -> CrossFit:
        recipe = context.problem.resolve(context.default, changes | {"train.epochs": epochs})
        return cross_fit(replace(runner, problem=problem), {f"ladder-{name.split()[-1]}": recipe})[
            0
        ]

    kept = OTHERS_OFF | {key: off for key, off, _ in regularisers.values()}
    below, helpful = fit("none", kept), {}
    rungs = [
        {"name": "none", "validation": below.score, "training": training_score(problem, below)}
    ]
    for name, (key, value) in _to_try(context.default, regularisers).items():
        if budget.seconds_left < cost:
            break
        with suppress(InputError):  # A linear model, or a user's own, has no place for some.
            above = fit(name, kept | {key: value})
            rungs.append(rung := {"name": name, "key": key, "value": value})
            rung |= _compare(problem, above, below)
            if rung["kept"]:
                kept[key], below = value, above
            if rung["effect"] == "helps" and key not in given(context.recipe):
                helpful[key] = value
    new = {key: value for key, value in helpful.items() if value != in_effect(context.default)[key]}
    evidence = {"rungs": rungs, "folds": len(folds), "epochs": epochs}
    shortened = f" Each trained for {counted(epochs, 'epoch')}." * (
        epochs < context.default.train.epochs
    )
    return Step("regularize", _headline(rungs[1:]) + shortened, evidence=evidence), new


def _within_effort(context: RunContext) -> tuple[list[Fold], int]:
    problem, recipe = context.problem, context.default
    folds, epochs = _enough_folds(problem), recipe.train.epochs
    if not context.modality.is_costly:
        return folds, epochs
    if effort(problem.on_folds(folds), recipe) > MOST_EFFORT and problem.dataset.times is None:
        folds = folds[:2]
    share = min(1, MOST_EFFORT / effort(problem.on_folds(folds), recipe))
    return folds, max(1, round(share * epochs))


def _enough_folds(problem: Problem) -> list[Fold]:
    """On a large table two folds tell what five would. In time, the first folds are not typical."""
    if problem.dataset.times is not None:
        return problem.folds
    validated = np.cumsum([len(fold.valid) for fold in problem.folds])
    return problem.folds[: max(2, int(np.searchsorted(validated, ENOUGH_VALIDATION_ROWS)) + 1)]


def _to_try(recipe: Recipe, rungs: dict[str, Regulariser]) -> dict[str, tuple[str, object]]:
    values = in_effect(recipe)
    return {
        name: (key, trial if values[key] == off else values[key])
        for name, (key, off, trial) in rungs.items()
    }


def _compare(problem: Problem, above: CrossFit, below: CrossFit) -> Json:
    """Changes are in error, so a negative one is a gain. A rung stays if it gains at all."""
    nothing = Interval(*[float("nan")] * 3)
    if above.out_of_fold and below.out_of_fold and isfinite(above.error):
        change = error_change(problem, above.out_of_fold, below.out_of_fold, above.recipe.seed)
        effect = "helps" if change.high < 0 else "hurts" if change.low > 0 else "within noise"
        if not isfinite(change.high):
            effect = "too few rows to tell"
        on_training = training_error_change(problem, above, below)
    else:
        change = on_training = nothing
        effect = "helps" if isfinite(above.error) else "diverges"
    return {
        "validation": above.score,
        "training": training_score(problem, above),
        "change": vars(change),
        "training_change": vars(on_training),
        "effect": effect,
        "kept": above.error < below.error,
    }


def _headline(rungs: list[Json]) -> str:
    by_effect: dict[str, list[str]] = {}
    for rung in rungs:
        by_effect.setdefault(rung["effect"], []).append(rung["name"])
    parts = [
        f"{effect.capitalize()}: {', '.join(names)}." for effect, names in sorted(by_effect.items())
    ]
    return " ".join(parts) or "No regulariser was tried."
