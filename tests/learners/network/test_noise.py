"""The masks come from a hash of our own, so their statistics need proof."""

from itertools import combinations

import jax
import numpy as np
import pytest
from scipy import stats

from fitwright.learners.network.augment import augment
from fitwright.learners.network.layers.mlp import MLP
from fitwright.learners.network.layers.noise import Noise, Training
from fitwright.learners.network.settings import Settings
from fitwright.recipe.keys import build
from fitwright.recipe.options import ModelOptions

STEPS, ROWS, UNITS, SHARE = 48, 96, 64, 0.3
RANDOM_SEEDS = np.random.default_rng(0).integers(2**32, size=STEPS, dtype=np.uint32)
COLUMNS = np.array([0, 1, 2, 3, 1, 1, 3])


def assert_standard_normal(z):
    """For statistics that are each N(0, 1) if the masks are independent."""
    z = np.ravel(z)
    assert np.abs(z).max() < stats.norm.isf(1e-4 / len(z))
    assert abs(np.square(z).mean() - 1) < 5 * np.sqrt(2 / len(z))


@pytest.fixture(scope="module", params=[RANDOM_SEEDS, np.arange(STEPS, dtype=np.uint32)])
def masks(request):
    """[steps, layers, rows, units], standardised, as the layers of a real network apply them."""
    options = ModelOptions(layers=[UNITS] * 3, activation="sigmoid", init="constant", init_scale=0)
    network = MLP(2, np.zeros(1, np.float32), options, np.random.default_rng(0))
    x, real = np.zeros((ROWS, 2), np.float32), np.ones(ROWS, np.float32)
    identity = np.eye(UNITS, dtype=np.float32)
    # With identity weights, each layer's activations show what the layer below it dropped.
    network = jax.tree.map(lambda it: identity if it.shape == identity.shape else it, network)
    network = jax.tree.map(lambda it: identity if it.shape == (UNITS, 1) else it, network)

    def dropped(seed):
        trace = network(x, Training(Noise(seed), real, SHARE, None))
        return jax.numpy.stack([*(it == 0.5 for it in trace.activations[1:]), trace.outputs == 0])

    found = np.asarray(jax.jit(jax.vmap(dropped))(request.param))
    return (found - SHARE) / np.sqrt(SHARE * (1 - SHARE))


@pytest.mark.parametrize("axis", range(4), ids=["steps", "layers", "rows", "units"])
def test_masks_have_the_rate_and_are_independent_across(masks, axis):
    slices = np.moveaxis(masks, axis, 0).reshape(masks.shape[axis], -1)
    root = np.sqrt(slices.shape[1])
    assert_standard_normal(slices.sum(1) / root)
    assert_standard_normal((slices @ slices.T)[np.triu_indices(len(slices), 1)] / root)


def test_no_mask_is_another_one_shifted(masks):
    spectra = np.fft.rfft(masks[:4].reshape(12, -1))
    lagged = [np.fft.irfft(a * b.conj()) for a, b in combinations(spectra, 2)]
    assert_standard_normal(np.array(lagged) / np.sqrt(ROWS * UNITS))


def test_what_is_kept_is_scaled_so_that_the_mean_stays():
    kept = np.asarray(Noise(np.uint32(1)).drop(np.ones((300, 300), np.float32), 0.8))
    np.testing.assert_allclose(np.unique(kept), [0, 5], rtol=1e-6)
    assert kept.mean() == pytest.approx(1, abs=0.03)


def test_dropconnect_drops_weights_not_units():
    options = ModelOptions(layers=[200], activation="abs", init="constant", init_scale=1)
    network = MLP(200, np.zeros(1, np.float32), options, np.random.default_rng(0))
    training = Training(Noise(np.uint32(5)), np.ones(200, np.float32), 0.0, 0.25)
    weights = np.asarray(network(np.eye(200, dtype=np.float32), training).activations[0])
    np.testing.assert_allclose(np.unique(weights), [0, 4 / 3], rtol=1e-6)
    for axis in (0, 1):
        assert_standard_normal(((weights == 0).sum(axis) - 50) / np.sqrt(200 * 0.25 * 0.75))


def augmented(mix=None, **regularize):
    x = np.arange(1, 1 + 4000 * len(COLUMNS), dtype=np.float32).reshape(4000, -1) / 1000
    settings = Settings.of(build({f"regularize.{k}": v for k, v in regularize.items()}), 1)
    return x, np.asarray(augment(x, COLUMNS, Noise(np.uint32(3)), settings, mix))


@pytest.mark.parametrize("key", ["input_dropout", "swap"])
def test_cells_are_dropped_and_swapped_whole_at_their_rate(key):
    x, changed = augmented(**{key: 0.2})
    hit = changed == (0 if key == "input_dropout" else np.roll(x, 1, axis=0))
    np.testing.assert_allclose(changed[~hit], x[~hit] / (1 if key == "swap" else 0.8), rtol=1e-6)
    assert (hit == hit[:, COLUMNS]).all()
    np.testing.assert_allclose(hit.mean(0), 0.2, atol=0.025)
    np.testing.assert_allclose(np.corrcoef(hit[:, :4].T), np.eye(4), atol=0.06)


def test_noise_is_gaussian_and_mixup_blends_pairs():
    x, noisy = augmented(noise=0.5)
    assert stats.kstest((noisy - x).ravel(), stats.norm(0, 0.5).cdf).pvalue > 1e-3
    x, mixed = augmented(mix=0.75)
    np.testing.assert_allclose(mixed[1:], 0.75 * x[1:] + 0.25 * x[:-1], rtol=1e-6)
