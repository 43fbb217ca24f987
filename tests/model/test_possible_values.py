"""Predictions are values that the target can take, in Python, in files and in ONNX."""

import numpy as np
import polars as pl
import pytest
from made_tables import days, table
from onnx_runs import assert_onnx_agrees, run_onnx
from short_runs import short
from sklearn.linear_model import PoissonRegressor, TweedieRegressor
from sklearn.metrics import f1_score, log_loss, roc_auc_score

import fitwright
from fitwright.evaluation.metrics import METRICS
from fitwright.model.export import export_onnx

X = table(400).drop("y", "colour")
SIGNAL = X["x0"].to_numpy()
CLAIMS = np.where(SIGNAL > 0.5, 40 * SIGNAL, 0)
COUNTS = np.random.default_rng(0).poisson(np.exp(0.7 * SIGNAL - 1))
LABELS = np.column_stack([SIGNAL > 0, X["x1"] + X["x2"] > 1, X["x3"] > 1]).astype(int)


def test_a_target_that_is_never_negative_is_not_predicted_so(tmp_path):
    free = fitwright.NetRegressor(short(bounded=False, train__lr=0.05)).fit(X, CLAIMS)
    assert free.predict(X).min() < 0
    model = fitwright.NetRegressor(short(train__lr=0.05)).fit(X, CLAIMS)
    np.testing.assert_allclose(model.predict(X), free.predict(X).clip(0))
    model.save(tmp_path / "model")
    path = assert_onnx_agrees(fitwright.load(tmp_path / "model"), X, tmp_path)
    assert run_onnx(path, X)["prediction"].min() == 0


def test_nor_are_its_intervals_and_samples():
    model = fitwright.NetRegressor(short(train__loss="mixture")).fit(X, CLAIMS).predictor_
    assert model.predict_interval(X, 0.99).min() == model.sample(X, 5).min() == 0


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_a_forecast_of_a_series_that_has_fallen_to_zero_stays_there(loss, tmp_path):
    frame = pl.DataFrame({"day": days(150), "units": np.maximum(280 - 2 * np.arange(150), 0)})
    recipe, options = short(train__loss=loss), {"time_column": "day", "horizon": 5}
    result = fitwright.train(frame, "units", recipe=recipe, out=tmp_path / "run", **options)
    assert 0 <= result.predict(frame).min() <= result.predict(frame).max() < 40
    assert export_onnx(result.model, tmp_path / "model.onnx") < 1e-4


@pytest.mark.parametrize(
    ("loss", "reference"),
    [("poisson", PoissonRegressor(alpha=0)), ("tweedie", TweedieRegressor(power=1.5, alpha=0))],
)
def test_without_hidden_layers_they_are_scikit_learns_generalised_linear_models(loss, reference):
    recipe = {"model.layers": [], "train.loss": loss, "train.optimizer": "gd", "train.lr": 0.1}
    model = fitwright.NetRegressor(recipe | {"final": "refit", "train.tolerance": 9}).fit(X, COUNTS)
    np.testing.assert_allclose(model.predict(X), reference.fit(X, COUNTS).predict(X), rtol=0.03)


def test_counts_get_expected_counts(tmp_path):
    result = fitwright.train(X.with_columns(n=COUNTS), "n", recipe=short(), out=tmp_path / "run")
    assert result.predict(X).mean() == pytest.approx(COUNTS.mean(), abs=0.1)
    assert np.corrcoef(result.predict(X), SIGNAL)[0, 1] > 0.5


def test_the_poisson_loss_refuses_a_negative_target():
    with pytest.raises(fitwright.InputError, match="never negative"):
        fitwright.NetRegressor(short(train__loss="poisson")).fit(X, COUNTS - 1)


def test_several_labels_get_a_probability_each(tmp_path):
    frame, names = X.hstack(pl.DataFrame(LABELS, ["a", "b", "c"])), ["a", "b", "c"]
    recipe = short(train__lr=0.05)
    result = fitwright.run(frame, names, recipe=recipe, trials=0, out=tmp_path / "run")
    test, model = result.summary["test"], result.model
    assert result.summary["task"] == "multilabel" and list(test["by_label"]) == names
    assert test["score"] == pytest.approx(np.mean(list(test["by_label"].values())))
    assert min(test["score"], test["baselines"]["linear"]) > 0.9

    p = model.predict_proba(X)
    assert 0 < p.min() < p.max() < 1 and (model.predict(X) == (p >= 0.5)).all()
    written = model.results(model.inputs(X), {})
    assert written.columns == [f"{kind}_{it}" for kind in ("prediction", "p") for it in names]
    for name, expected in {
        "roc_auc": roc_auc_score(LABELS, p),
        "f1": f1_score(LABELS, p >= 0.5, average="macro"),
        "log_loss": log_loss(LABELS.ravel(), p.ravel()),
    }.items():
        assert METRICS[name].score(1.0 * LABELS, p, None, model.target) == pytest.approx(expected)

    export_onnx(model, tmp_path / "model.onnx")
    outputs = run_onnx(tmp_path / "model.onnx", X)
    np.testing.assert_allclose(outputs["probabilities"], p, atol=1e-5)
    assert (outputs["prediction"] == model.predict(X)).mean() > 0.995

    estimator = fitwright.NetClassifier(recipe).fit(X, LABELS)
    assert estimator.predict_proba(X).shape == LABELS.shape and estimator.score(X, LABELS) > 0.7


def test_a_recipe_that_regressed_such_columns_still_does(tmp_path):
    frame, recipe = X.hstack(pl.DataFrame(LABELS, ["a", "b", "c"])), short(train__loss="squared")
    result = fitwright.train(frame, ["a", "b", "c"], recipe=recipe, out=tmp_path / "run")
    assert result.summary["task"] == "regression"


def test_an_estimator_keeps_the_labels_that_it_is_given():
    y = np.where(SIGNAL > 0, "yes", "no").astype(object)
    y[::5] = [label.title() for label in y[::5]]
    model = fitwright.NetClassifier(short()).fit(X, y)
    assert model.classes_.tolist() == ["No", "Yes", "no", "yes"]
    assert "similar-labels" in [finding.code for finding in model.findings_]
