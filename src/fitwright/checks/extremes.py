"""A few values of a numeric target that would decide the fit, or the score, on their own."""

from collections.abc import Iterator

import numpy as np

from fitwright.columns.cells import missing_numbers
from fitwright.columns.extremes import extreme_rows
from fitwright.columns.missing_codes import missing_code
from fitwright.dataset.dataset import Dataset
from fitwright.findings import Finding
from fitwright.phrases import figure, listed, setting
from fitwright.recipe.data import DataOptions

_MOST_NAMED = 5
_CLUSTER_SHARE, _CLUSTER_GAP, _CLUSTER_ROWS = 0.1, 20, 20
_FEWEST_BESIDE_PREDICTIONS = 5
_MEND = "If they are mistakes, correct those cells or leave them blank."


def check_extremes(rows: Dataset, data: DataOptions, train: Dataset | None = None) -> list[Finding]:
    """Of training rows, or of test rows beside their `train`."""
    tables = [rows] if train is None else [rows, train]
    usual = rows.y[:0] if train is None else _targets(train)[1]
    return [
        Finding("extreme-target", "warning", message, _fix(values, data, tables), (name,))
        for name, values, message in _find(rows, data, usual)
    ]


def check_scored_extremes(rows: Dataset, data: DataOptions, predicted: np.ndarray) -> list[Finding]:
    """For `evaluate`, which has no training rows, and cannot be told of more missing values."""
    count = _CLUSTER_ROWS if len(rows) >= _FEWEST_BESIDE_PREDICTIONS else 0
    usual = np.resize(predicted, (count, predicted.shape[1]))
    fix = f"{_MEND} Rows with a blank target are not scored."
    return [
        Finding("extreme-target", "warning", message, fix, (name,))
        for name, _, message in _find(rows, data, usual)
    ]


def _find(
    dataset: Dataset, data: DataOptions, usual: np.ndarray
) -> Iterator[tuple[str, np.ndarray, str]]:
    """Each target that has extreme values, those values, and a message.

    `usual` are more values of the targets, since a few rows cannot show what is far.
    """
    if dataset.target.task != "regression":
        return
    rows, y = _targets(dataset)
    for name, values, others in zip(dataset.target.names, y.T, usual.T, strict=True):
        pooled = np.append(values, others)
        far = np.r_[values[extreme_rows(values)], pooled[extreme_rows(pooled)], _cluster(pooled)]
        if (code := missing_code(values, data)) is not None:
            far = np.append(far, code)
        is_far = np.isin(values, far)
        found = np.flatnonzero(is_far & ~np.isin(values, missing_numbers(data.not_missing)))
        if not len(found):
            continue
        rest = others if is_far.all() else values[~is_far]
        named = listed((f"{_exact(values[at])} in data row {rows[at] + 1:,}" for at in found), 3)
        message = (
            f"The target {name!r} is {named}, where the other rows lie between "
            f"{figure(rest.min())} and {figure(rest.max())}. Such values outweigh all the rest."
        )
        yield name, np.unique(values[found]), message


def _targets(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers and targets, each once: a forecast repeats them."""
    rows, firsts = np.unique(dataset.rows, return_index=True)
    return rows, dataset.y[firsts]


def _cluster(values: np.ndarray) -> np.ndarray:
    """Up to a tenth of the values, beyond a gap so wide that no long tail leaves one."""
    distances = np.abs(values - np.median(values))
    if len(values) < _CLUSTER_ROWS or not np.median(distances):  # As for claims, mostly zero.
        return values[:0]
    order = np.argsort(-distances)[: int(_CLUSTER_SHARE * len(values)) + 1]
    gaps = np.flatnonzero(distances[order[:-1]] > _CLUSTER_GAP * distances[order[1:]])
    return values[order[: gaps.max(initial=-1) + 1]]


def _fix(values: np.ndarray, data: DataOptions, tables: list[Dataset]) -> str:
    if len(values) > _MOST_NAMED:
        return f"Check whether they are in another unit. {_MEND}"
    spelt = list(map(_exact, values))
    real = f"If they are real, give {setting('data.not_missing', [*data.not_missing, *spelt])}."
    if shared := dict.fromkeys(name for it in tables for name in _inputs_holding(values, it)):
        names = listed(map(repr, shared), 3)
        return f"{_MEND} Declared missing, they would also blank cells of {names}. {real}"
    missing = " ".join(f"--missing {value}" for value in spelt)
    return f"If they are mistakes, correct them or give {missing}. {real}"


def _inputs_holding(values: np.ndarray, rows: Dataset) -> list[str]:
    numbers = zip(rows.schema.numbers, rows.inputs.cells().numbers.T, strict=True)
    names = [column.name for column, cells in numbers if np.isin(cells, values).any()]
    spelt = set(map(_exact, values))
    names += [it.name for it in rows.schema.categories if spelt & set(map(str, it.levels))]
    return [name for name in names if name not in rows.target.names]


def _exact(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
