import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch_references import assert_matches_torch

from fitwright.learners.network.layers.activations import ACTIVATIONS
from fitwright.recipe.options import ModelOptions

X = np.vstack([np.random.default_rng(0).normal(0, 2, (9, 6)), [-90, -30, -1e-4, 1e-4, 30, 90]])
REFERENCES = {
    "relu": F.relu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "leaky_relu": lambda x: F.leaky_relu(x, 0.1),
    "abs": torch.abs,
    "prelu": lambda x: F.prelu(x, torch.nn.PReLU(dtype=x.dtype).weight),
    "elu": F.elu,
    "swish": F.silu,
    "gelu": F.gelu,
    "maxout": lambda x: x.reshape(len(x), 2, -1).amax(1),
}


def applied(name, **options):
    activation, options = ACTIVATIONS[name], ModelOptions(**options)
    return lambda x, learned=activation.learned(options): activation.apply(x, learned, options)  # noqa: B008


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_values_and_gradients(name):
    assert_matches_torch(applied(name), REFERENCES[name], X)


def test_prelu_holds_for_slopes_past_one_and_below_zero():
    assert_matches_torch(
        applied("prelu"), lambda x, a: F.prelu(x, a[0]), X, [[-1, 0, 0.25, 1, 1.5, 3]]
    )


def test_swish_takes_a_set_or_a_learned_alpha():
    assert_matches_torch(applied("swish", swish_alpha=0), lambda x: x / 2, X)
    assert_matches_torch(applied("swish", swish_alpha=2), lambda x: F.silu(2 * x) / 2, X)
    alphas = np.array([-1, 0.1, 0.5, 1, 2, 5])
    learned = applied("swish", swish_alpha="learned")
    assert_matches_torch(learned, lambda x, alpha: F.silu(alpha * x) / alpha, X, [alphas])


def test_maxout_takes_the_largest_of_k_pieces():
    assert_matches_torch(applied("maxout", pieces=3), lambda x: x.reshape(-1, 3, 2).amax(1), X)
