"""Norms, residual blocks and starting weights."""

import equinox as eqx
import numpy as np
import pytest
import torch
from scipy import stats
from torch.nn import functional as F
from torch_references import assert_matches_torch

from fitwright.learners.network.layers.activations import ACTIVATIONS
from fitwright.learners.network.layers.initialisers import INITIALISERS, draw_weights
from fitwright.learners.network.layers.mlp import MLP, Hidden
from fitwright.learners.network.layers.noise import Noise, Training
from fitwright.learners.network.layers.norms import BatchNorm, LayerNorm
from fitwright.recipe.options import ModelOptions

ROWS, UNITS = 11, 5
RNG = np.random.default_rng(0)
X = RNG.normal(1, 2, (ROWS, UNITS)).astype(np.float32)
GAIN, SHIFT = RNG.normal(size=(2, UNITS))
FAN_IN, FAN_OUT = 400, 150


def with_affine(norm, gain, shift):
    return eqx.tree_at(lambda it: (it.gain, it.shift), norm, (gain, shift))


def test_layer_norm():
    assert_matches_torch(
        lambda x, *affine: with_affine(LayerNorm(UNITS), *affine)(x, None)[0],
        lambda x, *affine: F.layer_norm(x, [UNITS], *affine),
        *(X, GAIN, SHIFT),
    )


def test_batch_norm_leaves_padding_out():
    real = (np.arange(ROWS) < 7).astype(np.float32)
    assert_matches_torch(
        lambda x, *affine: with_affine(BatchNorm(UNITS), *affine)(x, real)[0][:7],
        lambda x, *affine: F.batch_norm(x[:7], None, None, *affine, training=True),
        *(X, GAIN, SHIFT),
    )


def test_batch_norm_predicts_with_running_moments():
    ours, theirs = BatchNorm(UNITS), torch.nn.BatchNorm1d(UNITS)
    # A variance near ε shows whether ε is under the root.
    for batch in RNG.normal(0, 0.003, (120, ROWS, UNITS)).astype(np.float32):
        ours = ours.updated(ours(batch, np.ones(ROWS, np.float32))[1])
        theirs(torch.tensor(batch))
    assert_matches_torch(lambda x: ours(x, None)[0], theirs.double().eval(), X / 300)


def batch_norm(x):
    return F.batch_norm(x, None, None, training=True)


def layer_norm(x):
    return F.layer_norm(x, [UNITS])


@pytest.mark.parametrize(
    ("norm", "position", "residual", "reference"),
    [
        ("batch", "before", False, lambda x, w: batch_norm(x @ w).tanh()),
        ("batch", "after", False, lambda x, w: batch_norm((x @ w).tanh())),
        ("none", "before", True, lambda x, w: x + (x @ w).tanh()),
        ("layer", "before", True, lambda x, w: x + layer_norm(x @ w).tanh()),
        ("layer", "after", True, lambda x, w: layer_norm(x + (x @ w).tanh())),
    ],
)
def test_where_the_norm_and_the_residual_go(norm, position, residual, reference):
    options = ModelOptions(activation="tanh", norm=norm, norm_position=position, residual=residual)
    layer = Hidden(UNITS, UNITS, options, np.random.default_rng(0))
    training = Training(Noise(np.uint32(0)), np.ones(ROWS, np.float32), 0.0, None)
    assert_matches_torch(
        lambda x, w: eqx.tree_at(lambda it: it.linear.weight, layer, w)(x, training)[0],
        reference,
        *(X, layer.linear.weight / 2),
    )


def drawn(init, shape=(FAN_IN, FAN_OUT), **options):
    return draw_weights(ModelOptions(init=init, **options), shape, np.random.default_rng(0))


def uniform(variance):
    return stats.uniform(-np.sqrt(3 * variance), 2 * np.sqrt(3 * variance))


DISTRIBUTIONS = {
    "lecun": uniform(1 / FAN_IN),
    "xavier": uniform(2 / (FAN_IN + FAN_OUT)),
    "xavier_normal": stats.norm(0, np.sqrt(2 / (FAN_IN + FAN_OUT))),
    "he": stats.norm(0, np.sqrt(2 / FAN_IN)),
    "uniform": stats.uniform(-(FAN_IN**-0.5), 2 * FAN_IN**-0.5),
    "normal": stats.norm(0, 0.3),
}


@pytest.mark.parametrize("init", sorted(INITIALISERS.keys() - {"orthogonal", "lsuv", "constant"}))
def test_starting_weights_have_their_stated_distribution(init):
    weights = drawn(init, init_scale=0.3).ravel()
    assert weights.var() == pytest.approx(DISTRIBUTIONS[init].var(), rel=0.02)
    assert stats.kstest(weights, DISTRIBUTIONS[init].cdf).pvalue > 1e-3


def test_orthogonal_and_constant_starts():
    tall, wide = drawn("orthogonal", (40, 15)), drawn("orthogonal", (15, 40))
    np.testing.assert_allclose(tall.T @ tall, np.eye(15), atol=1e-5)
    np.testing.assert_allclose(wide @ wide.T, np.eye(15), atol=1e-5)
    assert 0.35 < (np.diag(drawn("orthogonal", (200, 200))) > 0).mean() < 0.65
    assert (drawn("constant", init_scale=0.5) == 0.5).all()


@pytest.mark.parametrize("activation", sorted(ACTIVATIONS.keys() - {"sigmoid"}))
def test_auto_carries_a_signal_through_six_layers(activation):
    options = ModelOptions(layers=[128] * 6, activation=activation)
    network = MLP(128, np.zeros(1, np.float32), options, np.random.default_rng(0))
    x = np.random.default_rng(1).normal(size=(64, 128)).astype(np.float32)
    assert 0.2 < np.sqrt(np.square(network(x).activations[-1]).mean()) < 2


def test_lsuv_gives_every_layer_unit_variance():
    options = ModelOptions(layers=[9, 7], activation="tanh", init="lsuv", output_init="same")
    network = MLP(UNITS, np.zeros(3, np.float32), options, RNG).with_unit_variance(X)
    x = X
    for linear in [*(layer.linear for layer in network.hidden), network.output]:
        assert (x @ linear.weight).var() == pytest.approx(1, rel=1e-4)
        assert not linear.bias.any()
        x = np.tanh(x @ linear.weight)
