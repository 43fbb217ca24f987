"""Every family of layers, losses and executors learns under XLA's optimisations, as shipped.

The folders that test them in detail turn those off, to compile quickly. No other test has layers of
this width, so no program that was compiled that way is reused here.
"""

import equinox as eqx
import jax
import numpy as np
import pytest
from made_signals import classifier, forecaster, images, sequences, series
from made_tables import table
from short_runs import problem_and_recipe
from sklearn.metrics import roc_auc_score

from fitwright import NetClassifier, NetRegressor
from fitwright.learners.network.executors import Stacked, Threads
from fitwright.learners.network.jobs import Job
from fitwright.learners.network.runner import Runner

WIDTH = 14
PLAIN = {"preset": "textbook", "train.optimizer": "adam", "train.lr": 0.02, "train.epochs": 20}
ONE_LAYER, TWO_LAYERS = (PLAIN | {"model.layers": [WIDTH] * depth} for depth in (1, 2))
NOISE = {f"regularize.{key}": 0.02 for key in ("dropout", "dropconnect", "noise", "swap", "mixup")}


@pytest.fixture(autouse=True)
def as_shipped():
    assert not jax.config.read("jax_disable_most_optimizations")


def parts(task, seed=0):
    rows = table(300, task, seed)
    return rows.drop("y"), rows["y"].to_numpy()


@pytest.mark.parametrize(
    "keys",
    [
        NOISE
        | {"train.loss": dict.fromkeys(["squared", "absolute", "huber", "mixture"], 1)}
        | {"model.activation": "maxout", "model.norm": "batch", "model.embedding": "bins"},
        {"train.loss": {"poisson": 1, "tweedie": 1}, "train.optimizer": "muon", "train.lr": 0.005}
        | {"model.activation": "prelu", "model.norm": "layer", "model.residual": True},
    ],
    ids=["distances and a mixture", "counts"],
)
def test_dense_layers_learn_a_number(keys):
    (X, y), (X_new, y_new) = parts("regression"), parts("regression", seed=1)
    model = NetRegressor(TWO_LAYERS | keys).fit(X, y.clip(0))
    assert model.score(X_new, y_new.clip(0)) > 0.5  # The noise allows about 0.75.


def test_a_users_module_learns_classes():
    def factory(inputs, outputs, key):
        return eqx.nn.MLP(inputs, outputs, WIDTH, depth=1, key=key)

    recipe = PLAIN | {"train.loss": dict.fromkeys(["logistic", "cross_entropy", "hinge"], 1)}
    model = NetClassifier(recipe, factory=factory).fit(*parts("binary"))
    X_new, y_new = parts("binary", seed=1)
    assert roc_auc_score(y_new, model.predict_proba(X_new)[:, 1]) > 0.85


@pytest.mark.parametrize(
    "keys",
    [
        {"model.kind": "lstm", "model.bidirectional": True},
        {"model.kind": "gru"},
        {"model.kind": "transformer", "model.heads": 2},
        {"model.kind": "conv", "model.strides": [2]},
    ],
    ids=lambda keys: keys["model.kind"],
)
def test_a_trunk_learns_padded_sequences(keys):
    model = classifier(sequences(), ONE_LAYER | keys)
    assert model.score(*sequences(seed=1)) > 0.9


def test_convolutions_learn_augmented_images():
    keys = {"regularize.flip": True, "regularize.shift": 0.1, "regularize.cutout": 0.2}
    model = classifier(images(), TWO_LAYERS | keys | {"model.strides": [1, 2]})
    assert model.score(*images(seed=1)) > 0.9


def test_a_forecaster_learns_the_weekend(tmp_path):
    frame = series(160).drop("promotion", "heat", "sky")
    weekend = frame["day"].dt.weekday() > 5
    frame = frame.with_columns(sales=frame["sales"] + 50 * weekend.cast(int))
    keys = ONE_LAYER | {"model.kind": "rnn", "model.decoder": [WIDTH]}
    ahead = forecaster(frame, tmp_path, keys).forecast(frame)
    lift = ahead["prediction"] - np.where(ahead["shop"] == "s0", 20, 40)
    np.testing.assert_array_equal(lift > 25, ahead["day"].dt.weekday() > 5)


def test_stacked_jobs_agree_with_threaded_ones():
    problem, recipe = problem_and_recipe(model__layers=[WIDTH], train__optimizer="sgd")
    jobs = [Job(problem.resolve(recipe), fold) for fold in (0, 1)]
    stacked, threaded = (Runner(problem, it).run(jobs) for it in (Stacked(), Threads(2)))
    for one, other in zip(stacked, threaded, strict=True):
        assert one.history[-1].valid_loss < one.history[0].valid_loss
        np.testing.assert_allclose(one.outputs, other.outputs, atol=2e-4)
