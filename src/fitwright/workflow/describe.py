"""Saying how a file was read."""

from pathlib import Path

import polars as pl

from fitwright.columns.schema import Schema
from fitwright.columns.spelling import infer_spellings
from fitwright.dataset.target import Target, infer_target
from fitwright.evaluation.metrics import task_of
from fitwright.io.names import resolve_columns
from fitwright.modalities.opening import frame_of, open_source
from fitwright.recipe.options import Recipe
from fitwright.record import Json
from fitwright.report.verdict import task_phrase

EXAMPLES = 4


def inspect(path: Path, recipe: Recipe) -> Json:
    opened = open_source(path, recipe.data)
    frame = frame_of(opened.source)
    options = resolve_columns(frame, opened.settled(recipe.data))
    recipe = recipe.model_copy(update={"data": options})
    reading = opened.modality(options).inspect(opened.source, recipe)
    description = {
        "rows": frame.height,
        **reading.facts,
        "columns": describe_columns(reading.schema),
    }
    description["findings"] = [*map(vars, opened.findings), *description.get("findings", [])]
    for column in description["columns"]:
        first = reading.cells.get_column(column["name"], default=pl.Series()).head(200).drop_nulls()
        column["examples"] = list(dict.fromkeys(map(str, first)))[:EXAMPLES]
    if options.target:
        spellings = {column.name: column.spelling for column in reading.schema.columns}
        if not spellings.keys() >= set(options.target):  # The labels of arrays are beside them.
            spellings = infer_spellings(frame, options)
        target = infer_target(frame, spellings, options, task_of(recipe))
        description |= {"task": target.task, "predicting": describe_task(target)}
    return description


def describe_columns(schema: Schema) -> list[Json]:
    fields = {"name", "kind", "missing", "used", "reason", "missing_code"}
    return [it.model_dump(include=fields) | {"levels": len(it.levels)} for it in schema.columns]


def describe_task(target: Target) -> str:
    positive = None if target.positive is None else target.classes[target.positive]
    return task_phrase(target.task, target.names, target.classes, positive)
