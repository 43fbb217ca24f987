"""Step 1: say how the data was read and split, and audit the training rows."""

import numpy as np

from fitwright.checks.data import check_data
from fitwright.data.dataset import Dataset
from fitwright.data.signals.spacing import spoken
from fitwright.findings import Finding
from fitwright.report.gallery import examples
from fitwright.report.summary import Json, Step
from fitwright.workflow.describe import describe_columns, describe_inputs, describe_task
from fitwright.workflow.work import Work


def audit(work: Work, reading: list[Finding], split: str) -> Step:
    problem, dataset = work.problem, work.problem.dataset
    target, metric = dataset.target, problem.metric
    findings = reading + check_data(
        dataset, problem.folds, work.recipe, own_metric=not metric.is_built_in
    )
    headline = f"Predicting {describe_task(target)} from {describe_inputs(dataset.schema)}. {split}"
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
    evidence: Json = {"columns": describe_columns(dataset.schema), "target": _distribution(dataset)}
    if form := dataset.schema.form:
        facts |= {"kind": form.kind, "unit": form.unit}
        evidence |= {"gallery": examples(dataset, work.recipe.seed), "arrays": not form.named}
    if form and (outlook := form.outlook):
        step, span = (spoken(outlook.spacing, steps) for steps in (1, outlook.horizon))
        ahead = {"horizon": outlook.horizon, "window": form.size[0], "step": step, "span": span}
        facts["forecast"] = ahead
    return Step("data", headline, findings, evidence, facts)


def _distribution(dataset: Dataset) -> Json:
    if classes := dataset.target.classes:
        return {"counts": np.bincount(dataset.y, minlength=len(classes))}
    if dataset.target.task == "multilabel":
        return {"counts": dataset.y.sum(0)}
    counts, edges = np.histogram(dataset.y[:, 0], 30)
    return {"counts": counts, "edges": edges}
