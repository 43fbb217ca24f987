"""A learner, and the registry of them all."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from fitwright.dataset.target import Target
from fitwright.errors import InputError
from fitwright.learners.member import Member, Stored
from fitwright.learners.network.architecture import Architecture
from fitwright.learners.network.layers.custom import Factory
from fitwright.recipe.options import Recipe

if TYPE_CHECKING:
    from fitwright.learners.network.runner import Runner

# Each module has a `LEARNER`. It is imported on first use, so a model loads only its own libraries.
LEARNERS = {
    "network": "fitwright.learners.network.learner",
    "smooth_network": "fitwright.learners.smooth_network",
    "random_kernels": "fitwright.learners.random_kernels",
    "constant": "fitwright.learners.constant",
    "linear": "fitwright.learners.linear",
    "nearest_neighbours": "fitwright.learners.nearest_neighbours",
    "tree": "fitwright.learners.tree",
    "boosted_trees": "fitwright.learners.boosted_trees",
    "extra_trees": "fitwright.learners.extra_trees",
}


@dataclass(frozen=True, eq=False)
class Fit:
    member: Member
    predictions: np.ndarray  # Out of fold, for `Problem.held_out`.
    threshold: float | None
    score: float


class Learner(ABC):
    @abstractmethod
    def fit(self, runner: "Runner", recipe: Recipe) -> Fit:
        """On the runner's folds and workers, within its budget. `recipe` is resolved."""

    @abstractmethod
    def restore(
        self, stored: Stored, architecture: Architecture, target: Target, factory: Factory | None
    ) -> Member:
        """The member that gave `stored`. `factory` builds a module of the user's own."""


def learner_named(name: str) -> Learner:
    if name not in LEARNERS:
        raise InputError(f"There is no learner {name!r} in this fitwright. Upgrade fitwright.")
    return import_module(LEARNERS[name]).LEARNER
