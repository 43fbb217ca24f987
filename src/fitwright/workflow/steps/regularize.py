"""Step 6: from no regularisation, add one regulariser at a time, on the same folds and seeds."""

import time
from contextlib import suppress
from dataclasses import replace
from math import isfinite, nan

import numpy as np

from fitwright.dataset.split import Fold
from fitwright.errors import InputError
from fitwright.evaluation.intervals import Interval
from fitwright.learners.budget import effort
from fitwright.learners.network.cross_fit import CrossFit, cross_fit
from fitwright.learners.network.problem import Problem
from fitwright.phrases import counted
from fitwright.recipe.keys import Values, given, in_effect
from fitwright.recipe.moves import REGULARISERS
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
MOST_EFFORT = 10.0  # For a step on sequences or images. Past it, folds and epochs are cut.


def ablate(context: RunContext) -> tuple[Step, Values]:
    """Also gives the keys that clearly helped, for the search to start from."""
    runner, began = context.runner, time.monotonic()
    # The recipe itself comes first, so that a model exists however little time is left.
    share = DEFAULT_TIME_SHARE if context.default.refit_share < 1 else DEFAULT_TIME_SHARE / 2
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
        label = f"ablation-{name.split()[-1]}"
        return cross_fit(replace(runner, problem=problem), {label: recipe})[0]

    kept = OTHERS_OFF | {it.key: it.off for it in regularisers.values()}
    before, helpful = fit("none", kept), {}
    steps = [
        {"name": "none", "validation": before.score, "training": training_score(problem, before)}
    ]
    in_force = in_effect(context.default)
    for name, (key, off, trial) in regularisers.items():
        value = trial if in_force[key] == off else in_force[key]
        if budget.seconds_left < cost:
            break
        with suppress(InputError):  # A linear model, or a user's own, has no place for some.
            after = fit(name, kept | {key: value})
            steps.append(step := {"name": name, "key": key, "value": value})
            step |= _compare(problem, after, before)
            if step["kept"]:
                kept[key], before = value, after
            is_new = value != in_force[key] and key not in given(context.recipe)
            if step["effect"] == "helps" and is_new:
                helpful[key] = value
    evidence = {"rungs": steps, "folds": len(folds), "epochs": epochs}
    headline = _headline(steps[1:])
    if epochs < context.default.train.epochs:
        headline += f" Each trained for {counted(epochs, 'epoch')}."
    return Step("regularize", headline, evidence=evidence), helpful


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
    """A large table needs fewer folds. Under time order all stay: the first are not typical."""
    if problem.dataset.times is not None:
        return problem.folds
    validated = np.cumsum([len(fold.valid) for fold in problem.folds])
    return problem.folds[: max(2, int(np.searchsorted(validated, ENOUGH_VALIDATION_ROWS)) + 1)]


def _compare(problem: Problem, after: CrossFit, before: CrossFit) -> Json:
    """Changes are in error, so a negative one is a gain. A step stays if it gains at all."""
    nothing = Interval(nan, nan, nan)
    if after.out_of_fold and before.out_of_fold and isfinite(after.error):
        change = error_change(problem, after.out_of_fold, before.out_of_fold, after.recipe.seed)
        effect = "helps" if change.high < 0 else "hurts" if change.low > 0 else "within noise"
        if not isfinite(change.high):
            effect = "too few rows to tell"
        on_training = training_error_change(problem, after, before)
    else:
        change = on_training = nothing
        effect = "helps" if isfinite(after.error) else "diverges"
    return {
        "validation": after.score,
        "training": training_score(problem, after),
        "change": vars(change),
        "training_change": vars(on_training),
        "effect": effect,
        "kept": after.error < before.error,
    }


def _headline(steps: list[Json]) -> str:
    by_effect: dict[str, list[str]] = {}
    for step in steps:
        by_effect.setdefault(step["effect"], []).append(step["name"])
    parts = [
        f"{effect.capitalize()}: {', '.join(names)}." for effect, names in sorted(by_effect.items())
    ]
    return " ".join(parts) or "No regulariser was tried."
