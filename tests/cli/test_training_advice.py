"""Advice on the network and the search is accepted beside the keys in force, and takes effect."""

from types import SimpleNamespace

import numpy as np
import pytest
from cli.advised import choices_in
from made_tables import dataset, table
from made_work import context_on

from fitwright.checks.advice import advise
from fitwright.checks.capacity import Attempt, check_capacity
from fitwright.checks.fit import _overfitting_fix, _underfitting_fix
from fitwright.checks.outcome import check_search_edges, divergence_findings
from fitwright.checks.scores import check_selection_gap
from fitwright.errors import InputError
from fitwright.evaluation.intervals import Interval
from fitwright.evaluation.metrics import METRICS
from fitwright.learners.network.final import diverged
from fitwright.model.export import _or_fewer_networks
from fitwright.recipe.keys import build, in_effect
from fitwright.recipe.shorthands import with_shorthands
from fitwright.recipe.text import overridden, read_assignments
from fitwright.selection.search.journal import Trial
from fitwright.selection.search.plan import Plan
from fitwright.workflow.steps.test import _remedy

ROWS = table(120, "regression").with_columns(place=np.arange(120) % 30)
RATES = {"train.lr": [0.1, 1.0], "model.layers": [[8], [16]]}


def applied(keys, words):
    pairs = list(zip(words[::2], words[1::2], strict=True))
    assigned = read_assignments(value for name, value in pairs if name == "--set")
    options = {name[2:].replace("-", "_"): value for name, value in pairs if name != "--set"}
    return with_shorthands(overridden(keys, assigned), options)


def plan_of(keys):
    context = context_on(ROWS, keys)
    return Plan.of(context.problem, context.recipe)


def cannot_overfit(plan):
    probe = SimpleNamespace(problem=plan.problem, recipe=plan.default)
    return check_capacity(Attempt(16, "squared error", 1, [300], [1]), probe)[0].fix


def divergence(plan):
    states = [SimpleNamespace(history=[None], ending="diverged")]
    fit = SimpleNamespace(recipe=plan.default, states=states)
    return divergence_findings(plan.problem, [fit])[0].fix


def underfitting(plan):
    return _underfitting_fix(
        plan.problem, SimpleNamespace(recipe=plan.default, states=[]), unfinished=False
    )


def overfitting(plan):
    return _overfitting_fix(plan.problem, plan.default)


def linear_model(plan):
    return advise(plan.problem, plan.recipe, {"model.layers": []})


def baseline_wins(plan):
    return _remedy(plan.recipe, plan.recipe.search.trials, False, ["tree"], "tree")


def no_model(plan):
    return str(diverged(plan.default))


def too_large_to_export(plan):
    return _or_fewer_networks(plan.default)


@pytest.mark.parametrize(
    ("advice", "keys"),
    [
        (cannot_overfit, {"model.layers": [2]}),
        (cannot_overfit, {"model.init": "normal", "model.init_scale": 9}),
        (cannot_overfit, {"model.init": "constant"}),
        (cannot_overfit, {}),
        (divergence, {"search.space": RATES}),
        (underfitting, {"model.layers": [4], "regularize.l2": [0.001, 0.001]}),
        (underfitting, {"regularize.dropout": 0.9}),
        (underfitting, {"search.method": "halving", "search.max_epochs": 3, "train.epochs": 3}),
        (underfitting, {"search.space": {"train.epochs": [2, 3]}}),
        (overfitting, {"search.space": {"regularize.dropout": [0, 0.1]}}),
        (linear_model, {"model.bins": 16}),
        (baseline_wins, {"search.trials": 0}),
        (baseline_wins, {"search.trials": 20}),
        (no_model, {}),
        (no_model, {"train.clip": 1}),
        (too_large_to_export, {}),
        (too_large_to_export, {"final": "refit", "refits": 4}),
    ],
)
def test_each_advised_key_is_accepted_and_takes_effect(advice, keys):
    before = plan_of(keys)
    choices = choices_in(advice(before))
    assert choices
    for words in choices:
        after = plan_of(applied(keys, words))
        for key in applied({}, words):
            value = in_effect(after.default)[key]
            assert value != in_effect(before.default)[key]
            assert key not in after.recipe.search.space and after.fixed.get(key, value) == value
        assert {it.partition("=")[0] for it in words if it.endswith("=default")} <= keys.keys()


@pytest.mark.parametrize(
    ("key", "spec", "search"),
    [
        ("train.lr", [0.001, 0.003, 0.01], {}),
        ("train.lr", [0.001, 0.003, 0.01], {"search.method": "grid", "search.trials": 6}),
        ("train.epochs", {"int": [4, 6]}, {"search.method": "grid", "search.trials": 6}),
    ],
)
def test_a_moved_range_keeps_the_rest_of_the_space(key, spec, search):
    keys = search | {"search.space": {key: spec, "model.activation": ["relu", "tanh"]}}
    before = plan_of(keys)
    values = list(before.space[key].grid())
    trials = [Trial(at, {key: it}, 5, 3 - at, "complete", 0) for at, it in enumerate(values)]
    (finding,) = check_search_edges(
        before.space, trials, {2: 1}, METRICS["rmse"], before.recipe.search
    )
    after = plan_of(applied(keys, *choices_in(finding.fix)))
    assert after.space["model.activation"] == before.space["model.activation"]
    assert max(after.space[key].values) > values[-1]


def test_a_grid_that_is_too_large_can_be_sampled():
    keys = {"search.space": RATES, "search.method": "grid", "search.trials": 3}
    with pytest.raises(InputError, match="The grid has") as refusal:
        plan_of(keys)
    assert plan_of(applied(keys, choices_in(str(refusal.value))[-1])).method == "random"


@pytest.mark.parametrize("keys", [{}, {"validation.scheme": "kfold", "validation.repeats": 2}])
def test_both_splits_advised_for_a_selection_gap_are_accepted(keys):
    recipe = build(keys)

    def fix(train, recipe):
        test = Interval(2, 1.9, 2.1)
        return check_selection_gap(test, 1, 3, METRICS["rmse"], train, recipe, 0)[0].fix

    choices = choices_in(fix(dataset(ROWS), recipe).replace("COLUMN", "place"))
    assert len(choices) == 2
    for words in choices:
        plan = plan_of(applied(keys, words))
        assert not choices_in(fix(plan.problem.dataset, plan.recipe))
