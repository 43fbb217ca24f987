"""A few values of a numeric target that would decide the fit, or the score, on their own."""

import numpy as np

from fitwright.columns.cells import missing_numbers
from fitwright.columns.extremes import extreme_rows
from fitwright.dataset.dataset import Dataset
from fitwright.findings import Finding
from fitwright.phrases import figure, listed, setting
from fitwright.recipe.data import DataOptions

_MOST_NAMED = 5


def check_extremes(dataset: Dataset, data: DataOptions) -> list[Finding]:
    if dataset.target.task != "regression":
        return []
    rows, firsts = np.unique(dataset.rows, return_index=True)  # A forecast repeats each row.
    findings = []
    for name, values in zip(dataset.target.names, dataset.y[firsts].T, strict=True):
        found = extreme_rows(values)
        rest = np.delete(values, found)
        found = found[~np.isin(values[found], missing_numbers(data.not_missing))]
        if not len(found):
            continue
        named = listed((f"{_exact(values[at])} in data row {rows[at] + 1:,}" for at in found), 5)
        message = (
            f"The target {name!r} is {named}, where all other rows lie between "
            f"{figure(rest.min())} and {figure(rest.max())}. Such values outweigh the rest, in "
            "training and in the score."
        )
        fix = _fix(np.unique(values[found]), data)
        findings.append(Finding("extreme-target", "warning", message, fix, (name,)))
    return findings


def _fix(values: np.ndarray, data: DataOptions) -> str:
    if len(values) > _MOST_NAMED:
        return "If they are mistakes, mend those cells or leave them blank."
    spelt = list(map(_exact, values))
    missing = " ".join(f"--missing {value}" for value in spelt)
    real = setting("data.not_missing", [*data.not_missing, *spelt])
    return f"If they are mistakes, mend them or give {missing}. If they are real, give {real}."


def _exact(value: float) -> str:
    return np.format_float_positional(value, trim="-")
