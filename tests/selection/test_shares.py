import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from fitwright.selection.shares import fit_shares


def guesses(rows, *noises, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=(rows, 1))
    return {f"m{k}": y + it * rng.normal(size=y.shape) for k, it in enumerate(noises)}, y


def shares_of(scores, y, likelihood="squared", weights=None):
    return fit_shares(
        scores, y, np.ones(len(y)) if weights is None else weights, likelihood, len(y)
    )


def test_with_many_rows_independent_errors_are_weighed_by_their_precision():
    precisions = 1 / np.square([1, 2, 1.5])
    found = shares_of(*guesses(40_000, 1, 2, 1.5))
    assert list(found.values()) == pytest.approx(precisions / precisions.sum(), abs=0.01)


@pytest.mark.parametrize("likelihood", ["multiclass", "multilabel"])
def test_the_shares_that_made_the_labels_are_found(likelihood):
    rng = np.random.default_rng(0)
    scores = {name: 2 * rng.normal(size=(20_000, 3)) for name in ("a", "b", "idle")}
    logits = 0.7 * scores["a"] + 0.3 * scores["b"]
    y = (rng.logistic(size=logits.shape) < logits).astype(float)
    if likelihood == "multiclass":
        y = (softmax(logits, axis=1).cumsum(axis=1) < rng.random((20_000, 1))).sum(axis=1)
    assert shares_of(scores, y, likelihood) == pytest.approx({"a": 0.7, "b": 0.3}, abs=0.03)


def test_few_rows_keep_like_members_near_equal_shares():
    """Their errors are mostly the same noise, so least squares would swing between them."""
    firsts = []
    for seed in range(30):
        scores, y = guesses(20, 0.1, 0.1, seed=seed)
        noisy = y + np.random.default_rng(100 + seed).normal(size=y.shape)
        firsts.append(shares_of(scores, noisy).get("m0", 0))
    assert 0.3 < min(firsts) < max(firsts) < 0.7


@pytest.mark.parametrize("noise", [0, 1e-9, 1e-3])
@pytest.mark.parametrize("likelihood", ["squared", "absolute"])
def test_an_exact_member_takes_it_all_even_on_few_rows(noise, likelihood):
    assert shares_of(*guesses(12, 0.3, noise, 0.4), likelihood) == {"m1": 1}


def test_rows_count_by_their_weight():
    scores, y = guesses(2000, 1, 1)
    scores["m0"][:1000], scores["m1"][1000:] = y[:1000], y[1000:]
    assert shares_of(scores, y, weights=np.repeat([9.0, 1.0], 1000))["m0"] > 0.85


@given(st.integers(-40, 40), st.integers(0, 20))
def test_a_targets_unit_changes_nothing(power, seed):
    (first, y), (second, z) = guesses(200, 1, 2, seed=seed), guesses(200, 1, 0.7, seed=seed + 1)

    def in_unit(unit):
        scores = {name: np.hstack([first[name], unit * second[name]]) for name in first}
        return shares_of(scores, np.hstack([y, unit * z]))

    assert in_unit(10.0**power) == pytest.approx(in_unit(1), abs=1e-3)
