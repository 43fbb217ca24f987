"""Forecasts: the next steps of each series in a table, from a window of its past."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from jax import Array, ShapeDtypeStruct
from numpy.random import Generator

from fitwright.columns.input_spec import ForecastSpec
from fitwright.dataset.dataset import Dataset, Prepared
from fitwright.dataset.target import Target
from fitwright.features.block import Slots
from fitwright.features.encoder import CalendarOnly, Encoder
from fitwright.learners.member import Member
from fitwright.learners.network.examples import Examples
from fitwright.learners.network.inspection import Inspection
from fitwright.learners.network.layers.custom import Factory
from fitwright.learners.network.layers.embedding import Batch
from fitwright.learners.network.layers.trunk import Grid, LayerSize
from fitwright.learners.network.network import Network
from fitwright.learners.network.outputs import run_examples
from fitwright.learners.network.trained import TrainedNetwork
from fitwright.modalities.base import LeakSuspects, Questions, Reading
from fitwright.modalities.forecast import gallery
from fitwright.modalities.forecast.continuation import continuation
from fitwright.modalities.forecast.inputs import ForecastInputs, forecast_of
from fitwright.modalities.forecast.network import ForecastNetwork
from fitwright.modalities.forecast.prepare import prepare_forecast
from fitwright.modalities.forecast.spacing import spoken
from fitwright.modalities.forecast.windows import labelled_windows
from fitwright.modalities.gallery import augmented_steps
from fitwright.modalities.grid import GridModality, batches_and_epochs
from fitwright.modalities.steps import Spans, graph_steps, traced_features, traced_numbers
from fitwright.modalities.table.modality import TableModality
from fitwright.modalities.tracing import mapped
from fitwright.recipe.data import DataOptions
from fitwright.recipe.defaults import with_preset
from fitwright.recipe.keys import Values
from fitwright.recipe.moves import longer, scaled, switched, wider
from fitwright.recipe.options import ModelOptions, Recipe
from fitwright.recipe.shape import ProblemShape
from fitwright.record import Json

if TYPE_CHECKING:
    from fitwright.learners.folds import Yardstick


class ForecastModality(GridModality[pl.DataFrame, ForecastInputs]):
    usual_network, cost_of_a_position = "mlp", 4_000
    baselines = ("constant", "boosted_trees")
    regularisers = ("dropout", "weight decay", "jitter")
    moves = (
        scaled("regularize.input_dropout", 2, 0.1, 0.5),
        switched("model.relative", "spread", "level"),
        longer(2.5),
        scaled("regularize.dropout", 2, 0.1, 0.5),
        scaled("train.lr", 0.4, 0, 10),
        switched("model.relative", "none", "level"),
        wider(2),
        scaled("regularize.dropout", 0, 0, 0),
    )

    @property
    def forecast(self) -> ForecastSpec:
        return forecast_of(self.schema)

    @property
    def unit(self) -> str:
        return "forecast"

    @property
    def rows_an_example(self) -> int:
        return self.forecast.horizon

    @property
    def grid(self) -> Grid:
        return Grid(self.spec.size, "by recency")

    @property
    def calendar_only(self) -> CalendarOnly:
        """A forecast is for dates that training never saw."""
        return {} if self.forecast.clock is None else {self.forecast.clock: self.forecast.periods}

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
        validation = with_preset(recipe).validation
        return prepare_forecast(source, recipe.data, validation, seal=seal, test_frame=test)

    @classmethod
    def inspect(cls, source: pl.DataFrame, recipe: Recipe) -> Reading:
        if not recipe.data.target:
            return TableModality.inspect(source, recipe)
        made = prepare_forecast(source, recipe.data, recipe.validation, seal=False, test_frame=None)
        return Reading(
            made.train.schema, source, {"kind": "forecast", "reading": made.split.removesuffix(".")}
        )

    def labelled(
        self, source: pl.DataFrame, target: Target, data: DataOptions
    ) -> Dataset[ForecastInputs]:
        return labelled_windows(source, self.schema, target, data)

    def questions(self, source: pl.DataFrame, target: Target, data: DataOptions) -> Questions:
        frame, inputs = continuation(source, self.schema, target, data)
        return Questions(frame, tuple(frame.columns), inputs)

    def network(
        self,
        slots: Slots,
        bias: np.ndarray,
        options: ModelOptions,
        factory: Factory | None,
        rng: Generator,
    ) -> Network:
        return ForecastNetwork(self.grid, self.forecast, slots, bias, options, factory, rng)

    def layer_sizes(self, slots: Slots, outputs: int, options: ModelOptions) -> list[LayerSize]:
        return ForecastNetwork.layer_sizes(self.grid, self.forecast, slots, outputs, options)

    def batches(self, encoder: Encoder, inputs: ForecastInputs) -> Spans:
        steps = inputs.window + self.forecast.horizon
        spans = Spans.of(encoder.all_features(inputs.steps), inputs, steps, has_places=True)
        history = self.history(encoder, inputs.steps.numbers)
        return spans._replace(history=history, past=np.arange(inputs.window, dtype=np.int32))

    def history(self, encoder: Encoder, numbers: Any) -> Any:
        """The targets among the steps' numbers, standardised."""
        return encoder.targets(numbers[:, np.array(self.forecast.targets)])

    def outputs_of(self, network: TrainedNetwork, inputs: ForecastInputs) -> np.ndarray:
        examples, rows = Examples(inputs.places), np.arange(len(inputs))
        source = self.batches(network.encoder, inputs)
        return examples.gather(
            run_examples(network, source, examples.holding(rows), inputs.window), rows
        )

    def network_defaults(self, recipe: Recipe, own: Values, shape: ProblemShape) -> Values:
        values, textbook = super().network_defaults(recipe, own, shape), recipe.preset == "textbook"
        if values["model.kind"] == "mlp":
            values["model.layers"] = [128]
        return values | {
            "data.window": self.positions,
            "model.relative": "none" if textbook else "spread" if self.forecast.uneven else "level",
            "model.head": [128],
            "model.pooling": "last",
            "model.decoder": [] if textbook or not recipe.model.layers else [64],
        }

    def training_defaults(self, chosen: Values, shape: ProblemShape) -> Values:
        values = {"train.lr": 0.015, "regularize.dropout": 0.4, "regularize.weight_decay": 0.3}
        return values | batches_and_epochs(chosen, shape.rows, 256, steps=400, most_epochs=200)

    def yardsticks(self) -> Mapping[str, "Yardstick"]:
        from fitwright.modalities.forecast.baselines import FORECASTERS  # Predicting needs none.

        return FORECASTERS

    def leak_suspects(self, dataset: Dataset[ForecastInputs]) -> LeakSuspects:
        """Each target counts once, and only what is known ahead can give it away."""
        steps, rows = np.unique(dataset.inputs.own_step, return_index=True)
        once = dataset.take(rows).with_table(dataset.inputs.steps.take(steps))
        return LeakSuspects(replace(once, times=once.target_time, groups=None), self.forecast.ahead)

    def describe(self) -> str:
        return f"the past of {len(self.schema.used):,} columns"

    def facts(self) -> Json:
        horizon, spacing = self.forecast.horizon, self.forecast.spacing
        lengths = {"step": spoken(spacing, 1), "span": spoken(spacing, horizon)}
        return super().facts() | {
            "forecast": {"horizon": horizon, "window": self.positions, **lengths}
        }

    def steps_ahead(self, inputs: ForecastInputs) -> list[np.ndarray]:
        order = np.argsort(inputs.place, kind="stable")
        return np.split(
            order, np.searchsorted(inputs.place[order], range(1, self.forecast.horizon))
        )

    def examples(self, dataset: Dataset[ForecastInputs], seed: int) -> Json:
        return {
            "gallery": gallery.plots(dataset, gallery.spread_in_time(dataset.inputs)),
            "arrays": False,
        }

    def mistakes(
        self, dataset: Dataset[ForecastInputs], predictions: np.ndarray, worst: Mapping[int, str]
    ) -> Json:
        return {
            "forecasts": gallery.plots(
                dataset, gallery.spread_in_time(dataset.inputs), predictions
            ),
            "gallery": gallery.plots(
                dataset, gallery.worst_windows(dataset, predictions), predictions
            ),
        }

    def augmented(self, inspection: Inspection) -> Json:
        return augmented_steps(inspection)

    def graph_types(self, members: Collection[Member]) -> dict[str, ShapeDtypeStruct]:
        shape = ("batch", self.positions + self.forecast.horizon, len(self.schema.used))
        return {"windows": ShapeDtypeStruct(shape, np.float64)}

    @property
    def graph_axes(self) -> list[str | int]:
        return ["batch", self.forecast.horizon]

    def graph_batch(self, encoder: Encoder, x: Array, lengths: Array | None) -> Batch:
        history = mapped(lambda it: self.history(encoder, traced_numbers(self.schema, it)), [x])
        return Batch(traced_features(self.schema, encoder, x), None, history[:, : self.positions])

    def from_graph(self, x: np.ndarray, lengths: np.ndarray) -> ForecastInputs:
        rows = np.arange(len(x))
        example, place = np.indices((len(x), self.forecast.horizon)).reshape(2, -1)
        shared = graph_steps(self.schema, x), rows * x.shape[1], lengths, rows, example, place
        return ForecastInputs(*shared, forecast=self.forecast, window=self.positions)
