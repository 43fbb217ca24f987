"""The graph of a model of sequences, windows or images: its inputs, and its arithmetic."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import jaxpr_as_fun

from fitwright.columns.inputs import Inputs, TableInputs
from fitwright.columns.schema import Schema
from fitwright.features.block import Features
from fitwright.features.encoder import Encoder
from fitwright.learners.network.layers.embedding import Batch
from fitwright.modalities.forecast.inputs import ForecastInputs
from fitwright.modalities.forecast.modality import ForecastModality
from fitwright.modalities.image.inputs import ImageInputs, Pixels
from fitwright.modalities.sequence.inputs import SequenceInputs
from fitwright.model.export.arithmetic import answers, with_blanks
from fitwright.model.predictor import Predictor

FARTHEST_IN_SINGLE = 1e3  # A centre, in spreads, at which float32 still resolves 1e-4 of one.


def input_types(predictor: Predictor) -> dict[str, jax.ShapeDtypeStruct]:
    """Each input by name. An axis that may have any size is named too."""
    spec, channels = predictor.schema.spec, len(predictor.schema.used)
    if spec.kind == "images":
        return {"images": jax.ShapeDtypeStruct(("batch", *spec.size, channels), np.float32)}
    if spec.forecast:
        steps = spec.positions + spec.forecast.horizon
        return {"windows": jax.ShapeDtypeStruct(("batch", steps, channels), np.float64)}
    encoder = predictor.members[0].encoder
    precise = (np.abs(encoder.centre * encoder.factor) > FARTHEST_IN_SINGLE).any()
    dtype = np.float64 if precise or len(encoder.layout.dates) else np.float32
    is_fixed = not spec.per_step and any(it.options.flattens for it in predictor.members)
    shape = ("batch", spec.positions if is_fixed else "time", channels)
    return {
        "sequences": jax.ShapeDtypeStruct(shape, dtype),
        "lengths": jax.ShapeDtypeStruct(("batch",), np.int64),
    }


def predict(predictor: Predictor, x: Array, lengths: Array | None = None) -> list[Array]:
    signals = {
        encoder: _signal(predictor.schema, encoder, x, lengths)
        for encoder in dict.fromkeys(member.encoder for member in predictor.members)
    }
    with jax.enable_x64(False):
        outputs = [it.skeleton.fill(it.weights)(signals[it.encoder]) for it in predictor.members]
    one = [np.zeros(it.shape[-1], np.float32) for it in outputs]
    return _mapped(lambda *own: answers(predictor, [it[None] for it in own]), one, outputs)


def _mapped(function: Any, one: list[np.ndarray], arrays: list[Array]) -> Any:
    """Traced for one row and then mapped, so that none of it meets an axis of open size."""
    program = jaxpr_as_fun(jax.make_jaxpr(function)(*one))
    for _ in range(arrays[0].ndim - 1):
        program = jax.vmap(program)
    return program(*arrays)


def _signal(schema: Schema, encoder: Encoder, x: Array, lengths: Array | None) -> Batch:
    if schema.spec.kind == "images":
        return Pixels.of(encoder, None, None).scaled(x)
    steps = x.astype(np.float64)
    found = iter(_mapped(partial(_encoded, schema, encoder), [np.zeros(x.shape[-1])], [steps]))
    cells = Features(*(next(found) if owners else None for owners in encoder.layout.slots.owners))
    history = next(found)[:, : schema.spec.positions] if schema.spec.forecast else None
    return Batch(cells, None if lengths is None else lengths.astype(np.int32), history)


def _encoded(schema: Schema, encoder: Encoder, step: Array) -> list[Array]:
    """A category comes as its place among the column's levels. Any other value is unknown."""
    count = len(schema.numbers)
    numbers: Any = with_blanks(schema, step[None, :count]) if count else np.zeros((1, 0))
    codes: Any = np.zeros((1, 0), np.int32)
    if schema.categories:
        places, sizes = (
            step[None, count:],
            np.array([[len(it.levels) for it in schema.categories]], float),
        )
        codes = jnp.where((places >= 0) & (places < sizes), places + 1, 0).astype(np.int32)
    parts = [it for it in encoder.features(numbers, codes, jnp) if it.size]
    if schema.spec.forecast:
        parts.append(ForecastModality(schema).history(encoder, numbers))
    return [part[0] for part in parts]


def as_inputs(schema: Schema, x: np.ndarray, lengths: np.ndarray) -> Inputs:
    """What `predict` would be given for these inputs of the graph, with a row for every answer."""
    spec, rows = schema.spec, np.arange(len(x))
    if spec.kind == "images":
        return ImageInputs(x, rows, rows)
    flat, count = x.reshape(-1, x.shape[-1]).astype(np.float64), len(schema.numbers)
    steps = TableInputs(flat[:, :count], np.nan_to_num(flat[:, count:] + 1).astype(np.int32))
    example, place = rows, lengths - 1
    if spec.per_step or spec.forecast:
        counts = np.full(len(x), spec.forecast.horizon) if spec.forecast else lengths
        example, place = np.nonzero(np.arange(x.shape[1]) < counts[:, None])
    shared = steps, rows * x.shape[1], lengths, rows, example, place
    if spec.forecast:
        return ForecastInputs(*shared, forecast=spec.forecast, window=spec.positions)
    return SequenceInputs(*shared, per_step=spec.per_step, longest=spec.positions)
