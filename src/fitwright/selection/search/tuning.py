"""A whole search: from the recipe's `search` section to the recipe that won."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from typing import Literal

from fitwright.errors import InputError, TrainingError
from fitwright.learners.network.cross_fit import cross_fit
from fitwright.learners.network.final import clipping_hint, refit_seconds
from fitwright.learners.network.runner import Runner
from fitwright.learners.out_of_fold import score_out_of_fold
from fitwright.recipe.keys import Values, differences, in_effect
from fitwright.recipe.options import Recipe
from fitwright.selection.out_of_fold import clearly_better
from fitwright.selection.search.ensemble import PICKS_A_MEMBER, greedy_ensemble
from fitwright.selection.search.evaluator import Evaluator
from fitwright.selection.search.journal import Journal, Trial
from fitwright.selection.search.plan import Plan

MOST_FOR_BLENDING, MOST_FOR_REFITS = 0.15, 0.5  # Shares of a time limit.


@dataclass(frozen=True)
class SearchResult:
    recipe: Recipe  # Resolved, with its ensemble if it is a blend.
    trials: list[Trial]
    shares: dict[int, float]  # The chosen trials; empty if the default stands.
    # With no trial, what became of the settings that helped in the ablation.
    helpful: Literal["added", "no gain", "no time"] | None = None


def asks_for_search(recipe: Recipe) -> bool:
    options = recipe.search
    return options.trials != 0 and bool(options.trials or options.space or options.method != "auto")


def search(
    plan: Plan,
    runner: Runner,
    journal: Journal,
    helpful: Values,
    on_trial: Callable[[Trial], None] = lambda trial: None,
) -> SearchResult:
    """Under the runner's deadline, it leaves the time that the final fit will need."""
    if plan.is_empty:
        return _without_trials(plan, runner, helpful)
    timed = runner.budget.is_limited
    reserve = _Reserve.measure(plan, runner) if timed else _Reserve(plan, runner, 0, 0)
    evaluator = Evaluator(
        runner, plan.candidate, journal, on_trial, plan.default, reserve.seconds_for
    )
    evaluator.run(plan.rounds(helpful, timed))
    if not evaluator.finalists:
        _explain_failure(evaluator)
        if not journal.trials:
            return _without_trials(plan, runner, helpful)
        return SearchResult(plan.default, journal.trials, {})
    recipe, shares = _choose(plan, runner, reserve.affordable(evaluator.finalists))
    return SearchResult(recipe, journal.trials, shares)


def _without_trials(plan: Plan, runner: Runner, helpful: Values) -> SearchResult:
    """The ablation tried each regulariser without the recipe's others, so try them together."""
    if not helpful or plan.default.ensemble:
        return SearchResult(plan.default, [], {})
    changed, budget = plan.candidate(helpful), runner.budget
    epochs = len(plan.problem.folds) * changed.train.epochs
    if budget.seconds_left < 3 * budget.training_seconds(epochs):
        return SearchResult(plan.default, [], {}, "no time")
    before, after = cross_fit(runner, {"default": plan.default, "regularised": changed})
    if after.error < before.error:
        return SearchResult(changed, [], {}, "added")
    return SearchResult(plan.default, [], {}, "no gain")


@dataclass(frozen=True)
class _Reserve:
    """The time that must be left when the trials end."""

    plan: Plan
    runner: Runner
    seconds: float  # All that there was at the start.
    blending: float  # For each finalist that is considered.

    @classmethod
    def measure(cls, plan: Plan, runner: Runner) -> "_Reserve":
        """The default is trained first, so that there is a model whenever time runs out."""
        alone = plan.method == "auto" and plan.default.refit_share < 1
        first = runner if alone else runner.within(runner.budget.share(0.5))
        (default,) = cross_fit(first, {"default": plan.default})
        began = time.monotonic()
        if default.out_of_fold and plan.most_blended > 1:
            score_out_of_fold(plan.problem, plan.default, default.out_of_fold.scores)
        judging = time.monotonic() - began
        return cls(
            plan, runner, runner.budget.seconds_left, judging * PICKS_A_MEMBER * plan.most_blended
        )

    def seconds_for(self, finalists: list[Trial]) -> float:
        blending = min(self.blending * (len(finalists) + 1), MOST_FOR_BLENDING * self.seconds)
        return blending + self._refits(finalists)

    def affordable(self, finalists: list[Trial]) -> list[Trial]:
        """The best finalists, as many as there is time to blend."""
        left = max(self.runner.budget.seconds_left - self._refits(finalists), 0.03 * self.seconds)
        return finalists[: max(1, int(min(len(finalists), left / (self.blending or 1e-9))))]

    def _refits(self, finalists: list[Trial]) -> float:
        default, problem = self.plan.default, self.plan.problem
        if default.final == "bag":
            return 0.0
        epochs = [it.epochs for it in finalists[: self.plan.most_blended]] or [default.train.epochs]
        jobs = len(problem.folds) if default.final == "refit-to-loss" else default.refits
        needed = refit_seconds(self.runner, epochs * jobs)
        return min(needed, MOST_FOR_REFITS * default.refit_share * self.seconds)


def _choose(plan: Plan, runner: Runner, finalists: list[Trial]) -> tuple[Recipe, dict[int, float]]:
    problem, most = plan.problem, plan.most_blended
    considered = finalists if most > 1 else finalists[:1]
    fits = cross_fit(runner, {f"trial-{it.trial}": plan.candidate(it.params) for it in considered})
    # Trained again after a resume or on another machine, a finalist can fail.
    trained = [(trial, fit) for trial, fit in zip(considered, fits, strict=True) if fit.out_of_fold]
    if not trained:
        return plan.default, {}
    finalists, fits = map(list, zip(*trained, strict=True))
    picks, blended = greedy_ensemble(
        problem, plan.default, [f.out_of_fold for f in fits if f.out_of_fold], most
    )
    if not plan.recipe.search.space:
        (holder,) = cross_fit(runner, {"default": plan.default})
        sound = isfinite(holder.error) and holder.out_of_fold
        if sound and not clearly_better(problem, plan.default, blended, sound):
            return plan.default, {}
    shares = {finalists[k].trial: count / picks.total() for k, count in picks.most_common()}
    if len(picks) == 1:
        return fits[next(iter(picks))].recipe, shares
    members = [
        {"share": count, "set": differences(fits[k].recipe, plan.default)}
        for k, count in picks.most_common()
    ]
    # With every key set, no default can shift in answer to a member's own keys.
    return problem.resolve(plan.default, in_effect(plan.default) | {"ensemble": members}), shares


def _explain_failure(evaluator: Evaluator) -> None:
    statuses = {trial.status for trial in evaluator.journal.trials}
    if statuses == {"invalid"} and evaluator.refusal:
        raise InputError(f"No point of search.space is a valid recipe. {evaluator.refusal}")
    if "diverged" in statuses and statuses <= {"diverged", "invalid"}:
        raise TrainingError(
            "Every trial diverged. Set or search lower values of train.lr."
            + clipping_hint(evaluator.default)
        )
