"""Step 3: the scores to beat, from standard models on the same folds."""

import time

import numpy as np

from fitwright.checks.outcome import check_signal
from fitwright.dataset.dataset import Dataset
from fitwright.learners.fold_model import BagFit
from fitwright.learners.folds import fit_on_folds, fit_yardstick, fold_learners
from fitwright.learners.threads import single_threads
from fitwright.phrases import figure
from fitwright.report.summary import Step
from fitwright.workflow.context import RunContext

TIME_SHARE, TIME_SHARE_WITH_MEMBERS = 0.15, 0.3
_FEWEST_TO_TRY = 5_000


def score_baselines(context: RunContext) -> tuple[Step, dict[str, BagFit]]:
    """The baselines, the best out of fold first. One that may join the blend is fitted once."""
    problem, recipe, runner = context.problem, context.default, context.runner
    learners = fold_learners(context.modality.baselines)
    # Class weights would skew a baseline's probabilities, and make it easier to beat.
    members = (
        set() if recipe.train.class_weight else {*recipe.learners} & {*context.modality.baselines}
    )
    runner = runner.within(runner.budget.share(TIME_SHARE_WITH_MEMBERS if members else TIME_SHARE))
    fits = fit_on_folds(learners, runner, recipe, members)
    for name, yardstick in context.modality.yardsticks().items():
        with single_threads(context.workers) as pool:
            fits[name] = fit_yardstick(name, yardstick, problem, recipe, pool.map)
    for name, yardstick in context.own_baselines.items():  # They may use all cores themselves.
        fits[name] = fit_yardstick(name, yardstick, problem, recipe)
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
