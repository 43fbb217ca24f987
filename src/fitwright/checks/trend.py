"""A target that keeps rising or falling in time, past all that the network has seen."""

import numpy as np

from fitwright.checks.advice import advise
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
    for name, y, missed in zip(data.target.names, data.y.T, misses.T, strict=True):
        bias = missed.mean()
        if not bias**2 > _BIAS_SHARE * np.square(missed).mean() or not y.std():
            continue
        if np.corrcoef(data.times, y)[0, 1] * np.sign(bias) < _TREND:
            continue
        moves, side = ("rises", "low") if bias > 0 else ("falls", "high")
        message = (
            f"{name!r} {moves} over time, and following that is extrapolation, which the network "
            f"does badly: for later rows it is too {side} by {figure(abs(bias))} on average."
        )
        return [Finding("extrapolation", "warning", message, _fix(problem, asked), (name,))]
    return []


def _fix(problem: Problem, asked: Recipe) -> str:
    # A short early fold confuses the trend with the seasons, and would stop a linear model early.
    linear: Values = {"model.layers": [], "train.tolerance": 1}
    if len(problem.dataset) < _SHORT_ROWS:
        linear["train.epochs"] = 300
    if _time_is_an_input(problem) and (options := advise(problem, asked, linear)):
        return f"A linear model follows a steady trend. {options}"
    return "Predict the change since an earlier time, in place of the level."


def _time_is_an_input(problem: Problem) -> bool:
    data = problem.dataset
    columns = data.inputs.cells().columns if modality_of(data.schema).has_records else []
    return any((values == data.times).all() for values in columns)
