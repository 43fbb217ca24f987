"""Rows that may depend on time, though they are not plainly one series and are split at random."""

import re

import numpy as np
from scipy.stats import rankdata

from fitwright.checks.advice import without_own_folds
from fitwright.checks.leaks import unexplained
from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.dataset.series import date_columns, find_series, target_drifts
from fitwright.dataset.split import forward_options
from fitwright.findings import Finding
from fitwright.phrases import listed, option
from fitwright.recipe.options import Recipe

_TIME_NAME = re.compile(r"(?i)(^|[\W_])(time(stamp)?|date|year|month|week|day|period)($|[\W_])")
_BIRTH_NAME = re.compile(r"(?i)birth|born|(^|[\W_])dob($|[\W_])")
_STRETCHES, _FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 20, 100, 50_000, 200
_BEYOND_CHANCE = 3.0  # An F statistic that shuffled rows pass once in 100,000 tables.
# Shares of the variance that lie between stretches.
_TARGET_MOVES, _NUMBER_MOVES_FAR, _INPUT_MOVES = 0.01, 0.1, 0.3


def check_time_order(
    dataset: Dataset[TableInputs], recipe: Recipe, rng: np.random.Generator
) -> list[Finding]:
    schema, inputs = dataset.schema, dataset.inputs
    if dataset.times is not None or find_series(schema, inputs, dataset.y):
        return []
    clocks = {k: v for k, v in date_columns(schema, inputs).items() if not _BIRTH_NAME.search(k)}
    for column, values in zip(schema.numbers, inputs.numbers.T, strict=True):
        is_clock = column.kind == "numeric" and _TIME_NAME.search(column.name)
        if is_clock and (np.diff(values) >= 0).all():
            clocks[column.name] = values
    if clocks:
        return _by_clock(dataset, clocks, recipe, rng)
    sorted_by_birth = any(map(_is_sorted, date_columns(schema, inputs).values()))
    if recipe.data.group or recipe.data.fold_column or sorted_by_birth:
        return []
    return _by_file_order(dataset, recipe)


def _by_clock(
    dataset: Dataset[TableInputs],
    clocks: dict[str, np.ndarray],
    recipe: Recipe,
    rng: np.random.Generator,
) -> list[Finding]:
    shuffle = rng.permutation(len(dataset))
    orders = {k: shuffle[np.argsort(times[shuffle], kind="stable")] for k, times in clocks.items()}
    explained = {k: 1 - unexplained(dataset.y, dataset.groups, v, lag=1) for k, v in orders.items()}
    noise = 4 / np.sqrt(len(dataset))
    if not (names := [name for name, share in explained.items() if share > max(0.1, noise)]):
        return []
    name = max(names, key=explained.__getitem__)
    message = (
        f"The target changes over time: {name!r} alone explains {explained[name]:.0%} of it. "
        "A random split lets the model learn from the very days it is scored on, so later "
        "rows will likely be predicted less well than the scores say."
    )
    undoing = dict.fromkeys([*forward_options(recipe.validation), *without_own_folds(recipe)])
    options = " ".join([option("--time-column", name), *undoing])
    fix = f"If you will predict later rows, give {options}."
    return [Finding("time-order", "warning", message, fix, tuple(names))]


def _by_file_order(dataset: Dataset[TableInputs], recipe: Recipe) -> list[Finding]:
    if not (evidence := _what_moves(dataset)):
        return []
    message = (
        f"{evidence} through the file, as if the rows were in order of time or place. The scores "
        "hold for rows like these, not for later times or new places."
    )
    if any(column.kind == "date" for column in dataset.schema.numbers):
        options = " ".join(["--time-column COLUMN", *forward_options(recipe.validation)])
        fix = f"If the rows are in time order, number them in a column, and give {options}."
    else:
        options = f"--set validation.scheme=time{_in_the_way(recipe)}"
        fix = f"If the rows are in time order, give {options}."
    return [Finding("time-order", "note", message, fix)]


def _in_the_way(recipe: Recipe) -> str:
    """Options that take back the keys which folds forward in time would refuse."""
    validation = recipe.validation
    keys = [key for key in ("repeats", "share") if key in validation.model_fields_set]
    return "".join(f" --set validation.{key}=default" for key in keys)


def _what_moves(dataset: Dataset[TableInputs]) -> str:
    """What differs between stretches of rows. Nothing, if the file is sorted by target."""
    rows = np.arange(len(dataset))
    if dataset.groups is not None:  # Copies of a record count once.
        rows = np.sort(np.unique(dataset.groups, return_index=True)[1])
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    y = dataset.y[rows]
    if target_drifts(y):
        return "The target changes"
    if len(rows) < _FEWEST_ROWS or _is_sorted(y):
        return ""
    chance = _BEYOND_CHANCE * (_STRETCHES - 1) / len(rows)
    inputs = dataset.inputs.take(rows)
    columns = zip(
        dataset.schema.used[:_MOST_COLUMNS], [*inputs.numbers.T, *inputs.codes.T], strict=False
    )
    moving = {
        it.name: values for it, values in columns if _moves(values, max(_INPUT_MOVES, chance))
    }
    # Classes are often collected in batches, so with them an input must move too.
    if (moving and _moves(y, max(_TARGET_MOVES, chance))) or (
        y.ndim == 2 and _moves(y, max(_NUMBER_MOVES_FAR, chance))
    ):
        return "The target changes"
    wandering = [repr(name) for name, values in moving.items() if not _is_sorted(values)]
    return f"{listed(wandering, 3)} change" if len(wandering) > 1 else ""


def _moves(values: np.ndarray, least: float) -> bool:
    return max(map(_between_stretches, _as_numbers(values))) > least


def _as_numbers(values: np.ndarray) -> list[np.ndarray]:
    """Ranks, so that a few huge values hide nothing; or a flag for each of the largest classes."""
    if values.dtype.kind == "f":
        return [rankdata(it, nan_policy="omit") for it in values.reshape(len(values), -1).T[:3]]
    return [values == code for code in np.argsort(-np.bincount(values))[:3]]


def _is_sorted(values: np.ndarray) -> bool:
    """Also where a few sorted files were joined."""
    if values.dtype.kind == "i":
        return bool(np.count_nonzero(np.diff(values)) < 3 * len(np.unique(values)))
    steps = np.diff(values.reshape(len(values), -1)[:, 0])
    return bool(min((steps > 0).sum(), (steps < 0).sum()) < 3)


def _between_stretches(values: np.ndarray) -> float:
    values = values[~np.isnan(values)].astype(np.float64)
    if len(values) < _FEWEST_ROWS or not (variance := values.var()) > 0:
        return 0.0
    return float(np.var([part.mean() for part in np.array_split(values, _STRETCHES)]) / variance)
