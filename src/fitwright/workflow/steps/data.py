"""Step 1: say how the data was read and split, and audit the training rows."""

import numpy as np

from fitwright.checks.data import check_data
from fitwright.dataset.dataset import Dataset
from fitwright.findings import Finding
from fitwright.record import Json
from fitwright.report.summary import Step
from fitwright.workflow.context import RunContext
from fitwright.workflow.describe import describe_columns, describe_task


def audit(context: RunContext, reading: list[Finding], split: str) -> Step:
    problem, dataset = context.problem, context.problem.dataset
    target, metric, modality = dataset.target, problem.metric, context.modality
    findings = reading + check_data(
        dataset, problem.folds, context.recipe, own_metric=not metric.is_built_in
    )
    headline = f"Predicting {describe_task(target)} from {modality.describe()}. {split}"
    facts: Json = {
        "task": target.task,
        "target": target.names,
        "classes": target.classes,
        "positive": None if target.positive is None else target.classes[target.positive],
        "metric": metric.name,
        "metric_label": metric.label,
        "higher_is_better": metric.higher_is_better,
        "rows": len(dataset),
        "split": split,
    }
    evidence = {"columns": describe_columns(dataset.schema), "target": _distribution(dataset)}
    evidence |= modality.examples(dataset, context.recipe.seed)
    return Step("data", headline, findings, evidence, facts | modality.facts())


def _distribution(dataset: Dataset) -> Json:
    if classes := dataset.target.classes:
        return {"counts": np.bincount(dataset.y, minlength=len(classes))}
    if dataset.target.task == "multilabel":
        return {"counts": dataset.y.sum(0)}
    counts, edges = np.histogram(dataset.y[:, 0], 30)
    return {"counts": counts, "edges": edges}
