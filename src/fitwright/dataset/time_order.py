"""Splitting a series forward in time, unless the user's settings say otherwise."""

from dataclasses import replace

import numpy as np

from fitwright.dataset.roles import Roles
from fitwright.dataset.series import DetectedSeries
from fitwright.dataset.split import FORWARD_SCHEMES, forward_options
from fitwright.findings import Finding
from fitwright.phrases import option
from fitwright.recipe.validation import ValidationOptions


def add_times(
    roles: Roles, series: DetectedSeries | None, order: np.ndarray, validation: ValidationOptions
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


def _forward_fix(series: DetectedSeries, validation: ValidationOptions) -> str:
    """Undoes each setting that stands in the way. The scheme `time` would refuse `repeats`."""
    options = [option("--time-column", series.column)] if series.column else []
    options += forward_options(validation)
    if not validation.detect_time:
        options.append("--set validation.detect_time=true")
    return f"To split forward in time, give {' '.join(options)}."
