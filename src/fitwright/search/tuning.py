"""A whole search: from the recipe's `search` section to the recipe that won."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from math import inf, isfinite
from statistics import fmean

from fitwright.errors import InputError, TrainingError
from fitwright.recipe.keys import Values, differences, given, in_effect
from fitwright.recipe.options import Recipe
from fitwright.search import methods, portfolio
from fitwright.search.ensemble import PICKS_A_MEMBER, clearly_better, greedy_blend
from fitwright.search.evaluator import Evaluator
from fitwright.search.journal import Journal, Trial
from fitwright.search.space import Space, coarse, parse_space, size
from fitwright.training.crossfit import cross_fit, judge
from fitwright.training.problem import Problem
from fitwright.training.runner import Runner

DEFAULT_TRIALS = 24  # For random and Bayesian search, and a grid over the default ranges.
DRAWS_A_POINT = 5  # More draws than this from a finite space would only repeat themselves.
MOST_FOR_BLENDING, MOST_FOR_REFITS = 0.15, 0.5  # Shares of a time limit.
_BY_RUNGS = {"halving": methods.halving, "hyperband": methods.hyperband}


@dataclass(frozen=True)
class Plan:
    """What a search will do, settled before anything is trained so that refusals come first."""

    problem: Problem
    recipe: Recipe  # As the user gave it.
    default: Recipe
    method: str
    space: Space
    pinned: set[str]  # The keys that the user set, which no candidate changes.
    fixed: Values  # What every candidate sets.

    @classmethod
    def of(cls, problem: Problem, recipe: Recipe) -> "Plan":
        options, default = recipe.search, problem.resolve(recipe)
        own_space = parse_space(options.space)
        tunable = ("model.", "regularize.", "train.", "calibrate", "threshold")
        pinned = {key for key in given(recipe) if key.startswith(tunable)} - own_space.keys()
        method, most = options.method, options.trials or DEFAULT_TRIALS
        if method == "auto" and own_space:
            listed = all(it.scale in ("choice", "int") for it in own_space.values())
            method = "grid" if listed and size(own_space) <= most else "bayes"
        space, fixed = own_space or portfolio.default_space(default, pinned), {}
        if method == "grid" and not own_space:
            space = coarse(space, most)
        if method in _BY_RUNGS:
            if "train.epochs" in own_space:
                raise InputError(f"{method} shares out the epochs itself. Set search.max_epochs.")
            space.pop("train.epochs", None)
            if options.max_epochs:
                pinned.discard("train.epochs")
            fixed = {"train.epochs": options.max_epochs or default.train.epochs}
        if method == "grid" and options.trials != 0:
            methods.grid(space, options.trials)
        if recipe.ensemble and own_space:
            raise InputError("This recipe's ensemble is already chosen. Remove it to search again.")
        return cls(problem, recipe, default, method, space, pinned, fixed)

    @property
    def is_empty(self) -> bool:
        return self.recipe.search.trials == 0 or not self.space or bool(self.recipe.ensemble)

    @property
    def most_blended(self) -> int:
        """A space of the user's own is a question, and the best trial is its answer."""
        options = self.recipe.search
        return (
            options.ensemble if "ensemble" in options.model_fields_set or not options.space else 1
        )

    def candidate(self, params: Values) -> Recipe:
        # A searched dropout fades as the default's does, so that the two can be compared.
        keys = ("dropout_fades", "input_dropout")
        kept = {f"regularize.{key}": getattr(self.default.regularize, key) for key in keys}
        return self.problem.resolve(self.recipe, kept | self.fixed | params)

    def rounds(self, lessons: Values, timed: bool) -> methods.Rounds:
        options, seed = self.recipe.search, self.recipe.seed
        enough = None if size(self.space) == inf else DRAWS_A_POINT * int(size(self.space))
        if self.method in _BY_RUNGS:
            epochs, endless = self.fixed["train.epochs"], timed and not (options.trials or enough)
            rungs = _BY_RUNGS[self.method]
            return rungs(self.space, seed, epochs, options.eta, options.trials, endless)
        if self.method == "grid":
            return methods.in_turn(methods.grid(self.space, options.trials), None)
        if self.method == "auto":
            usual = None if timed else portfolio.usual_trials(self.problem, self.default)
            trials = options.trials or usual
            return portfolio.climb(self.problem, self.default, self.pinned, lessons, trials)
        trials = options.trials or (enough if timed else DEFAULT_TRIALS)
        if self.method == "bayes":
            return methods.bayes(self.space, seed, trials)
        return methods.in_turn(methods.draws(self.space, seed), trials)


