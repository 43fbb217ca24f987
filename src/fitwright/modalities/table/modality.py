"""Tables: a row for each thing to predict."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.random import Generator

from fitwright.columns.inputs import TableInputs
from fitwright.columns.kinds import infer_schema
from fitwright.columns.spelling import infer_spellings
from fitwright.dataset.dataset import Dataset, Prepared
from fitwright.dataset.target import Target
from fitwright.evaluation.metrics import task_of
from fitwright.features.block import Slots
from fitwright.features.encoder import Encoder, FeatureLayout
from fitwright.learners.network.architecture import BatchSource, Outputs
from fitwright.learners.network.inspection import Inspection
from fitwright.learners.network.layers.custom import Factory
from fitwright.learners.network.layers.embedding import input_columns
from fitwright.learners.network.layers.trunk import LayerSize
from fitwright.learners.network.network import DenseNetwork, Network, body_sizes
from fitwright.learners.network.trained import TrainedNetwork
from fitwright.modalities.base import Modality, Questions, Reading
from fitwright.modalities.table import defaults
from fitwright.modalities.table.batches import TableBatches, table_outputs
from fitwright.modalities.table.prepare import labelled, prepare
from fitwright.recipe.data import DataOptions
from fitwright.recipe.defaults import with_preset
from fitwright.recipe.keys import Values
from fitwright.recipe.options import ModelOptions, Recipe
from fitwright.recipe.shape import Conflict, ProblemShape
from fitwright.record import Json

_BLENDED = ("network", "smooth_network", "boosted_trees", "extra_trees", "linear")
_MOST_SMOOTH_INPUTS = 2_000  # Without embeddings, each level is an input.
_COST_OF_A_COLUMN = 1600
_SHOWN = 6  # Rows, and columns.


class TableModality(Modality[pl.DataFrame, TableInputs]):
    has_records, is_costly = True, False
    regularisers = ("dropout", "weight decay", "L1", "a norm layer", "augmentation")
    moves, searched_keys = defaults.MOVES, defaults.SEARCHED_KEYS

    @property
    def blended(self) -> tuple[str, ...]:
        levels = sum(len(column.levels) for column in self.schema.categories)
        if len(self.schema.numbers) + levels > _MOST_SMOOTH_INPUTS:
            return tuple(name for name in _BLENDED if name != "smooth_network")
        return _BLENDED

    @property
    def learners(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*_BLENDED, *self.baselines]))

    @classmethod
    def prepare(
        cls,
        source: pl.DataFrame,
        test: pl.DataFrame | None,
        recipe: Recipe,
        *,
        seal: bool,
        nested: bool,
    ) -> Prepared:
        validation, task = with_preset(recipe).validation, task_of(recipe)
        return prepare(
            source, recipe.data, validation, task, recipe.seed, seal=seal, test_frame=test
        )

    @classmethod
    def inspect(cls, source: pl.DataFrame, recipe: Recipe) -> Reading:
        schema = infer_schema(source, infer_spellings(source, recipe.data), recipe.data)
        return Reading(schema, source, {})

    def labelled(
        self, source: pl.DataFrame, target: Target, data: DataOptions
    ) -> Dataset[TableInputs]:
        return labelled(source, self.schema, target, self.schema.resolved(data, source.columns))

    def questions(self, source: pl.DataFrame, target: Target, data: DataOptions) -> Questions:
        return Questions(source, self.schema.ids, self.schema.inputs(source))

    def network(
        self,
        slots: Slots,
        bias: np.ndarray,
        options: ModelOptions,
        factory: Factory | None,
        rng: Generator,
    ) -> Network:
        return DenseNetwork(slots, bias, options, factory, rng)

    def layer_sizes(self, slots: Slots, outputs: int, options: ModelOptions) -> list[LayerSize]:
        return body_sizes(len(input_columns(slots, options)), outputs, options)

    def batches(self, encoder: Encoder, inputs: TableInputs) -> BatchSource:
        return TableBatches(encoder.all_features(inputs))

    def outputs(self, networks: Sequence[TrainedNetwork], inputs: TableInputs) -> Outputs:
        return table_outputs(networks, inputs)

    def network_defaults(self, recipe: Recipe, own: Values, shape: ProblemShape) -> Values:
        return {}

    def training_defaults(self, chosen: Values, shape: ProblemShape) -> Values:
        return defaults.by_size(chosen, shape)

    def conflicts(self, recipe: Recipe) -> list[Conflict]:
        kind, needs = recipe.model.kind, "sequences (--sequence), a forecast (--horizon) or images"
        return [Conflict(kind != "mlp", f"model.kind {kind} needs {needs}. This is a table.")]

    def unsuitable_keys(self, recipe: Recipe, layout: FeatureLayout, pinned: set[str]) -> set[str]:
        return defaults.unsuitable_keys(recipe, layout, pinned)

    def training_cost(self, recipe: Recipe, one_network: bool) -> float:
        hidden = sum(a * b for a, b in pairwise(recipe.model.layers))
        return _COST_OF_A_COLUMN * len(self.schema.used) + hidden

    def predicting_seconds(self, rows: int) -> float:
        return 0

    def describe(self) -> str:
        return f"{len(self.schema.used):,} columns"

    def augmented(self, inspection: Inspection) -> Json:
        """Each column is shown by the first input that it gives."""
        shown, firsts = (it[:_SHOWN] for it in np.unique(inspection.columns, return_index=True))
        return {
            "augmented": {
                "columns": [self.schema.used[column].name for column in shown],
                "before": inspection.inputs[:_SHOWN, firsts],
                "after": inspection.augmented[:_SHOWN, firsts],
            }
        }
