"""Sequences, with a label for each sequence or for each of its steps."""

from collections.abc import Collection
from math import ceil, log2
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, ShapeDtypeStruct

from fitwright.dataset.dataset import Dataset
from fitwright.errors import InputError
from fitwright.features.block import Slots
from fitwright.features.derived_channels import DerivedLayout
from fitwright.features.encoder import Encoder
from fitwright.learners.member import Member
from fitwright.learners.network.buckets import SPREAD, Buckets
from fitwright.learners.network.examples import Examples
from fitwright.learners.network.inspection import Inspection
from fitwright.learners.network.layers.embedding import Batch
from fitwright.learners.network.layers.trunk import LayerSize
from fitwright.learners.network.learner import Networks
from fitwright.learners.network.network import GridNetwork
from fitwright.learners.network.outputs import run_examples
from fitwright.learners.network.trained import TrainedNetwork
from fitwright.learners.random_kernels import KernelModel
from fitwright.modalities import gallery
from fitwright.modalities.base import LeakSuspects
from fitwright.modalities.examples import ExampleModality
from fitwright.modalities.grid import batches_and_epochs, late_stopping
from fitwright.modalities.sequence.fitted_rules import FittedRules
from fitwright.modalities.sequence.harm import SCALING, SHIFT
from fitwright.modalities.sequence.inputs import SequenceInputs
from fitwright.modalities.sequence.source import SequenceSet
from fitwright.modalities.steps import Spans, graph_steps, traced_features, traced_padded
from fitwright.phrases import counted
from fitwright.recipe.keys import Values
from fitwright.recipe.moves import longer, scaled, together, wider
from fitwright.recipe.options import RECURRENT, ModelOptions, Recipe
from fitwright.recipe.shape import Conflict, ProblemShape, RecipeRules
from fitwright.record import Json

_SHORTEST_PADDING, _SHOWN_CHANNELS = 16, 3
_UNEVEN = 8  # The longest sequence over the median.
# A centre this many standard deviations from 0 leaves float32 a precision of 1e-4 of one.
_FARTHEST_IN_SINGLE = 1e3


