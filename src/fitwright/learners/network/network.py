"""The whole network, written once for training, prediction and export."""

from abc import abstractmethod
from collections.abc import Callable
from itertools import pairwise
from typing import Self, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from fitwright.features.block import Slots
from fitwright.features.tensor import Tensor
from fitwright.learners.network.layers.activations import ACTIVATIONS
from fitwright.learners.network.layers.custom import CustomBody, Factory
from fitwright.learners.network.layers.embedding import Batch, Embedding, input_columns
from fitwright.learners.network.layers.initialisers import after_start
from fitwright.learners.network.layers.mlp import MLP, ForwardPass
from fitwright.learners.network.layers.noise import Training
from fitwright.learners.network.layers.norms import BatchNorm
from fitwright.learners.network.layers.trunk import (
    Grid,
    LayerSize,
    Trunk,
    pooled_width,
    trunk_sizes,
)
from fitwright.limits import MAX_LAYERS
from fitwright.recipe.options import ModelOptions

Body = MLP | CustomBody


class Network(eqx.Module):
    """An embedding of the columns first, and a body of fully connected layers last."""

    embedding: eqx.AbstractVar[Embedding]
    body: eqx.AbstractVar[Body]

    def __call__(self, batch: Batch) -> Array:
        return self.trace(self.inputs(batch), batch).outputs

    def inputs(self, batch: Batch) -> Array:
        """What the first layer gets, and augmentation acts on."""
        return self.embedding(batch.cells)

    @property
    def columns(self) -> np.ndarray:
        """The column that each of `inputs` came from."""
        return input_columns(self.embedding.slots, self.embedding.options)

    @abstractmethod
    def trace(self, x: Array, batch: Batch, training: Training | None = None) -> ForwardPass:
        """Outputs are [rows, outputs], or [rows, places, outputs] where each step has its own."""

    @abstractmethod
    def with_unit_variance(self, batch: Batch) -> Self:
        """LSUV: from the bottom up, scale each layer so that its output has variance 1."""

    def with_running_moments(self, trace: ForwardPass) -> Self:
        """This network with its running moments moved toward a training batch's."""
        if not (seen := [moments for moments in trace.moments if moments]):
            return self
        norms = zip(_batch_norms(self), seen, strict=True)
        return eqx.tree_at(_batch_norms, self, [norm.updated(moments) for norm, moments in norms])

    def _with_scaled_body(self, x: Array) -> Self:
        body = cast(MLP, self.body)  # LSUV is refused for a user's module.
        return eqx.tree_at(lambda it: it.body, self, body.with_unit_variance(x))


class DenseNetwork(Network):
    embedding: Embedding
    body: Body

    def __init__(
        self,
        slots: Slots,
        bias: np.ndarray,
        options: ModelOptions,
        factory: Factory | None,
        rng: Generator,
    ) -> None:
        self.embedding = Embedding(slots, after_start(options), rng)
        self.body = new_body(len(input_columns(slots, options)), bias, options, factory, rng)

    def trace(self, x: Array, batch: Batch, training: Training | None = None) -> ForwardPass:
        return self.body(x, training)

    def with_unit_variance(self, batch: Batch) -> Self:
        return self._with_scaled_body(self.inputs(batch))


class TrunkNetwork(Network):
    """Between the embedding and the body, layers that share their weights over steps or pixels."""

    trunk: eqx.AbstractVar[Trunk]

    def trace(self, x: Array, batch: Batch, training: Training | None = None) -> ForwardPass:
        mask = _mask(x, batch.lengths)
        trunk = self.trunk(x, mask, training and training.fold_in(MAX_LAYERS))
        body = self.body(self.body_inputs(trunk.outputs, batch), training, mask)
        outputs = self.final_outputs(body.outputs, batch)
        if batch.at is not None:
            outputs = jnp.take_along_axis(outputs, batch.at[:, None, None], axis=1)[:, 0]
        return ForwardPass(
            outputs, trunk.activations + body.activations, trunk.moments + body.moments
        )

    def body_inputs(self, pooled: Array, batch: Batch) -> Array:
        return pooled

    def final_outputs(self, outputs: Array, batch: Batch) -> Array:
        return outputs

    def with_unit_variance(self, batch: Batch) -> Self:
        x = self.inputs(batch)
        mask = _mask(x, batch.lengths)
        trunk = self.trunk.with_unit_variance(x, mask)
        network = eqx.tree_at(lambda it: it.trunk, self, trunk) if trunk.layers else self
        return network._with_scaled_body(self.body_inputs(trunk(x, mask).outputs, batch))


class GridNetwork(TrunkNetwork):
    embedding: Embedding
    trunk: Trunk
    body: Body

    def __init__(
        self,
        grid: Grid,
        slots: Slots,
        bias: np.ndarray,
        options: ModelOptions,
        factory: Factory | None,
        rng: Generator,
    ) -> None:
        channels = len(input_columns(slots, options))
        self.embedding = Embedding(slots, after_start(options), rng)
        self.trunk = Trunk(channels, grid, options, rng)
        self.body = new_body(pooled_width(channels, grid, options), bias, options, factory, rng)

    @staticmethod
    def layer_sizes(
        grid: Grid, slots: Slots, outputs: int, options: ModelOptions
    ) -> list[LayerSize]:
        channels = len(input_columns(slots, options))
        positions = grid.positions if grid.pooling == "none" else 1
        body = body_sizes(pooled_width(channels, grid, options), outputs, options, positions)
        return [*trunk_sizes(channels, grid, options), *body]


def new_body(
    inputs: int, bias: np.ndarray, options: ModelOptions, factory: Factory | None, rng: Generator
) -> Body:
    if factory:
        return CustomBody(inputs, bias, factory, rng)
    return MLP(inputs, bias, body_options(options), rng)


def body_options(options: ModelOptions) -> ModelOptions:
    """After a trunk, the fully connected layers are those of `model.head`."""
    return options if options.kind == "mlp" else options.model_copy(update={"layers": options.head})


def body_sizes(
    inputs: int, outputs: int, options: ModelOptions, positions: int = 1
) -> list[LayerSize]:
    pieces = ACTIVATIONS[options.activation].pieces(options)
    widths = pairwise([inputs, *body_options(options).layers, outputs])
    return [LayerSize(a, b, 1, positions, a * b * pieces) for a, b in widths]


def _mask(x: Array, lengths: Tensor | None) -> Array | None:
    if lengths is None:
        return None
    steps = jax.lax.broadcasted_iota(jnp.int32, x.shape[:2], 1)
    return (steps < lengths[:, None]).astype(jnp.float32)


def _batch_norms(network: Network) -> list[BatchNorm]:
    parts = jax.tree.leaves(network, is_leaf=lambda part: isinstance(part, BatchNorm))
    return [part for part in parts if isinstance(part, BatchNorm)]


def gradient_sizes(network: Network, batch: Batch, losses: Callable[[Array], Array]) -> Array:
    gradient = jax.grad(lambda x: losses(network.trace(x, batch).outputs).sum())
    return jnp.abs(gradient(network.inputs(batch))).mean(-1)  # Squares would underflow sooner.
