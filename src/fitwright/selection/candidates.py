"""Fitting the learners that may join the recipe's network in the blend."""

from fitwright.learners.fold_model import FoldLearner
from fitwright.learners.folds import fit_on_folds
from fitwright.learners.learner import Fit, learner_named
from fitwright.learners.network.learner import NetworkLearner
from fitwright.learners.network.runner import Runner
from fitwright.recipe.options import Recipe

_SHARE_A_TURN = 0.25  # Of the time that is left. The recipe's network gets all that remains.
_SECONDS_FOR_TWO_NETWORKS = 8  # With less, compiling a second would only hurry the first.


def fit_candidates(runner: Runner, recipe: Recipe) -> dict[str, Fit]:
    """`recipe` is resolved."""
    learners = {name: learner_named(name) for name in recipe.learners if name != "network"}
    if "network" in recipe.learners and runner.budget.seconds_left < _SECONDS_FOR_TWO_NETWORKS:
        learners = {name: it for name, it in learners.items() if not isinstance(it, NetworkLearner)}
    if not learners:
        return {}
    fits: dict[str, Fit] = {}
    networks = [it for it in learners.values() if isinstance(it, NetworkLearner)]
    with runner.compiling([*(it.own_recipe(runner.problem, recipe) for it in networks), recipe]):
        if on_folds := [it for it in learners.values() if isinstance(it, FoldLearner)]:
            fits |= fit_on_folds(on_folds, _for_a_turn(runner), recipe, members=learners)
        for name, learner in learners.items():
            if name not in fits:
                fits[name] = learner.fit(_for_a_turn(runner), recipe)
    return fits


def _for_a_turn(runner: Runner) -> Runner:
    return runner.within(runner.budget.share(_SHARE_A_TURN))
