"""Ways for a model to score well without learning: from a column, or from a row's near-copy."""

from collections.abc import Container

import numpy as np

from fitwright.checks.advice import without_own_folds
from fitwright.checks.subjects import MOST_COPIES, find_subject_column, near_copy_share
from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.findings import Finding
from fitwright.phrases import option
from fitwright.recipe.options import Recipe

# The share of the target that one column leaves unexplained. An honest column can reach an AUC
# of 0.97, which leaves about 0.3.
SUSPECT = {"classes": 0.2, "numbers": 0.05}
NEARLY_EXACT = {"classes": 0.02, "numbers": 0.002}
_SAMPLE_CELLS = 5_000_000
_MOSTLY_COPIES = 0.6
_MOST_NAMED = 5


def check_leaks(
    dataset: Dataset[TableInputs], recipe: Recipe, rng: np.random.Generator
) -> list[Finding]:
    # Near-copies would make every column seem to give the target away, so they are found first.
    findings, groups, lag = [], dataset.groups, 1
    instead = "".join(f" {it}" for it in without_own_folds(recipe))
    if recipe.data.group:
        instead += f" in place of {recipe.data.group!r}"
    if dataset.times is None and (subject := find_subject_column(dataset, rng)):
        message = (
            f"Rows that share {subject.column!r} are near-copies: they differ "
            f"{subject.distance:.0%} as much as other rows do, and fall on both sides of the "
            f"splits. A model can score well by recognising each of the {subject.count:,} "
            "subjects, and fail on new ones."
        )
        fix = f"Give {option('--group', subject.column)}{instead}."
        findings.append(Finding("group-leak", "warning", message, fix, (subject.column,)))
        groups = subject.cells
    elif dataset.times is None and (share := near_copy_share(dataset, rng)) > _MOSTLY_COPIES:
        message = (
            f"{share:.0%} of rows have a near-copy that can fall on the other side of a split, as "
            "repeated measurements of one subject would. A model can score well by recognising "
            "them, and fail on new subjects."
        )
        fix = f"Add a column that names each row's subject, and give it with --group{instead}."
        findings.append(Finding("group-leak", "warning", message, fix))
        lag = MOST_COPIES
    return check_target_leaks(dataset, groups, lag, rng) + findings


def unexplained(y: np.ndarray, groups: np.ndarray | None, order: np.ndarray, lag: int) -> float:
    """How much targets differ between rows `lag` apart in `order`, against any two rows.

    With rows ordered by a column, this estimates 1 - R² (for classes, 1 - Brier skill) of the best
    mapping from that column, of whatever shape. It is 1 where the pairs are too few to tell.
    """
    one, other = order[:-lag], order[lag:]
    if groups is not None:
        apart = groups[one] != groups[other]
        one, other = one[apart], other[apart]
    if y.dtype.kind == "f":
        if len(one) < 30:
            return 1.0
        variance = y.var(axis=0)
        gaps = np.square(y[one] - y[other]).mean(axis=0)[variance > 0]
        return float((gaps / (2 * variance[variance > 0])).min(initial=1))
    shares = np.bincount(y) / len(y)
    borders = lag * (np.count_nonzero(shares) - 1)  # Even an exact mapping changes class here.
    by_chance = len(one) * (1 - shares @ shares) - borders
    changes = max(int(np.count_nonzero(y[one] != y[other]) - borders), 0)
    return changes / float(by_chance) if by_chance > 15 else 1


def check_target_leaks(
    dataset: Dataset[TableInputs],
    groups: np.ndarray | None,
    lag: int,
    rng: np.random.Generator,
    among: Container[int] | None = None,
) -> list[Finding]:
    """`among` are the columns to try, if not all."""
    columns = dataset.schema.used
    cells = dataset.inputs.columns
    rows = _sample(dataset.y, int(np.clip(_SAMPLE_CELLS // len(columns), 1000, 20_000)), rng)
    y, groups = dataset.y[rows], None if groups is None else groups[rows]
    kind = "numbers" if dataset.target.task == "regression" else "classes"
    if kind == "numbers":  # Ranks show a mapping that a few huge values would hide.
        y = np.column_stack([y, *(np.searchsorted(np.sort(own), own) for own in y.T)])

    def left_by(values: np.ndarray) -> float:
        return unexplained(y, groups, np.argsort(values[rows], kind="stable"), lag)

    # In a series the last value foretells the next, so a leak must do far better than that.
    honest = 1.0 if dataset.times is None else min(left_by(dataset.times), 1)
    left = np.array(
        [left_by(it) if among is None or at in among else 1 for at, it in enumerate(cells)]
    )
    findings, names = [], dataset.target.names
    for slot in np.argsort(left, kind="stable")[:_MOST_NAMED]:
        if not left[slot] < SUSPECT[kind] * honest:
            continue
        target = "the target"
        if len(names) > 1:
            order = np.argsort(cells[slot][rows], kind="stable")
            worst = np.argmin([unexplained(own[:, None], groups, order, lag) for own in y.T])
            target += f" {names[worst % len(names)]!r}"
        exact = left[slot] < NEARLY_EXACT[kind] * honest
        findings.append(_leak(dataset, columns[slot].name, target, 1 - left[slot], exact))
    return findings


def _leak(dataset: Dataset, name: str, target: str, explained: float, exact: bool) -> Finding:
    evidence = f"The column {name!r} alone explains {explained:.1%} of {target}."
    if len(dataset.schema.used) == 1:
        message = f"{evidence} That is sound if it is known before the target is."
        return Finding("target-leak", "note", message, columns=(name,))
    message = (
        f"{evidence} It {'was most likely' if exact else 'may have been'} derived from the "
        "target or recorded after it, and then the scores will not hold for new rows."
    )
    fix = f"Unless it is known at the time of prediction, give {option('--drop', name)}."
    if dataset.target_time is not None:
        fix = f"Unless it is known that far ahead, remove {option('--known-ahead', name)}."
    return Finding("target-leak", "error" if exact else "warning", message, fix, (name,))


def _sample(y: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Shuffled rows, with the largest classes cut down so that a rare one still counts."""
    rows = rng.permutation(len(y))
    if y.dtype.kind == "f":
        return rows[:size]
    counts = np.bincount(y)
    each = min(max(np.sort(counts)[-2], 200), max(size // len(counts), 10))
    by_class = np.argsort(y[rows], kind="stable")
    place = np.arange(len(y)) - np.repeat(np.cumsum(counts) - counts, counts)
    return rng.permutation(rows[by_class[place < each]])
