"""Saying how a file was read."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fitwright.data.kinds import infer_schema
from fitwright.data.names import resolve_columns
from fitwright.data.opening import frame_of, open_source
from fitwright.data.phrases import counted
from fitwright.data.schema import Schema
from fitwright.data.signals.forecast import prepare_forecast
from fitwright.data.signals.sequences import SequenceSet
from fitwright.data.spelling import infer_spellings
from fitwright.data.target import Target, infer_target
from fitwright.evaluation.metrics import task_of
from fitwright.recipe.options import Recipe
from fitwright.report.summary import Json
from fitwright.report.verdict import task_phrase

EXAMPLES = 4


def inspect(path: Path, recipe: Recipe) -> Json:
    opened = open_source(path, recipe.data)
    source, options = opened.source, opened.settled(recipe.data)
    frame = frame_of(source)
    options = resolve_columns(frame, options)
    spellings = infer_spellings(frame, options)
    description: Json = {"rows": frame.height}
    if isinstance(source, pl.DataFrame) and options.horizon and options.target:
        made = prepare_forecast(source, options, recipe.validation, seal=False, test_frame=None)
        schema, cells = made.train.schema, frame
        description |= {"kind": "forecast", "reading": made.split.removesuffix(".")}
    elif isinstance(source, pl.DataFrame):
        schema, cells = infer_schema(frame, spellings, options), frame
    else:
        schema = source.schema(np.arange(frame.height))
        cells = source.steps if isinstance(source, SequenceSet) else pl.DataFrame()
        count = f"{source.example.max() + 1:,} {describe_inputs(schema)}"
        description |= {"kind": schema.form and schema.form.kind, "reading": count}
        description["findings"] = [vars(finding) for finding in source.findings]
    description["columns"] = describe_columns(schema)
    for column in description["columns"]:
        first = cells.get_column(column["name"], default=pl.Series()).head(200).drop_nulls()
        column["examples"] = list(dict.fromkeys(map(str, first)))[:EXAMPLES]
    if options.target:
        task: Any = "regression" if options.horizon else task_of(recipe)
        target = infer_target(frame, spellings, options, task)
        description |= {"task": target.task, "predicting": describe_task(target)}
    return description


def describe_inputs(schema: Schema) -> str:
    form, count = schema.form, len(schema.used)
    if form is None or form.outlook:
        return f"{'the past of ' * bool(form)}{count:,} columns"
    if form.kind == "images":
        channels = {1: "grey", 3: "colour"}.get(count, f"{count}-channel")
        return f"{channels} images of {form.size[0]} × {form.size[1]} pixels"
    steps = f"{'up to ' * form.ragged}{counted(form.size[0], 'step')}"
    labels = ", with a label for each step" * form.per_step
    return (
        f"sequences of {steps} and {counted(count, 'column' if form.named else 'channel')}{labels}"
    )


def describe_columns(schema: Schema) -> list[Json]:
    fields = {"name", "kind", "missing", "used", "reason", "missing_code"}
    return [it.model_dump(include=fields) | {"levels": len(it.levels)} for it in schema.columns]


def describe_task(target: Target) -> str:
    positive = None if target.positive is None else target.classes[target.positive]
    return task_phrase(target.task, target.names, target.classes, positive)
