"""Whether there is enough to learn from, and what a user should know of how it was read."""

import numpy as np

from fitwright.data.phrases import counted, kind_option, listed
from fitwright.data.schema import Schema
from fitwright.data.target import Target
from fitwright.data.target_findings import target_findings
from fitwright.errors import InputError
from fitwright.findings import Finding

FEWEST_ROWS, FEWEST_ROWS_WITH_TEST = 6, 10


def fewest_rows(with_test: bool) -> int:
    return FEWEST_ROWS_WITH_TEST if with_test else FEWEST_ROWS


def require_rows(count: int, fewest: int) -> None:
    if count < fewest:
        raise InputError(
            f"Too few rows: the data has {counted(count, 'sample')} to learn from, and at "
            f"least {fewest} are needed."
        )


def require_variety(y: np.ndarray, target: Target) -> None:
    if (y == y[0]).all():
        what = "one value" if target.task == "regression" else "one class"
        raise InputError(
            f"The rows left to train on have only {what} of {target.names[0]!r}, so there is "
            "nothing to learn. Add rows, or check the weights, groups and times that you gave."
        )


def require_inputs(schema: Schema) -> None:
    if not any(column.used for column in schema.columns):
        reasons = listed(f"{column.name!r} ({column.reason})" for column in schema.columns)
        raise InputError(f"No column is left to learn from: {reasons}.")


def reading_findings(schema: Schema, target: Target) -> list[Finding]:
    findings = target_findings(target)
    if identifiers := [column for column in schema.columns if column.reason == "identifier"]:
        keys = [column.name for column in identifiers]
        names = listed(map(repr, keys))
        message = f"Left out as identifiers, which a model could only memorise: {names}."
        kind = "numeric" if identifiers[0].spelling.kind == "number" else "category"
        fix = f"To use one, give {kind_option(keys[0], kind)}."
        findings.append(Finding("identifier", "note", message, fix, tuple(keys)))
    return findings
