"""Training one recipe in memory, with no test set and no run folder: what the estimators do."""

from dataclasses import dataclass

import polars as pl

from fitwright.checks.outcome import divergence_findings
from fitwright.findings import Finding
from fitwright.learners.network.executors import local_executor
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.runner import Runner
from fitwright.model.predictor import Predictor
from fitwright.recipe.options import Recipe
from fitwright.selection.final import Final, fit_final
from fitwright.selection.search.journal import Journal
from fitwright.selection.search.plan import Plan
from fitwright.selection.search.tuning import asks_for_search, search


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    score: float  # Out of fold.
    history: list[pl.DataFrame]  # For each fold, a row an epoch.
    findings: list[Finding]


def fit(problem: Problem, recipe: Recipe, workers: int | None, deadline: float) -> Fitted:
    final = search_and_fit(Runner(problem, local_executor(workers), deadline=deadline), recipe)
    history = [pl.DataFrame(state.history) for state in final.fits[0].states]
    return Fitted(
        final.predictor, final.out_of_fold.score, history, divergence_findings(problem, final.fits)
    )


def search_and_fit(runner: Runner, recipe: Recipe) -> Final:
    """There is a search only if the recipe asks for one."""
    chosen = runner.problem.resolve(recipe)
    if asks_for_search(recipe):
        chosen = search(Plan.of(runner.problem, recipe), runner, Journal(), {}).recipe
    return fit_final(runner, chosen)
