"""Cross-validation of the whole method.

Each outer fold's rows choose nothing: the best epoch, the calibration, the threshold and any
search all use inner folds of the remaining rows.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from fitwright.checks.data import check_data
from fitwright.checks.outcome import check_model_signal
from fitwright.dataset.split import Fold, make_folds
from fitwright.evaluation.metrics import METRICS
from fitwright.learners.budget import WRITING_SECONDS, scoring_seconds
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.runner import Runner
from fitwright.modalities.registry import modality_of
from fitwright.recipe.options import Recipe
from fitwright.recipe.validation import ValidationOptions
from fitwright.record import Json
from fitwright.report.summary import plain
from fitwright.workflow.evaluate import scored
from fitwright.workflow.fit_model import Search, fit_model
from fitwright.workflow.request import Request
from fitwright.workflow.setup import with_bounds
from fitwright.workflow.steps.final_fit import describe_model

MOST_BAGGED = 10  # With more outer folds than this, one inner hold-out each is enough.


def cross_validate(request: Request) -> Json:
    problem, prepared = request.set_up(seal=False, fits=request.recipe.validation.folds)
    recipe, metric, dataset = request.recipe, problem.metric, problem.dataset
    predictions, decided = [], False
    shares: defaultdict[str, float] = defaultdict(float)
    audit = prepared.findings + check_data(dataset, problem.folds, recipe)
    after = scoring_seconds(problem, len(problem.held_out)) + WRITING_SECONDS
    with request.executor() as executor:
        for done, outer in enumerate(problem.folds):
            request.progress.working("outer folds", done / len(problem.folds))
            inner = _inner(problem, recipe, outer)
            budget = request.budget().keeping(after).share(1 / (len(problem.folds) - done))
            runner = Runner(inner, executor, budget=budget)
            predictor = fit_model(runner, recipe, Search.if_asked(runner, recipe)).predictor
            for name, share in predictor.shares.items():
                shares[name] += share / len(problem.folds)
            own = predictor.predictions(dataset.inputs.take(outer.valid))
            if decided := predictor.threshold is not None and recipe.threshold is None:
                own = np.eye(2)[predictor.decisions(own)]  # Each fold has its own threshold.
            predictions.append(own)
    pooled = dataset.take(problem.held_out)
    if pooled.groups is None and pooled.times is None and len(pooled) > len(set(pooled.rows)):
        pooled = replace(pooled, groups=problem.held_out)  # A repeated row is no new evidence.
    predicted = np.concatenate(predictions)
    result, unsure = scored(metric, pooled, predicted, recipe.threshold, recipe.seed)
    audit += unsure + check_model_signal(problem, predicted, recipe)
    if decided:  # No probabilities were pooled, so only the metrics of decisions stand.
        result["metrics"] = {
            name: score
            for name, score in result["metrics"].items()
            if METRICS[name].needs_threshold
        }
    folds = [
        {"rows": len(fold.valid), "score": problem.score(metric, fold.valid, own, recipe.threshold)}
        for fold, own in zip(problem.folds, predictions, strict=True)
    ]
    head = {"task": dataset.target.task, "metric": metric.name, "metric_label": metric.label}
    result["model"] = describe_model(shares)
    findings = [vars(finding) for finding in audit]
    return plain(head | result | {"split": prepared.split, "folds": folds, "findings": findings})


def _inner(problem: Problem, recipe: Recipe, outer: Fold) -> Problem:
    dataset = with_bounds(replace(problem.dataset.take(outer.train), given_folds=None), recipe)
    large = modality_of(dataset.schema).needs_one_network(problem.shape.rows)
    plain_method = large or recipe.preset == "textbook" or len(problem.folds) > MOST_BAGGED
    count = recipe.validation.inner_folds or (1 if plain_method else ValidationOptions().folds)
    options = ValidationOptions(folds=count) if count > 1 else ValidationOptions(scheme="holdout")
    return replace(problem, dataset=dataset, folds=make_folds(dataset, options, recipe.seed))
