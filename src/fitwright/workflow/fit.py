"""Training one recipe in memory, with no test set and no run folder: what the estimators do."""

from dataclasses import dataclass

import polars as pl

from fitwright.checks.outcome import divergence_findings
from fitwright.findings import Finding
from fitwright.model.predictor import Predictor
from fitwright.recipe.options import Recipe
from fitwright.search.journal import Journal
from fitwright.search.plan import Plan
from fitwright.search.tuning import asks_for_search, search
from fitwright.training.executors import local_executor
from fitwright.training.final import Final, fit_final
from fitwright.training.problem import Problem
from fitwright.training.runner import Runner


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
        final.predictor, final.judged.score, history, divergence_findings(problem, final.fits)
    )


def search_and_fit(runner: Runner, recipe: Recipe) -> Final:
    """There is a search only if the recipe asks for one."""
    chosen = runner.problem.resolve(recipe)
    if asks_for_search(recipe):
        chosen = search(Plan.of(runner.problem, recipe), runner, Journal(), {}).recipe
    return fit_final(runner, chosen)
