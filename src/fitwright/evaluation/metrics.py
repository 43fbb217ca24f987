"""Metrics by name: what each suits, which way is better, and what it means in plain words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from fitwright.dataset.target import Target
from fitwright.errors import InputError, nearest_hint
from fitwright.evaluation import scores
from fitwright.evaluation.scores import ByWeights, Scored
from fitwright.phrases import figure
from fitwright.recipe.defaults import task_of_loss
from fitwright.recipe.options import Recipe

# Probabilities [rows, classes or labels], or values [rows, targets] in the target's units.
Predictions = np.ndarray
UserMetric = Callable[[np.ndarray, Predictions, np.ndarray | None], float]
# From how often each row is drawn, [draws, rows], to the score of each draw.
ByCounts = Callable[[np.ndarray], np.ndarray]

CLASSIFICATION = ("binary", "multiclass", "multilabel")
REGRESSION = ("regression",)


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    higher_is_better: bool
    tasks: tuple[str, ...]
    needs_threshold: bool  # It scores decisions, so with two classes a threshold matters.
    perfect: float  # For a user's own metric this is unknown, and errors are counted from 0.
    meaning: str  # A template for `describe`.
    bind: Callable[[Scored, np.ndarray | None], ByCounts]

    @property
    def is_built_in(self) -> bool:
        return self.tasks in (CLASSIFICATION, REGRESSION)

    @property
    def is_share(self) -> bool:
        """Whether the score is a share of rows, or of pairs of rows."""
        return self.needs_threshold or (self.tasks == CLASSIFICATION and self.perfect == 1)

    def score(
        self,
        y: np.ndarray,
        predicted: Predictions,
        weights: np.ndarray | None,
        target: Target,
        threshold: float | None = None,
    ) -> float:
        """NaN where the metric is undefined or a prediction is not finite."""
        by_counts = self.resampler(y, predicted, weights, target, threshold)
        return float(by_counts(np.ones((1, len(y))))[0])

    def resampler(
        self,
        y: np.ndarray,
        predicted: Predictions,
        weights: np.ndarray | None,
        target: Target,
        threshold: float | None,
    ) -> ByCounts:
        predicted = np.asarray(predicted, dtype=np.float64)
        if len(y) == 0 or not np.isfinite(predicted).all():
            return lambda counts: np.full(len(counts), np.nan)
        if target.task == "multilabel" and self.is_built_in:
            return self._over_labels(y, predicted, weights, threshold)
        if target.task == "regression":
            y, predicted = y.reshape(len(y), -1), predicted.reshape(len(y), -1)
        return self.bind(Scored(y, predicted, target.positive, threshold), weights)

    def _over_labels(
        self, y: np.ndarray, predicted: Predictions, weights: np.ndarray | None, cut: float | None
    ) -> ByCounts:
        """The mean of the two-class score over the labels for which it is defined."""
        scorers = [
            self.bind(Scored(own.astype(np.intp), np.column_stack([1 - p, p]), 1, cut), weights)
            for own, p in zip(y.T, predicted.T, strict=True)
        ]

        def score(counts: np.ndarray) -> np.ndarray:
            each = np.column_stack([scorer(counts) for scorer in scorers])
            with np.errstate(invalid="ignore"):
                return scores.mean_where(each, ~np.isnan(each))

        return score

    def error(self, score: float) -> float:
        """The score turned so that lower is better and 0 is perfect."""
        return self.perfect - score if self.higher_is_better else score - self.perfect

    def ranking_error(self, score: float) -> float:
        """Infinite where the score is undefined, so that it ranks last."""
        return self.error(score) if np.isfinite(score) else np.inf

    def describe(self, score: float, target: Target) -> str:
        """What the score means, as a clause that can follow it."""
        if np.isnan(score):
            return "it is not defined on these rows"
        meaning, label, other = self.meaning, "a given class", "another class"
        if (positive := target.positive) is not None:
            label, other = repr(target.classes[positive]), repr(target.classes[1 - positive])
        elif target.task == "multilabel" and self.is_built_in:
            meaning, label, other = f"on average over the labels, {meaning}", "'yes'", "'no'"
        return meaning.format(
            value=figure(score),
            share=f"{score:.1%}",
            chance=f"{np.exp(-abs(score)):.1%}",
            label=label,
            other=other,
            target=", ".join(target.names),
        )


def _bind_arithmetic(
    arithmetic: Callable[[Scored], ByWeights], scored: Scored, weights: np.ndarray | None
) -> ByCounts:
    with np.errstate(over="ignore"):
        by_weights = arithmetic(scored)

    def score(counts: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return by_weights(counts if weights is None else counts * weights)

    return score


def _bind_function(function: UserMetric, scored: Scored, weights: np.ndarray | None) -> ByCounts:
    def score(counts: np.ndarray) -> float:
        # Rows are really repeated, since the function may ignore its weights.
        rows = np.repeat(np.arange(len(counts)), counts.astype(np.intp))
        drawn = None if weights is None else weights[rows]
        return float(function(scored.y[rows], scored.predicted[rows], drawn))

    return lambda counts: np.array([score(draw) for draw in counts])


def _metric(
    name: str,
    label: str,
    perfect: Literal[0, 1],
    reads: Literal["decisions", "probabilities", "values"],
    arithmetic: Callable[[Scored], ByWeights],
    meaning: str,
) -> Metric:
    tasks = REGRESSION if reads == "values" else CLASSIFICATION
    bind = partial(_bind_arithmetic, arithmetic)
    return Metric(name, label, perfect == 1, tasks, reads == "decisions", perfect, meaning, bind)


# fmt: off
METRICS: dict[str, Metric] = {metric.name: metric for metric in (
    _metric("accuracy", "accuracy", 1, "decisions", scores.accuracy,
            "{share} of rows are given the right class"),
    _metric("balanced_accuracy", "balanced accuracy", 1, "decisions", scores.balanced_accuracy,
            "averaged over the classes, {share} of rows are given the right class"),
    _metric("log_loss", "log loss", 0, "probabilities", scores.log_loss,
            "the true class is typically given a probability of {chance}"),
    _metric("brier", "Brier score", 0, "probabilities", scores.brier,
            "the mean squared error of the probabilities is {value}, where 0 is perfect"),
    _metric("roc_auc", "ROC AUC", 1, "probabilities", partial(scores.by_ranking, scores.roc_area),
            "a row of {label} scores higher than a row of {other} {share} of the time; "
            "chance is 50%"),
    _metric("average_precision", "average precision", 1, "probabilities",
            partial(scores.by_ranking, scores.precision_area),
            "averaged over thresholds, {share} of the rows flagged as {label} are right"),
    _metric("precision", "precision", 1, "decisions", partial(scores.by_class, scores.precision_of),
            "{share} of the rows flagged as {label} are right"),
    _metric("recall", "recall", 1, "decisions", partial(scores.by_class, scores.recall_of),
            "{share} of the rows of {label} are found"),
    _metric("false_positive_rate", "false-positive rate", 0, "decisions",
            partial(scores.by_class, scores.false_positive_rate_of),
            "{share} of the other rows are wrongly flagged as {label}"),
    _metric("f1", "F1", 1, "decisions", partial(scores.by_class, scores.f1_of),
            "precision and recall for {label} have a harmonic mean of {share}"),
    _metric("rmse", "RMSE", 0, "values", scores.rmse,
            "predictions of {target} are off by {value} in root mean square"),
    _metric("mae", "MAE", 0, "values", scores.mae,
            "predictions of {target} are off by {value} on average"),
    _metric("r2", "R²", 1, "values", scores.r2,
            "the model explains {share} of the variance of {target}"),
)}
# fmt: on
DEFAULT_METRICS = {
    "binary": "roc_auc",
    "multiclass": "log_loss",
    "multilabel": "roc_auc",
    "regression": "rmse",
}


def choose_metric(name: str | None, target: Target) -> Metric:
    metric = _named(DEFAULT_METRICS[target.task] if name is None else name)
    if target.task not in metric.tasks:
        suitable = ", ".join(m.name for m in METRICS.values() if target.task in m.tasks)
        raise InputError(
            f"The metric {metric.name} does not suit a {target.task} task. Choose from {suitable}."
        )
    return metric


def task_of(recipe: Recipe) -> Literal["classification", "regression"] | None:
    """Regression for a forecast. Otherwise the task that the metric, or else the loss, implies."""
    if recipe.data.predicts_numbers:
        return "regression"
    if recipe.metric is None:
        return task_of_loss(recipe)
    return "regression" if _named(recipe.metric).tasks == REGRESSION else "classification"


def custom_metric(function: UserMetric, name: str, higher_is_better: bool) -> Metric:
    """Wrap `function(y, predicted, weights)`; `weights` is None for unweighted rows."""
    better = "higher" if higher_is_better else "lower"
    return Metric(
        name=name,
        label=name,
        higher_is_better=higher_is_better,
        tasks=CLASSIFICATION + REGRESSION,
        needs_threshold=False,
        perfect=0,
        meaning=f"your own metric, for which {better} is better",
        bind=partial(_bind_function, function),
    )


def _named(name: str) -> Metric:
    if name not in METRICS:
        raise InputError(f"There is no metric {name!r}. {nearest_hint(name, METRICS)}")
    return METRICS[name]
