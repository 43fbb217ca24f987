"""The final model: the learners' members, as one predictor."""

from dataclasses import dataclass

from fitwright.dataset.dataset import Dataset
from fitwright.dataset.drift import Profile
from fitwright.dataset.seen import SeenRows
from fitwright.learners.member import Member
from fitwright.learners.network.cross_fit import CrossFit
from fitwright.learners.network.learner import LEARNER as NETWORK
from fitwright.learners.network.runner import Runner
from fitwright.learners.out_of_fold import OutOfFold
from fitwright.model.predictor import Predictor
from fitwright.recipe.options import Recipe


@dataclass(frozen=True, eq=False)
class Final:
    predictor: Predictor
    fits: list[CrossFit]  # One for each recipe of the networks.
    out_of_fold: OutOfFold
    epochs: list[list[int]]  # For each recipe, the epochs that each of its networks trained.


def fit_final(runner: Runner, recipe: Recipe) -> Final:
    fit = NETWORK.fit(runner, recipe)
    predictor = predictor_of(runner.problem.dataset, recipe, {fit.member: 1.0}, fit.threshold)
    return Final(predictor, fit.fits, fit.out_of_fold, fit.epochs)


def predictor_of(
    data: Dataset, recipe: Recipe, shares: dict[Member, float], threshold: float | None
) -> Predictor:
    profile = Profile.of(data.schema, data.inputs, data.independent, data.y)
    return Predictor(
        data.schema, data.target, recipe, shares, threshold, profile, SeenRows.of(data)
    )
