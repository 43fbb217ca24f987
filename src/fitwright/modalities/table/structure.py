"""Safe defaults: repeated records stay together, and a series is split forward in time."""

from dataclasses import replace

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.columns.schema import Schema
from fitwright.dataset.repeats import find_repeats, leaves_enough, merge_groups
from fitwright.dataset.roles import Roles
from fitwright.dataset.series import find_series
from fitwright.dataset.split import crosses_folds
from fitwright.dataset.time_order import add_times
from fitwright.findings import Finding
from fitwright.modalities.sequence.window_splits import separate_windows
from fitwright.modalities.table.row_windows import recordings_of_rows
from fitwright.recipe.validation import ValidationOptions


def add_structure(
    roles: Roles, schema: Schema, inputs: TableInputs, validation: ValidationOptions
) -> tuple[Roles, list[Finding]]:
    """The roles with the times and groups that the rows themselves show."""
    findings: list[Finding] = []
    if roles.times is None and roles.groups is None and roles.given_folds is None:
        has_dates = any(column.kind == "date" for column in schema.numbers)
        series = find_series(schema, inputs, roles.y)
        if not series and (recordings := recordings_of_rows(inputs.numbers, roles.y)):
            roles, findings = separate_windows(roles, recordings, validation)
            roles = replace(roles, ends=None)  # As for the same rows in order, none is left out.
        elif series or not has_dates:
            order = roles.rows.astype(np.float64)
            roles, findings = add_times(roles, series, order, validation)
    if roles.times is not None:  # A record that comes again later is one more event to predict.
        return roles, findings
    if (repeats := find_repeats(inputs, roles.y)) is None:
        return roles, findings
    roles, more = keep_together(roles, repeats, validation)
    return roles, findings + more


def keep_together(
    roles: Roles,
    repeats: np.ndarray,
    validation: ValidationOptions,
    examples: np.ndarray | None = None,
) -> tuple[Roles, list[Finding]]:
    """`repeats` holds each row's first copy. Rows of one of the `examples` are not copies."""
    own = np.arange(len(repeats)) if examples is None else examples
    if not (copies := int((own[repeats] != own).sum())):
        return roles, []
    evidence = f"{copies:,} of {len(repeats):,} rows repeat the inputs of an earlier row"
    if roles.groups is not None and not crosses_folds(repeats, roles.groups):
        return roles, []
    groups = repeats if roles.groups is None else merge_groups(roles.groups, repeats)
    if roles.given_folds is not None and crosses_folds(groups, roles.given_folds):
        cause, fix = "in your own folds", "Give the copies of a record the same fold."
    elif not leaves_enough(groups):
        cause, fix = "since they link too many groups", "Remove the copies from the file."
    elif not validation.group_duplicates:
        cause, fix = "as asked", "Give --set validation.group_duplicates=true."
    else:
        message = f"{evidence}. Copies stay on one side of every split, so no score rests on them."
        fix = "If they are separate cases, give --set validation.group_duplicates=false."
        return replace(roles, groups=groups), [Finding("duplicate-rows", "note", message, fix)]
    message = (
        f"{evidence}. Copies fall on both sides of a split, {cause}, so a model is rewarded for "
        "memorising them."
    )
    return roles, [Finding("duplicate-rows", "warning", message, fix)]
