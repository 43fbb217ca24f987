"""Checks of the training rows, made before any network is trained."""

import re
import shlex

import numpy as np

from fitwright.checks.leaks import check_leaks, check_step_leaks, unexplained
from fitwright.data.dataset import Dataset
from fitwright.data.phrases import listed
from fitwright.data.series import date_columns, find_series, target_drifts
from fitwright.data.split import Fold
from fitwright.findings import Finding

RARE_ROWS = 10
IMBALANCE_NOTE, IMBALANCE_WARNING = 5, 15  # Rows of the largest class to each of the smallest.
_TIME_NAME = re.compile(r"(?i)(^|[\W_])(time(stamp)?|date|year|month|week|day|period)($|[\W_])")
_BIRTH_NAME = re.compile(r"(?i)birth|born|(^|[\W_])dob($|[\W_])")


def check_data(dataset: Dataset, folds: list[Fold], seed: int) -> list[Finding]:
    rng = np.random.default_rng(seed)
    if dataset.schema.form:
        findings = check_step_leaks(dataset, rng)
    else:
        findings = check_leaks(dataset, rng)
        if all(it.code != "group-leak" for it in findings):  # Runs of copies mimic a series.
            findings += _time_order(dataset, rng)
    if dataset.target.task != "regression":
        findings += _rare_classes(dataset, folds) + _imbalance(dataset)
    return findings


def _time_order(dataset: Dataset, rng: np.random.Generator) -> list[Finding]:
    """Rows that may depend on time, though they are not plainly one series."""
    schema, inputs = dataset.schema, dataset.inputs
    if dataset.times is not None or find_series(schema, inputs, dataset.y):
        return []
    clocks = {k: v for k, v in date_columns(schema, inputs).items() if not _BIRTH_NAME.search(k)}
    for column, values in zip(schema.numbers, inputs.numbers.T, strict=True):
        is_clock = column.kind == "numeric" and _TIME_NAME.search(column.name)
        if is_clock and (np.diff(values) >= 0).all():
            clocks[column.name] = values
    shuffle = rng.permutation(len(dataset))
    orders = {k: shuffle[np.argsort(times[shuffle], kind="stable")] for k, times in clocks.items()}
    explained = {k: 1 - unexplained(dataset.y, dataset.groups, v, lag=1) for k, v in orders.items()}
    noise = 4 / np.sqrt(len(dataset))
    if names := [name for name, share in explained.items() if share > max(0.1, noise)]:
        name = max(names, key=explained.__getitem__)
        message = (
            f"The target changes over time: {name!r} alone explains {explained[name]:.0%} of it. "
            "A random split lets the model learn from the very days it is scored on, so later "
            "rows will likely be predicted less well than the scores say."
        )
        fix = f"If you will predict later rows, give --time-column {shlex.quote(name)}."
        return [Finding("time-order", "warning", message, fix, tuple(names))]
    if clocks or dataset.groups is not None or not target_drifts(dataset.y):
        return []
    message = (
        "Rows that are next to each other in the file have nearly the same target, as if ordered "
        "by time or place. The scores hold for rows like these, not for new times or places."
    )
    fix = "If the rows are in time order, give --set validation.scheme=time."
    return [Finding("time-order", "note", message, fix)]


def _rare_classes(dataset: Dataset, folds: list[Fold]) -> list[Finding]:
    classes = dataset.target.classes
    counts = np.bincount(dataset.y, minlength=len(classes))
    untrained = np.zeros(len(classes), bool)
    for fold in folds:
        untrained |= np.bincount(dataset.y[fold.train], minlength=len(classes)) == 0
    rare = [k for k in np.argsort(counts, kind="stable") if counts[k] < RARE_ROWS or untrained[k]]
    if not rare:
        return []
    named = listed([f"{classes[k]!r} ({counts[k]:,})" for k in rare])
    message = f"Classes with too few training rows to learn or to score well: {named}."
    if untrained.any():
        message += " Some fold has none of a class to train on."
    fix = "Check these labels for typing errors, merge them into other classes, or add rows."
    return [Finding("rare-class", "warning", message, fix, dataset.target.names)]


def _imbalance(dataset: Dataset) -> list[Finding]:
    target = dataset.target
    mass = np.bincount(dataset.y, dataset.weights)
    # With many classes, a stray label is a rare class and not an imbalance.
    fewest = 1 if target.task == "binary" else RARE_ROWS
    counted = np.flatnonzero(np.bincount(dataset.y) >= fewest)
    if not len(counted):
        return []
    small, large = counted[mass[counted].argmin()], counted[mass[counted].argmax()]
    if (ratio := mass[large] / mass[small]) < IMBALANCE_NOTE:
        return []
    shares = mass / mass.sum()
    message = (
        f"The class {target.classes[small]!r} is only {shares[small]:.1%} of the rows. Always "
        f"answering {target.classes[large]!r} is {shares[large]:.1%} accurate, so accuracy says "
        "little, and the rare class will seldom be the likeliest."
    )
    metric = "f1" if target.task == "binary" else "balanced_accuracy"
    fix = f"If finding the rare class matters, give --metric {metric}."
    grave = ratio >= IMBALANCE_WARNING
    return [Finding("imbalance", "warning" if grave else "note", message, fix, target.names)]
