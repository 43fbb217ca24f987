"""Named columns, words and class names around the traced arithmetic, which has no strings."""

import json
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnx.compose
import polars as pl
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from fitwright.columns.levels import Lookup
from fitwright.columns.schema import Column, Schema
from fitwright.modalities.grid import GridModality
from fitwright.model.export.arithmetic import OPSET, of_examples, of_table
from fitwright.model.predictor import Predictor

FORMAT = 1
OUTPUTS = ("prediction", "probabilities")
_ML = "ai.onnx.ml"
# The traced arithmetic, the graph's inputs, and the axes that every output begins with.
_Core = tuple[onnx.ModelProto, list[onnx.ValueInfoProto], list[str | int]]


def input_names(schema: Schema) -> dict[str, str]:
    """Each used column's name in the graph: its own, unless an output has that."""
    names = {column.name: column.name for column in schema.columns if column.used}
    for name in names.keys() & OUTPUTS:
        while names[name] in (*OUTPUTS, *(other for other in names if other != name)):
            names[name] = f"input_{names[name]}"
    return names


def whole_model(predictor: Predictor) -> onnx.ModelProto:
    schema, target = predictor.schema, predictor.target
    names, prefix = input_names(schema), "_"
    while any(name.startswith(prefix) for name in names):
        prefix += "_"
    build = _Builder(prefix)
    dates = [names[column.name] for column in schema.numbers if column.kind == "date"]
    facts = {"format": FORMAT, "targets": target.names, "classes": target.classes, "dates": dates}
    if isinstance(predictor.modality, GridModality):
        core, inputs, axes = _of_examples(build, predictor, predictor.modality)
        levels = {column.name: column.levels for column in schema.categories}
        facts |= {"channels": [column.name for column in schema.used], "levels": levels}
    else:
        core, inputs, axes = _of_table(build, predictor)
    build.nodes += core.graph.node
    build.constants += core.graph.initializer
    outputs = _name_outputs(build, predictor, axes, *(value.name for value in core.graph.output))
    model = helper.make_model_gen_version(
        helper.make_graph(build.nodes, "fitwright", inputs, outputs, build.constants),
        producer_name="fitwright",
        opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid(_ML, 2)],
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items()})
    return model


def _of_table(build: "_Builder", predictor: Predictor) -> _Core:
    schema, names = predictor.schema, input_names(predictor.schema)
    core = onnx.compose.add_prefix(of_table(predictor), f"{build.prefix}net/", inplace=True)
    if schema.numbers:
        _join_numbers(build, [names[it.name] for it in schema.numbers], core.graph.input[0].name)
    if schema.categories:
        categories = {names[column.name]: column for column in schema.categories}
        _look_up_words(build, categories, core.graph.input[-1].name)
    types = {True: TensorProto.STRING, False: TensorProto.DOUBLE}
    used = (column for column in schema.columns if column.used)
    return (
        core,
        [_value(names[it.name], types[it.kind == "category"], ["rows"]) for it in used],
        ["rows"],
    )


def _of_examples(build: "_Builder", predictor: Predictor, modality: GridModality) -> _Core:
    types, core = modality.graph_types(predictor.members), of_examples(predictor, modality)
    onnx.compose.add_prefix(core, f"{build.prefix}net/", inplace=True)
    for name, inner in zip(types, core.graph.input, strict=False):
        build.node("Identity", name, out=inner.name)
    inputs = [
        _value(name, helper.np_dtype_to_tensor_dtype(it.dtype), it.shape)
        for name, it in types.items()
    ]
    return core, inputs, modality.graph_axes


class _Builder:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, values: ArrayLike) -> str:
        name = f"{self.prefix}constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def node(self, operator: str, *inputs: str, out: str = "", **attributes: Any) -> str:
        out = out or f"{self.prefix}{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [out], **attributes))
        return out


def _value(name: str, dtype: int, axes: Sequence[str | int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, dtype, axes)


def _join_numbers(build: _Builder, inputs: list[str], out: str) -> None:
    second_axis = build.constant([1])
    build.node(
        "Concat", *(build.node("Unsqueeze", it, second_axis) for it in inputs), axis=1, out=out
    )


def _look_up_words(build: _Builder, columns: dict[str, Column], out: str) -> None:
    """Splitting a cell no times trims it. An added word keeps a column of blanks one cell wide."""
    word, codes = build.constant(np.array(["x"], object)), []
    for name, column in columns.items():
        cells = build.node("StringSplit", build.node("Concat", name, word, axis=0), maxsplit=0)
        build.nodes[-1].output.append(f"{cells}_counts")
        known = _spelt_codes(column)
        table: dict[str, Any] = {"keys_strings": list(known), "values_int64s": [*known.values()]}
        codes.append(build.node("LabelEncoder", cells, domain=_ML, default_int64=0, **table))
    joined = build.node("Concat", *codes, axis=1)
    rows = build.node("Slice", joined, build.constant([0]), build.constant([-1]))
    build.node("Cast", rows, to=TensorProto.INT32, out=out)


def _spelt_codes(column: Column) -> dict[str, int]:
    """Each level's code, also under the other usual spellings that `predict` takes for it."""
    spellings = dict.fromkeys(column.spelling.missing)
    for level in column.levels:
        digits = level.lstrip("0") or "0"
        cases = (level.lower(), level.capitalize(), level.title(), level.upper())
        others = (*cases, digits, f"{digits}.0", f"{level}.0", "0", "1")
        lookalikes = (unicodedata.normalize("NFD", level), level.replace(" ", "\xa0"))
        spellings |= dict.fromkeys([level, *lookalikes, *others])
    found = Lookup(column.levels, column.spelling).positions(pl.Series(list(spellings)), -1)
    return {text: at + 1 for text, at in zip(spellings, found.tolist(), strict=True) if at >= 0}


def _name_outputs(
    build: _Builder,
    predictor: Predictor,
    axes: list[str | int],
    predictions: str,
    decisions: str = "",
) -> list[onnx.ValueInfoProto]:
    target, (prediction, probabilities) = predictor.target, OUTPUTS
    if target.task == "multilabel":
        build.node("Identity", decisions, out=prediction)
        build.node("Identity", predictions, out=probabilities)
        shape = [*axes, len(target.names)]
        return [
            _value(prediction, TensorProto.INT64, shape),
            _value(probabilities, TensorProto.DOUBLE, shape),
        ]
    if not target.classes:
        build.node("Identity", predictions, out=prediction)
        several = [len(target.names)] if len(target.names) > 1 else []
        return [_value(prediction, TensorProto.DOUBLE, axes + several)]
    labels = build.constant(predictor.classes_)
    build.node("Gather", labels, decisions, out=prediction)
    build.node("Identity", predictions, out=probabilities)
    return [
        _value(prediction, build.constants[-1].data_type, axes),
        _value(probabilities, TensorProto.DOUBLE, [*axes, len(target.classes)]),
    ]
