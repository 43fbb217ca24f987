"""The members and their blend as ONNX, traced from the very code that predicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import jax
import jax.numpy as jnp
import jax2onnx
import numpy as np
import onnx
import onnx_ir
from jax import Array
from jax.extend.core import jaxpr_as_fun
from onnx_ir.passes import common as passes

from fitwright.columns.inputs import TableInputs
from fitwright.errors import InputError
from fitwright.features.encoder import Encoder
from fitwright.features.sequences import Padded
from fitwright.learners.member import GraphInputs
from fitwright.learners.network.layers.embedding import Batch
from fitwright.modalities.grid import GridModality
from fitwright.modalities.steps import traced_padded
from fitwright.modalities.tracing import mapped, with_blanks
from fitwright.model.predictor import Predictor

OPSET = 21


@dataclass(frozen=True)
class _Row(GraphInputs):
    """One row of a table. The whole graph is mapped over rows afterwards."""

    cells: TableInputs

    def table(self) -> TableInputs:
        return self.cells

    def batch(self, encoder: Encoder) -> Batch:
        features = encoder.features(self.cells.numbers, self.cells.codes, jnp)
        return Batch(jax.tree.map(_constant_if_empty, features))

    def sequences(self) -> Padded:
        raise InputError("A table has no sequences.")

    def by_row(self, function: Callable[..., Any], arrays: Sequence[Array]) -> Any:
        return function(*arrays)


@dataclass(frozen=True)
class _Examples(GraphInputs):
    modality: GridModality
    x: Array
    lengths: Array | None = None

    def table(self) -> TableInputs:
        raise InputError(
            "A learner of tables cannot be exported for sequences, forecasts or images. Train "
            "with --set blend=auto."
        )

    def sequences(self) -> Padded:
        return traced_padded(self.modality.schema, self.x, cast(Array, self.lengths))

    def batch(self, encoder: Encoder) -> Batch:
        return self.modality.graph_batch(encoder, self.x, self.lengths)

    def by_row(self, function: Callable[..., Any], arrays: Sequence[Array]) -> Any:
        return mapped(function, arrays)


def of_table(predictor: Predictor) -> onnx.ModelProto:
    """From the arrays of `TableInputs`, without an empty one, to the model's outputs."""
    schema = predictor.schema
    row: dict[str, np.ndarray] = {
        "numbers": np.zeros(len(schema.numbers), np.float64),
        "codes": np.zeros(len(schema.categories), np.int32),
    }
    given = {name: cells for name, cells in row.items() if cells.size}

    def predict(*arrays: Any) -> list[Array]:
        cells = row | dict(zip(given, arrays, strict=True))
        numbers = with_blanks(schema, cells["numbers"][None])
        outputs = _outputs(predictor, _Row(TableInputs(numbers, cells["codes"][None])))
        return [jnp.asarray(output)[0] for output in outputs]

    with jax.enable_x64():
        # One row is traced and then mapped, so that no layer meets an open batch size.
        program = jax.make_jaxpr(predict)(*given.values())
    types = {name: jax.ShapeDtypeStruct(("rows", it.size), it.dtype) for name, it in given.items()}
    return _converted(jax.vmap(jaxpr_as_fun(program)), types)


def of_examples(predictor: Predictor, modality: GridModality) -> onnx.ModelProto:
    types = modality.graph_types(predictor.members)
    return _converted(lambda *arrays: _outputs(predictor, _Examples(modality, *arrays)), types)


def _outputs(predictor: Predictor, inputs: GraphInputs) -> list[Array]:
    """The predictions and, for classes or labels, the decisions."""
    target = predictor.target

    def blended(*scores: Array) -> list[Array]:
        predictions = predictor.blended(scores, jnp)
        if target.task != "regression":
            return [predictions, predictor.decisions(predictions, jnp)]
        return [predictions[:, 0] if len(target.names) == 1 else predictions]

    return inputs.by_row(blended, [member.traced_scores(inputs) for member in predictor.members])


def _converted(function: Callable[..., Any], types: dict[str, Any]) -> onnx.ModelProto:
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


def _constant_if_empty(array: Array) -> Array | np.ndarray:
    """This cuts off the work that led to it, which the converter may not manage without cells."""
    return array if array.size else np.zeros(array.shape, array.dtype)
