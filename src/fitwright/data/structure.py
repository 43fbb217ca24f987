"""Safe defaults: repeated records stay together, and a series is split forward in time."""

import shlex
from dataclasses import replace

import numpy as np

from fitwright.data.inputs import Inputs
from fitwright.data.repeats import find_repeats, leaves_enough, merge_groups
from fitwright.data.roles import Roles
from fitwright.data.schema import Schema
from fitwright.data.series import Series, find_series
from fitwright.data.split import FORWARD_SCHEMES, crosses_folds
from fitwright.findings import Finding
from fitwright.recipe.validation import ValidationOptions


def add_structure(
    roles: Roles, schema: Schema, inputs: Inputs, validation: ValidationOptions
) -> tuple[Roles, list[Finding]]:
    """The roles with the times and groups that the rows themselves show."""
    findings: list[Finding] = []
    if roles.times is None and roles.groups is None and roles.given_folds is None:
        has_dates = any(column.kind == "date" for column in schema.numbers)
        if (series := find_series(schema, inputs, roles.y)) or not has_dates:
            order = roles.rows.astype(np.float64)
            roles, findings = add_times(roles, series, order, validation)
    if roles.times is not None:  # A record that comes again later is one more event to predict.
        return roles, findings
    if (repeats := find_repeats(inputs, roles.y)) is None:
        return roles, findings
    roles, more = keep_together(roles, repeats, validation)
    return roles, findings + more


def add_times(
    roles: Roles, series: Series | None, order: np.ndarray, validation: ValidationOptions
) -> tuple[Roles, list[Finding]]:
    """`order` is the time of each row, if a split in time is asked for and none is found."""
    if series is None:
        if validation.scheme != "time":
            return roles, []
        message = "With no --time-column, the order of the rows is taken as the order in time."
        finding = Finding("time-order", "note", message)
        return replace(roles, times=order), [finding]
    columns = () if series.column is None else (series.column,)
    if allows_forward(validation):
        message = (
            f"The rows form one series in time: {series.evidence}. They are split forward in "
            "time, so that the scores are those of predicting later rows."
        )
        fix = "If their order means nothing, give --set validation.detect_time=false."
        asked = validation.scheme == "time"
        finding = Finding("time-order", "note", message, "" if asked else fix, columns)
        return replace(roles, times=series.times), [finding]
    message = (
        f"The rows form one series in time: {series.evidence}. As asked, they are split at "
        "random, so the scores are likely better than predictions of later rows will be."
    )
    fix = _forward_fix(series, validation)
    return roles, [Finding("time-order", "warning", message, fix, columns)]


def allows_forward(validation: ValidationOptions) -> bool:
    """Whether rows that form a series are split forward in time."""
    return validation.scheme == "time" or (
        validation.detect_time and validation.scheme in FORWARD_SCHEMES and validation.repeats == 1
    )


def _forward_fix(series: Series, validation: ValidationOptions) -> str:
    """Undoes each setting that stands in the way. The scheme `time` would refuse `repeats`."""
    options = [f"--time-column {shlex.quote(series.column)}"] if series.column else []
    if validation.scheme not in FORWARD_SCHEMES:
        options.append("--set validation.scheme=auto")
    if validation.repeats > 1:
        options.append("--set validation.repeats=1")
    if not validation.detect_time:
        options.append("--set validation.detect_time=true")
    share_is_idle = validation.scheme == "resample" and "share" in validation.model_fields_set
    removal = "remove validation.share and " if share_is_idle else ""
    return f"To split forward in time, {removal}give {' '.join(options)}."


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
