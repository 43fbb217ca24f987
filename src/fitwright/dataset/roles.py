"""Reading the columns that are not inputs: target, weights, groups, times and the user's folds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from fitwright.columns.cells import CellReader, parse_cells, parse_times
from fitwright.columns.schema import Schema
from fitwright.columns.spelling import Spelling, infer_spellings
from fitwright.dataset.target import BLANK, UNKNOWN, Target, infer_target
from fitwright.dataset.usable import require_variety
from fitwright.errors import InputError, nearest_hint
from fitwright.findings import Finding
from fitwright.phrases import listed
from fitwright.recipe.data import DataOptions


@dataclass(frozen=True)
class Roles:
    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    times: np.ndarray | None
    given_folds: np.ndarray | None
    rows: np.ndarray
    target_time: np.ndarray | None = None
    ends: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Roles":
        return replace(self, **{k: v[rows] for k, v in vars(self).items() if v is not None})


def read_target_and_roles(
    frame: pl.DataFrame,
    data: DataOptions,
    implied_task: Literal["classification", "regression"] | None,
) -> tuple[dict[str, Spelling], Target, Roles, list[Finding]]:
    """All that is decided from the whole training file, before it is split."""
    spellings = infer_spellings(frame, data)
    target = infer_target(frame, spellings, data, implied_task)
    roles, findings = read_roles(frame, spellings, target, data)
    require_variety(roles.y, target)
    return spellings, target, roles, findings


def read_roles(
    frame: pl.DataFrame, spellings: Mapping[str, Spelling], target: Target, data: DataOptions
) -> tuple[Roles, list[Finding]]:
    """The roles of the rows that can be learnt from or scored, and a count of the others."""
    roles = Roles(
        y=target.values(frame),
        weights=_weights(frame, spellings, data.weight) if data.weight else None,
        groups=_groups(frame, spellings, data.group) if data.group else None,
        times=parse_times(frame, spellings, data.time_column) if data.time_column else None,
        given_folds=_folds(frame, spellings, data.fold_column) if data.fold_column else None,
        rows=np.arange(frame.height),
    )
    blank = np.isnan(roles.y).any(axis=1) if roles.y.ndim == 2 else roles.y == BLANK
    unusable = [("blank-target", "a blank target", blank, target.names)]
    if roles.times is not None:
        unusable.append(("blank-time", "a blank time", np.isnan(roles.times), data.time_column))
    if data.weight:
        unusable.append(("zero-weight", "a weight of zero", roles.weights == 0, (data.weight,)))
    kept, findings = np.ones(frame.height, bool), []
    for code, flaw, flawed, columns in unusable:
        if count := int((flawed & kept).sum()):
            kept &= ~flawed
            if not kept.any():
                raise InputError(f"Every usable row has {flaw} in {columns[0]!r}.")
            message = f"Left out for {flaw}: {count:,} of {frame.height:,} rows."
            findings.append(Finding(code, "note", message, columns=columns))
    return (roles.take(np.flatnonzero(kept)) if findings else roles), findings


def roles_of_new_rows(
    frame: pl.DataFrame, schema: Schema, target: Target, data: DataOptions
) -> tuple[Roles, list[Finding]]:
    """Weights, groups and times are read where they are present."""
    if frame.is_empty():
        raise InputError("There are no rows to score.")
    present = DataOptions(
        weight=data.weight if data.weight in frame.columns else None,
        group=data.group if data.group in frame.columns else None,
        time_column=data.time_column if set(data.time_column) <= set(frame.columns) else (),
    )
    for name in filter(None, (data.weight, data.group)):
        if name not in schema.spellings and name not in frame.columns:
            raise InputError(f"There is no column {name!r}. {nearest_hint(name, frame.columns)}")
    # Training may not have read these as numbers, or not have had them at all.
    read = {column.name for column in schema.columns if column.reason != "dropped"}
    fresh = [name for name in frame.columns if name in {data.weight, data.group} - read]
    spellings = schema.spellings | (infer_spellings(frame[fresh], present) if fresh else {})
    roles, findings = read_roles(frame, spellings, target, present)
    if data.weight != present.weight:
        message = f"These rows have no weight column {data.weight!r}, so each counts the same."
        findings.append(Finding("no-weights", "warning", message, "Add the column to the file."))
    if target.task == "regression":
        findings += schema.target_findings(frame)
    if target.classes and (unseen := int((roles.y == UNKNOWN).sum())):
        findings.append(_unseen_classes(unseen, roles, target))
    return roles, findings


def _unseen_classes(count: int, roles: Roles, target: Target) -> Finding:
    first = roles.rows[roles.y == UNKNOWN][0] + 1
    known = listed(map(repr, target.classes))
    if count == len(roles.y):
        raise InputError(f"No value of {target.names[0]!r} is one of the model's classes: {known}.")
    message = (
        f"{count:,} of {len(roles.y):,} rows, first data row {first:,}, have a class that the "
        "model never saw, and so cannot get right."
    )
    return Finding("unseen-class", "warning", message, f"Spell them as {known}.", target.names)


def _weights(frame: pl.DataFrame, spellings: Mapping[str, Spelling], name: str) -> np.ndarray:
    if spellings[name].kind != "number":
        raise InputError(f"The weight column {name!r} must hold numbers.")
    weights = CellReader(frame, spellings).numbers(name)
    if len(wrong := np.flatnonzero(~(weights >= 0))):
        raise InputError(
            f"The weight column {name!r} is blank, infinite or negative in {len(wrong):,} of its "
            f"rows, first in data row {wrong[0] + 1:,}. Give each row a weight of 0 or more."
        )
    return weights


def numbered(frame: pl.DataFrame, spellings: Mapping[str, Spelling], name: str) -> np.ndarray:
    """Each cell's rank among the column's values, from 1; 0 for a blank."""
    cells = frame.get_column(name)
    parsed = parse_cells(frame.select(cells), spellings).to_series()
    if cells.dtype.is_integer():  # Long keys would collide as floats.
        parsed = cells.clone().set(parsed.is_null(), None)
    return parsed.rank("dense").fill_null(0).to_numpy().astype(np.intp)


def _groups(frame: pl.DataFrame, spellings: Mapping[str, Spelling], name: str) -> np.ndarray:
    groups = numbered(frame, spellings, name)
    blank = groups == 0
    groups[blank] = groups.max() + 1 + np.arange(blank.sum())  # Nothing ties these rows together.
    return groups - 1


def _folds(frame: pl.DataFrame, spellings: Mapping[str, Spelling], name: str) -> np.ndarray:
    folds = numbered(frame, spellings, name)
    if blanks := int((folds == 0).sum()):
        raise InputError(f"The fold column {name!r} is blank in {blanks:,} of its rows.")
    return folds - 1
