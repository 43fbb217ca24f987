"""Learners that fit one model to a table in each fold, and the bag of those models.

Such a learner may use the fold's validation rows to stop or to pick a penalty, as the network does.
Past a budget of its own, it trains on a sample of the rows.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import reduce
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np
from jax import Array
from jax import numpy as jnp

from fitwright.columns.inputs import Inputs, TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.dataset.target import Target
from fitwright.evaluation.calibration import softmax
from fitwright.evaluation.metrics import METRICS, Predictions
from fitwright.features.tensor import Tensor
from fitwright.learners.arrays import flatten, prefixed, under, unflatten
from fitwright.learners.learner import Fit, Learner
from fitwright.learners.member import GraphInputs, Member, Stored, as_scores, sigmoid
from fitwright.learners.network.architecture import Architecture
from fitwright.learners.network.layers.custom import Factory
from fitwright.recipe.options import Recipe

if TYPE_CHECKING:
    from fitwright.learners.network.runner import Runner

_BLOCK_CELLS, _MOST_BLOCK_ROWS = 2_000_000, 4096
_CELLS_AN_OUTPUT = 16  # Each tree of a forest gives every output.
IDENTITY, SOFTMAX, SIGMOID = range(3)  # Links, as they are stored.


@dataclass(frozen=True)
class TrainingSplit:
    train: Dataset[TableInputs]  # Shuffled, so that its first rows are a sample.
    validation: Dataset[TableInputs] | None  # Validation rows, if they are enough to choose by.
    chosen: list[float] | None  # For a fit on all rows, what the folds chose by theirs.
    is_member: bool  # Or else it is only a baseline, and worth less effort.
    metric: str
    to_predict: int  # How many rows all folds will predict between them.
    seed: int
    seconds: float
    threads: int

    def sample(self, rows: float) -> Dataset[TableInputs]:
        count = max(int(rows), 1000)
        return self.train if count >= len(self.train) else self.train.take(np.arange(count))


class FoldModel(ABC):
    """To be stored, it is a dataclass of arrays."""

    reads_table: ClassVar[bool] = True  # Or else it takes inputs as their modality holds them.

    @abstractmethod
    def predict(self, inputs: Any, xp: ModuleType = np) -> Predictions:
        """Probabilities or values. `xp` is NumPy, or for export `jax.numpy`."""

    @property
    def chosen(self) -> list[float]:
        """The settings that its validation rows chose, such as a penalty."""
        return []

    @property
    def cost(self) -> float:
        """As `Member.cost`."""
        return 0.0


@dataclass(frozen=True, eq=False)
class Bag(Member):
    """The mean of some folds' models, and of any that was fitted on all rows."""

    learner: str
    models: Sequence[FoldModel]
    shares: Sequence[float]  # They sum to 1.
    target: Target
    least: float  # No label is called more certain than this, or than 1 minus this.
    deviations: np.ndarray

    @classmethod
    def of(
        cls, learner: str, models: Sequence[FoldModel], train: Dataset, last_share: float = 0
    ) -> Self:
        """The models count alike, unless the last has a share of its own."""
        shares = [1 / len(models)] * len(models)
        if last_share and len(models) > 1:
            shares = [(1 - last_share) / (len(models) - 1)] * (len(models) - 1) + [last_share]
        deviations = Decoder.of_values(train.y.reshape(len(train), -1)).factors
        return cls(learner, models, shares, train.target, 1 / (len(train) + 2), deviations)

    @property
    def target_scale(self) -> np.ndarray:
        return self.deviations

    @property
    def cost(self) -> float:
        return max(model.cost for model in self.models)

    def fewer(self, count: int) -> Self:
        shares = np.divide(self.shares[:count], sum(self.shares[:count])).tolist()
        return replace(self, models=self.models[:count], shares=shares)

    def predictions(self, inputs: Inputs) -> Predictions:
        if len(blocks := self._blocks(inputs, np.arange(len(inputs)))) == 1:
            return self._of_block(inputs)
        import joblib

        with ThreadPoolExecutor(joblib.cpu_count()) as pool:
            return np.concatenate([*pool.map(lambda it: self._of_block(inputs.take(it)), blocks)])

    def of_rows(self, inputs: Inputs, rows: np.ndarray) -> Predictions:
        """On the calling thread alone."""
        return np.concatenate(
            [self._of_block(inputs.take(it)) for it in self._blocks(inputs, rows)]
        )

    def scores(self, inputs: Inputs) -> np.ndarray:
        return as_scores(self.target, self.predictions(inputs))

    def traced_scores(self, inputs: GraphInputs) -> Array:
        return as_scores(self.target, self._mean(inputs.table(), jnp), jnp)

    def stored(self) -> Stored:
        arrays = {"deviations": self.deviations}
        for index, model in enumerate(self.models):
            arrays |= prefixed(flatten(model), f"{index}.")
        return Stored({"shares": list(self.shares), "least": self.least}, arrays)

    def _blocks(self, inputs: Inputs, rows: np.ndarray) -> list[np.ndarray]:
        outputs = len(self.target.classes or self.target.names)
        cells = max(inputs.table_width, _CELLS_AN_OUTPUT * outputs)
        size = int(np.clip(_BLOCK_CELLS // cells, 1, _MOST_BLOCK_ROWS))
        return np.split(rows, range(size, len(rows), size))

    def _of_block(self, inputs: Inputs) -> Predictions:
        return self._mean(inputs.as_table() if self.models[0].reads_table else inputs, np)

    def _mean(self, inputs: Inputs, xp: ModuleType) -> Any:
        each = (self._possible(model.predict(inputs, xp), xp) for model in self.models)
        return reduce(operator.add, map(operator.mul, each, self.shares))

    def _possible(self, predictions: Tensor, xp: ModuleType) -> Any:
        if self.target.task == "multilabel":
            return xp.clip(predictions, self.least, 1 - self.least)
        return self.target.clipped(predictions, xp)


@dataclass(frozen=True, eq=False)
class BagFit(Fit):
    member: Bag


@dataclass(frozen=True)
class FoldLearner(Learner):
    name: str
    fit_fold: Callable[[TrainingSplit], FoldModel]
    stored_as: type[FoldModel]
    is_slow: bool = False  # To fit. Each of its folds is then a job of its own.
    seconds_a_row: float = 0.0  # A time limit that leaves less to predict with leaves it out.

    def fit(self, runner: "Runner", recipe: Recipe) -> Fit:
        from fitwright.learners.folds import fit_on_folds  # Predicting needs none of it.

        return fit_on_folds([self], runner, recipe, members=[self.name])[self.name]

    def restore(
        self, stored: Stored, architecture: Architecture, target: Target, factory: Factory | None
    ) -> Member:
        shares, least = stored.description["shares"], stored.description["least"]
        models = [
            unflatten(self.stored_as, under(stored.arrays, f"{index}."))
            for index in range(len(shares))
        ]
        return Bag(self.name, models, shares, target, least, stored.arrays["deviations"])


@dataclass(frozen=True, eq=False)
class Decoder:
    """From a model's own outputs to a probability for every class, or to the target's units."""

    sources: np.ndarray  # For each class or target, the output that it is made from.
    factors: np.ndarray
    offsets: np.ndarray

    @classmethod
    def unchanged(cls, outputs: int) -> Self:
        return cls(np.arange(outputs), np.ones(outputs), np.zeros(outputs))

    @classmethod
    def of_values(cls, y: np.ndarray) -> Self:
        """Trees have fixed tolerances, so they learn targets of unit scale."""
        deviation = y.std(axis=0)
        return cls(np.arange(y.shape[1]), np.where(deviation > 0, deviation, 1), y.mean(axis=0))

    @classmethod
    def of_classes(cls, train: Dataset, known: np.ndarray, evidence: int) -> Self:
        """The class shares get one vote against `evidence`, so that no class gets zero."""
        classes = np.arange(len(train.target.classes))
        sources = np.searchsorted(known, classes).clip(max=len(known) - 1)
        factors = np.isin(classes, known) * evidence / (evidence + 1)
        return cls(sources, factors, class_shares(train) / (evidence + 1))

    def encoded(self, y: np.ndarray) -> np.ndarray:
        return (y - self.offsets) / self.factors

    def __call__(self, outputs: Tensor) -> Any:
        return outputs[:, self.sources] * self.factors[None] + self.offsets[None]


def linked(outputs: Tensor, link: int, xp: ModuleType) -> Any:
    if link == IDENTITY:
        return outputs
    return softmax(outputs, xp) if link == SOFTMAX else sigmoid(outputs, xp)


Model = TypeVar("Model", bound=FoldModel)
Setting = TypeVar("Setting")


def best_of(
    fit: Callable[[Setting], Model], settings: list[Setting], validation: Dataset | None
) -> Model:
    """The model that does best on the validation rows; without any, that of the first setting."""
    if validation is None or len(settings) == 1:
        return fit(settings[0])
    loss = METRICS["rmse" if validation.target.task == "regression" else "log_loss"]
    return min(
        map(fit, settings),
        key=lambda model: loss.score(
            validation.y, model.predict(validation.inputs), validation.weights, validation.target
        ),
    )


def has_one_class(train: Dataset) -> bool:
    return bool(train.target.classes) and bool((train.y == train.y[0]).all())


def output_count(train: Dataset) -> int:
    """Several labels count as numbers: the mean of 0s and 1s is a probability."""
    if not train.target.classes:
        return train.y.shape[1]
    return 1 if train.target.task == "binary" else len(train.target.classes)


def unit_weights(dataset: Dataset) -> np.ndarray | None:
    """Weights of mean 1, so that their unit does not change the strength of a penalty."""
    return None if dataset.weights is None else dataset.weights / dataset.weights.mean()


def class_shares(train: Dataset) -> np.ndarray:
    """A class that the fold lacks counts as half a row."""
    counts = np.bincount(train.y, unit_weights(train), len(train.target.classes))
    counts = np.where(counts > 0, counts, 0.5)
    return counts / counts.sum()
