"""Running an exported graph in onnxruntime beside `predict`, on rows made from the model."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from onnxruntime import InferenceSession

from fitwright.columns.schema import Column
from fitwright.dataset.drift import NumberProfile
from fitwright.errors import TrainingError
from fitwright.modalities.grid import GridModality
from fitwright.modalities.tracing import missing_values
from fitwright.model.export.graph import input_names
from fitwright.model.predictor import Predictor

TOLERANCE = 1e-4
_ROWS = 128


def require_agreement(predictor: Predictor, content: bytes) -> float:
    session = InferenceSession(content, providers=["CPUExecutionProvider"])
    if isinstance(predictor.modality, GridModality):
        gap = np.max([*_example_gaps(predictor, predictor.modality, session)])
    else:
        gap = np.max([*_table_gaps(predictor, session)])
    if not gap <= TOLERANCE:
        raise TrainingError(
            f"In onnxruntime the exported graph differs from `predict` by {gap:.2g}, over the "
            f"{TOLERANCE:g} allowed, so nothing was written."
        )
    return float(gap)


def _table_gaps(predictor: Predictor, session: InferenceSession) -> Iterator[float]:
    schema, names = predictor.schema, input_names(predictor.schema)
    cells = _made_up_cells(predictor)
    frame = pl.DataFrame(
        [_as_read(column, cells[column.name]) for column in schema.columns if column.used]
    )
    expected = predictor.predictions(schema.inputs(frame))
    for rows in (slice(None), slice(1)):
        outputs = session.run(None, {names[name]: column[rows] for name, column in cells.items()})
        yield _gap(predictor, expected[rows], *outputs)


def _example_gaps(
    predictor: Predictor, modality: GridModality, session: InferenceSession
) -> Iterator[float]:
    """At several batch sizes and, where the graph takes any, several lengths."""
    schema, rng = predictor.schema, np.random.default_rng(0)
    (name, kind), *others = modality.graph_types(predictor.members).items()
    steps = [
        np.interp(rng.uniform(0, 10, _ROWS), range(11), profile.edges or [0.0] * 11)
        for profile in predictor.profile.numbers
    ] + [rng.integers(-1, len(column.levels), _ROWS) for column in schema.categories]
    for batch, time in ((1, 1), (3, min(schema.spec.positions + 4, 300))):
        shape = [{"batch": batch, "time": time}.get(it, it) for it in kind.shape[:-1]]
        x = np.column_stack(steps)[rng.integers(_ROWS, size=shape)].astype(kind.dtype)
        lengths = np.full(batch, schema.spec.positions)
        if "time" in kind.shape:
            lengths = np.append(time, rng.integers(1, time + 1, batch - 1))
        if modality.may_have_blanks:
            x[rng.random(x.shape) < 0.05] = np.nan
        inputs = modality.from_graph(x, lengths)
        outputs = session.run(None, {name: x} | {other: lengths for other, _ in others})
        if (own := inputs.places) is not None:
            outputs = [output[own.example, own.place] for output in outputs]
        yield _gap(predictor, predictor.predictions(inputs), *outputs)


def _gap(
    predictor: Predictor,
    expected: np.ndarray,
    prediction: np.ndarray,
    probabilities: np.ndarray | None = None,
) -> float:
    if probabilities is None:
        gaps = np.abs(prediction.reshape(expected.shape) - expected)
        return np.max(gaps / next(iter(predictor.members)).target_scale)
    decided = predictor.decisions(probabilities)
    labels = predictor.classes_[decided] if predictor.target.classes else decided
    return np.max(np.abs(probabilities - expected)) + (prediction != labels).any()


def _made_up_cells(predictor: Predictor) -> dict[str, np.ndarray]:
    """Values from all over each column's range, with blanks, codes, padding and new words."""
    schema, rng = predictor.schema, np.random.default_rng(0)
    cells = {
        column.name: _made_up_numbers(column, profile, rng)
        for column, profile in zip(schema.numbers, predictor.profile.numbers, strict=True)
    }
    for column in schema.categories:
        words = rng.choice(np.array(column.levels, object), _ROWS)
        odd = ["", "never seen", f"  {words[0]} ", *column.spelling.missing][:_ROWS]
        words[rng.permutation(_ROWS)[: len(odd)]] = odd
        cells[column.name] = words
    return cells


def _made_up_numbers(
    column: Column, profile: NumberProfile, rng: np.random.Generator
) -> np.ndarray:
    edges = profile.edges or (0.0,)
    values = np.interp(rng.uniform(0, len(edges) - 1, _ROWS), range(len(edges)), edges)
    odd = [*edges, np.nan, np.inf, column.missing_code or np.nan, *missing_values(column)][:_ROWS]
    values[rng.permutation(_ROWS)[: len(odd)]] = odd
    return values.round() if column.kind == "date" else values


def _as_read(column: Column, cells: np.ndarray) -> pl.Series:
    if column.kind == "date":
        microseconds = pl.Series(column.name, cells * 1e6).cast(pl.Int64, strict=False)
        return microseconds.cast(pl.Datetime("us"))
    return pl.Series(column.name, cells.tolist())
