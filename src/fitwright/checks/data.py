"""Checks of the training rows, made before any network is trained."""

import numpy as np

from fitwright.checks.extremes import check_extremes
from fitwright.checks.leaks import check_leaks, check_target_leaks
from fitwright.checks.time_order import check_time_order
from fitwright.dataset.dataset import Dataset
from fitwright.dataset.split import Fold
from fitwright.findings import Finding
from fitwright.modalities.registry import modality_of
from fitwright.phrases import counted, listed
from fitwright.recipe.options import Recipe

RARE_ROWS = 10
IMBALANCE_NOTE, IMBALANCE_WARNING = 5, 15  # Rows of the largest class to each of the smallest.
_FOR_A_RARE_CLASS = ("f1", "balanced_accuracy", "average_precision", "recall", "precision")


def check_data(
    dataset: Dataset, folds: list[Fold], recipe: Recipe, *, own_metric: bool = False
) -> list[Finding]:
    """`own_metric` is whether the metric is a function, beside which no name can be given."""
    rng = np.random.default_rng(recipe.seed)
    modality, findings = modality_of(dataset.schema), []
    if modality.has_records:
        findings = check_leaks(dataset.as_table(), recipe, rng)
        if all(it.code != "group-leak" for it in findings):  # Runs of copies mimic a series.
            findings += check_time_order(dataset.as_table(), recipe, rng)
    elif suspects := modality.leak_suspects(dataset):
        findings = check_target_leaks(suspects.rows, suspects.rows.groups, 1, rng, suspects.columns)
    if dataset.target.classes:
        metric_suits = own_metric or recipe.metric in _FOR_A_RARE_CLASS
        return findings + _rare_classes(dataset, folds) + _imbalance(dataset, metric_suits)
    if dataset.target.task == "multilabel":
        return findings + _rare_labels(dataset)
    return findings + check_extremes(dataset, recipe.data)


def _rare_labels(dataset: Dataset) -> list[Finding]:
    rare = {}
    for name, yes in zip(dataset.target.names, dataset.y.sum(0).astype(int).tolist(), strict=True):
        count, word = min((yes, "yes"), (len(dataset) - yes, "no"))
        if count < RARE_ROWS:
            rare[name] = f"{word} in {counted(count, 'row')}" if count else f"never {word}"
    if not rare:
        return []
    named = listed(f"{name!r} is {how_often}" for name, how_often in rare.items())
    message = f"Some labels vary too little to learn or to score well: {named}."
    return [Finding("rare-class", "warning", message, "Leave them out, or add rows.", tuple(rare))]


def _rare_classes(dataset: Dataset, folds: list[Fold]) -> list[Finding]:
    classes = dataset.target.classes
    counts = np.bincount(dataset.y, minlength=len(classes))
    untrained = np.zeros(len(classes), bool)
    for fold in folds:
        untrained |= np.bincount(dataset.y[fold.train], minlength=len(classes)) == 0
    rare = [k for k in np.argsort(counts, kind="stable") if counts[k] < RARE_ROWS or untrained[k]]
    if not rare:
        return []
    named = listed([f"{classes[k]!r} ({counted(int(counts[k]), 'row')})" for k in rare])
    message = f"Classes with too few training rows to learn or to score well: {named}."
    fix = "Check these labels for typing errors, merge them into other classes, or add rows."
    if counts[rare].min() >= RARE_ROWS:
        message = f"Classes whose rows lie close together, in time or in groups: {named}."
        fix = "Add rows of these classes from other times or groups."
    if untrained.any():
        message += " Some fold has none of a class to train on."
    return [Finding("rare-class", "warning", message, fix, dataset.target.names)]


def _imbalance(dataset: Dataset, metric_suits: bool) -> list[Finding]:
    target = dataset.target
    mass = np.bincount(dataset.y, dataset.weights)
    # With many classes, a stray label is a rare class and not an imbalance.
    fewest = 1 if target.task == "binary" else RARE_ROWS
    classes = np.flatnonzero(np.bincount(dataset.y) >= fewest)
    if not len(classes):
        return []
    small, large = classes[mass[classes].argmin()], classes[mass[classes].argmax()]
    if (ratio := mass[large] / mass[small]) < IMBALANCE_NOTE:
        return []
    shares = mass / mass.sum()
    message = (
        f"The class {target.classes[small]!r} is only {shares[small]:.1%} of the rows. Always "
        f"predicting {target.classes[large]!r} is {shares[large]:.1%} accurate, so accuracy says "
        "little, and the rare class will seldom be the likeliest."
    )
    if metric_suits:
        return [Finding("imbalance", "note", message, columns=target.names)]
    better = "f1" if target.task == "binary" else "balanced_accuracy"
    fix = f"If finding the rare class matters, give --metric {better}."
    grave = ratio >= IMBALANCE_WARNING
    return [Finding("imbalance", "warning" if grave else "note", message, fix, target.names)]
