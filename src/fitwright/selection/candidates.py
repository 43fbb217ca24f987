"""Fitting the learners that may join the recipe's network in the blend."""

from collections.abc import Mapping

from fitwright.evaluation.metrics import METRICS
from fitwright.learners.fold_model import FoldLearner
from fitwright.learners.folds import fit_on_folds
from fitwright.learners.learner import Fit, learner_named
from fitwright.learners.network.final import networks_on_folds
from fitwright.learners.network.learner import NetworkLearner
from fitwright.learners.network.runner import Runner
from fitwright.recipe.options import Recipe

_SHARE_A_TURN = 0.25  # Of the time that is left. The recipe's network gets all that remains.
_SECONDS_FOR_TWO_NETWORKS = 8  # With less, compiling a second would only hurry the first.
_FAR_AHEAD = 0.85  # The network's loss, over that of the best other learner.


def fit_candidates(runner: Runner, recipe: Recipe, is_auto: bool) -> dict[str, Fit]:
    """`recipe` is resolved. `is_auto` is false if the user named the learners."""
    learners = {name: learner_named(name) for name in recipe.learners if name != "network"}
    if not learners:
        return {}
    networks = [name for name, it in learners.items() if isinstance(it, NetworkLearner)]
    fits: dict[str, Fit] = {}
    with runner.compiling(recipe):
        if on_folds := [it for it in learners.values() if isinstance(it, FoldLearner)]:
            fits |= fit_on_folds(on_folds, _for_a_turn(runner), recipe, members=learners)
        for name, learner in learners.items():
            if name not in fits and name not in networks:
                fits[name] = learner.fit(_for_a_turn(runner), recipe)
    for name in networks:
        is_wanted = not is_auto or _network_is_far_ahead(runner, recipe, fits)
        has_time = runner.budget.seconds_left >= _SECONDS_FOR_TWO_NETWORKS
        if is_wanted and (has_time or "network" not in recipe.learners):
            fits[name] = learners[name].fit(_for_a_turn(runner), recipe)
    return fits


def _network_is_far_ahead(runner: Runner, recipe: Recipe, others: Mapping[str, Fit]) -> bool:
    """Only then does a second network pay. Elsewhere it doubles the time, and dilutes the blend."""
    problem = runner.problem
    loss = METRICS["rmse" if problem.dataset.target.task == "regression" else "log_loss"]
    predictions = [networks_on_folds(runner, recipe)[1].predictions(problem)]
    predictions += [fit.predictions for fit in others.values()]
    own, *rest = (problem.score(loss, problem.held_out, it, None) for it in predictions)
    return own < _FAR_AHEAD * min(rest)


def _for_a_turn(runner: Runner) -> Runner:
    return runner.within(runner.budget.share(_SHARE_A_TURN))
