"""The encoders, networks and blend as ONNX, traced from the very code that predicts."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import jax2onnx
import numpy as np
import onnx
import onnx_ir
from jax import Array
from jax.extend.core import jaxpr_as_fun
from onnx_ir.passes import common as passes

from fitwright.columns.cells import missing_dates, missing_numbers
from fitwright.columns.schema import Column, Schema
from fitwright.errors import InputError
from fitwright.learners.network.layers.embedding import Batch
from fitwright.learners.network.member import blend
from fitwright.model.predictor import Predictor

OPSET = 21


def traced(predictor: Predictor) -> onnx.ModelProto:
    """From `Inputs`' arrays, without an empty one, to predictions and, for classes, decisions."""
    schema = predictor.schema
    row: dict[str, np.ndarray] = {
        "numbers": np.zeros(len(schema.numbers), np.float64),
        "codes": np.zeros(len(schema.categories), np.int32),
    }
    given = {name: cells for name, cells in row.items() if cells.size}

    def predict(*cells: Array) -> list[Array]:
        return _one_row(predictor, **row | dict(zip(given, cells, strict=True)))

    with jax.enable_x64():
        # One row is traced and then mapped, so that no layer meets an open batch size.
        program = jax.make_jaxpr(predict)(*given.values())
    types = {name: jax.ShapeDtypeStruct(("rows", it.size), it.dtype) for name, it in given.items()}
    return converted(jax.vmap(jaxpr_as_fun(program)), types)


def converted(function: Callable[..., Any], types: dict[str, Any]) -> onnx.ModelProto:
    try:  # The converter's own rules for `vmap` broadcast across ranks.
        with jax.enable_x64(), jax.numpy_rank_promotion("allow"):
            model = jax2onnx.to_onnx(
                function, [*types.values()], opset=OPSET, input_names=[*types], return_mode="ir"
            )
    except NotImplementedError as error:
        raise InputError(f"The network uses an operation that has no ONNX form: {error}") from None
    _tidy(model)
    return onnx_ir.to_proto(model)


def _tidy(model: onnx_ir.Model) -> None:
    for node in model.graph:
        if node.op_type == "Reshape":  # Or else a size of 0 would mean "as it was".
            node.attributes.add(onnx_ir.AttrInt64("allowzero", 1))
    # Members repeat much of each other's work, such as calendar waves and shapes.
    passes.DeduplicateInitializersPass()(model)
    passes.CommonSubexpressionEliminationPass()(model)
    passes.RemoveUnusedNodesPass()(model)
    read = {value for node in model.graph.all_nodes() for value in node.inputs}
    for name, value in list(model.graph.initializers.items()):
        if value not in read:  # onnxruntime would warn of each at every start.
            del model.graph.initializers[name]


def _one_row(predictor: Predictor, numbers: Any, codes: Any) -> list[Array]:
    members = predictor.members
    numbers = with_blanks(predictor.schema, numbers[None])
    encoders = dict.fromkeys(member.encoder for member in members)
    features = {
        encoder: jax.tree.map(_constant_if_empty, encoder.features(numbers, codes[None], jnp))
        for encoder in encoders
    }
    with jax.enable_x64(False):
        outputs = [it.skeleton.fill(it.weights)(Batch(features[it.encoder])) for it in members]
    return answers(predictor, outputs)


def answers(predictor: Predictor, outputs: Sequence[Array]) -> list[Array]:
    """From each member's outputs for one row, its prediction and, for classes, its decision."""
    target = predictor.target
    predictions = blend(predictor.members, target, outputs, jnp)
    if target.task != "regression":
        return [predictions[0], predictor.decisions(predictions, jnp)[0]]
    return [predictions[0, 0] if len(target.names) == 1 else predictions[0]]


def _constant_if_empty(array: Array) -> Array | np.ndarray:
    """This cuts off the work that led to it, which the converter may not manage without cells."""
    return array if array.size else np.zeros(array.shape, array.dtype)


def with_blanks(schema: Schema, numbers: Array) -> Array:
    """Infinities and the user's own missing values as NaN, as reading a file makes them."""
    blank = jnp.abs(numbers) == np.inf
    own = [missing_values(column) for column in schema.numbers]
    for value in sorted(set().union(*own)):
        blank |= numbers == np.array([[value if value in values else np.nan for values in own]])
    return jnp.where(blank, np.nan, numbers)


def missing_values(column: Column) -> list[float]:
    """What `--missing` named, as the graph's input would hold it."""
    if column.kind == "date" and column.spelling.missing:
        return (missing_dates(column.spelling).dt.epoch("us") / 1e6).to_list()
    return missing_numbers(column.spelling.missing)
