"""A target that keeps rising or falling in time, past all that the model has seen."""

import numpy as np

from fitwright.checks.advice import advise
from fitwright.dataset.dataset import Dataset
from fitwright.findings import Finding
from fitwright.learners.network.problem import Problem
from fitwright.modalities.registry import modality_of
from fitwright.phrases import figure
from fitwright.recipe.keys import Values
from fitwright.recipe.options import Recipe
from fitwright.selection.final import Final

_BIAS_SHARE = 0.3  # Of the mean squared error.
_TREND = 0.3  # The target's correlation with time.
_FEWEST_ROWS, _SHORT_ROWS = 30, 5_000


def check_trend(problem: Problem, final: Final, asked: Recipe) -> list[Finding]:
    """`extrapolation`: later rows are missed on the side toward which the target moves."""
    data, rows = problem.dataset, problem.held_out
    if data.times is None or data.target.task != "regression" or len(rows) < _FEWEST_ROWS:
        return []
    misses = data.y[rows] - final.out_of_fold.predictions(problem)
    # The last fold trains on the most rows, so it is the most like the final model.
    latest = max(len(problem.folds[-1].valid), _FEWEST_ROWS)
    for name, y, missed in zip(data.target.names, data.y.T, misses.T, strict=True):
        if not (_is_biased(missed) and _is_biased(missed[-latest:]) and y.std()):
            continue
        bias = missed[-latest:].mean()
        if np.corrcoef(data.times, y)[0, 1] * np.sign(bias) < _TREND:
            continue
        moves, side = ("rises", "low") if bias > 0 else ("falls", "high")
        message = (
            f"{name!r} {moves} over time, and the model does not extrapolate that: on the latest "
            f"{len(np.unique(data.rows[rows[-latest:]])):,} validation rows it is too {side} by "
            f"{figure(abs(bias))} on average."
        )
        return [Finding("extrapolation", "warning", message, _fix(problem, asked), (name,))]
    return []


def _is_biased(misses: np.ndarray) -> bool:
    return bool(misses.mean() ** 2 > _BIAS_SHARE * np.square(misses).mean())


def _fix(problem: Problem, asked: Recipe) -> str:
    # A short early fold confuses the trend with the seasons, and would stop a linear model early.
    linear: Values = {"model.layers": [], "train.tolerance": 1}
    if len(problem.dataset) < _SHORT_ROWS:
        linear["train.epochs"] = 300
    if time_slot(problem.dataset) is not None and (options := advise(problem, asked, linear)):
        return f"A linear model follows a steady trend. {options}"
    return "Predict the change since an earlier time, in place of the level."


def time_slot(data: Dataset) -> int | None:
    """Which of the numeric inputs holds the rows' times, if one does."""
    if not modality_of(data.schema).has_records:
        return None
    columns = data.inputs.cells().numbers.T
    return next((at for at, values in enumerate(columns) if (values == data.times).all()), None)
