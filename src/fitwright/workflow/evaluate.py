"""Scoring a model on labelled rows."""

from pathlib import Path

import numpy as np

from fitwright.checks.scores import check_interval
from fitwright.dataset.dataset import Dataset
from fitwright.evaluation.intervals import interval
from fitwright.evaluation.metrics import METRICS, Metric, choose_metric
from fitwright.findings import Finding, worst_first
from fitwright.modalities.registry import modality_of
from fitwright.model.predictor import Predictor, unfamiliar_findings
from fitwright.record import Json
from fitwright.report.summary import plain


def scored(
    metric: Metric, rows: Dataset, predictions: np.ndarray, threshold: float | None, seed: int
) -> tuple[Json, list[Finding]]:
    """The score with its 95% interval and the other metrics; and why there is no interval."""
    found = interval(metric, rows, predictions, threshold, seed)
    more = {key: it for key, it in modality_of(rows.schema).facts().items() if key == "unit"}
    if by_step := by_step_ahead(metric, rows, predictions):
        more["by_step"] = by_step
    if rows.target.task == "multilabel":
        more["by_label"] = {
            name: metric.score(
                rows.y[:, [k]], predictions[:, [k]], rows.weights, rows.target, threshold
            )
            for k, name in enumerate(rows.target.names)
            if metric.is_built_in
        }
    result = vars(found) | {
        **more,
        "rows": len(rows),
        "meaning": metric.describe(found.score, rows.target),
        "metrics": {
            name: other.score(rows.y, predictions, rows.weights, rows.target, threshold)
            for name, other in METRICS.items()
            if rows.target.task in other.tasks
        },
    }
    return result, check_interval(found, rows, predictions)


def by_step_ahead(metric: Metric, rows: Dataset, predictions: np.ndarray) -> list[float]:
    steps = modality_of(rows.schema).steps_ahead(rows.inputs)
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    return [metric.score(rows.y[at], predictions[at], weights[at], rows.target) for at in steps]


def evaluate(predictor: Predictor, path: Path) -> Json:
    recipe, target, schema = predictor.recipe, predictor.target, predictor.schema
    metric, data = (
        choose_metric(recipe.metric, target),
        recipe.data.model_copy(update={"target": target.names}),
    )
    rows = predictor.modality.labelled(predictor.source(path), target, data)
    findings = [
        *rows.findings,
        *rows.inputs.findings,
        *predictor.profile.drift(schema, rows.inputs, rows.independent),
    ]
    findings += unfamiliar_findings(rows.inputs.unfamiliar)
    predictions = predictor.predictions(rows.inputs)
    result, unsure = scored(metric, rows, predictions, predictor.threshold, recipe.seed)
    findings += unsure + (predictor.seen.check(rows) if predictor.seen else [])
    head = {"task": target.task, "metric": metric.name, "metric_label": metric.label}
    return plain(
        head | result | {"findings": [vars(it) for it in worst_first(dict.fromkeys(findings))]}
    )
