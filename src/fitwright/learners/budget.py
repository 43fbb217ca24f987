"""Time limits, and every estimate of what work costs.

Without a time limit, effort follows from sizes alone, so that a seed decides a run and a resumed
run does the same. `Budget` plans by the clock. The costs below were measured on two cores; the
time-limit benchmark shows how well they hold.
"""

import re
import time
from dataclasses import dataclass, field, replace
from math import ceil, inf
from typing import NamedTuple, Self

from fitwright.dataset.dataset import Dataset
from fitwright.errors import InputError
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.sizes import multiplications
from fitwright.recipe.options import Recipe

_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}

WRITING_SECONDS = 1.0  # For the model file, the page, and Python's exit.
_STARTING_SECONDS = 14  # Of a whole run, for importing, compiling, checking and closing.
_MULTIPLICATIONS_A_SECOND = 1.5e10  # Of the forward pass, with all else that a step does.
_WEIGHTS_BY_ROWS_A_SECOND = 6.5e8  # This leaves five folds some six epochs.
_SECONDS_A_ROW, _SECONDS_A_CELL = 3e-6, 2e-7  # To parse and predict.
_MOST_RESAMPLING_SECONDS, _RESAMPLED_A_SECOND = 2.0, 20_000
_CELLS_A_SECOND = 300_000  # Of one core, to fit all the baselines.


@dataclass
class Pace:
    """What training has cost so far, on the clock."""

    seconds: float = 0.0
    epochs: int = 0  # Summed over jobs.
    slowest_start: float = 0.0  # To the end of a first epoch, compiling included.


@dataclass(frozen=True)
class Budget:
    """The parts of a budget share its pace."""

    deadline: float = inf  # A `time.monotonic` reading.
    pace: Pace = field(default_factory=Pace)

    @property
    def is_limited(self) -> bool:
        return self.deadline < inf

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def share(self, share: float) -> Self:
        """This much of the time that is left."""
        return self.keeping((1 - share) * max(self.seconds_left, 0)) if self.is_limited else self

    def keeping(self, seconds: float) -> Self:
        """All but these last seconds."""
        return replace(self, deadline=self.deadline - seconds)

    def training_seconds(self, epochs: float) -> float:
        return epochs * self.pace.seconds / max(self.pace.epochs, 1)


def share_of_time(deadline: float, waiting: int, at_once: int) -> float:
    """The deadline for jobs that start now, when `waiting` of them run `at_once` at a time."""
    now = time.monotonic()
    return now + (deadline - now) / ceil(waiting / at_once)


def seconds_of(limit: str | float | None) -> float:
    """A limit such as 90, "90s" or "5m". None is no limit."""
    if limit is None:
        return inf
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", str(limit).lower())
    if not found or found[2] not in _UNITS or not float(found[1]):
        raise InputError(f"A time limit is written like 90s, 5m or 1h, not {limit!r}.")
    return float(found[1]) * _UNITS[found[2]]


def effort(problem: Problem, recipe: Recipe) -> float:
    """To train the recipe on every fold, in units of about a second."""
    each = multiplications(problem.layer_sizes(recipe), recipe.model)
    examples = sum(len(problem.examples.holding(fold.train)) for fold in problem.folds)
    return each * examples * recipe.train.epochs / _MULTIPLICATIONS_A_SECOND


def affordable_examples(seconds: float, weights: float) -> float:
    """How many a run can train on for a few epochs, with a network of this many weights."""
    usable = max(seconds - _STARTING_SECONDS, seconds / 4)
    return usable * _WEIGHTS_BY_ROWS_A_SECOND / (weights + 5_000)


def scoring_seconds(problem: Problem, rows: int) -> float:
    """To predict this many rows with a bag of networks, and to find the score's interval."""
    data = problem.dataset
    predicting = rows * (_SECONDS_A_ROW + _SECONDS_A_CELL * len(data.schema.used))
    predicting += problem.architecture.predicting_seconds(rows)
    resampling = rows * max(len(data.target.classes), 1) / _RESAMPLED_A_SECOND
    return 0.4 + predicting + min(resampling, _MOST_RESAMPLING_SECONDS)


class FoldAllowance(NamedTuple):
    """What each fold's models may cost between them."""

    seconds: float
    cells: float  # To train on.
    seconds_a_row: float  # To predict.
    threads: int = 1


def fold_allowance(
    seconds: float, dataset: Dataset, folds: int, refit: bool, to_predict: int, cores: int
) -> FoldAllowance:
    each = max(seconds, 0) / (ceil(folds / cores) + refit)
    pace = _CELLS_A_SECOND / (1 + len(dataset.target.classes) / 6)  # A tree for each class.
    return FoldAllowance(each, each * pace, max(seconds, 1) * cores / to_predict)
