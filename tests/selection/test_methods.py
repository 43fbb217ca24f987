from fractions import Fraction
from math import ceil, floor, inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitwright import InputError
from fitwright.selection.search import methods
from fitwright.selection.search.space import coarse, draw, parse_space, size

SPACE = parse_space({"train.lr": {"log": [1e-4, 1]}, "regularize.dropout": {"linear": [0, 0.9]}})


def bowl(params):
    return (np.log10(params["train.lr"]) + 2.5) ** 2 + (5 * params["regularize.dropout"] - 1) ** 2


def drive(rounds, error=bowl):
    """Every round of proposals, when each is answered by this function."""
    seen = [next(rounds)]
    try:
        while True:
            seen.append(rounds.send([error(proposal.params) for proposal in seen[-1]]))
    except StopIteration:
        return seen


def tried(rounds, error=bowl):
    return [proposal.params for round_ in drive(rounds, error) for proposal in round_]


def algorithm_1(R, eta):
    """Li et al. (2018), in exact fractions: s, candidates and epochs for each rung."""
    s_max = max(s for s in range(20) if eta**s <= R)
    B = (s_max + 1) * R
    for s in range(s_max, -1, -1):
        n, r = ceil(Fraction(B, R) * Fraction(eta**s, s + 1)), Fraction(R, eta**s)
        for i in range(s + 1):
            yield s, floor(Fraction(n, eta**i)), round(r * eta**i)


@pytest.mark.parametrize(
    ("R", "eta"), [(27, 3), (81, 3), (243, 3), (1, 3), (16, 2), (50, 4), (1000, 10)]
)
def test_hyperband_is_algorithm_1(R, eta):
    rounds = drive(methods.hyperband(SPACE, 0, R, eta, None, endless=False))
    rungs = [(it[0].bracket, len(it), it[0].pause_at or R) for it in rounds]
    assert rungs == list(algorithm_1(R, eta))


def test_the_brackets_start_as_the_paper_says():
    starts = {R: [count for _, count in methods.brackets(R, 3)] for R in (27, 81, 243)}
    assert starts == {27: [27, 12, 6, 4], 81: [81, 34, 15, 8, 5], 243: [243, 98, 41, 18, 9, 6]}


def test_halving_promotes_the_best_third_and_a_diverged_trial_last():
    def error(params):
        return inf if params == draw(SPACE, 0, 0) else bowl(params)

    first, second, last = drive(methods.halving(SPACE, 0, 9, 3, None, endless=False), error)
    ranked = sorted(first, key=lambda proposal: error(proposal.params))
    assert {it.trial for it in second} == {it.trial for it in ranked[:3]}
    assert [(it.trial, it.params, it.pause_at) for it in last] == [
        (ranked[0].trial, ranked[0].params, None)
    ]


@pytest.mark.parametrize("method", [methods.halving, methods.hyperband])
@given(trials=st.integers(1, 120))
def test_trials_is_the_number_of_candidates_and_one_runs_to_the_end(method, trials):
    rounds = drive(method(SPACE, 0, 27, 3, trials, endless=False))
    assert {it.trial for round_ in rounds for it in round_} == set(range(trials))
    assert rounds[-1][0].pause_at is None


def test_bayesian_search_beats_random_over_20_seeds():
    def best(rounds):
        return min(map(bowl, tried(rounds)))

    bayes = np.array([best(methods.bayes(SPACE, seed, 40)) for seed in range(20)])
    random = np.array([best(methods.in_turn(methods.draws(SPACE, seed), 40)) for seed in range(20)])
    assert (bayes < random).sum() >= 15  # By chance, once in fifty.
    assert np.median(bayes) < np.median(random) / 2


def test_bayesian_proposals_follow_from_the_seed_and_do_not_repeat():
    first, again, other = (tried(methods.bayes(SPACE, seed, 18)) for seed in (0, 0, 1))
    assert first == again != other
    assert len({tuple(params.values()) for params in first}) == 18
    assert [len(round_) for round_ in drive(methods.bayes(SPACE, 0, 10))] == [4, 4, 2]


def test_bayesian_search_leaves_the_region_that_diverges():
    def error(params):
        return inf if params["train.lr"] > 0.003 else 1.0  # That is 63% of the range.

    late = [it for seed in range(3) for it in tried(methods.bayes(SPACE, seed, 40), error)[20:]]
    assert np.mean([error(params) == inf for params in late]) < 0.3


MIXED = {
    "model.layers": [[8], [16, 16]],
    "train.batch_size": {"int": [4, 6]},
    "train.epochs": {"log": [2, 50]},
    "train.warmup": {"linear": [0.1, 0.2]},
    "train.patience": [None, 3],
}


@pytest.mark.parametrize(
    "rounds",
    [
        lambda space: methods.in_turn(methods.draws(space, 0), 40),
        lambda space: methods.in_turn(methods.grid(space, None), None),
        lambda space: methods.bayes(space, 0, 24),
        lambda space: methods.halving(space, 0, 9, 3, 40, endless=False),
        lambda space: methods.hyperband(space, 0, 27, 3, None, endless=False),
    ],
)
def test_every_method_covers_every_kind_of_range_and_stays_within_it(rounds):
    proposed = tried(rounds(parse_space(MIXED)), lambda params: params["train.warmup"])
    values = {key: [params[key] for params in proposed] for key in MIXED}
    assert set(map(tuple, values["model.layers"])) == {(8,), (16, 16)}
    assert set(values["train.batch_size"]) == {4, 5, 6}
    assert set(values["train.patience"]) == {None, 3}
    assert all(type(it) is int and 2 <= it <= 50 for it in values["train.epochs"])
    assert all(type(it) is float and 0.1 <= it <= 0.2 for it in values["train.warmup"])


def test_a_log_range_is_even_in_each_decade():
    rates = [draw(SPACE, 0, trial)["train.lr"] for trial in range(2000)]
    counts = np.histogram(np.log10(rates), 4, (-4, 0))[0]
    assert np.abs(counts - 500).max() < 70


def test_a_grid_has_each_point_once_and_one_too_large_is_refused_with_its_size():
    points = list(methods.grid(parse_space(MIXED), None))
    assert len(points) == len(set(map(repr, points))) == 2 * 3 * 5 * 5 * 2
    with pytest.raises(InputError, match="300 points, more than --trials 20"):
        methods.grid(parse_space(MIXED), 20)
    huge = {"train.epochs": {"int": [1, 100_000]}, "train.batch_size": {"int": [1, 100_000]}}
    with pytest.raises(InputError, match="10,000,000,000 points"):
        methods.grid(parse_space(huge), None)


@given(most=st.integers(1, 200))
def test_a_coarse_grid_fits_its_trials(most):
    assert min(most, 2) <= size(coarse(parse_space(MIXED), most)) <= most


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"train.rl": [1]}, "Did you mean 'train.lr'"),
        ({"validation.folds": [2, 3]}, "cannot be searched"),
        ({"train.lr": {"loog": [1, 2]}}, "Did you mean 'log'"),
        ({"train.lr": {"log": [0.1, 0.01]}}, "lower one first"),
        ({"regularize.l2": {"log": [0, 1]}}, "above 0"),
        ({"regularize.dropout": [0.1, 1.5]}, "cannot be 1.5"),
        ({"train.lr": 0.1}, "a list of choices"),
        ({"model.activation": {"linear": ["relu", "tanh"]}}, "two numbers"),
    ],
)
def test_a_bad_space_is_refused(space, message):
    with pytest.raises(InputError, match=message):
        parse_space(space)
