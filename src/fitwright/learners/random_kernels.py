"""Random convolution kernels under a linear model, for sequences with one answer each."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import jax.numpy as jnp
import numpy as np
from jax import Array

from fitwright.columns.inputs import Inputs
from fitwright.dataset.target import Target
from fitwright.errors import InputError
from fitwright.features.kernels import Kernels
from fitwright.features.sequences import Sequences
from fitwright.features.tensor import Tensor
from fitwright.learners.arrays import flatten, unflatten
from fitwright.learners.learner import Fit, Learner
from fitwright.learners.member import GraphInputs, Member, Stored
from fitwright.learners.network.architecture import Architecture
from fitwright.learners.network.layers.custom import Factory
from fitwright.recipe.options import Recipe

if TYPE_CHECKING:
    from fitwright.learners.network.runner import Runner


@dataclass(frozen=True, eq=False)
class KernelModel(Member):
    learner = "random_kernels"
    kernels: Kernels
    weights: np.ndarray  # float32 [features, outputs]
    bias: np.ndarray
    deviations: np.ndarray

    @property
    def target_scale(self) -> np.ndarray:
        return self.deviations

    def scores(self, inputs: Inputs) -> np.ndarray:
        result = np.empty((len(inputs), len(self.bias)))
        for rows, features in self.kernels.in_blocks(cast(Sequences, inputs)):
            result[rows] = self._linear(features)
        return result

    def traced_scores(self, inputs: GraphInputs) -> Array:
        return self._linear(self.kernels(inputs.sequences(), jnp))

    def stored(self) -> Stored:
        return Stored({}, flatten(self))

    @cached_property
    def _double_weights(self) -> np.ndarray:
        return self.weights.astype(np.float64)

    def _linear(self, features: Tensor) -> Any:
        return features.astype(np.float64) @ self._double_weights + self.bias[None]


class KernelLearner(Learner):
    def fit(self, runner: "Runner", recipe: Recipe) -> Fit:
        from fitwright.learners.kernel_fit import fit_kernels  # Predicting needs none of it.

        return fit_kernels(runner, recipe)

    def restore(
        self, stored: Stored, architecture: Architecture, target: Target, factory: Factory | None
    ) -> KernelModel:
        model = unflatten(KernelModel, stored.arrays)
        if len(model.kernels.channels.centre) != len(architecture.schema.numbers):
            raise InputError("It is damaged: its columns do not fit its kernels.")
        return model


LEARNER = KernelLearner()
