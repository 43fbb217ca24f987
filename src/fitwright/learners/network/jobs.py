"""The unit of work. A job is pure: where, when and in how many pieces it runs changes nothing."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Literal, NamedTuple

import numpy as np

from fitwright.learners.network.skeleton import Weights
from fitwright.recipe.keys import in_effect
from fitwright.recipe.options import Recipe


@dataclass(frozen=True, eq=False)
class Refit:
    """Train on all rows and keep the last weights. The fold's validation rows are only watched."""

    drops: tuple[int, ...] = ()  # The plateaus to replay.
    weights: Weights | None = None  # To go on from, with their fold's encoder.
    until_loss: float | None = None


@dataclass(frozen=True, eq=False)
class Job:
    recipe: Recipe
    fold: int
    pause_at: int | None = None  # The schedule still spans `recipe.train.epochs`.
    refit: Refit | None = None
    label: str = ""  # What it is called in logs.

    @property
    def encoded_on(self) -> int | None:
        """The fold whose statistics encode its rows, or None for those of all rows."""
        return None if self.refit and self.refit.weights is None else self.fold

    @cached_property
    def key(self) -> str:
        """Equal for jobs that take the same steps, wherever they pause."""
        values = {
            key: value
            for key, value in in_effect(self.recipe).items()
            if not key.startswith(("search.", "blend", "ensemble", "final", "refits"))
        }
        refit = self.refit and (self.refit.drops, self.refit.until_loss)
        text = json.dumps([values, self.fold, refit], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:20]


class Epoch(NamedTuple):
    train_loss: float  # As trained: with dropout and augmentation, without penalties.
    valid_loss: float
    error: float  # What picks the best epoch, lower being better; infinite if it is undefined.
    rate: float  # The learning rate at its first step.
    progress: float  # Through the schedule, at its end.
    seconds: float  # Since the job began.


def comparable_errors(history: Sequence[Epoch]) -> list[float]:
    """Each epoch's error; or its loss, if the fold lacks what the metric needs, such as a class."""
    if any(isfinite(epoch.error) for epoch in history):
        return [epoch.error for epoch in history]
    return [epoch.valid_loss for epoch in history]


Ending = Literal["paused", "finished", "out of patience", "diverged", "out of time"]


@dataclass(frozen=True, eq=False)
class JobState:
    """How far a job has come: enough to go on exactly, or to use its best weights."""

    ending: Ending
    history: tuple[Epoch, ...]
    drops: tuple[int, ...]  # The epochs after which a plateau lowered the learning rate.
    best_epoch: int  # From 1; 0 if no epoch gave a finite loss.
    best: Weights
    outputs: np.ndarray  # The best weights' outputs for the validation rows,
    train_outputs: np.ndarray  # and for `training_sample` of the fold,
    train_loss: float  # where they have this loss.
    carry: list[np.ndarray]  # Weights, optimiser and moving average; empty unless paused.

    def completes(self, job: Job) -> bool:
        return self.ending != "paused" or len(self.history) == job.pause_at
