import datetime as dt
import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model.small_models import RECIPE, mixed, model
from onnx_runs import TOLERANCE, assert_onnx_agrees, onnx_gap, run_onnx

import fitwright
from fitwright.features.ranks import Ranks
from fitwright.model import export
from fitwright.model.export import arithmetic, export_onnx

NEW = mixed(60, seed=1)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return assert_onnx_agrees(model(), NEW, tmp_path_factory.mktemp("onnx"))


def test_inputs_are_the_used_columns_and_outputs_carry_the_class_names(graph, capfd):
    session = onnxruntime.InferenceSession(graph)
    double, string = "tensor(double)", "tensor(string)"
    assert {it.name: it.type for it in session.get_inputs()} == {
        **dict.fromkeys(["x0", "x1", "day", "sensor"], double),
        **dict.fromkeys(["colour", "code", "town"], string),
    }
    assert [(it.name, it.shape) for it in session.get_outputs()] == [
        ("prediction", ["rows"]),
        ("probabilities", ["rows", 3]),
    ]
    facts = session.get_modelmeta().custom_metadata_map
    assert json.loads(facts["classes"]) == ["=moth", "ant", "zebra"]
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("rows", [0, 1, 9])
def test_any_number_of_rows_runs(graph, rows):
    whole = run_onnx(graph, NEW)["probabilities"]
    np.testing.assert_allclose(run_onnx(graph, NEW.head(rows))["probabilities"], whole[:rows], 1e-5)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x0", [1e39, -1e300, np.inf, -np.inf, -1.0]),
        ("sensor", [-200.0, -1.0, None]),
        ("day", [dt.date(2020, 1, 5), dt.date(1950, 3, 1), dt.date(2200, 1, 1), None]),
        ("code", ["1.0", " 2", "x  ", "X", "02", "n/k"]),
        ("town", ["n/k", " town 3 ", "Köln"]),
        ("town", ["", " "]),
    ],
)
def test_odd_cells_mean_what_they_mean_to_predict(graph, name, cells):
    assert (
        onnx_gap(model(), graph, NEW.head(len(cells)).with_columns(pl.Series(name, cells))) < 1e-6
    )


def test_a_threshold_and_integer_labels_are_inside_a_model_of_words_alone(tmp_path):
    X, y = NEW[["colour"]], (NEW["colour"] == "red").cast(pl.Int64) * 7
    fitted = fitwright.NetClassifier(RECIPE).fit(X, y).predictor_
    threshold = float(np.unique(fitted.predict_proba(X)[:, 1].round(6))[:2].mean())
    strict = replace(fitted, threshold=threshold)
    labels = run_onnx(assert_onnx_agrees(strict, X, tmp_path), X)["prediction"]
    assert set(labels.tolist()) == {0, 7}
    assert labels.tolist() != fitted.predict(X).tolist()


def test_several_targets_near_a_million_from_columns_with_awkward_names(tmp_path):
    X = pl.DataFrame({"prediction": NEW["x0"], "_constant_0": NEW["x1"]})
    y = NEW.select(a=pl.col("x0") + 1e6, b=pl.col("x0") * 1e-6)
    fitted = fitwright.NetRegressor(RECIPE).fit(X, y).predictor_
    export_onnx(fitted, path := tmp_path / "model.onnx")
    onnx.checker.check_model(path, full_check=True)
    assert onnx_gap(fitted, path, X.with_columns(input_prediction="prediction")) < TOLERANCE


def test_a_graph_that_disagrees_is_not_written(tmp_path, monkeypatch):
    plain = arithmetic._outputs

    def a_little_off(*given):
        probabilities, decisions = plain(*given)
        return [1.001 * probabilities, decisions]

    monkeypatch.setattr(arithmetic, "_outputs", a_little_off)
    (path := tmp_path / "model.onnx").write_text("the previous export")
    with pytest.raises(fitwright.TrainingError, match="differs from `predict`"):
        export_onnx(model(), path)
    assert path.read_text() == "the previous export"


def test_a_missing_extra_and_too_many_weights_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "MAX_ONNX_WEIGHTS", 10)
    with pytest.raises(fitwright.InputError, match="one ONNX file holds"):
        export_onnx(model(), tmp_path / "model.onnx")
    monkeypatch.setattr(export, "find_spec", lambda name: None)
    with pytest.raises(fitwright.InputError, match=r"fitwright\[onnx\]"):
        export_onnx(model(), tmp_path / "model.onnx")


@given(st.lists(st.integers(-5, 5), min_size=2, max_size=40), st.sampled_from([1e-12, 1, 1e9]))
def test_ranks_equal_numpys_interpolation_even_where_knots_repeat(values, scale):
    knots = np.sort(values) * np.array([[scale], [1.0]])
    cells = np.arange(-6, 6.1, 0.25)[:, None] * [scale, 1]
    places = np.linspace(0, 1, len(values))
    expected = [np.interp(column, own, places) for column, own in zip(cells.T, knots, strict=True)]
    np.testing.assert_allclose(Ranks(knots)(cells, np).T, expected, atol=1e-12)
