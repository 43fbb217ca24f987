"""A trained network layer by layer: its weights, and what flows through them in each direction."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from fitwright.errors import InputError
from fitwright.features.block import Features
from fitwright.io.frames import as_frame
from fitwright.learners.network.layers.mlp import MLP, Linear
from fitwright.learners.network.losses import Head, LossSettings
from fitwright.learners.network.network import gradient_sizes
from fitwright.learners.network.skeleton import Skeleton, Weights
from fitwright.model.predictor import Predictor


@dataclass(frozen=True)
class Layer:
    weight: np.ndarray  # [fan_in, fan_out], on encoded inputs and a standardised target.
    bias: np.ndarray
    activations: np.ndarray  # [rows, units]. In the last layer, the raw outputs.
    gradients: np.ndarray | None  # [rows, fan_out]: each row's loss by `x @ weight + bias`.


def look_inside(
    predictor: Predictor, data: object, y: ArrayLike | None = None, member: int = 0
) -> list[Layer]:
    """The layers of one of the model's networks, the output layer last. Gradients need `y`."""
    own, inputs = predictor.networks.trained[member], predictor.inputs(data)
    body = own.skeleton.fill(own.weights).body
    if not isinstance(body, MLP) or not predictor.modality.has_records:
        raise InputError("look_inside knows the layers that fitwright builds for a table.")
    if y is not None and "custom" in dict(own.head.terms):
        raise InputError("A model does not hold your loss, so it has no gradients. Leave out y.")
    targets = None if y is None else own.encoder.targets(_answers(predictor, y, len(inputs)))
    features = own.encoder.all_features(inputs.cells())
    settings = LossSettings.of(predictor.recipe, own.encoder.target_mean)
    flows = _flows(own.skeleton, own.head, own.weights, features, targets, settings)
    return [
        Layer(*jax.device_get((linear.weight, linear.bias, activations, gradients)))
        for linear, activations, gradients in zip(body.linears, *flows, strict=True)
    ]


def gradient_by_step(
    predictor: Predictor, data: object, y: ArrayLike | None, member: int = 0
) -> np.ndarray:
    """[sequences, steps]: the size of each sequence's loss's gradient by each step's inputs."""
    own, inputs, spec = (
        predictor.networks.trained[member],
        predictor.inputs(data),
        predictor.schema.spec,
    )
    if spec.kind != "sequences" or spec.per_step or "custom" in dict(own.head.terms):
        raise InputError("gradient_by_step needs one label a sequence, and a built-in loss.")
    targets: Any = own.encoder.targets(_answers(predictor, y, len(inputs)))
    batch = predictor.modality.batches(own.encoder, inputs).take(np.arange(len(inputs)))
    settings = LossSettings.of(predictor.recipe, own.encoder.target_mean)
    losses = partial(own.head.loss, y=targets, settings=settings, custom=None)
    sizes = jax.jit(lambda weights, it: gradient_sizes(own.skeleton.fill(weights), it, losses))
    return np.asarray(sizes(own.weights, batch))


def _answers(predictor: Predictor, y: ArrayLike | None, rows: int) -> np.ndarray:
    names, given = predictor.target.names, np.asarray(y)
    if given.size != rows * len(names):
        raise InputError(f"y has shape {given.shape}, but the data has {rows:,} rows.")
    frame = as_frame(given.reshape(rows, len(names)))
    frame.columns = list(names)
    values = predictor.target.values(frame)
    if (values < 0).any() if predictor.target.classes else np.isnan(values).any():
        raise InputError("y has blanks, or classes that the model does not know.")
    return values


@partial(jax.jit, static_argnums=(0, 1))
def _flows(
    skeleton: Skeleton,
    head: Head,
    weights: Weights,
    features: Features,
    y: Array | None,
    settings: LossSettings,
) -> tuple[list[Array], list[Any]]:
    network = skeleton.fill(weights)
    body, x = network.body, network.embedding(features)
    assert isinstance(body, MLP)

    def forward(biases: list[Array]) -> list[Array]:
        linears = [Linear(it.weight, bias) for it, bias in zip(body.linears, biases, strict=True)]
        trace = body.with_linears(linears)(x)
        return [*trace.activations, trace.outputs]

    # With a copy of each bias for every row, its gradient is the row's own.
    biases = [jnp.tile(linear.bias, (len(x), 1)) for linear in body.linears]
    if y is None:
        return forward(biases), [None] * len(biases)
    backward = jax.grad(lambda biases: head.loss(forward(biases)[-1], y, settings, None).sum())
    return forward(biases), backward(biases)
