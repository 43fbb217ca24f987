"""Several targets, row and class weights, the positive class and the threshold."""

import numpy as np
import polars as pl
import pytest
from made_tables import table
from sklearn.metrics import f1_score, r2_score
from techniques.fitting import FRESH, TINY, answers, fitted

from fitwright import InputError, NetRegressor, load

LINEAR = {"model.layers": [], "train.epochs": 30, "train.lr": 0.02, "train.schedule": "linear"}
LINEAR |= {"model.output_init": "zero"}


@pytest.mark.parametrize("loss", ["squared", "mixture"])
def test_targets_of_unlike_scales_are_each_learnt(loss, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2600, 3))
    Y = (X[:, :2] + rng.normal(0, 0.2, (2600, 2))) * [1e-3, 1e4] + [0, 1e6]
    recipe = TINY | LINEAR | {"train.loss": loss, "train.lr": 0.02, "train.optimizer": "adam"}
    recipe |= {"train.epochs": 150}
    NetRegressor(recipe).fit(X[:600], Y[:600]).save(tmp_path / "model.safetensors")
    model, X, Y = load(tmp_path / "model.safetensors"), X[600:], Y[600:]
    assert (r2_score(Y, model.predict(X), multioutput="raw_values") > 0.94).all()
    if loss == "squared":
        with pytest.raises(InputError, match=r"train\.loss=mixture"):
            model.predict_interval(X)
        return
    ends = model.predict_interval(X, 0.8)
    np.testing.assert_allclose(((ends[..., 0] < Y) & (ends[..., 1] > Y)).mean(0), 0.8, atol=0.06)
    assert model.sample(X, 5).shape == (2000, 2, 5)
    entropy = np.log(2 * np.pi * np.e * 0.2**2) + np.log(1e-3 * 1e4)
    assert model.log_likelihood(X, Y).mean() == pytest.approx(-entropy, abs=0.2)


def test_row_weights_decide_between_two_rules_in_loss_and_score():
    frame = table(300, "regression")
    trusted = np.arange(300) % 3 == 0
    frame = frame.with_columns(y=pl.col("x0") * np.where(trusted, 1, -1))
    weighted = fitted("regression", LINEAR, frame, weights=np.where(trusted, 1, 1e-4))
    np.testing.assert_allclose(answers(weighted), FRESH["x0"], atol=0.1)
    assert weighted.validation_score_ < 0.1
    assert np.corrcoef(answers(fitted("regression", LINEAR, frame)), FRESH["x0"])[0, 1] < -0.5


RARE = table(600, "regression").with_columns(y=(pl.col("y") > 2.3).cast(pl.Int8))


@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize("chosen", ["balanced", {1: 9}])
def test_a_class_weight_multiplies_the_odds(chosen, calibrate):
    frame = RARE.with_columns(pl.col("y").shuffle(0))  # With no signal, only the shares are learnt.
    recipe = LINEAR | {"train.class_weight": chosen, "calibrate": calibrate, "validation.folds": 2}
    odds = 1 if chosen == "balanced" else 9 * RARE["y"].mean() / (1 - RARE["y"].mean())
    mean = answers(fitted("binary", recipe, frame), frame)[:, 1].mean()
    assert mean == pytest.approx(odds / (1 + odds), abs=0.05)


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_threshold_applies_to_the_positive_class(positive, tmp_path):
    model = fitted("binary", LINEAR | {"data.positive": positive, "threshold": 0.2})
    model.save(tmp_path / "model.safetensors")
    chance = model.predict_proba(FRESH)[:, list(model.classes_).index(positive)]
    assert ((chance > 0.2) & (chance < 0.5)).any()
    for predictor in (model, load(tmp_path / "model.safetensors")):
        np.testing.assert_array_equal(predictor.predict(FRESH) == positive, chance >= 0.2)


def test_a_threshold_is_tuned_only_when_the_metric_needs_one():
    def noisy(rows, seed):
        blur = np.random.default_rng([seed, 1]).normal(0, 2, rows)
        return table(rows, "regression", seed).with_columns(y=(pl.col("y") + blur > 3.3).cast(int))

    fresh, recipe = noisy(2000, 1), LINEAR | {"validation.folds": 2}
    plain, tuned = (fitted("binary", recipe | it, noisy(600, 0)) for it in ({}, {"metric": "f1"}))
    assert plain.predictor_.threshold is None
    assert tuned.predictor_.threshold < 0.4
    scores = [f1_score(fresh["y"], it.predict(fresh)) for it in (plain, tuned)]
    assert scores[1] > scores[0] + 0.05
