"""A user's own module, loss and metric."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from made_tables import table
from onnx_runs import assert_onnx_agrees
from techniques.fitting import FRESH, answers, fitted

import fitwright
from fitwright import InputError

PLAIN = {"preset": "textbook", "train.epochs": 20}


class ByRow(eqx.Module):
    first: eqx.nn.Linear
    dropout: eqx.nn.Dropout
    last: eqx.nn.Linear

    def __init__(self, inputs, outputs, key, width=8):
        first, last = jax.random.split(key)
        self.first = eqx.nn.Linear(inputs, width, key=first)
        self.dropout = eqx.nn.Dropout(0.1)
        self.last = eqx.nn.Linear(width, outputs, key=last)

    def __call__(self, x, key=None):
        return self.last(self.dropout(jnp.tanh(self.first(x)), key=key))


class ByBatch(eqx.Module):
    weight: jax.Array

    def __init__(self, inputs, outputs, key):
        self.weight = jnp.zeros((inputs, outputs))

    def __call__(self, x):
        return jnp.einsum("ri,io->ro", x, self.weight)


def pinball(predicted, y):
    return jnp.maximum(0.9 * (y - predicted), 0.1 * (predicted - y))


def within_one(y, predicted, weights):
    return np.average((np.abs(y - predicted) < 1).all(1), weights=weights)


within_one.higher_is_better = True


def test_all_three_go_through_the_nine_steps_and_load_with_the_factory(tmp_path):
    frame, fresh = table(300, "regression"), table(1000, "regression", seed=1)
    parts = {"factory": ByRow, "loss": pinball, "metric": within_one}
    recipe = {"train.epochs": 60, "validation.folds": 2, "train.lr": 0.02}
    run = fitwright.run(frame, "y", recipe=recipe, trials=2, out=tmp_path, progress=False, **parts)
    assert len(run.summary["steps"]) == 9
    assert run.summary["metric"] == "within_one"
    assert not [it for it in run.summary["findings"] if it["severity"] == "error"]
    predicted = fitwright.load(tmp_path, factory=ByRow).predict(fresh)
    assert 0.8 < (fresh["y"].to_numpy() < predicted).mean() < 0.96
    assert b"test_own_parts" not in (tmp_path / "model.safetensors").read_bytes()
    assert_onnx_agrees(run.model, FRESH, tmp_path)
    with pytest.raises(InputError, match="factory="):
        fitwright.load(tmp_path)
    with pytest.raises(InputError, match="module changed"):
        fitwright.load(tmp_path, factory=lambda *given: ByRow(*given, width=9))


def test_a_module_and_loss_of_ones_own_match_the_built_in_ones():
    def cross_entropy(logits, y):
        return -jnp.take_along_axis(jax.nn.log_softmax(logits), y[:, None], axis=1)

    penalty = {"regularize.l2": 0.1}
    own = fitted("binary", penalty, base=PLAIN, factory=ByBatch, loss=cross_entropy)
    linear = fitted(
        "binary", penalty | {"model.layers": [], "model.output_init": "zero"}, base=PLAIN
    )
    np.testing.assert_allclose(answers(own), answers(linear), atol=1e-5)


def test_a_metric_of_ones_own_can_pick_the_epoch():
    model = fitted("regression", {"train.stop_on": "within_one"}, metric=within_one)
    assert model.validation_score_ == pytest.approx(-model.history_[0]["error"].min())


@pytest.mark.parametrize(
    ("recipe", "parts", "reason"),
    [
        ({}, {"factory": lambda inputs, outputs, key: ByRow(inputs, 7, key)}, "must map"),
        ({}, {"factory": lambda inputs, outputs, key: eqx.nn.Identity()}, "needs weights"),
        ({}, {"loss": lambda predicted, y: pinball(predicted, y).mean()}, "a value a row"),
        ({"model.layers": [4]}, {"factory": ByRow}, "no effect on your own module"),
        ({"regularize.dropout": 0.2}, {"factory": ByRow}, "no effect on your own module"),
        ({"train.loss": "huber"}, {"loss": pinball}, "custom"),
        ({"metric": "mae"}, {"metric": within_one}, "not both"),
    ],
)
def test_parts_that_do_not_fit_are_refused(recipe, parts, reason):
    with pytest.raises(InputError, match=reason):
        fitted("regression", recipe, base=PLAIN, **parts)
