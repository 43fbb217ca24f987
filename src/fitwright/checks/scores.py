"""Whether a score on unseen rows can be trusted, and whether it beats every baseline's."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite

import numpy as np

from fitwright.dataset.dataset import Dataset
from fitwright.dataset.split import forward_options
from fitwright.evaluation.independence import FEWEST, independent_units
from fitwright.evaluation.intervals import TAIL, Interval, paired_interval
from fitwright.evaluation.metrics import Metric
from fitwright.findings import Finding
from fitwright.modalities.registry import modality_of
from fitwright.phrases import counted, figure
from fitwright.recipe.options import Recipe
from fitwright.selection.out_of_fold import Decided

FAR_FROM_SELECTION = 1.5  # In half-intervals of the test score; the selection score is noisy too.
AHEAD = 0.95  # A baseline's error over the model's that is worth a warning without an interval.


@dataclass(frozen=True)
class Standing:
    """The model among the baselines on the test rows. Differences are its error minus theirs."""

    score: float
    baselines: dict[str, float]  # Their scores, the best out of fold first.
    versus: Interval  # Against that first one.
    beaten_by: list[str]  # Clearly, allowing for how many were compared. The best first.
    beats_constant: bool | None  # Clearly. None if there is no telling.

    @classmethod
    def of(
        cls, metric: Metric, rows: Dataset, ours: Decided, theirs: Mapping[str, Decided], seed: int
    ) -> "Standing":
        def score(predicted: np.ndarray, threshold: float | None) -> float:
            return metric.score(rows.y, predicted, rows.weights, rows.target, threshold)

        def against(name: str, tail: float) -> Interval:
            other = theirs[name]
            return paired_interval(
                metric, rows, ours[0], other[0], ours[1], other[1], seed=seed, tail=tail
            )

        own, scores = score(*ours), {name: score(*it) for name, it in theirs.items()}
        ahead = _ahead_of(own, scores, metric)
        beaten_by = [name for name in ahead if against(name, TAIL / len(theirs)).low > 0]
        worst_case = against("constant", 2 * TAIL).high  # One-sided, at 95%.
        beats_constant = bool(worst_case < 0) if isfinite(worst_case) else None
        return cls(own, scores, against(next(iter(theirs)), TAIL), beaten_by, beats_constant)


def _ahead_of(score: float, baselines: Mapping[str, float], metric: Metric) -> list[str]:
    ranked = sorted(baselines, key=lambda name: metric.ranking_error(baselines[name]))
    return [name for name in ranked if metric.error(baselines[name]) < metric.error(score)]


def check_baselines(standing: Standing, metric: Metric, remedy: str) -> list[Finding]:
    """`remedy` says how a better network may be found."""

    def scores(name: str) -> str:
        return f"{metric.label} {figure(standing.baselines[name])} against {figure(standing.score)}"

    def wins(name: str, certainty: str = "") -> list[Finding]:
        spoken = name.replace("_", " ")
        message = (
            f"The {spoken} baseline beat the network on the test rows, {scores(name)}{certainty}."
        )
        return [Finding("baseline-wins", "warning", message, remedy)]

    if standing.beaten_by:
        return wins(standing.beaten_by[0], ", by more than chance explains")
    ahead = _ahead_of(standing.score, standing.baselines, metric)
    if ahead and not isfinite(standing.versus.high):
        error, theirs = metric.error(standing.score), metric.error(standing.baselines[ahead[0]])
        if "constant" in ahead or 0 <= theirs < AHEAD * error:
            return wins(ahead[0])
    if standing.beats_constant is False:
        message = (
            "On the test rows, the network is not clearly better than a constant answer, which has "
            f"{scores('constant')}."
        )
        fix = "Do not rely on this model. Add rows, or columns that say more about the target."
        return [Finding("baseline-wins", "warning", message, fix)]
    if ahead or standing.versus.high >= 0:
        name = (ahead or list(standing.baselines))[0]
        message = (
            f"The {name.replace('_', ' ')} baseline did as well as the network on the test rows: "
            f"{scores(name)}, a difference that chance may explain."
        )
        return [Finding("baseline-wins", "note", message, "A simpler model may serve you as well.")]
    return []


def check_interval(found: Interval, rows: Dataset, predicted: np.ndarray) -> list[Finding]:
    if isfinite(found.low):
        return []
    units = independent_units(rows, predicted)
    if units.enough:
        cause, fix = "they hold too few rows of a class, or too little variety", "Score more rows."
    else:
        worth = counted(round(units.worth), f"independent {units.noun}")
        cause = f"they count as {worth}, and an interval needs {FEWEST[units.noun]}"
        fix = (
            "Score a longer stretch of time."
            if units.noun == "period"
            else f"Score more {units.noun}s."
        )
    if units.noun == "period" and not units.enough:
        cause = f"errors that are close in time are alike, so {cause}"
    message = f"The scored rows are too few for an interval: {cause}. The score may be far off."
    return [Finding("no-interval", "warning", message, fix)]


def check_selection_gap(
    test: Interval, selection: float, metric: Metric, train: Dataset, recipe: Recipe, trials: int
) -> list[Finding]:
    gap = metric.error(test.score) - metric.error(selection)
    best_case = test.high if metric.higher_is_better else test.low
    if not gap > FAR_FROM_SELECTION * abs(best_case - test.score) > 0:
        return []
    cause = "The test rows differ from the training rows"
    if train.times is not None:
        cause = "Later rows are harder to predict than earlier ones"
    if trials:
        cause += ", or the search has fitted the folds' noise"
    message = (
        f"The test {metric.label}, {figure(test.score)}, is clearly worse than the selection "
        f"score of {figure(selection)}. {cause}."
    )
    fix = "Quote the test score."
    is_random = train.times is None and not (recipe.data.group or recipe.data.fold_column)
    if is_random and modality_of(train.schema).has_records:
        in_time = " ".join(["--time-column COLUMN", *forward_options(recipe.validation)])
        fix += f" If rows share a subject, give --group COLUMN. If a time, give {in_time}."
    return [Finding("selection-gap", "warning", message, fix)]
