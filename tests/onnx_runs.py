"""Running an exported model as a deployment would: by its inputs' names and types alone."""

import json
import warnings

import numpy as np
import onnx
import onnxruntime
import polars as pl

from fitwright.io.frames import as_frame
from fitwright.model.export import export_onnx

TOLERANCE = 1e-4


def run_onnx(path, frame):
    """The graph's outputs by name. Dates in `frame` are dates, or text in ISO form."""
    session, frame = onnxruntime.InferenceSession(path), as_frame(frame)
    dates = json.loads(session.get_modelmeta().custom_metadata_map["dates"])
    feed = {}
    for wanted in session.get_inputs():
        cells = frame[wanted.name]
        if wanted.type == "tensor(string)":
            feed[wanted.name] = cells.cast(pl.String).fill_null("").to_numpy()
        else:
            if wanted.name in dates:
                moments = cells.str.to_datetime() if cells.dtype == pl.String else cells
                cells = moments.dt.epoch("us") / 1e6
            feed[wanted.name] = cells.cast(pl.Float64).to_numpy()
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, feed), strict=True))


def with_odd_cells(predictor, frame, seed=0):
    """The frame, and again with a tenth of its cells blank and a tenth of its words new."""
    rng, frame = np.random.default_rng(seed), as_frame(frame)
    words = [column.name for column in predictor.schema.categories]
    frame = frame.with_columns(pl.col(words).cast(pl.String))
    odd = []
    for cells in frame:
        chance = rng.random(len(cells))
        cells = cells.clone().scatter(np.flatnonzero(chance < 0.1), None)
        if cells.name in words:
            cells = cells.scatter(np.flatnonzero(chance > 0.9), "a new word")
        odd.append(cells)
    return pl.concat([frame, pl.DataFrame(odd)])


def onnx_gap(predictor, path, frame):
    """The largest difference from `predict`, in probability or in the target's deviations."""
    outputs = run_onnx(path, frame)
    with warnings.catch_warnings(action="ignore"):  # Of the unfamiliar cells.
        predicted = predictor.predict(frame)
        probabilities = predictor.predict_proba(frame) if predictor.target.classes else None
    assert outputs["prediction"].shape == predicted.shape
    if probabilities is None:
        deviation = next(iter(predictor.members)).target_scale
        return np.max(np.abs(outputs["prediction"] - predicted) / deviation)
    assert outputs["probabilities"].shape == probabilities.shape
    second, first = np.sort(probabilities)[:, -2:].T
    margin = first - second
    if predictor.threshold is not None:
        margin = np.abs(probabilities[:, predictor.target.positive] - predictor.threshold)
    clear = margin > 2 * TOLERANCE
    assert outputs["prediction"][clear].tolist() == predicted[clear].tolist()
    return np.abs(outputs["probabilities"] - probabilities).max()


def assert_onnx_agrees(predictor, frame, tmp_path):
    """Export a predictor, or a fitted estimator, and compare on `frame` with odd cells added."""
    predictor, path = getattr(predictor, "predictor_", predictor), tmp_path / "model.onnx"
    export_onnx(predictor, path)
    onnx.checker.check_model(path, full_check=True)
    assert onnx_gap(predictor, path, with_odd_cells(predictor, frame)) < TOLERANCE
    return path
