"""Step 3: the scores to beat, from standard models on the same folds."""

from dataclasses import dataclass

import numpy as np

from fitwright.checks.outcome import check_signal
from fitwright.data.phrases import figure
from fitwright.evaluation.baselines import Baseline, fit_baselines
from fitwright.report.summary import Step
from fitwright.training.crossfit import decision_threshold
from fitwright.workflow.work import Work

TIME_SHARE = 0.15


@dataclass(frozen=True)
class Rival:
    model: Baseline
    out_of_fold: np.ndarray  # For `Problem.held_out`.
    threshold: float | None
    score: float


def fit_rivals(work: Work) -> tuple[Step, dict[str, Rival]]:
    """The baselines, the best out of fold first."""
    problem, recipe, rivals = work.problem, work.default, {}
    seconds = TIME_SHARE * work.runner.seconds_left
    fitted = fit_baselines(problem.dataset, problem.folds, recipe.seed, work.workers, seconds)
    for name, model in fitted.items():
        pooled = np.concatenate(model.out_of_fold)
        threshold = decision_threshold(problem, recipe, pooled)
        score = problem.score(problem.metric, problem.held_out, pooled, threshold)
        rivals[name] = Rival(model, pooled, threshold, score)
    rivals = dict(sorted(rivals.items(), key=lambda it: problem.metric.ranking_error(it[1].score)))
    best = next(iter(rivals))
    headline = (
        f"The best baseline is {best.replace('_', ' ')}, with {problem.metric.label} "
        f"{figure(rivals[best].score)} out of fold; a constant has "
        f"{figure(rivals['constant'].score)}."
    )
    findings = check_signal(problem, {name: it.out_of_fold for name, it in rivals.items()}, recipe)
    scores = {name: rival.score for name, rival in rivals.items()}
    return Step("baselines", headline, findings, {"scores": scores}), rivals
