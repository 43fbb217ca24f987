"""What the network needs to know of a kind of data. Each modality provides it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.random import Generator

from fitwright.columns.schema import Schema
from fitwright.dataset.dataset import Dataset
from fitwright.features.block import Slots
from fitwright.features.encoder import CalendarOnly, Encoder
from fitwright.features.tensor import Tensor
from fitwright.learners.network.buckets import Buckets
from fitwright.learners.network.layers.custom import Factory
from fitwright.learners.network.layers.embedding import Batch
from fitwright.learners.network.layers.trunk import LayerSize
from fitwright.learners.network.network import Network
from fitwright.recipe.options import ModelOptions
from fitwright.recipe.shape import RecipeRules

if TYPE_CHECKING:
    from fitwright.learners.network.trained import TrainedNetwork

Outputs = Iterator[tuple[list[np.ndarray], slice]]  # Each network's, a block of rows at a time.


class BatchSource(Protocol):
    """Encoded inputs as a tree of arrays, so that a compiled program can draw batches from it."""

    def take(self, rows: Tensor) -> Batch:
        """`rows` are examples, where an example has several rows."""


class PaddedSource(BatchSource, Protocol):
    """The source of an architecture that has `buckets`."""

    def padded_to(self, steps: int) -> BatchSource: ...


class Architecture(RecipeRules, Protocol):
    schema: Schema

    @property
    def positions(self) -> int:
        """The steps or pixels of an example. A table's row has 1."""

    @property
    def calendar_only(self) -> CalendarOnly: ...

    def network(
        self,
        slots: Slots,
        bias: np.ndarray,
        options: ModelOptions,
        factory: Factory | None,
        rng: Generator,
    ) -> Network: ...

    def layer_sizes(self, slots: Slots, outputs: int, options: ModelOptions) -> list[LayerSize]:
        """Of every layer of `network`, without allocating any."""

    def batches(self, encoder: Encoder, inputs: Any) -> BatchSource: ...

    def buckets(self, inputs: Any) -> Buckets | None:
        """The examples by length, if padding them all to the longest would waste too much."""
        return None

    def rules_for(self, dataset: Dataset[Any]) -> RecipeRules:
        """Its rules, with any defaults that follow from the training rows themselves."""
        return self

    def predicting_seconds(self, rows: int) -> float:
        """Beyond what parsing a table of as many rows and columns takes."""

    def outputs(self, networks: Sequence["TrainedNetwork"], inputs: Any) -> Outputs: ...
