"""The whole network, written once for training, prediction and export."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from fitwright.limits import MAX_LAYERS
from fitwright.nn.custom import CustomBody, Factory
from fitwright.nn.embedding import Batch, Embedding, Signal, Slots
from fitwright.nn.forecaster import Forecaster
from fitwright.nn.initialisers import after_start
from fitwright.nn.mlp import MLP, Trace
from fitwright.nn.noise import Training
from fitwright.nn.norms import BatchNorm
from fitwright.nn.sizes import body_inputs, body_options, entering_columns
from fitwright.nn.trunk import Trunk
from fitwright.recipe.options import ModelOptions


class Network(eqx.Module):
    """A table needs only the embedding and the body."""

    embedding: Embedding
    trunk: Trunk | None
    forecaster: Forecaster | None
    body: MLP | CustomBody
    columns: tuple[int, ...] = eqx.field(static=True)  # Where each of `inputs` came from.

    def __init__(
        self,
        slots: Slots,
        output_bias: np.ndarray,
        options: ModelOptions,
        factory: Factory | None,
        rng: Generator,
    ) -> None:
        form, inputs = slots.form, body_inputs(slots, options)
        self.columns = tuple(entering_columns(slots, options).tolist())
        forecaster = None
        if form and form.outlook:
            forecaster = Forecaster(slots, len(output_bias), after_start(options), rng)
            slots = forecaster.parts[0].slots
            output_bias = np.tile(output_bias, form.outlook.horizon)
        self.forecaster = forecaster
        self.embedding = Embedding(slots, after_start(options), rng)
        self.trunk = Trunk(len(self.columns), form, options, rng) if form else None
        if factory:
            self.body = CustomBody(inputs, output_bias, factory, rng)
        else:
            self.body = MLP(inputs, output_bias, body_options(options), rng)

    def __call__(self, batch: Batch) -> Array:
        return self.trace(self.inputs(batch), batch).outputs

    def inputs(self, batch: Batch) -> Array:
        """What the first layer gets, and augmentation acts on."""
        if not isinstance(batch, Signal):
            return self.embedding(batch)
        if self.forecaster:
            return self.forecaster.past(batch, self.embedding)
        return self.embedding(batch.cells)

    def trace(self, x: Array, batch: Batch, training: Training | None = None) -> Trace:
        """Outputs are [rows, outputs], or [rows, places, outputs] where each step has its own."""
        if not isinstance(batch, Signal):
            return self.body(x, training)
        assert self.trunk is not None
        mask = _mask(x, batch)
        low = self.trunk(x, mask, training and training.apart(MAX_LAYERS))
        high = self.body(self._joined(low.outputs, batch), training, mask)
        outputs = self.forecaster(high.outputs, batch) if self.forecaster else high.outputs
        if batch.at is not None:
            outputs = jnp.take_along_axis(outputs, batch.at[:, None, None], axis=1)[:, 0]
        return Trace(outputs, low.activations + high.activations, low.moments + high.moments)

    def after(self, trace: Trace) -> "Network":
        """This network with its running moments moved toward a training batch's."""
        if not (seen := [moments for moments in trace.moments if moments]):
            return self
        norms = zip(_batch_norms(self), seen, strict=True)
        return eqx.tree_at(_batch_norms, self, [norm.updated(moments) for norm, moments in norms])

    def with_unit_variance(self, batch: Batch) -> "Network":
        """LSUV: from the bottom up, scale each layer so that its output has variance 1."""
        assert isinstance(self.body, MLP)
        network, x = self, self.inputs(batch)
        if self.trunk is not None and isinstance(batch, Signal):
            mask = _mask(x, batch)
            trunk = self.trunk.with_unit_variance(x, mask)
            network = eqx.tree_at(lambda it: it.trunk, self, trunk) if trunk.layers else self
            x = self._joined(trunk(x, mask).outputs, batch)
        return eqx.tree_at(lambda it: it.body, network, self.body.with_unit_variance(x))

    def _joined(self, pooled: Array, signal: Signal) -> Array:
        known = self.forecaster.known(signal) if self.forecaster else []
        return jnp.concatenate([pooled, *known], axis=-1) if known else pooled


def _mask(x: Array, signal: Signal) -> Array | None:
    if signal.lengths is None:
        return None
    steps = jax.lax.broadcasted_iota(jnp.int32, x.shape[:2], 1)
    return (steps < signal.lengths[:, None]).astype(jnp.float32)


def _batch_norms(network: Network) -> list[BatchNorm]:
    parts = jax.tree.leaves(network, is_leaf=lambda part: isinstance(part, BatchNorm))
    return [part for part in parts if isinstance(part, BatchNorm)]
