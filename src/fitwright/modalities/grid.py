"""What sequences, forecasts and images share: each example is a grid of steps or pixels."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from math import ceil, log2
from typing import ClassVar

import numpy as np
from jax import Array, ShapeDtypeStruct
from numpy.random import Generator

from fitwright.features.block import Slots
from fitwright.features.encoder import Encoder, FeatureLayout
from fitwright.learners.member import Member
from fitwright.learners.network.architecture import Outputs
from fitwright.learners.network.layers.custom import Factory
from fitwright.learners.network.layers.embedding import Batch
from fitwright.learners.network.layers.trunk import Grid, LayerSize
from fitwright.learners.network.network import GridNetwork, Network
from fitwright.learners.network.outputs import BLOCKS
from fitwright.learners.network.trained import TrainedNetwork
from fitwright.limits import MAX_STEPS
from fitwright.modalities.base import Modality, Parsed, Source
from fitwright.recipe.keys import Values, applies
from fitwright.recipe.moves import HIDDEN_LAYER_KEYS
from fitwright.recipe.options import RECURRENT, ModelOptions, Recipe
from fitwright.recipe.shape import Conflict, ProblemShape
from fitwright.record import Json

_SECONDS_A_POSITION, _COMPILING_SECONDS = 4e-7, 1


class GridModality(Modality[Source, Parsed]):
    usual_network: ClassVar[str] = "conv"
    cost_of_a_position: ClassVar[int]
    may_have_blanks: ClassVar[bool] = True
    searched_keys = (
        "train.lr",
        "train.epochs",
        "regularize.weight_decay",
        "regularize.dropout",
        "model.layers",
        *(f"regularize.{key}" for key in ("noise", "scaling", "shift", "cutout", "input_dropout")),
        "model.kernel",
        "model.relative",
    )

    @property
    @abstractmethod
    def unit(self) -> str:
        """What one scored row is called."""

    @property
    def rows_an_example(self) -> int:
        return 1

    @property
    def usual_positions(self) -> int:
        """What most examples are padded to."""
        return self.positions

    @property
    def grid(self) -> Grid:
        return Grid(self.spec.size, "none" if self.spec.per_step else "as chosen")

    def network(
        self,
        slots: Slots,
        bias: np.ndarray,
        options: ModelOptions,
        factory: Factory | None,
        rng: Generator,
    ) -> Network:
        return GridNetwork(self.grid, slots, bias, options, factory, rng)

    def layer_sizes(self, slots: Slots, outputs: int, options: ModelOptions) -> list[LayerSize]:
        return GridNetwork.layer_sizes(self.grid, slots, outputs, options)

    @abstractmethod
    def outputs_of(self, network: TrainedNetwork, inputs: Parsed) -> np.ndarray: ...

    def outputs(self, networks: Sequence[TrainedNetwork], inputs: Parsed) -> Outputs:
        whole = [self.outputs_of(network, inputs) for network in networks]
        for first in range(0, len(inputs), BLOCKS[-1]):
            rows = slice(first, first + BLOCKS[-1])
            yield [own[rows] for own in whole], rows

    def network_defaults(self, recipe: Recipe, own: Values, shape: ProblemShape) -> Values:
        textbook = recipe.preset == "textbook"
        is_flat = shape.custom_network or not recipe.model.layers
        kind = own.get("model.kind", "mlp" if is_flat else self.usual_network)
        values: Values = {
            "data.kind": self.spec.kind,
            "model.kind": kind,
            "model.embedding": "none",
            "model.gate": False,
            "model.scaling": "robust" if self.spec.named and not textbook else "standard",
            "model.layers": [128, 128],
        }
        if kind == "conv":
            values |= self.convolutions(own) | {"model.norm": "none" if textbook else "batch"}
        elif kind in RECURRENT:
            values |= {"model.layers": [32], "model.pooling": "last"}
        elif kind == "transformer":
            values |= {"model.layers": [32, 32], "model.norm": "layer", "model.pooling": "mean"}
        return values

    def convolutions(self, own: Values) -> Values:
        """Strided and pooled to about 32 steps."""
        steps = self.spec.usual or self.positions
        layers = own.get("model.layers", [32, 32, 48, 48] if steps > 32 else [48, 48, 48])
        halvings = max(0, ceil(log2(steps / 32)))
        pools = min(halvings, max(len(layers) - 1, 0))
        strides = [min(2 ** (halvings - pools), 64), *[2] * pools][: len(layers)]
        return {
            "model.layers": layers,
            "model.kernel": 9 if halvings else 5,
            "model.strides": strides,
        }

    def conflicts(self, recipe: Recipe) -> list[Conflict]:
        model, regularize = recipe.model, recipe.regularize
        transformer = model.kind == "transformer"
        return [
            Conflict(
                model.kind != "mlp" and not model.layers,
                f"model.kind {model.kind} needs model.layers. A linear model is of kind mlp.",
            ),
            Conflict(
                len(model.strides) > len(model.layers) or max(model.strides, default=1) > 64,
                "model.strides lists at most one stride for each of model.layers, of up to 64.",
            ),
            Conflict(
                model.kind == "conv" and model.dilation ** (len(model.layers) - 1) > 4 * MAX_STEPS,
                "With this model.dilation, the last layer would reach far past any sequence.",
            ),
            Conflict(
                transformer
                and (len(set(model.layers)) > 1 or sum(model.layers[:1]) % model.heads > 0),
                "A transformer's model.layers are equal, and a multiple of model.heads.",
            ),
            Conflict(
                transformer and (model.norm != "layer" or model.residual),
                "A transformer has its own layer norms and skips: "
                "leave model.norm and model.residual.",
            ),
            Conflict(
                model.init == "lsuv" and model.kind not in ("mlp", "conv"),
                "model.init lsuv needs model.kind mlp or conv.",
            ),
            Conflict(
                model.kind in RECURRENT and not model.head and model.activation != "relu",
                "A recurrent cell has its own activations. model.activation needs a model.head.",
            ),
            Conflict(
                regularize.swap > 0, "regularize.swap needs a table. Use regularize.noise instead."
            ),
            Conflict(
                self.unit in ("step", "forecast") and bool(regularize.mixup or regularize.shift),
                "regularize.mixup and regularize.shift need one label for a whole sequence.",
            ),
        ]

    def unsuitable_keys(self, recipe: Recipe, layout: FeatureLayout, pinned: set[str]) -> set[str]:
        keys = {key for key in self.searched_keys if not applies(recipe, key)}
        if self.spec.per_step:
            keys.add("regularize.shift")
        return keys if recipe.model.layers else keys | {*HIDDEN_LAYER_KEYS}

    def training_cost(self, recipe: Recipe, one_network: bool) -> float:
        return self.cost_of_a_position * self.usual_positions / (8 if one_network else 1)

    def predicting_seconds(self, rows: int) -> float:
        positions = rows / self.rows_an_example * self.usual_positions
        return _COMPILING_SECONDS + positions * _SECONDS_A_POSITION

    def facts(self) -> Json:
        return {"kind": self.spec.kind, "unit": self.unit}

    # Export

    @abstractmethod
    def graph_types(self, members: Collection[Member]) -> dict[str, ShapeDtypeStruct]:
        """The graph's inputs by name. An axis that may have any size is named too."""

    @property
    def graph_axes(self) -> list[str | int]:
        """The axes that every output of the graph begins with."""
        return ["batch"]

    @abstractmethod
    def graph_batch(self, encoder: Encoder, x: Array, lengths: Array | None) -> Batch: ...

    @abstractmethod
    def from_graph(self, x: np.ndarray, lengths: np.ndarray) -> Parsed:
        """What `predict` would be given for these inputs of the graph."""


def batches_and_epochs(
    chosen: Values, rows: int, largest_batch: int, steps: float, most_epochs: int
) -> Values:
    """Equal batches, and the epochs that take about this many steps."""
    batch_size = ceil(rows / ceil(rows / largest_batch))
    steps_an_epoch = ceil(rows / chosen.get("train.batch_size", batch_size))
    epochs = min(max(ceil(steps / steps_an_epoch), 4), most_epochs)
    return {"train.batch_size": batch_size, "train.epochs": epochs}


def late_stopping(chosen: Values, rows: int) -> Values:
    """Few validation rows make early scores a poor guide."""
    if chosen.get("train.patience") or chosen.get("train.schedule") == "plateau":
        return {}
    return {"train.patience": None, "train.tolerance": round(3 / rows**0.5, 3)}
