"""Saying how a file was read."""

from pathlib import Path

from fitwright.data.cells import infer_spellings, resolve_columns
from fitwright.data.read import read_table
from fitwright.data.schema import Schema, infer_schema
from fitwright.data.target import Target, infer_target
from fitwright.evaluation.metrics import implied_task
from fitwright.recipe.options import Recipe
from fitwright.report.summary import Json
from fitwright.report.verdict import task_phrase

EXAMPLES = 4


def inspect(path: Path, recipe: Recipe) -> Json:
    frame = read_table(path, recipe.data)
    options = resolve_columns(frame, recipe.data)
    spellings = infer_spellings(frame, options)
    columns = describe_columns(infer_schema(frame, spellings, options))
    for column, cells in zip(columns, frame.head(200).iter_columns(), strict=True):
        column["examples"] = list(dict.fromkeys(map(str, cells.drop_nulls())))[:EXAMPLES]
    description = {"rows": frame.height, "columns": columns}
    if options.target:
        target = infer_target(frame, spellings, options, implied_task(recipe.metric))
        description |= {"task": target.task, "predicting": describe_task(target)}
    return description


def describe_columns(schema: Schema) -> list[Json]:
    fields = {"name", "kind", "missing", "used", "reason", "missing_code"}
    return [it.model_dump(include=fields) | {"levels": len(it.levels)} for it in schema.columns]


def describe_task(target: Target) -> str:
    positive = None if target.positive is None else target.classes[target.positive]
    return task_phrase(target.names, target.classes, positive)
