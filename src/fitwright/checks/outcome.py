"""What the results say: of the baselines, the search and the final fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite

import numpy as np
from scipy.stats import rankdata

from fitwright.checks.advice import advise
from fitwright.checks.fit import check_fit, check_more_data
from fitwright.checks.trend import check_trend
from fitwright.errors import InputError
from fitwright.evaluation.metrics import METRICS, Metric
from fitwright.findings import Finding
from fitwright.learners.network.cross_fit import CrossFit
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.runner import Runner
from fitwright.phrases import figure, listed, setting
from fitwright.recipe.keys import Values, build, flatten
from fitwright.recipe.options import Recipe, SearchOptions
from fitwright.selection.final import Final
from fitwright.selection.out_of_fold import paired_change
from fitwright.selection.search.journal import Trial
from fitwright.selection.search.space import Dimension

BEST_OF_FOUR = 1.25  # Widens a 95% interval, since the best of four baselines is the one tested.
FIRST_LOOK_ROWS = 2_000
LARGE_GAIN, FEWEST_FOR_A_GAIN = 0.8, 30  # An RMSE over a constant's, and the rows to trust it on.
EDGE, FEWEST_TRIALS = 0.1, 3


def check_signal(
    problem: Problem, out_of_fold: Mapping[str, np.ndarray], recipe: Recipe
) -> list[Finding]:
    """`no-signal`, by ROC AUC or RMSE, so that no threshold can hide a signal.

    `out_of_fold` holds the predictions of a `constant`, and of the baselines or the `model`.
    """
    data = problem.dataset
    names, metric = data.target.names, METRICS["rmse"]
    if data.target.task != "regression":
        # The folds' class shares differ, and would rank rows the wrong way.
        flat = np.full_like(out_of_fold["constant"], 1 / out_of_fold["constant"].shape[1])
        metric, out_of_fold = METRICS["roc_auc"], {**out_of_fold, "constant": flat}
    problem = replace(problem, metric=metric)
    if evidence := _lack_of_signal(problem, out_of_fold, recipe.seed):
        message = (
            f"{evidence}. The columns may say nothing about the target, the labels may be out of "
            "step with their rows, or the rows may be too few to tell."
        )
        fix = (
            "Check that the target is the right column, and that no column was sorted apart from "
            "the rest. Add rows or columns."
        )
        return [Finding("no-signal", "warning", message, fix, names)]
    if len(names) == 1:
        return []
    unlearnt = {}
    for k, name in enumerate(names):  # A mean over the targets would hide one that fails.
        alone = replace(problem, dataset=replace(data, y=data.y[:, [k]]))
        own = {learner: predicted[:, [k]] for learner, predicted in out_of_fold.items()}
        if evidence := _lack_of_signal(alone, own, recipe.seed):
            unlearnt[name] = evidence
    if not unlearnt:
        return []
    first = next(iter(unlearnt))
    message = (
        f"The columns may say nothing about {listed(map(repr, unlearnt))}, which the mean score "
        f"over all targets hides. For {first!r}: {unlearnt[first]}."
    )
    fix = "Do not rely on these predictions. Leave those targets out, or add rows or columns."
    return [Finding("no-signal", "warning", message, fix, tuple(unlearnt))]


def _lack_of_signal(problem: Problem, out_of_fold: Mapping[str, np.ndarray], seed: int) -> str:
    """The evidence in a sentence, or nothing if something beats the constant."""
    metric, rows = problem.metric, problem.held_out
    scores = {name: problem.score(metric, rows, it, None) for name, it in out_of_fold.items()}
    others = [name for name in scores if name != "constant" and isfinite(scores[name])]
    if not others:
        return ""
    best = min(others, key=lambda name: metric.error(scores[name]))
    # A wandering series has few independent periods, so even a large gain has a wide interval.
    is_large = metric.name == "rmse" and scores[best] < LARGE_GAIN * scores["constant"]
    if is_large and len(rows) >= FEWEST_FOR_A_GAIN:
        return ""
    # A plain signal shows in a few rows, which spares resampling them all.
    for stride in dict.fromkeys([max(1, len(rows) // FIRST_LOOK_ROWS), 1]):
        new, old = ((out_of_fold[name][::stride], None) for name in (best, "constant"))
        change = paired_change(problem, rows[::stride], new, old, seed=seed, rough=True)
        if change.score + BEST_OF_FOUR * (change.high - change.score) < 0:
            return ""
    if not isfinite(change.high) and change.score < 0:
        return ""
    subject = f"No baseline clearly beats a constant: the best, {best.replace('_', ' ')},"
    if best == "model":
        subject = "The model does not clearly beat a constant: out of fold it"
    return (
        f"{subject} has {metric.label} {figure(scores[best])} against {figure(scores['constant'])}"
    )


def check_model_signal(problem: Problem, out_of_fold: np.ndarray, recipe: Recipe) -> list[Finding]:
    """The same for a command that fits no baselines."""
    data = problem.dataset
    constant = np.ones_like(out_of_fold)
    if data.target.task == "regression":
        means = [data.y[fold.train].mean(0) for fold in problem.folds]
        constant = np.repeat(means, [len(fold.valid) for fold in problem.folds], axis=0)
    return check_signal(problem, {"constant": constant, "model": out_of_fold}, recipe)


def check_search_edges(
    space: Mapping[str, Dimension],
    trials: Sequence[Trial],
    shares: Mapping[int, float],
    metric: Metric,
    search: SearchOptions,
) -> list[Finding]:
    """`search-edge`: the winner sits at one end of a range, toward which the scores improve."""
    by_number, errors = {}, {}
    for trial in trials:
        if trial.score is not None and isfinite(trial.score):
            by_number[trial.trial], errors[trial.trial] = trial, metric.error(trial.score)
    if not (chosen := [number for number in shares if number in errors]):
        return []
    best, findings = by_number[min(chosen, key=errors.__getitem__)], []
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
        ranks = rankdata([values, [errors[it.trial] for it in tried]], "min", axis=1)
        improves = np.cov(ranks)[0, 1] * (1 if upper else -1) < 0
        if not (near and improves and (wider := _beyond(key, low, high, upper))):
            continue
        message = (
            f"The best {key}, {best.params[key]:g}, is at the {'top' if upper else 'bottom'} of "
            f"the searched range, {low:g} to {high:g}, and scores improve toward that end. A "
            "better value may lie beyond it."
        )
        moved = flatten(search.space) | {key: _written(wider, dimension.scale, search.method)}
        fix = f"Give {setting('search.space', moved)}."
        findings.append(Finding("search-edge", "note", message, fix))
    return findings


def check_outcome(
    runner: Runner, final: Final, baselines: Mapping[str, np.ndarray], asked: Recipe
) -> list[Finding]:
    """`asked` is the recipe as the user gave it. Without baselines, nothing more is trained."""
    problem, networks = runner.problem, final.networks
    if findings := divergence_findings(problem, networks.fits):
        return findings
    findings = check_trend(problem, final, asked) or check_fit(problem, networks, baselines)
    if not baselines:
        return findings + check_model_signal(problem, final.out_of_fold.predictions(problem), asked)
    if all(finding.code != "underfitting" for finding in findings):
        findings += check_more_data(runner, networks.fits[0])
    return findings


def divergence_findings(problem: Problem, fits: Sequence[CrossFit]) -> list[Finding]:
    for fit in fits:
        if epochs := [len(state.history) for state in fit.states if state.ending == "diverged"]:
            message = (
                f"The loss stopped being finite in epoch {min(epochs)}, in {len(epochs)} of "
                f"{len(fit.states)} folds. The best weights from before that were kept."
            )
            fix = advise(problem, fit.recipe, {"train.lr": _rounded(fit.recipe.train.lr / 10)})
            return [Finding("diverged", "error", message, fix)]
    return []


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


def _written(ends: tuple[float, float], scale: str, method: str) -> list[float] | Values:
    """A range for `search.space`. A grid gets three values, so that it does not outgrow a limit."""
    low, high = map(_rounded, ends)
    if method == "grid":
        middle = (low + high) // 2 if isinstance(low + high, int) else _rounded((low + high) / 2)
        return sorted({low, middle, high})
    return {scale if scale in ("int", "log") else "linear": [low, high]}


def _rounded(value: float) -> float:
    return value if isinstance(value, int) else float(f"{value:.4g}")


def _is_number(value: object) -> bool:
    return type(value) in (int, float)
