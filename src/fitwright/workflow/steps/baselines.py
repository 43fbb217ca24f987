"""Step 3: the scores to beat, from standard models on the same folds."""

from dataclasses import dataclass

import numpy as np

from fitwright.checks.outcome import check_signal
from fitwright.learners.baselines import Baseline, fit_baselines
from fitwright.phrases import figure
from fitwright.report.summary import Step
from fitwright.selection.out_of_fold import decision_threshold
from fitwright.workflow.context import RunContext

TIME_SHARE = 0.15


@dataclass(frozen=True)
class ScoredBaseline:
    model: Baseline
    out_of_fold: np.ndarray  # For `Problem.held_out`.
    threshold: float | None
    score: float


def score_baselines(context: RunContext) -> tuple[Step, dict[str, ScoredBaseline]]:
    """The baselines, the best out of fold first."""
    problem, recipe, baselines = context.problem, context.default, {}
    seconds = TIME_SHARE * context.runner.seconds_left
    fitted = fit_baselines(
        problem.dataset,
        problem.folds,
        recipe.seed,
        context.workers,
        seconds,
        context.modality.own_baselines,
    )
    for name, model in fitted.items():
        pooled = np.concatenate(model.out_of_fold)
        threshold = decision_threshold(problem, recipe, pooled)
        score = problem.score(problem.metric, problem.held_out, pooled, threshold)
        baselines[name] = ScoredBaseline(model, pooled, threshold, score)
    baselines = dict(
        sorted(baselines.items(), key=lambda it: problem.metric.ranking_error(it[1].score))
    )
    best = next(iter(baselines))
    headline = (
        f"The best baseline is {best.replace('_', ' ')}, with {problem.metric.label} "
        f"{figure(baselines[best].score)} out of fold; a constant has "
        f"{figure(baselines['constant'].score)}."
    )
    findings = check_signal(
        problem, {name: it.out_of_fold for name, it in baselines.items()}, recipe
    )
    scores = {name: baseline.score for name, baseline in baselines.items()}
    return Step("baselines", headline, findings, {"scores": scores}), baselines
