"""ONNX agrees with `predict`, at lengths and batch sizes that training never had."""

import json

import numpy as np
import onnxruntime
import polars as pl
import pytest
from made_signals import (
    QUICK,
    classifier,
    forecaster,
    images,
    long_table,
    sequences,
    series,
    step_labels,
)

import fitwright
from fitwright.model.export import export_onnx


def exported(model, folder):
    export_onnx(model, folder / "model.onnx")
    return onnxruntime.InferenceSession(folder / "model.onnx")


def padded(lengths, seed=1):
    """What follows a sequence's end is junk, which must change nothing."""
    x = np.random.default_rng(seed).normal(size=(len(lengths), max(lengths), 2)).astype(np.float32)
    X = [steps[:length].copy() for steps, length in zip(x, lengths, strict=True)]
    x[np.arange(max(lengths)) >= np.array(lengths)[:, None]] = 1e6
    return X, {"sequences": x, "lengths": np.array(lengths)}


@pytest.mark.parametrize(
    "keys",
    [
        {"model.kind": "conv", "model.strides": [2, 3]},
        {"model.kind": "rnn", "model.bidirectional": False, "model.pooling": "last"},
        {"model.kind": "lstm", "model.pooling": "last"},
        {"model.kind": "gru", "model.embedding": "bins", "model.head": [4]},
        {"model.kind": "transformer", "model.causal": True},
    ],
    ids=lambda keys: keys["model.kind"],
)
def test_sequences_agree_at_any_length(keys, tmp_path):
    model = classifier(sequences(), keys)
    session = exported(model.predictor_, tmp_path)
    for lengths in ([1], [9, 2, 5], [40, 33]):
        X, inputs = padded(lengths)
        labels, probabilities = session.run(["prediction", "probabilities"], inputs)
        np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-5)
        assert labels.tolist() == model.predict(X).tolist()


def test_a_number_for_each_step_agrees(tmp_path):
    X, _ = sequences()
    model = fitwright.NetRegressor(QUICK).fit(X, [2.0 * it for it in step_labels(X)])
    X, inputs = padded([20, 3])
    (values,) = exported(model.predictor_, tmp_path).run(None, inputs)
    for found, expected in zip(values, model.predict(X), strict=True):
        np.testing.assert_allclose(found[: len(expected)], expected, atol=1e-5)


def test_a_long_tables_categories_are_numbered_as_the_metadata_says(tmp_path):
    table = long_table()
    keys = {"data.sequence": "unit", "data.time_column": "tick"}
    model = classifier((table.drop("label"), table["label"]), keys).predictor_
    session, one = exported(model, tmp_path), table.filter(unit="u007")
    facts = {k: json.loads(it) for k, it in session.get_modelmeta().custom_metadata_map.items()}
    places = one.with_columns(pl.col("mode").cast(pl.Enum(facts["levels"]["mode"])).to_physical())
    x = places[facts["channels"]].to_numpy().astype(np.float32)[None]
    probabilities = session.run(None, {"sequences": x, "lengths": np.array([len(one)])})[1]
    np.testing.assert_allclose(probabilities, model.predict_proba(one), atol=1e-5)


@pytest.mark.parametrize("keys", [{"model.strides": [1, 3]}, {"model.kind": "mlp"}], ids=str)
def test_images_agree(keys, tmp_path):
    model = classifier(images(channels=3), keys)
    session = exported(model.predictor_, tmp_path)
    for count in (1, 7):
        X = images(count, seed=1, channels=3)[0]
        probabilities = session.run(None, {"images": X.astype(np.float32)})[1]
        np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-5)


def test_a_forecast_agrees_whatever_is_given_for_the_unknown_future(tmp_path):
    table = series(shops=1).drop("shop", "sky")
    model = forecaster(table, tmp_path, group=None, known_ahead="promotion", window=14)
    session, recent = exported(model, tmp_path), table.tail(14 + 4)
    channels = json.loads(session.get_modelmeta().custom_metadata_map["channels"])
    x = recent.with_columns(pl.col("day").dt.epoch("s"))[channels].to_numpy()[None].astype(float)
    blanked = recent.with_columns(pl.when(pl.int_range(18) < 14).then(pl.col("sales")))
    expected = model.predict(blanked)
    np.testing.assert_allclose(session.run(None, {"windows": x})[0][0], expected, atol=1e-4)
    x[:, 14:, [channels.index("sales"), channels.index("heat")]] = np.nan
    np.testing.assert_allclose(session.run(None, {"windows": x})[0][0], expected, atol=1e-4)
