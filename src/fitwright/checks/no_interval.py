"""Why a score has no interval."""

from dataclasses import replace

import numpy as np

from fitwright.dataset.dataset import Dataset
from fitwright.evaluation.independence import FEWEST, FEWEST_MOMENTS, Units, independent_units
from fitwright.findings import Finding
from fitwright.phrases import counted


def explain_no_interval(rows: Dataset, predicted: np.ndarray) -> Finding:
    units = independent_units(rows, predicted)
    if units.enough:
        cause, fix = "The rows hold too few of a class, or too little variety", "Add rows."
    elif units.limit == "moments":
        cause = f"The rows hold fewer than the {FEWEST_MOMENTS} points in time that one needs"
        fix = "Add rows from a longer time."
    else:
        cause, fix = _cause_and_fix(rows, units)
        worth = counted(round(units.worth), f"independent {units.noun}")
        cause += f" {worth}, and an interval needs {FEWEST[units.noun]}"
    message = f"The score has no interval, and may be far off. {cause}."
    return Finding("no-interval", "warning", message, fix)


def _cause_and_fix(rows: Dataset, units: Units) -> tuple[str, str]:
    if units.limit == "memory" and rows.target_time is None:
        return (
            "The model errs the same way for long stretches of time, so the rows count as",
            "Look for a trend or a shift that the model misses. If there is none, add rows from a "
            "longer time.",
        )
    if units.noun == "period":
        cause = "Errors that are close in time are alike"
        if units.limit == "overlap":
            cause = "Forecasts or windows overlap"
        return f"{cause}, so the rows count as", "Add rows from a longer time."
    fix = "Add rows from more groups." if units.noun == "group" else "Add rows."
    if units.count < FEWEST[units.noun]:
        return "The scored rows count as", fix
    mass = np.bincount(units.of_row, rows.weights)
    return (
        f"One of the {units.count:,} {units.noun}s holds {mass.max() / mass.sum():.0%} of the "
        f"{'rows' if rows.weights is None else 'weight'}, so they count as",
        f"Add {units.noun}s, or make them more equal in weight.",
    )


def as_one_group(rows: Dataset) -> Dataset:
    """Rows that may all depend on each other, and so get no interval."""
    return replace(rows, groups=np.zeros(len(rows), np.intp))


def missing_split_column(name: str, otherwise: str = "") -> Finding:
    message = (
        f"The score has no interval. Training split its rows by {name!r} and these rows lack that "
        "column, so there is no telling which of them are independent."
    )
    fix = f"Add the column to the file. {otherwise}".strip()
    return Finding("no-interval", "warning", message, fix, (name,))
