"""Whether a score on unseen rows can be trusted, and whether it beats every baseline's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import isfinite

import numpy as np

from fitwright.dataset.dataset import Dataset
from fitwright.dataset.split import forward_options
from fitwright.evaluation.intervals import TAIL, Interval, paired_interval
from fitwright.evaluation.metrics import METRICS, REGRESSION, Metric
from fitwright.findings import Finding
from fitwright.modalities.registry import modality_of
from fitwright.phrases import figure, listed
from fitwright.recipe.options import Recipe
from fitwright.selection.out_of_fold import Decided

FAR_FROM_VALIDATION = 1.5  # In half-intervals of the test score; the validation score is noisy too.
# By what share one error exceeds another.
NOTICEABLY, WELL, DOUBLE = 0.05, 0.1, 1.0
BY_CHANCE = 3  # Over the root of the test rows, the share that equal models seldom differ by.
TELLING_GAP = 0.2  # Between two classifiers, as a share of a constant's error.


@dataclass(frozen=True)
class Standing:
    """The model among the baselines on the test rows. Differences are its error minus theirs."""

    rows: int
    score: float
    baselines: dict[str, float]  # Their scores, the best out of fold first.
    versus: Interval  # Against that first one.
    beaten_by: list[str]  # Clearly. The best first.
    beats_constant: bool  # Clearly; or by a good margin, where there is no interval.

    @classmethod
    def of(
        cls, metric: Metric, rows: Dataset, ours: Decided, theirs: Mapping[str, Decided], seed: int
    ) -> "Standing":
        def score(decided: Decided) -> float:
            return metric.score(rows.y, decided[0], rows.weights, rows.target, decided[1])

        def against(name: str, tail: float) -> Interval:
            other = theirs[name]
            return paired_interval(
                metric, rows, ours[0], other[0], ours[1], other[1], seed=seed, tail=tail
            )

        own, scores = score(ours), {name: score(it) for name, it in theirs.items()}
        favourite = next(iter(theirs))
        versus = against(favourite, TAIL)
        # The favourite was picked before the test, so only the others need Bonferroni's rule.
        beaten_by = [
            name
            for name in _ahead_of(own, scores, metric)
            if (versus if name == favourite else against(name, TAIL / len(theirs))).low > 0
        ]
        worst_case = against("constant", 2 * TAIL).high  # One-sided, at 95%.
        if isfinite(worst_case):
            return cls(len(rows), own, scores, versus, beaten_by, worst_case < 0)
        leads = _exceeds(scores["constant"], own, WELL, metric) or not isfinite(own)
        return cls(len(rows), own, scores, versus, beaten_by, leads)


def _ahead_of(score: float, baselines: Mapping[str, float], metric: Metric) -> list[str]:
    ranked = sorted(baselines, key=lambda name: metric.ranking_error(baselines[name]))
    return [name for name in ranked if metric.error(baselines[name]) < metric.error(score)]


def _exceeds(score: float, other: float, share: float, metric: Metric) -> bool:
    """Whether the error of `score` exceeds that of `other` by this share."""
    if metric.name == "r2":  # Its error is on the scale of squares.
        share = (1 + share) ** 2 - 1
    return metric.error(score) - metric.error(other) > share * abs(metric.error(other))


def _is_telling(score: float, other: float, constant: float, metric: Metric) -> bool:
    """One more wrong row can double a good classifier's error, so its ratio alone says little."""
    gap = metric.error(score) - metric.error(other)
    return metric.tasks == REGRESSION or gap > TELLING_GAP * abs(metric.error(constant))


