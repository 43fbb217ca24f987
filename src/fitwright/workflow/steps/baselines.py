"""Step 3: the scores to beat, from standard models on the same folds."""

import time
from dataclasses import replace
from typing import cast

import numpy as np

from fitwright.checks.outcome import check_signal
from fitwright.dataset.dataset import Dataset
from fitwright.learners.fold_model import BagFit, FoldLearner
from fitwright.learners.folds import fit_on_folds
from fitwright.learners.learner import learner_named
from fitwright.phrases import figure
from fitwright.report.summary import Step
from fitwright.workflow.context import RunContext

TIME_SHARE = 0.15
_FEWEST_TO_TRY = 5_000


def score_baselines(context: RunContext) -> tuple[Step, dict[str, BagFit]]:
    """The baselines, the best out of fold first."""
    problem, recipe, runner = context.problem, context.default, context.runner
    learners = [cast(FoldLearner, learner_named(name)) for name in context.modality.baselines]
    runner = runner.within(runner.budget.share(TIME_SHARE))
    fits = fit_on_folds(learners, runner, recipe, context.workers, context.modality.yardsticks())
    if problem.metric.name == "roc_auc":  # Pooled, the folds' different constants would rank rows.
        fits["constant"] = replace(fits["constant"], score=0.5)
    baselines = dict(sorted(fits.items(), key=lambda it: problem.metric.ranking_error(it[1].score)))
    best = next(iter(baselines))
    scores = {name: baseline.score for name, baseline in baselines.items()}
    label, constant = problem.metric.label, figure(scores["constant"])
    headline = (
        f"The best baseline is {best.replace('_', ' ')}, with {label} {figure(scores[best])} "
        f"out of fold; a constant has {constant}."
    )
    if best == "constant":
        headline = f"No baseline beats a constant, which has {label} {constant} out of fold."
    findings = check_signal(
        problem, {name: it.predictions for name, it in baselines.items()}, recipe
    )
    return Step("baselines", headline, findings, {"scores": scores}), baselines


def predicting_seconds(baselines: dict[str, BagFit], train: Dataset, rows: int) -> float:
    """What this many test rows will take. The pace varies widely, so it is tried."""
    if rows < _FEWEST_TO_TRY:
        return 0.0
    began, tried = time.monotonic(), min(rows // 10, len(train))
    for baseline in baselines.values():
        baseline.member.predictions(train.inputs.take(np.arange(tried)))
    return (time.monotonic() - began) * rows / tried
