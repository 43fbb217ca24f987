"""A whole search: from the recipe's `search` section to the recipe that won."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, isfinite

from fitwright.errors import InputError, TrainingError
from fitwright.recipe.keys import Values, differences, given
from fitwright.recipe.options import Recipe
from fitwright.search import methods, portfolio
from fitwright.search.ensemble import clearly_better, greedy_blend
from fitwright.search.evaluator import Evaluator
from fitwright.search.journal import Journal, Trial
from fitwright.search.space import Space, parse_space
from fitwright.training.crossfit import cross_fit
from fitwright.training.problem import Problem
from fitwright.training.runner import Runner

DEFAULT_TRIALS = 24  # For random and Bayesian search.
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
        method = "bayes" if options.method == "auto" and own_space else options.method
        space, fixed = own_space or portfolio.default_space(default, pinned), {}
        if method in _BY_RUNGS:
            if "train.epochs" in own_space:
                raise InputError(f"{method} shares out the epochs itself. Set search.max_epochs.")
            space.pop("train.epochs", None)
            fixed = {"train.epochs": options.max_epochs or default.train.epochs}
        if method == "grid" and options.trials != 0:
            methods.grid(space, options.trials)
        if recipe.ensemble and own_space:
            raise InputError("This recipe's ensemble is already chosen. Remove it to search again.")
        return cls(problem, recipe, default, method, space, pinned, fixed)

    @property
    def is_empty(self) -> bool:
        return self.recipe.search.trials == 0 or not self.space or bool(self.recipe.ensemble)

    def candidate(self, params: Values) -> Recipe:
        # A searched dropout fades as the default's does, so that the two can be compared.
        fades = {"regularize.dropout_fades": self.default.regularize.dropout_fades}
        return self.problem.resolve(self.recipe, fades | self.fixed | params)

    def rounds(self, lessons: Values, timed: bool) -> methods.Rounds:
        options, seed, shape = self.recipe.search, self.recipe.seed, self.problem.shape
        if self.method in _BY_RUNGS:
            epochs, endless = self.fixed["train.epochs"], timed and not options.trials
            rungs = _BY_RUNGS[self.method]
            return rungs(self.space, seed, epochs, options.eta, options.trials, endless)
        if self.method == "grid":
            return methods.in_turn(methods.grid(self.space, options.trials), None)
        if self.method == "auto":
            usual = None if timed else portfolio.default_trials(shape.rows * shape.columns)
            candidates = portfolio.candidates(self.default, self.space, self.pinned, lessons)
            return methods.in_turn(candidates, options.trials or usual)
        trials = options.trials or (None if timed else DEFAULT_TRIALS)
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


def search_deadline(runner: Runner, recipe: Recipe) -> float:
    """When trials must end, to leave time for the blend and, unless it is bagged, the final fit."""
    return runner.after_share(0.95 if recipe.final == "bag" else 0.5)


def search(
    plan: Plan,
    runner: Runner,
    journal: Journal,
    lessons: Values,
    on_trial: Callable[[Trial], None] = lambda trial: None,
) -> Outcome:
    if plan.is_empty:
        return Outcome(plan.default, [], {})
    problem, options, timed = plan.problem, plan.recipe.search, runner.deadline < inf
    evaluator = Evaluator(runner, plan.candidate, journal, on_trial, plan.default)
    if timed and plan.method != "auto":
        cross_fit(runner, {"": plan.default})  # So that there is a model, whenever time runs out.
    evaluator.run(plan.rounds(lessons, timed))
    finalists, trials = evaluator.finalists, journal.trials
    if not finalists:
        _explain_failure(evaluator)
        return Outcome(plan.default, trials, {})

    # A space of the user's own is a question, and the best trial is its answer.
    most = 1 if options.space and "ensemble" not in options.model_fields_set else options.ensemble
    recipes = {f"trial-{it.trial}": plan.candidate(it.params) for it in finalists}
    fits = cross_fit(runner, recipes if most > 1 else dict([next(iter(recipes.items()))]))
    picks, blended = greedy_blend(problem, plan.default, [f.judged for f in fits if f.judged], most)
    if not options.space:
        (holder,) = cross_fit(runner, {"": plan.default})
        if holder.judged and isfinite(holder.error):
            if not clearly_better(problem, plan.default, blended, holder.judged):
                return Outcome(plan.default, trials, {})
    shares = {finalists[k].trial: count / picks.total() for k, count in picks.most_common()}
    if len(picks) == 1:
        return Outcome(fits[next(iter(picks))].recipe, trials, shares)
    members = [
        {"share": count, "set": differences(fits[k].recipe, plan.default)}
        for k, count in picks.most_common()
    ]
    return Outcome(problem.resolve(plan.default, {"ensemble": members}), trials, shares)


def _explain_failure(evaluator: Evaluator) -> None:
    statuses = {trial.status for trial in evaluator.journal.trials}
    if statuses == {"invalid"} and evaluator.refusal:
        raise InputError(f"No point of search.space is a valid recipe. {evaluator.refusal}")
    if "diverged" in statuses and statuses <= {"diverged", "invalid"}:
        raise TrainingError(
            "Every trial diverged. Search lower values of train.lr, or add --set train.clip=1."
        )
