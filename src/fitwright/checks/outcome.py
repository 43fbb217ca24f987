"""What the results say: of the baselines, the search, the final fit and the test."""

import shlex
from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

import numpy as np

from fitwright.checks.fit import check_fit, check_more_data
from fitwright.data.phrases import figure
from fitwright.errors import InputError
from fitwright.evaluation.metrics import METRICS, Metric
from fitwright.findings import Finding
from fitwright.recipe.keys import build
from fitwright.recipe.options import Recipe
from fitwright.training.crossfit import CrossFit, paired_change
from fitwright.training.final import Final
from fitwright.training.problem import Problem
from fitwright.training.runner import Runner

BEST_OF_FOUR = 1.25  # Widens a 95% interval, since the best of four baselines is the one tested.
FIRST_LOOK_ROWS = 2_000
EDGE, FEWEST_TRIALS = 0.1, 3
FAR_FROM_SELECTION = 1.5  # In half-intervals of the test score; the selection score is noisy too.


def check_signal(
    problem: Problem, out_of_fold: Mapping[str, np.ndarray], recipe: Recipe
) -> list[Finding]:
    """`no-signal`, judged by ranking or squared error so that no threshold can hide a signal."""
    regression = problem.dataset.target.task == "regression"
    metric, rows = METRICS["rmse" if regression else "roc_auc"], problem.held_out
    chance = out_of_fold["constant"]
    if not regression:  # The folds' class shares differ, and would rank rows the wrong way.
        chance = np.full_like(chance, 1 / chance.shape[1])
    scores = {name: problem.score(metric, rows, it, None) for name, it in out_of_fold.items()}
    rivals = [name for name in scores if name != "constant" and isfinite(scores[name])]
    if not rivals:
        return []
    best = min(rivals, key=lambda name: metric.error(scores[name]))
    judged = Problem(problem.dataset, problem.folds, metric)
    # A plain signal shows in a few rows, which spares resampling them all.
    for stride in dict.fromkeys([max(1, len(rows) // FIRST_LOOK_ROWS), 1]):
        new, old = ((it[::stride], None) for it in (out_of_fold[best], chance))
        change = paired_change(judged, rows[::stride], new, old, seed=recipe.seed)
        if change.score + BEST_OF_FOUR * (change.high - change.score) < 0:
            return []
    if not isfinite(change.high) and change.score < 0:
        return []
    by_chance = problem.score(metric, rows, chance, None)
    message = (
        f"No baseline clearly beats a constant answer: the best, {_spoken(best)}, has "
        f"{metric.label} {figure(scores[best])} against {figure(by_chance)}. The columns may say "
        "nothing about the target, the labels may be out of step with their rows, or the rows may "
        "be too few to tell."
    )
    fix = "Check --target, and that no column was sorted apart from the rest. Add rows or columns."
    return [Finding("no-signal", "warning", message, fix, problem.dataset.target.names)]


def check_search_edges(
    space: Mapping[str, Any], trials: Sequence[Any], shares: Mapping[int, float], metric: Metric
) -> list[Finding]:
    """`search-edge`: the winner sits at one end of a range, toward which the scores improve."""
    by_number = {it.trial: it for it in trials if it.score is not None and isfinite(it.score)}
    if not (chosen := [by_number[number] for number in shares if number in by_number]):
        return []
    best, findings = min(chosen, key=lambda it: metric.error(it.score)), []
    for key, dimension in space.items():
        tried = [it for it in by_number.values() if _is_number(it.params.get(key))]
        ordered = all(map(_is_number, dimension.values)) and best in tried
        values = [it.params[key] for it in tried]
        if not ordered or len(set(values)) < FEWEST_TRIALS:
            continue
        low, high = min(*dimension.values, *values), max(*dimension.values, *values)
        warp = np.log if dimension.scale in ("log", "choice") and low > 0 else np.asarray
        place = (warp(best.params[key]) - warp(low)) / (warp(high) - warp(low))
        upper = place > 0.5
        near = min(place, 1 - place) <= (0 if dimension.scale == "choice" else EDGE)
        errors = [metric.error(it.score) for it in tried]
        improves = np.cov(_ranks(values), _ranks(errors))[0, 1] * (1 if upper else -1) < 0
        if not (near and improves and (wider := _beyond(key, low, high, upper))):
            continue
        message = (
            f"The best {key}, {best.params[key]:g}, is at the {'top' if upper else 'bottom'} of "
            f"the searched range, {low:g} to {high:g}, and scores improve toward that end. A "
            "better value may lie beyond it."
        )
        ends = ", ".join(np.format_float_positional(end, 4, False, False, "-") for end in wider)
        scale = dimension.scale if dimension.scale in ("int", "log") else "linear"
        setting = shlex.quote(f"search.space={{{key}: {{{scale}: [{ends}]}}}}")
        findings.append(Finding("search-edge", "note", message, f"Give --set {setting}."))
    return findings


def check_outcome(
    runner: Runner, final: Final, baselines: Mapping[str, np.ndarray]
) -> list[Finding]:
    """Without baselines only the learning curves are read, and nothing more is trained."""
    if findings := divergence_findings(final.fits):
        return findings
    findings = check_fit(runner.problem, final, baselines)
    if baselines and all(finding.code != "underfitting" for finding in findings):
        findings += check_more_data(runner, final.fits[0])
    return findings


def check_test(test: Mapping[str, Any], metric: Metric) -> list[Finding]:
    return _baseline_wins(test, metric) + _selection_gap(test, metric)


def divergence_findings(fits: Sequence[CrossFit]) -> list[Finding]:
    for fit in fits:
        if epochs := [len(state.history) for state in fit.states if state.ending == "diverged"]:
            message = (
                f"The loss stopped being finite in epoch {min(epochs)}, in {len(epochs)} of "
                f"{len(fit.states)} folds. The best weights from before that were kept."
            )
            fix = f"Lower the rate with --set train.lr={fit.recipe.train.lr / 10:g}."
            return [Finding("diverged", "error", message, fix)]
    return []


def _baseline_wins(test: Mapping[str, Any], metric: Metric) -> list[Finding]:
    versus = test["versus"]  # Our error minus the baseline's.
    name, undecided = versus["baseline"], not isfinite(versus["high"])
    if not isfinite(versus["score"]) or versus["score" if undecided else "high"] < 0:
        return []
    scores = f"{metric.label} {figure(test['baselines'][name])} against {figure(test['score'])}"
    if versus["low"] > 0:
        message = (
            f"The {_spoken(name)} baseline beat the network on the test rows, {scores}, by more "
            "than chance explains."
        )
        fix = f"Use the {_spoken(name)} model, or search for longer with --trials 40."
        return [Finding("baseline-wins", "warning", message, fix)]
    message = (
        f"The {_spoken(name)} baseline did as well as the network on the test rows: {scores}, a "
        "difference within noise."
    )
    return [Finding("baseline-wins", "note", message, "The simpler model may serve you as well.")]


def _selection_gap(test: Mapping[str, Any], metric: Metric) -> list[Finding]:
    gap, best_case = test["selection_gap"], test["high" if metric.higher_is_better else "low"]
    if not gap > FAR_FROM_SELECTION * abs(best_case - test["score"]) > 0:
        return []
    selection = test["score"] + (gap if metric.higher_is_better else -gap)
    message = (
        f"The test {metric.label}, {figure(test['score'])}, is clearly worse than the selection "
        f"score of {figure(selection)}. The search may have fitted the folds' noise, or the test "
        "rows differ from the training rows."
    )
    fix = "Quote the test score. If rows share a subject or a time, give --group or --time-column."
    return [Finding("selection-gap", "warning", message, fix)]


def _beyond(key: str, low: float, high: float, upper: bool) -> tuple[float, float] | None:
    """A range from this end outward, or None if the key can go no further."""
    end = high if upper else low
    for far in (10 * end, 2 * end, (end + 1) / 2) if upper else (end / 10,):
        far = max(1, round(far)) if isinstance(end, int) and end else far
        try:
            build({key: far})
        except InputError:
            continue
        if far > end if upper else far < end:
            return min(end, far), max(end, far)
    return None


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _ranks(values: Sequence[float]) -> np.ndarray:
    return np.searchsorted(np.sort(values), values)


def _spoken(name: str) -> str:
    return name.replace("_", " ")
