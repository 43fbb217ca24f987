"""Scoring a model on labelled rows."""

from pathlib import Path

import numpy as np
import polars as pl

from fitwright.checks.scores import check_interval
from fitwright.data.dataset import Dataset, labelled
from fitwright.data.inputs import Sequences
from fitwright.data.signals.prepare import labelled_signals
from fitwright.data.signals.windows import labelled_windows
from fitwright.evaluation.intervals import interval
from fitwright.evaluation.metrics import METRICS, Metric, choose_metric
from fitwright.findings import Finding, worst_first
from fitwright.model.predictor import Predictor, unfamiliar_findings
from fitwright.report.summary import Json, plain


def scored(
    metric: Metric, rows: Dataset, predictions: np.ndarray, threshold: float | None, seed: int
) -> tuple[Json, list[Finding]]:
    """The score with its 95% interval and the other metrics; and why there is no interval."""
    found = interval(metric, rows, predictions, threshold, seed)
    more: Json = {"unit": rows.schema.form.unit} if rows.schema.form else {}
    if rows.due is not None:
        more["by_step"] = by_step_ahead(metric, rows, predictions)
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
    sequences = rows.inputs.signals
    assert isinstance(sequences, Sequences) and sequences.place is not None
    order = np.argsort(sequences.place, kind="stable")
    steps = np.split(order, np.searchsorted(sequences.place[order], range(1, sequences.places)))
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    return [metric.score(rows.y[at], predictions[at], weights[at], rows.target) for at in steps]


def evaluate(predictor: Predictor, path: Path) -> Json:
    recipe, target, schema = predictor.recipe, predictor.target, predictor.schema
    metric, rows = choose_metric(recipe.metric, target), _labelled(predictor, path)
    independent = rows.independent if schema.form else None
    findings = [
        *rows.findings,
        *rows.inputs.findings,
        *predictor.profile.drift(schema, rows.inputs, independent),
    ]
    findings += unfamiliar_findings(rows.inputs.unfamiliar)
    predictions = predictor.predictions(rows.inputs)
    result, unsure = scored(metric, rows, predictions, predictor.threshold, recipe.seed)
    findings += unsure + (predictor.seen.check(rows) if predictor.seen else [])
    head = {"task": target.task, "metric": metric.name, "metric_label": metric.label}
    return plain(
        head | result | {"findings": [vars(it) for it in worst_first(dict.fromkeys(findings))]}
    )


def _labelled(predictor: Predictor, path: Path) -> Dataset:
    source, schema, target = predictor.source(path), predictor.schema, predictor.target
    data = predictor.recipe.data.model_copy(update={"target": target.names})
    if not isinstance(source, pl.DataFrame):
        # An estimator's weights and groups came beside its arrays, and are in no file.
        beside = [] if schema.form and schema.form.named else ["weight", "group"]
        data = data.model_copy(update=dict.fromkeys(beside))
        columns = [*target.names, *source.frame.columns]
        return labelled_signals(source, schema, target, schema.resolved(data, columns))
    if schema.form:
        return labelled_windows(source, schema, target, data)
    return labelled(source, schema, target, schema.resolved(data, source.columns))
