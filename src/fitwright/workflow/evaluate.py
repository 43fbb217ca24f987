"""Scoring a model on labelled rows."""

from pathlib import Path

import numpy as np
import polars as pl

from fitwright.data.cells import resolve_columns
from fitwright.data.dataset import Dataset, labelled
from fitwright.evaluation.intervals import interval
from fitwright.evaluation.metrics import METRICS, Metric, choose_metric
from fitwright.model.predictor import Predictor, unfamiliar_findings
from fitwright.report.summary import Json, plain


def scored(
    metric: Metric, rows: Dataset, predictions: np.ndarray, threshold: float | None, seed: int
) -> Json:
    """The score with its 95% interval, and every other metric that suits the task."""
    found = interval(metric, rows, predictions, threshold, seed)
    return vars(found) | {
        "rows": len(rows),
        "meaning": metric.describe(found.score, rows.target),
        "metrics": {
            name: other.score(rows.y, predictions, rows.weights, rows.target, threshold)
            for name, other in METRICS.items()
            if rows.target.task in other.tasks
        },
    }


def evaluate(predictor: Predictor, path: Path) -> Json:
    recipe, target = predictor.recipe, predictor.target
    metric, frame = choose_metric(recipe.metric, target), predictor.table(path)
    # A column may have been given by its place in the training file, or in another case.
    names = [*(column.name for column in predictor.schema.columns), *frame.columns]
    options = resolve_columns(pl.DataFrame(schema=dict.fromkeys(names, pl.String)), recipe.data)
    rows = labelled(frame, predictor.schema, target, options)
    findings = [*rows.findings, *predictor.profile.drift(predictor.schema, rows.inputs)]
    findings += unfamiliar_findings(rows.inputs.unfamiliar)
    predictions = predictor.predictions(rows.inputs)
    result = scored(metric, rows, predictions, predictor.threshold, recipe.seed)
    head = {"task": target.task, "metric": metric.name, "metric_label": metric.label}
    return plain(head | result | {"findings": [vars(finding) for finding in findings]})
