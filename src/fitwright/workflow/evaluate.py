"""Scoring a model on labelled rows."""

from pathlib import Path

import numpy as np
import polars as pl

from fitwright.checks.extremes import check_scored_extremes
from fitwright.checks.no_interval import as_one_group, explain_no_interval, missing_split_column
from fitwright.columns.schema import Schema
from fitwright.columns.spelling import infer_spellings
from fitwright.dataset.dataset import Dataset
from fitwright.errors import InputError
from fitwright.evaluation.intervals import interval
from fitwright.evaluation.metrics import METRICS, Metric, choose_metric
from fitwright.findings import Finding, worst_first
from fitwright.io.notes import ReadingNotes
from fitwright.modalities.opening import frame_of
from fitwright.modalities.registry import modality_of
from fitwright.model.predictor import Predictor, unfamiliar_findings
from fitwright.phrases import figure
from fitwright.recipe.data import DataOptions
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
        "meaning": _meaning(metric, found.score, rows, predictions),
        "metrics": {
            name: other.score(rows.y, predictions, rows.weights, rows.target, threshold)
            for name, other in METRICS.items()
            if rows.target.task in other.tasks
        },
    }
    return result, [explain_no_interval(rows, predictions)] if np.isnan(found.low) else []


def _meaning(metric: Metric, score: float, rows: Dataset, predictions: np.ndarray) -> str:
    """An RMSE is no typical miss, so the median miss is told in its place."""
    if metric is not METRICS["rmse"] or len(rows.target.names) > 1 or np.isnan(score):
        return metric.describe(score, rows.target)
    misses = np.abs(rows.y - predictions)[:, 0]
    median = np.quantile(misses, 0.5, weights=rows.weights, method="inverted_cdf")
    return f"half of the predictions of {rows.target.names[0]} are within {figure(median)}"


def by_step_ahead(metric: Metric, rows: Dataset, predictions: np.ndarray) -> list[float]:
    steps = modality_of(rows.schema).steps_ahead(rows.inputs)
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    return [metric.score(rows.y[at], predictions[at], weights[at], rows.target) for at in steps]


def evaluate(predictor: Predictor, path: Path) -> Json:
    recipe, target, schema = predictor.recipe, predictor.target, predictor.schema
    metric = choose_metric(recipe.metric, target)
    data = recipe.data.model_copy(update={"target": target.names})
    notes = ReadingNotes()
    source = predictor.source(path, notes)
    _require_plain_weights(frame_of(source), data, schema)
    rows = predictor.modality.labelled(source, target, data)
    predictions = predictor.predictions(rows.inputs)
    lacking = _lacking_split_column(predictor, rows, frame_of(source).columns)
    evidence = as_one_group(rows) if lacking else rows
    result, no_interval = scored(metric, evidence, predictions, predictor.threshold, recipe.seed)
    findings = [
        *notes.findings,
        *rows.findings,
        *rows.inputs.findings,
        *check_scored_extremes(rows, data, predictions),
        *predictor.profile.drift(schema, rows.inputs, rows.independent),
        *unfamiliar_findings(rows.inputs.unfamiliar),
        *(lacking or no_interval),
        *(predictor.seen.check(rows) if predictor.seen else []),
    ]
    head = {"task": target.task, "metric": metric.name, "metric_label": metric.label}
    return plain(
        head | result | {"findings": [vars(it) for it in worst_first(dict.fromkeys(findings))]}
    )


def _require_plain_weights(frame: pl.DataFrame, data: DataOptions, schema: Schema) -> None:
    """Training's refusal of weights such as 1,234 names a key that `evaluate` cannot change."""
    read = [column.name for column in schema.columns if column.reason != "dropped"]
    if data.weight not in frame.columns or data.weight in read:
        return
    try:
        infer_spellings(frame.select(data.weight), DataOptions(weight=data.weight))
    except InputError:
        raise InputError(
            f"The weight column {data.weight!r} cannot be read for certain. Write the weights as "
            "plain numbers, such as 1234 or 1.5."
        ) from None


def _lacking_split_column(predictor: Predictor, rows: Dataset, columns: list[str]) -> list[Finding]:
    # Arrays have no named columns, and a forecast is refused without its series and times.
    if not predictor.schema.spec.named or rows.target_time is not None:
        return []
    data = predictor.schema.resolved(predictor.recipe.data, [*rows.target.names, *columns])
    if data.group and data.group not in columns:
        otherwise = "If every row is from a different group, give --set data.group=null."
        return [missing_split_column(data.group, otherwise)]
    absent = [name for name in data.time_column if name not in columns]
    return [missing_split_column(absent[0])] if absent and predictor.modality.has_records else []
