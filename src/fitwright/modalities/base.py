"""The interface behind which tables, sequences, forecasts and images differ."""

from abc import ABC, abstractmethod
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple

import numpy as np
import polars as pl
from typing_extensions import TypeVar

from fitwright.columns.input_spec import InputSpec
from fitwright.columns.inputs import Inputs, TableInputs
from fitwright.columns.schema import Schema
from fitwright.dataset.dataset import Dataset, Prepared
from fitwright.dataset.target import Target
from fitwright.features.encoder import CalendarOnly, FeatureLayout
from fitwright.learners.network.architecture import Architecture
from fitwright.learners.network.inspection import Inspection
from fitwright.recipe.data import DataOptions
from fitwright.recipe.moves import Move
from fitwright.recipe.options import Recipe
from fitwright.record import Json

if TYPE_CHECKING:
    from fitwright.learners.folds import Yardstick

BASELINES = ("constant", "linear", "nearest_neighbours", "tree", "boosted_trees")
Source = TypeVar("Source", default=Any)  # The data as it was read.
Parsed = TypeVar("Parsed", bound=Inputs, default=Any)


class Reading(NamedTuple):
    """What `inspect` shows."""

    schema: Schema
    cells: pl.DataFrame  # As they were written.
    facts: Json


class Questions(NamedTuple):
    """What to predict for."""

    frame: pl.DataFrame  # A row for each prediction.
    ids: tuple[str, ...]  # The columns of `frame` that say which it is.
    inputs: Inputs


class LeakSuspects(NamedTuple):
    """The cells that could give each row's target away."""

    rows: Dataset[TableInputs]
    columns: Container[int]


@dataclass(frozen=True)
class Modality(Architecture, ABC, Generic[Source, Parsed]):
    """Its schema is all that it holds. `Architecture` has the methods for networks and recipes."""

    schema: Schema

    # Rows are records of named columns: they can be streamed, and compared column by column.
    has_records: ClassVar[bool] = False
    # A fit can take minutes, so the search and the checks ration their effort.
    is_costly: ClassVar[bool] = True
    regularisers: ClassVar[tuple[str, ...]]  # Of `REGULARISERS`, in the order of the ablation.
    moves: ClassVar[Sequence[Move]]  # Of the default search, the most promising first.
    searched_keys: ClassVar[tuple[str, ...]]
    baselines: ClassVar[tuple[str, ...]] = BASELINES  # Of the registry's learners.

    @property
    def spec(self) -> InputSpec:
        return self.schema.spec

    @property
    def positions(self) -> int:
        return self.spec.positions

    @property
    def calendar_only(self) -> CalendarOnly:
        return {}

    @property
    def blended(self) -> tuple[str, ...]:
        return ("network",)

    @property
    def learners(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.blended, *self.baselines]))

    # Reading data

    @classmethod
    @abstractmethod
    def prepare(
        cls, source: Source, test: Source | None, recipe: Recipe, *, seal: bool, nested: bool
    ) -> Prepared:
        """Training rows, and with `seal` test rows. `nested` is for cross-validation."""

    @classmethod
    @abstractmethod
    def inspect(cls, source: Source, recipe: Recipe) -> Reading: ...

    @abstractmethod
    def labelled(self, source: Source, target: Target, data: DataOptions) -> Dataset[Parsed]:
        """New rows to score, read as the training rows were."""

    @abstractmethod
    def questions(self, source: Source, target: Target, data: DataOptions) -> Questions: ...

    def as_given(self, predictions: np.ndarray, inputs: Parsed) -> Any:
        """A prediction for each row, arranged as the user's arrays were."""
        return predictions

    # Choosing a model

    def needs_one_network(self, examples: int) -> bool:
        """Whether five networks would take too long, and one hold-out is enough to judge by."""
        return False

    @abstractmethod
    def unsuitable_keys(self, recipe: Recipe, layout: FeatureLayout, pinned: set[str]) -> set[str]:
        """Keys whose moves would do nothing, undo the user's choice, or cost far too much."""

    @abstractmethod
    def training_cost(self, recipe: Recipe, one_network: bool) -> float:
        """Of one example, as the number of weights in a dense network that costs the same."""

    def yardsticks(self) -> Mapping[str, "Yardstick"]:
        """Baselines of its own."""
        return {}

    def leak_suspects(self, dataset: Dataset[Parsed]) -> LeakSuspects | None:
        """For data that has named columns, but no records."""
        return None

    # Telling the user

    @abstractmethod
    def describe(self) -> str:
        """Such as "12 columns"."""

    def facts(self) -> Json:
        """For `summary.json`."""
        return {}

    def steps_ahead(self, inputs: Parsed) -> list[np.ndarray]:
        """The rows of each step ahead, for a score of each."""
        return []

    def examples(self, dataset: Dataset[Parsed], seed: int) -> Json:
        """Evidence for the page: some of the training data."""
        return {}

    def mistakes(
        self, dataset: Dataset[Parsed], predictions: np.ndarray, worst: Mapping[int, str]
    ) -> Json:
        """Evidence for the page. `worst` holds the worst rows in order, each with a caption."""
        return {}

    @abstractmethod
    def augmented(self, inspection: Inspection) -> Json:
        """Evidence for the page: a few inputs before and after augmentation."""
