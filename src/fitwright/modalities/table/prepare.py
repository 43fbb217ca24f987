"""From a table to labelled rows, with the test rows sealed before anything is learnt."""

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from fitwright.columns.inputs import TableInputs
from fitwright.columns.kinds import FREE_TEXT, infer_schema
from fitwright.columns.schema import Schema
from fitwright.dataset.dataset import Dataset, Prepared, SealedTest
from fitwright.dataset.roles import Roles, read_target_and_roles, roles_of_new_rows
from fitwright.dataset.target import Target
from fitwright.dataset.usable import fewest_rows, reading_findings, require_inputs, require_rows
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.io.names import resolve_columns
from fitwright.modalities.preparation import blaming_the_test_file, describe_split, split_off_test
from fitwright.modalities.table.lost_signal import lost_signal
from fitwright.modalities.table.structure import add_structure
from fitwright.recipe.data import DataOptions
from fitwright.recipe.validation import ValidationOptions

_MOST_UNUSED = 20


def prepare(
    frame: pl.DataFrame,
    data: DataOptions,
    validation: ValidationOptions,
    implied_task: Literal["classification", "regression"] | None,
    seed: int,
    *,
    seal: bool,
    test_frame: pl.DataFrame | None = None,
) -> Prepared:
    splits_off = seal and test_frame is None
    data = resolve_columns(frame, data)
    require_rows(frame.height, fewest_rows(splits_off))
    spellings, target, roles, findings = read_target_and_roles(frame, data, implied_task)
    require_rows(len(roles.y), fewest_rows(splits_off))
    whole, frame = frame, _rows_of(frame, roles.rows)

    schema = infer_schema(frame, spellings, data)
    inputs = schema.inputs(frame)
    roles, structure = add_structure(roles, schema, inputs, validation)
    test = None
    if split := split_off_test(roles, target, validation, seed, splits_off):
        del inputs  # These and the schema have seen the test rows, so only the split may use them.
        structure += _spanning_findings(frame.height - len(split.train) - len(split.valid), data)
        sealed, sealed_roles = frame[split.valid], roles.take(split.valid)
        frame, roles = frame[split.train], roles.take(split.train)
        schema = infer_schema(frame, spellings, data)
        inputs = schema.inputs(frame)
        test = SealedTest(sealed, partial(_assemble, schema, target, sealed_roles))
    require_inputs(schema)
    if test_frame is not None:
        _require_columns(test_frame, schema, target)
        test = SealedTest(test_frame, partial(labelled, schema=schema, target=target, data=data))

    train = Dataset(schema, target, inputs, **vars(roles), unused=_unused_cells(frame, schema))
    predictive = lost_signal(frame, schema, inputs, roles, data)
    findings += reading_findings(whole, schema, target, predictive) + structure
    counts = len(train), len(split.valid) if split else 0
    sentence = describe_split(train, test, validation, "row", counts)
    if train.groups is not None:
        together = f"the rows of each {data.group!r}" if data.group else "repeated records"
        sentence += f", with {together} kept together"
    return Prepared(train, test, findings, f"{sentence}.")


def labelled(
    frame: pl.DataFrame, schema: Schema, target: Target, data: DataOptions
) -> Dataset[TableInputs]:
    """New rows under a saved schema."""
    roles, findings = roles_of_new_rows(frame, schema, target, data)
    dataset = _assemble(schema, target, roles, _rows_of(frame, roles.rows))
    if roles.groups is None and roles.times is None:
        # Intervals must not count copies, or neighbours in a series, as independent evidence.
        roles, _ = add_structure(roles, schema, dataset.inputs, ValidationOptions())
    return replace(dataset, groups=roles.groups, times=roles.times, findings=tuple(findings))


def _assemble(
    schema: Schema, target: Target, roles: Roles, frame: pl.DataFrame
) -> Dataset[TableInputs]:
    return Dataset(schema, target, schema.inputs(frame), **vars(roles))


def _unused_cells(frame: pl.DataFrame, schema: Schema) -> dict[str, np.ndarray]:
    names = [it.name for it in schema.columns if it.reason in ("dropped", FREE_TEXT) or it.rare]
    hashable = [name for name in names if frame[name].dtype != pl.Object][:_MOST_UNUSED]
    return {name: frame[name].hash().to_numpy() for name in hashable}


def _rows_of(frame: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    return frame if len(rows) == frame.height else frame[rows]


def _spanning_findings(count: int, data: DataOptions) -> list[Finding]:
    message = (
        f"{count:,} rows are left out so that the test rows are both later than the training rows "
        f"and from other groups of {data.group!r}. Each fold leaves out such rows too."
    )
    fix = "If you will predict the future of these same groups, leave out --group."
    return [Finding("time-order", "warning", message, fix, data.time_column)] if count else []


def _require_columns(test_frame: pl.DataFrame, schema: Schema, target: Target) -> None:
    """By the names alone, so that a wrong test file is refused before training and not after."""
    with blaming_the_test_file():
        schema.matched(test_frame, [*target.names, *(column.name for column in schema.used)])
    if test_frame.is_empty():
        raise InputError("The test file has no rows.")