@dataclass(frozen=True)
class Outcome:
    recipe: Recipe  # Resolved, with its ensemble if it is a blend.
    trials: list[Trial]
    shares: dict[int, float]  # The chosen trials; empty if the default stands.


def asks_for_search(recipe: Recipe) -> bool:
    options = recipe.search
    return options.trials != 0 and bool(options.trials or options.space or options.method != "auto")


def search(
    plan: Plan,
    runner: Runner,
    journal: Journal,
    lessons: Values,
    on_trial: Callable[[Trial], None] = lambda trial: None,
) -> Outcome:
    """Under the runner's deadline, it leaves the time that the final fit will need."""
    if plan.is_empty:
        return Outcome(plan.default, [], {})
    timed = runner.deadline < inf
    budget = _Budget.measure(plan, runner) if timed else _Budget(plan, runner, 0, 0)
    evaluator = Evaluator(runner, plan.candidate, journal, on_trial, plan.default, budget.reserve)
    evaluator.run(plan.rounds(lessons, timed))
    if not evaluator.finalists:
        _explain_failure(evaluator)
        return Outcome(plan.default, journal.trials, {})
    recipe, shares = _choose(plan, runner, budget.affordable(evaluator.finalists))
    return Outcome(recipe, journal.trials, shares)


@dataclass(frozen=True)
class _Budget:
    """The time that must be left when the trials end."""

    plan: Plan
    runner: Runner
    seconds: float  # All that there was at the start.
    blending: float  # For each finalist that is considered.

    @classmethod
    def measure(cls, plan: Plan, runner: Runner) -> "_Budget":
        """The default is trained first, so that there is a model whenever time runs out."""
        alone = plan.method == "auto" and plan.default.final == "bag"
        first = runner if alone else runner.until(runner.after_share(0.5))
        (default,) = cross_fit(first, {"default": plan.default})
        began = time.monotonic()
        if default.judged and plan.most_blended > 1:
            judge(plan.problem, plan.default, default.judged.scores)
        judging = time.monotonic() - began
        return cls(plan, runner, runner.seconds_left, judging * PICKS_A_MEMBER * plan.most_blended)

    def reserve(self, finalists: list[Trial]) -> float:
        blending = min(self.blending * (len(finalists) + 1), MOST_FOR_BLENDING * self.seconds)
        return blending + self._refits(finalists)

    def affordable(self, finalists: list[Trial]) -> list[Trial]:
        """The best finalists, as many as there is time to blend."""
        left = max(self.runner.seconds_left - self._refits(finalists), 0.03 * self.seconds)
        return finalists[: max(1, int(min(len(finalists), left / (self.blending or 1e-9))))]

    def _refits(self, finalists: list[Trial]) -> float:
        default, problem = self.plan.default, self.plan.problem
        if default.final == "bag":
            return 0.0
        epochs = [it.epochs for it in finalists[: self.plan.most_blended]] or [default.train.epochs]
        jobs = default.refits if default.final == "refit" else len(problem.folds)
        growth = len(problem.dataset) / fmean(len(fold.train) for fold in problem.folds)
        needed = self.runner.pace.seconds_for(sum(epochs) * jobs * growth)
        return min(needed, MOST_FOR_REFITS * self.seconds)


def _choose(plan: Plan, runner: Runner, finalists: list[Trial]) -> tuple[Recipe, dict[int, float]]:
    problem, most = plan.problem, plan.most_blended
    considered = finalists if most > 1 else finalists[:1]
    fits = cross_fit(runner, {f"trial-{it.trial}": plan.candidate(it.params) for it in considered})
    picks, blended = greedy_blend(problem, plan.default, [f.judged for f in fits if f.judged], most)
    if not plan.recipe.search.space:
        (holder,) = cross_fit(runner, {"default": plan.default})
        sound = isfinite(holder.error) and holder.judged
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
            "Every trial diverged. Search lower values of train.lr, or add --set train.clip=1."
        )