class SequenceModality(ExampleModality[SequenceSet, SequenceInputs]):
    noun, shown, cost_of_a_position = "sequence", gallery.PLOTS, 10_000
    regularisers = ("dropout", "weight decay", "jitter", "scaling", "shift")
    moves = (
        together(longer(2), scaled("regularize.scaling", 2, 0.1, 0.5)),
        lambda at: {"model.kernel": min(2 * at["model.kernel"] + 1, 31)},
        scaled("regularize.shift", 2, 0.1, 0.4),
        scaled("regularize.noise", 2, 0.1, 1),
        wider(1.5),
        scaled("train.lr", 0.4, 0, 10),
        together(scaled("train.lr", 2, 0, 10), scaled("regularize.weight_decay", 2, 0.01, 1)),
    )

    @property
    def unit(self) -> str:
        return "step" if self.spec.per_step else self.noun

    @property
    def rows_an_example(self) -> int:
        return self.usual_positions if self.spec.per_step else 1

    @property
    def blended(self) -> tuple[str, ...]:
        return ("network",) if self.spec.per_step else ("network", "random_kernels")

    def as_given(self, predictions: np.ndarray, inputs: SequenceInputs) -> Any:
        """A long table's steps keep its rows. Those of arrays go back into their sequences."""
        if not inputs.per_step or self.spec.named:
            return predictions
        if np.ptp(inputs.lengths):
            return np.split(predictions, np.cumsum(inputs.lengths)[:-1])
        return predictions.reshape(len(inputs.lengths), -1, *predictions.shape[1:])

    def batches(self, encoder: Encoder, inputs: SequenceInputs) -> Spans:
        cells = encoder.all_features(inputs.steps)
        if isinstance(layout := encoder.layout, DerivedLayout):
            derived = layout.all_derived(inputs, encoder.factor)
            cells = cells._replace(values=np.hstack([cells.values, derived]))
        return Spans.of(cells, inputs, int(inputs.example_lengths.max()), inputs.per_step)

    @property
    def is_uneven(self) -> bool:
        """Whether the longest sequence is so far above the rest that batches go by length."""
        return self.positions > _UNEVEN * (self.spec.usual or self.positions)

    @property
    def usual_positions(self) -> int:
        return SPREAD * (self.spec.usual or 0) if self.is_uneven else self.positions

    def buckets(self, inputs: SequenceInputs) -> Buckets | None:
        if not self.is_uneven:
            return None
        buckets = Buckets.of(inputs.example_lengths, self.spec.usual or self.positions)
        return buckets if len(buckets.steps) > 1 else None

    def layer_sizes(self, slots: Slots, outputs: int, options: ModelOptions) -> list[LayerSize]:
        if options.kind == "transformer":  # Attention over the longest outweighs all the rest.
            return super().layer_sizes(slots, outputs, options)
        grid = self.grid._replace(size=(self.usual_positions,))
        return GridNetwork.layer_sizes(grid, slots, outputs, options)

    def rules_for(self, dataset: Dataset[SequenceInputs]) -> RecipeRules:
        return self if self.spec.per_step else FittedRules(self, dataset)

    def outputs_of(self, network: TrainedNetwork, inputs: SequenceInputs) -> np.ndarray:
        """Sequences that are padded to one length are run together."""
        spans, examples = self.batches(network.encoder, inputs), Examples(inputs.places)
        own_lengths = spans.lengths
        if own_lengths is None:
            own_lengths = np.full(len(spans.starts), inputs.lengths[0], np.int32)
        lengths = inputs.lengths[inputs.example]
        padded = self._padded(lengths, network.options)
        result = np.empty((len(inputs), network.head.width), np.float32)
        for steps in np.unique(padded).tolist():
            rows = np.flatnonzero(padded == steps)
            is_full = (lengths[rows] == steps).all()
            source = spans.padded_to(steps)._replace(lengths=None if is_full else own_lengths)
            result[rows] = examples.gather(
                run_examples(network, source, examples.holding(rows), steps), rows
            )
        return result

    def _padded(self, lengths: np.ndarray, options: ModelOptions) -> np.ndarray:
        """The one length of training, or else a power of two, so that few shapes are compiled."""
        as_trained = (lengths == self.positions) & (not self.spec.ragged)
        if options.flattens and not self.spec.per_step and not as_trained.all():
            raise InputError(
                f"This model reads sequences of exactly {self.positions:,} steps, and one has "
                f"{lengths[~as_trained][0]:,}. Train with model.kind conv for any length."
            )
        powers = 2 ** np.ceil(np.log2(lengths.clip(_SHORTEST_PADDING))).astype(int)
        return np.where(as_trained, lengths, powers)

    def network_defaults(self, recipe: Recipe, own: Values, shape: ProblemShape) -> Values:
        values = super().network_defaults(recipe, own, shape)
        if values["model.kind"] in RECURRENT and recipe.preset != "textbook":
            values |= {"model.bidirectional": True, "model.pooling": "mean_max"}
        if self.is_uneven and values.get("model.norm") == "batch":
            values["model.norm"] = "layer"  # A batch of one length is no sample of all sequences.
        if self.spec.per_step:
            values.pop("model.pooling", None)
        return values

    def convolutions(self, own: Values) -> Values:
        if not self.spec.per_step:
            return super().convolutions(own)
        depth = min(max(ceil(log2(self.spec.usual or self.positions)) - 2, 2), 6)
        return {
            "model.layers": own.get("model.layers", [32] * depth),
            "model.kernel": 5,
            "model.dilation": 2,
        }

    def training_defaults(self, chosen: Values, shape: ProblemShape) -> Values:
        rows, are_few = shape.rows, shape.rows < 1000
        values = {"train.lr": 0.02, "regularize.dropout": 0.1, "regularize.weight_decay": 0.1}
        # A number to predict may well be a size or a moment, which these would blur.
        if shape.task != "regression" and not self.spec.per_step and are_few:
            shift = SHIFT if (self.spec.usual or 0) >= 12 else 0.0
            values |= {"regularize.scaling": SCALING, "regularize.shift": shift}
        length = batches_and_epochs(chosen, rows, 16 if are_few else 64, max(rows / 6, 1500), 200)
        return values | length | late_stopping(chosen, rows)

    def conflicts(self, recipe: Recipe) -> list[Conflict]:
        model, per_step = recipe.model, self.spec.per_step
        return [
            Conflict(
                self.spec.ragged and model.flattens and not per_step,
                "These sequences differ in length, so they cannot be flattened, as model.kind mlp, "
                "model.pooling flatten, a linear model and a module of your own would need.",
            ),
            Conflict(
                per_step and model.pooling != "mean_max",
                "Each step has its own label, so model.pooling would have no effect.",
            ),
            Conflict(
                per_step and any(stride > 1 for stride in model.strides),
                "Each step has its own label, so model.strides must be 1. Use model.dilation.",
            ),
            Conflict(
                model.causal and (model.own_scale or model.position),
                "model.own_scale and model.position depend on a sequence's later steps, which "
                "model.causal hides. Set them to false.",
            ),
            *super().conflicts(recipe),
        ]

    def leak_suspects(self, dataset: Dataset[SequenceInputs]) -> LeakSuspects | None:
        """A long table's columns, at the very step that is asked about."""
        if not self.spec.named:
            return None
        steps = dataset.inputs.steps.take(dataset.inputs.own_step)
        return LeakSuspects(dataset.with_table(steps), range(steps.table_width))

    def describe(self) -> str:
        spec = self.spec
        steps = counted(self.positions, "step")
        channels = counted(len(self.schema.used), "column" if spec.named else "channel")
        text = f"sequences of {f'up to {steps}' if spec.ragged else steps} and {channels}"
        return f"{text}, with a label for each step" if spec.per_step else text

    def item(self, inputs: SequenceInputs, row: int) -> Json:
        example = inputs.example[row]
        start, length = inputs.starts[example], inputs.lengths[example]
        steps = inputs.steps.take(slice(start, start + length))
        names = [it.name if self.spec.named else f"channel {it.name}" for it in self.schema.used]
        channels = dict(zip(names[:_SHOWN_CHANNELS], steps.columns, strict=False))
        name = f"sequence {inputs.names[example]}"
        if inputs.per_step:
            name += f", step {inputs.place[row] + 1}"
        return {"name": name, "lines": gallery.as_lines(channels)}

    def augmented(self, inspection: Inspection) -> Json:
        return gallery.augmented_steps(inspection)

    def graph_types(self, members: Collection[Member]) -> dict[str, ShapeDtypeStruct]:
        networks = [it for own in members if isinstance(own, Networks) for it in own.trained]
        channels = [it.kernels.channels for it in members if isinstance(it, KernelModel)]
        centres = [it.encoder.centre * it.encoder.factor for it in networks[:1]]
        centres += [it.centre * it.factor for it in channels]
        needs_double = (
            any(column.kind == "date" for column in self.schema.numbers)
            or any((np.abs(it) > _FARTHEST_IN_SINGLE).any() for it in centres)
            or any(it.options.own_scale for it in networks)
            or any(it.has_quiet_sequences for it in channels)
        )
        dtype = np.float64 if needs_double else np.float32
        is_fixed = not self.spec.per_step and any(it.options.flattens for it in networks)
        shape = ("batch", self.positions if is_fixed else "time", len(self.schema.used))
        return {
            "sequences": ShapeDtypeStruct(shape, dtype),
            "lengths": ShapeDtypeStruct(("batch",), np.int64),
        }

    @property
    def graph_axes(self) -> list[str | int]:
        return ["batch", "time"] if self.spec.per_step else ["batch"]

    def graph_batch(self, encoder: Encoder, x: Array, lengths: Array | None) -> Batch:
        own = None if lengths is None else lengths.astype(np.int32)
        cells = traced_features(self.schema, encoder, x)
        if isinstance(layout := encoder.layout, DerivedLayout) and lengths is not None:
            derived = layout.derived(traced_padded(self.schema, x, lengths), encoder.factor, jnp)
            parts = [derived] if cells.values is None else [cells.values, derived]
            cells = cells._replace(values=jnp.concatenate(parts, axis=2))
        return Batch(cells, own)

    def from_graph(self, x: np.ndarray, lengths: np.ndarray) -> SequenceInputs:
        rows = np.arange(len(x))
        example, place = rows, lengths - 1
        if self.spec.per_step:
            example, place = np.nonzero(np.arange(x.shape[1]) < lengths[:, None])
        shared = graph_steps(self.schema, x), rows * x.shape[1], lengths, rows, example, place
        return SequenceInputs(*shared, per_step=self.spec.per_step, longest=self.positions)
