"""Small inputs on which training tools are known to give a wrong result in silence."""

import numpy as np
import polars as pl
import pytest
from made_tables import table
from sklearn import metrics
from techniques.fitting import FRESH, TABLES, TINY, answers, fitted

from fitwright import NetRegressor, look_inside

HELD = 40
UNSTEADY = {"train.lr": 0.15, "train.epochs": 25, "data.fold_column": "fold"}


def in_two_folds(task):
    return TABLES[task].with_columns(fold=pl.int_range(pl.len()) >= HELD)


def held_outputs(model, frame):
    """The first fold's network on its validation rows."""
    return look_inside(model.predictor_, frame[:HELD])[-1].activations[:, 0]


@pytest.mark.parametrize(
    ("task", "stop_on", "score"),
    [
        ("binary", "roc_auc", lambda y, z: metrics.roc_auc_score(y == "yes", z)),
        ("binary", "f1", lambda y, z: metrics.f1_score(y == "yes", z >= 0)),
        ("regression", "r2", metrics.r2_score),
    ],
)
def test_the_best_epoch_by_the_metrics_own_direction_is_returned(task, stop_on, score):
    frame = in_two_folds(task)
    rate = {"train.lr": 0.05} if task == "regression" else {}
    model = fitted(task, UNSTEADY | rate | {"train.stop_on": stop_on, "train.patience": 50}, frame)
    scores, outputs = 1 - model.history_[0]["error"].to_numpy(), held_outputs(model, frame)
    if task == "regression":
        trained_on = frame["y"].to_numpy()[HELD:]
        outputs = outputs * trained_on.std() + trained_on.mean()
    assert len(scores) == 25
    assert scores[-1] < scores.max() - 1e-3
    assert score(frame["y"][:HELD], outputs) == pytest.approx(scores.max(), abs=1e-5)


def test_patience_counts_from_the_best_epoch():
    model = fitted("binary", UNSTEADY | {"train.patience": 3}, in_two_folds("binary"))
    losses = model.history_[0]["valid_loss"]
    assert len(losses) == losses.arg_min() + 1 + 3 < 25


@pytest.mark.parametrize(("rows", "batch"), [(33, 32), (20, 1024)])
def test_padding_enters_no_loss_and_no_batch_statistic(rows, batch):
    frame = table(rows + 12, "regression").drop("colour")
    frame = frame.with_columns(fold=pl.int_range(pl.len()) >= 12)
    recipe = {"data.fold_column": "fold", "model.norm": "batch", "train.batch_size": batch}
    model = fitted("regression", recipe | {"train.epochs": 30}, frame)
    losses = model.history_[0]["train_loss"]
    assert losses[-1] < losses[0] / 2
    assert np.isfinite(answers(model)).all()

    still = fitted("regression", recipe | {"train.lr": 1e-20, "train.epochs": 1}, frame)
    member = still.predictor_.networks.trained[0]
    mean = member.skeleton.fill(member.weights).body.hidden[0].norm.running_mean
    if batch > rows:  # One batch of standardised rows has mean 0, which repeated rows would spoil.
        np.testing.assert_allclose(mean, 0, atol=1e-6)

    linear = {"model.layers": [], "model.norm": "none", "model.output_init": "zero"}
    still = fitted("regression", recipe | linear | {"train.lr": 1e-20}, frame)
    # Predicting the mean of a standardised target costs 1 only if each row counts once.
    np.testing.assert_allclose(still.history_[0]["train_loss"], 1, rtol=1e-5)


def test_a_target_as_a_column_fits_the_same_and_one_row_gives_one_row():
    X, y = TABLES["regression"].drop("y"), TABLES["regression"]["y"].to_numpy()
    flat, column = (NetRegressor(TINY).fit(X, it) for it in (y, y[:, None]))
    np.testing.assert_array_equal(flat.predict(FRESH), column.predict(FRESH))
    assert column.predict(FRESH[:1]).shape == (1,)


def test_a_target_near_a_million_is_learnt_in_its_own_units():
    plain = fitted("regression")
    frame = TABLES["regression"].with_columns(pl.col("y") * 3 + 1e6)
    moved = fitted("regression", frame=frame)
    np.testing.assert_allclose(answers(moved), answers(plain) * 3 + 1e6, atol=1e-3, rtol=0)
    assert moved.validation_score_ == pytest.approx(3 * plain.validation_score_, rel=1e-4)


@pytest.mark.parametrize("calibrate", [False, True])
def test_separable_classes_and_a_large_rate_give_proper_probabilities(calibrate):
    frame = TABLES["binary"].with_columns(y=pl.col("x0") > 0)
    recipe = {
        "model.layers": [],
        "model.output_init": "zero",
        "train.lr": 1e4,
        "calibrate": calibrate,
    }
    probabilities = answers(fitted("binary", recipe, frame))
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert probabilities.max() > 0.99


def test_the_default_rate_of_gradient_descent_bears_many_correlated_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 1)) + rng.normal(0, 0.1, (100, 60))
    recipe = {"preset": "textbook", "model.layers": [], "train.optimizer": "gd"}
    assert NetRegressor(recipe).fit(X, X[:, 0]).validation_score_ < 0.3


def test_noise_is_for_training_batches_alone():
    strong = {f"regularize.{key}": 0.5 for key in ("noise", "swap", "mixup", "input_dropout")}
    strong |= {"regularize.dropout": 0.5, "regularize.dropconnect": 0.5}
    frame = in_two_folds("binary")
    model = fitted("binary", strong | {"data.fold_column": "fold", "model.norm": "batch"}, frame)
    np.testing.assert_array_equal(answers(model), answers(model))
    np.testing.assert_allclose(answers(model, FRESH[3:4]), answers(model)[3:4], atol=1e-6)
    margins = held_outputs(model, frame) * np.where(frame["y"][:HELD] == "yes", 1, -1)
    reported = model.history_[0]["valid_loss"].min()
    assert np.logaddexp(0, -margins).mean() == pytest.approx(reported, rel=1e-4)
