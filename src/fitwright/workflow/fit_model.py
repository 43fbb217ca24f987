"""The one path from a problem to a model, for every command and estimator that makes one."""

from collections.abc import Callable
from dataclasses import dataclass, field

from fitwright.learners.network.runner import Runner
from fitwright.recipe.keys import Values
from fitwright.recipe.options import Recipe
from fitwright.selection.candidates import fit_candidates
from fitwright.selection.final import Final, fit_final
from fitwright.selection.search.journal import Journal, Trial
from fitwright.selection.search.plan import Plan
from fitwright.selection.search.tuning import SearchResult, asks_for_search, search


@dataclass(frozen=True)
class Search:
    plan: Plan
    journal: Journal = field(default_factory=Journal)
    helpful: Values = field(default_factory=dict)  # The settings that helped in the ablation.
    on_trial: Callable[[Trial], None] = lambda trial: None
    on_end: Callable[[SearchResult], None] = lambda result: None

    @classmethod
    def if_asked(cls, runner: Runner, recipe: Recipe) -> "Search | None":
        return cls(Plan.of(runner.problem, recipe)) if asks_for_search(recipe) else None


def fit_model(runner: Runner, recipe: Recipe, tuning: Search | None) -> Final:
    """`recipe` is as the user gave it."""
    resolved = runner.problem.resolve(recipe, {})
    # First, since a search uses all the time left.
    others = fit_candidates(runner, resolved, is_auto=recipe.blend == "auto")
    if tuning is None:
        return fit_final(runner, resolved, others)
    result = search(tuning.plan, runner, tuning.journal, tuning.helpful, tuning.on_trial)
    tuning.on_end(result)
    return fit_final(runner, result.recipe, others)
