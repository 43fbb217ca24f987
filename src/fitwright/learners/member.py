"""A member: what one learner adds to a model. It predicts, is stored, and joins an ONNX graph."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from jax import Array

from fitwright.columns.inputs import Inputs, TableInputs
from fitwright.dataset.target import Target
from fitwright.evaluation.calibration import softmax
from fitwright.features.encoder import Encoder
from fitwright.features.sequences import Padded
from fitwright.features.tensor import Tensor
from fitwright.learners.arrays import Arrays
from fitwright.learners.network.layers.embedding import Batch
from fitwright.record import Json


class Stored(NamedTuple):
    """All that a model file holds of a member. Neither part can hold code."""

    description: Json
    arrays: Arrays


class GraphInputs(Protocol):
    """The inputs of a graph that is being traced for export."""

    def table(self) -> TableInputs: ...

    def batch(self, encoder: Encoder) -> Batch: ...

    def sequences(self) -> Padded: ...

    def by_row(self, function: Callable[..., Any], arrays: Sequence[Array]) -> Any:
        """Apply a function that takes and gives arrays of [rows, values]."""


class Member(ABC):
    learner: str  # Its name in the registry.

    @property
    @abstractmethod
    def target_scale(self) -> np.ndarray:
        """The standard deviation of each numeric target in training."""

    @property
    def cost(self) -> float:
        """Of predicting a row with one of its models, as that many weights of a network."""
        return 0.0

    def fewer(self, count: int) -> Self:
        """With at most this many of its models, for a quicker and rougher prediction."""
        return self

    @abstractmethod
    def scores(self, inputs: Inputs) -> np.ndarray:
        """A logit for each class or label, or a value for each target: [rows, outputs]."""

    @abstractmethod
    def traced_scores(self, inputs: GraphInputs) -> Array:
        """`scores`, in JAX."""

    @abstractmethod
    def stored(self) -> Stored: ...


def as_predictions(target: Target, scores: Any, xp: ModuleType = np) -> Any:
    """Logits as probabilities, and values within their bounds."""
    if target.classes:
        return softmax(scores, xp)
    if target.task == "multilabel":
        return sigmoid(scores, xp)
    return target.clipped(scores, xp)


def as_scores(target: Target, predictions: Any, xp: ModuleType = np) -> Any:
    """Probabilities as logits. None may be 0, nor for several labels 1."""
    if target.task == "multilabel":
        return xp.log(predictions / (1 - predictions))
    return xp.log(predictions) if target.classes else predictions


def sigmoid(logits: Tensor, xp: ModuleType) -> Any:
    return 1 / (1 + xp.exp(xp.minimum(-logits, 700)))
