"""Running an exported graph in onnxruntime beside `predict`, on rows made from the model."""

import numpy as np
import onnxruntime
import polars as pl

from fitwright.data.profile import NumberProfile
from fitwright.data.schema import Column
from fitwright.errors import TrainingError
from fitwright.model.export.arithmetic import missing_values
from fitwright.model.export.graph import input_names
from fitwright.model.predictor import Predictor

TOLERANCE = 1e-4
_ROWS = 128


def require_agreement(predictor: Predictor, content: bytes) -> float:
    schema, names = predictor.schema, input_names(predictor.schema)
    cells = _made_up_cells(predictor)
    frame = pl.DataFrame(
        [_as_read(column, cells[column.name]) for column in schema.columns if column.used]
    )
    expected = predictor.predictions(schema.inputs(frame))
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    gap = 0.0
    for rows in (slice(None), slice(1)):
        outputs = session.run(None, {names[name]: column[rows] for name, column in cells.items()})
        gap = np.maximum(gap, _gap(predictor, expected[rows], *outputs))
    if not gap <= TOLERANCE:
        raise TrainingError(
            f"In onnxruntime the exported graph differs from `predict` by {gap:.2g}, over the "
            f"{TOLERANCE:g} allowed, so nothing was written."
        )
    return float(gap)


def _gap(
    predictor: Predictor,
    expected: np.ndarray,
    prediction: np.ndarray,
    probabilities: np.ndarray | None = None,
) -> float:
    if probabilities is None:
        deviation = predictor.members[0].encoder.target_scale
        return np.max(np.abs(prediction.reshape(expected.shape) - expected) / deviation)
    wrong_labels = prediction != predictor.classes_[predictor.decisions(probabilities)]
    return np.max(np.abs(probabilities - expected) + wrong_labels[:, None])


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
