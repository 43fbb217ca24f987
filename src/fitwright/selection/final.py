"""The final model: the learners' members, as one predictor."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from fitwright.dataset.dataset import Dataset
from fitwright.dataset.drift import Profile
from fitwright.dataset.seen import SeenRows
from fitwright.learners.learner import Fit
from fitwright.learners.member import Member
from fitwright.learners.network.final import NetworkFit, fit_networks
from fitwright.learners.network.runner import Runner
from fitwright.learners.out_of_fold import OutOfFold
from fitwright.model.predictor import Predictor
from fitwright.recipe.options import Recipe
from fitwright.selection.blend import fit_blend


@dataclass(frozen=True, eq=False)
class Final:
    predictor: Predictor
    out_of_fold: OutOfFold
    networks: NetworkFit  # Also if they have no share.
    scores: dict[str, float]  # Of each learner alone, out of fold.


def fit_final(runner: Runner, recipe: Recipe, others: Mapping[str, Fit] = {}) -> Final:
    """`others` are the fits of the blend's other learners."""
    problem, networks = runner.problem, fit_networks(runner, recipe)
    fits = {"network": networks, **others}
    tried = {name: fits[name] for name in recipe.learners if name in fits}
    if len(tried) < len(recipe.learners):  # The stored recipe must train this same model.
        recipe = recipe.model_copy(update={"blend": tuple(tried)})
    blend = fit_blend(problem, recipe, tried)
    members = {fits[name].member: share for name, share in blend.shares.items()}
    predictor = predictor_of(problem.dataset, recipe, members, blend.out_of_fold.threshold)
    predictor = replace(predictor, calibrations=blend.calibrations)
    scores = {name: fit.score for name, fit in fits.items()}
    return Final(predictor, blend.out_of_fold, networks, scores)


def predictor_of(
    data: Dataset, recipe: Recipe, shares: dict[Member, float], threshold: float | None
) -> Predictor:
    profile = Profile.of(data.schema, data.inputs, data.independent, data.y)
    return Predictor(
        data.schema, data.target, recipe, shares, threshold, profile, SeenRows.of(data)
    )
