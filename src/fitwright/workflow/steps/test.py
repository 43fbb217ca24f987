"""Step 9: open the test rows, once, after every choice has been made."""

from collections.abc import Container, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fitwright.checks.drift import check_drift, check_test_period
from fitwright.checks.extremes import check_extremes
from fitwright.checks.no_interval import as_one_group, missing_split_column
from fitwright.checks.scores import (
    Standing,
    check_baselines,
    check_each_target,
    check_selection_gap,
)
from fitwright.dataset.dataset import Dataset, SealedTest
from fitwright.evaluation.intervals import Interval
from fitwright.evaluation.metrics import Metric
from fitwright.learners.fold_model import BagFit
from fitwright.learners.member import Member, as_predictions
from fitwright.learners.network.final import NetworkFit
from fitwright.phrases import figure, setting
from fitwright.recipe.options import Recipe
from fitwright.report.mistakes import examine
from fitwright.report.summary import Step, plain
from fitwright.report.verdict import on_rows
from fitwright.selection.final import Final
from fitwright.selection.search.portfolio import TRIALS
from fitwright.workflow.context import RunContext
from fitwright.workflow.evaluate import by_step_ahead, scored
from fitwright.workflow.folder import looks

_CROSS_VALIDATE = "Or use `fitwright cv`, which scores every row."


def open_test(
    context: RunContext,
    sealed: SealedTest,
    final: Final,
    baselines: dict[str, BagFit],
    trials: int,
    folder: Path,
) -> Step:
    """`trials` is how many the search ran."""
    metric, recipe, predictor = context.problem.metric, context.recipe, final.predictor
    train, rows = context.problem.dataset, sealed.open()
    scores = {member: member.scores(rows.inputs) for member in predictor.members}
    predictions, threshold = predictor.blended(list(scores.values())), predictor.threshold
    theirs = {
        name: (it.member.predictions(rows.inputs), it.threshold) for name, it in baselines.items()
    }
    # A test file may lack the groups that training had.
    ungrouped = recipe.data.group if train.groups is not None and rows.groups is None else None
    evidence = as_one_group(rows) if ungrouped else rows
    standing = Standing.of(metric, evidence, (predictions, threshold), theirs, recipe.seed)
    test, no_interval = scored(metric, evidence, predictions, threshold, recipe.seed)
    if ungrouped:
        no_interval = [missing_split_column(ungrouped)]
    elif train.times is None:
        no_interval = [replace(it, fix=f"{it.fix} {_CROSS_VALIDATE}") for it in no_interval]
    test |= {
        "looks": looks(folder, sealed.digest),
        "digest": sealed.digest,
        "network": _score_alone(final.networks, scores, metric, rows),
        "baselines": standing.baselines,
        "beaten_by": standing.beaten_by,
        # Our error minus the baseline's, and the test error minus the validation error.
        "versus": {"baseline": next(iter(baselines)), **vars(standing.versus)},
        "selection_gap": metric.error(test["score"]) - metric.error(final.out_of_fold.score),
    }
    if "by_step" in test:
        test["baselines_by_step"] = {
            name: by_step_ahead(metric, rows, predicted) for name, (predicted, _) in theirs.items()
        }
    headline = f"The test {metric.label} is {figure(test['score'])} {on_rows(plain(test))}."
    score = Interval(test["score"], test["low"], test["high"])
    validation, constant = final.out_of_fold.score, standing.baselines["constant"]
    ready = [it for it in context.modality.learners if predictor.shares != {it: 1}]
    timed = context.runner.budget.is_limited
    remedy = partial(_remedy, recipe, trials, timed, [] if predictor.has_mixture else ready)
    comparison = check_baselines(standing, metric, remedy)
    if any(predictor.shares == {name: 1} for name in baselines):  # The model is the simple one.
        comparison = [finding for finding in comparison if finding.severity != "note"]
    findings = [
        *rows.findings,
        *rows.inputs.findings,
        *check_extremes(rows, recipe.data, train),
        *check_test_period(train, rows, recipe.data),
        *check_drift(train, rows),
        *comparison,
        *check_selection_gap(score, validation, constant, metric, train, recipe, trials),
        *no_interval,
    ]
    if standing.beats_constant:
        findings += check_each_target(evidence, predictions, theirs["constant"][0], recipe.seed)
    mistakes = examine(
        predictor, metric, rows, predictions, recipe.seed, context.runner.budget.seconds_left
    )
    return Step("test", headline, findings, mistakes, {"test": test})


def _score_alone(
    networks: NetworkFit, scores: Mapping[Member, np.ndarray], metric: Metric, rows: Dataset
) -> float:
    """`scores` are those of the model's members, which the networks may not be among."""
    member = networks.member
    own = scores[member] if member in scores else member.scores(rows.inputs)
    predictions = as_predictions(rows.target, own)
    return metric.score(rows.y, predictions, rows.weights, rows.target, networks.threshold)


def _remedy(recipe: Recipe, trials: int, timed: bool, ready: Container[str], winner: str) -> str:
    """How to get a model as good as the baseline that won. Those in `ready` could be the model."""
    prefer = "Prefer a model of that kind"
    if winner in ready:
        prefer = f"To make that the model, give {setting('blend', winner)}"
    if timed:
        return f"{prefer}, or allow more time."
    if recipe.ensemble or recipe.search.space or recipe.search.method == "grid":
        return f"{prefer}."
    if trials:
        return f"{prefer}, or search for longer with --trials {5 * max(trials, TRIALS)}."
    if recipe.search.trials == 0:
        return f"{prefer}, or search for a better network with --trials {TRIALS}."
    return f"{prefer}."