def check_baselines(
    standing: Standing, metric: Metric, remedy: Callable[[str], str]
) -> list[Finding]:
    """`remedy` takes the baseline that won, and says how a better model may be found."""
    own, scores, constant = standing.score, standing.baselines, standing.baselines["constant"]

    def compared(name: str, verb: str) -> str:
        return (
            f"The {name.replace('_', ' ')} baseline {verb} the model on the test rows: "
            f"{metric.label} {figure(scores[name])} against {figure(own)}"
        )

    ahead = _ahead_of(own, scores, metric)
    # A wide gap counts whatever the interval, so that more rows never soften the verdict.
    wide = max(WELL, BY_CHANCE / standing.rows**0.5)
    winners = [
        name
        for name in ahead
        if name in standing.beaten_by
        or (
            _exceeds(own, scores[name], wide, metric)
            and _is_telling(own, scores[name], constant, metric)
        )
    ]
    if not standing.beats_constant:
        verb = "is worse" if "constant" in ahead else "is not clearly better"
        message = (
            f"On the test rows the model {verb} than a constant prediction: {metric.label} "
            f"{figure(own)} against the constant's {figure(constant)}."
        )
        fix = "Add rows, or columns that say more about the target."
        if winners and _exceeds(constant, scores[winners[0]], WELL, metric):
            message += f" {compared(winners[0], 'beat')}."
            fix = remedy(winners[0])
        return [Finding("baseline-wins", "warning", message, f"Do not rely on this model. {fix}")]
    if winners:
        certainty = ", by more than chance explains" if winners[0] in standing.beaten_by else ""
        message = f"{compared(winners[0], 'beat')}{certainty}."
        return [Finding("baseline-wins", "warning", message, remedy(winners[0]))]
    if not ahead and not standing.versus.high >= 0:
        return []
    name = (ahead or list(scores))[0]
    is_ahead = _exceeds(own, scores[name], NOTICEABLY, metric)
    message = (
        f"{compared(name, 'was ahead of' if is_ahead else 'did as well as')}, a difference that "
        "chance may explain."
    )
    return [Finding("baseline-wins", "note", message, "A simpler model may serve you as well.")]


def check_each_target(
    rows: Dataset, ours: np.ndarray, constant: np.ndarray, seed: int
) -> list[Finding]:
    """Among several targets, those on which the model is hardly better than a constant."""
    if len(rows.target.names) == 1:
        return []
    metric, failing = METRICS["rmse" if rows.target.task == "regression" else "roc_auc"], {}
    for k, name in enumerate(rows.target.names):
        alone, pair = replace(rows, y=rows.y[:, [k]]), (ours[:, [k]], constant[:, [k]])
        own, theirs = (metric.score(alone.y, it, rows.weights, rows.target) for it in pair)
        if not isfinite(own) or _exceeds(theirs, own, 2 * WELL, metric):
            continue
        if not paired_interval(metric, alone, *pair, seed=seed, tail=2 * TAIL).high < 0:
            failing[name] = f"{name!r} ({metric.label} {figure(own)} against {figure(theirs)})"
    if not failing:
        return []
    message = (
        "On the test rows the model is not clearly better than a constant prediction for "
        f"{listed(failing.values(), 3)}. The mean score over all targets hides this."
    )
    fix = "Do not rely on these predictions. Leave those targets out, or add rows or columns."
    return [Finding("no-signal", "warning", message, fix, tuple(failing))]


def check_selection_gap(
    test: Interval,
    validation: float,
    constant: float,
    metric: Metric,
    train: Dataset,
    recipe: Recipe,
    trials: int,
) -> list[Finding]:
    """`validation` is the model's score out of fold, and `constant` a constant's on the test."""
    if isfinite(test.low):
        reach = test.high - test.score if metric.higher_is_better else test.score - test.low
        gap = metric.error(test.score) - metric.error(validation)
        is_far = gap > FAR_FROM_VALIDATION * reach > 0
    else:
        is_far = _exceeds(test.score, validation, DOUBLE, metric) and _is_telling(
            test.score, validation, constant, metric
        )
    if not is_far:
        return []
    cause = "The test rows may be harder by chance, or may differ from the training rows"
    if train.times is not None:
        cause = "What decides the target may have changed over time"
    if trials:
        cause += ", or the search may have overfitted the folds"
    message = (
        f"The test {metric.label}, {figure(test.score)}, is much worse than the validation "
        f"score of {figure(validation)}. {cause}."
    )
    fix = "Quote the test score."
    is_random = train.times is None and not (recipe.data.group or recipe.data.fold_column)
    if is_random and modality_of(train.schema).has_records:
        in_time = " ".join(["--time-column COLUMN", *forward_options(recipe.validation)])
        fix += f" If rows share a subject, give --group COLUMN. If a time, give {in_time}."
    return [Finding("selection-gap", "warning", message, fix)]
