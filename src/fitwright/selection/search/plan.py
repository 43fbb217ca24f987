"""A recipe's `search` section as a method, a space, and rounds of proposals."""

from dataclasses import dataclass
from math import inf

from fitwright.errors import InputError
from fitwright.learners.network.problem import Problem
from fitwright.recipe.keys import Values, given
from fitwright.recipe.options import NETWORK_SECTIONS, Recipe
from fitwright.selection.search import methods, portfolio
from fitwright.selection.search.space import Space, coarse, parse_space, size

DEFAULT_TRIALS = 24  # For random and Bayesian search, and a grid over the default ranges.
DRAWS_A_POINT = 5  # More draws than this from a finite space would only repeat themselves.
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
        tunable = (*NETWORK_SECTIONS, "calibrate", "threshold")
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
                raise InputError(
                    f"{method} shares out the epochs itself. Take train.epochs out of "
                    "search.space. search.max_epochs sets the most that a trial gets."
                )
            space.pop("train.epochs", None)
            if options.max_epochs:
                pinned.discard("train.epochs")
            fixed = {"train.epochs": options.max_epochs or default.train.epochs}
        if method == "grid" and options.trials != 0:
            methods.grid(space, options.trials)
        if recipe.ensemble and own_space:
            raise InputError(
                "This recipe's ensemble is already chosen. To search again, give "
                "--set ensemble=default."
            )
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
        kept["blend"] = self.default.blend
        return self.problem.resolve(self.recipe, kept | self.fixed | params)

    def rounds(self, helpful: Values, timed: bool) -> methods.Rounds:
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
            return portfolio.hill_climb(self.problem, self.default, self.pinned, helpful, trials)
        trials = options.trials or (enough if timed else DEFAULT_TRIALS)
        if self.method == "bayes":
            return methods.bayes(self.space, seed, trials)
        return methods.in_turn(methods.draws(self.space, seed), trials)
