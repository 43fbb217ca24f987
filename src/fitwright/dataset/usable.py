"""Whether there is enough to learn from, and what a user should know of how it was read."""

from collections.abc import Collection

import numpy as np
import polars as pl

from fitwright.columns.kinds import OWN_REASONS
from fitwright.columns.left_out import left_out_findings
from fitwright.columns.schema import Schema
from fitwright.columns.unit_findings import unit_findings
from fitwright.dataset.target import Target
from fitwright.dataset.target_findings import target_findings
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.phrases import counted, listed


def fewest_rows(with_test: bool) -> int:
    return 10 if with_test else 6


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
    if not schema.used:
        reasons = listed(f"{column.name!r} ({column.reason})" for column in schema.columns)
        raise InputError(f"No column is left to learn from: {reasons}.")


def reading_findings(
    frame: pl.DataFrame, schema: Schema, target: Target, predictive: Collection[str] = ()
) -> list[Finding]:
    """`frame` is the whole file. `predictive` is what `lost_signal` found."""
    spellings = {it.name: it.spelling for it in schema.columns if it.reason != "dropped"}
    spellings |= dict(zip(target.names, target.spellings, strict=False))
    optional = {it.name for it in schema.columns if it.used or it.reason in OWN_REASONS}
    return [
        *target_findings(target),
        *unit_findings(frame, spellings, target.names, optional.difference(target.names)),
        *left_out_findings(schema, predictive),
    ]
