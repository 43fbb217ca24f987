"""A second network, without the embeddings that let the first draw sharp steps in each column.

It finds what runs across columns more easily, so the two err on different rows.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from fitwright.learners.learner import Fit
from fitwright.learners.network.learner import NetworkLearner
from fitwright.recipe.keys import Values, build, given
from fitwright.recipe.options import NETWORK_SECTIONS, Recipe

if TYPE_CHECKING:
    from fitwright.learners.network.problem import Problem
    from fitwright.learners.network.runner import Runner

_SETTINGS: Values = {
    "model.embedding": "none",
    "model.activation": "gelu",
    "model.layers": [128, 128, 128],
    "train.draw": 1000,  # That of no trial.
}
_OF_THE_FIRST_NETWORK = (*NETWORK_SECTIONS, "preset", "ensemble", "search.")


class SmoothNetworkLearner(NetworkLearner):
    def fit(self, runner: "Runner", recipe: Recipe) -> Fit:
        from fitwright.learners.network.final import fit_networks

        found = fit_networks(runner, _own_recipe(runner.problem, recipe), label=self.name)
        return replace(found, member=replace(found.member, learner=self.name))


def _own_recipe(problem: "Problem", recipe: Recipe) -> Recipe:
    kept = {
        key: value
        for key, value in given(recipe).items()
        if key == "train.class_weight" or not key.startswith(_OF_THE_FIRST_NETWORK)
    }
    return problem.resolve(build(kept), _SETTINGS)


LEARNER = SmoothNetworkLearner("smooth_network")
