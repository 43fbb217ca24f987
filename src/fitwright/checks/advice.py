"""Settings to advise: never one that is in force already, nor one that would be refused."""

from fitwright.errors import InputError
from fitwright.learners.network.problem import Problem
from fitwright.phrases import setting
from fitwright.recipe.keys import Values, flatten, given, in_effect
from fitwright.recipe.options import Recipe


def advise(problem: Problem, recipe: Recipe, *remedies: Values, otherwise: str = "") -> str:
    """A sentence that gives the first remedy that changes something and is accepted."""
    in_force = in_effect(problem.resolve(recipe, {}))
    for remedy in remedies:
        changes = {key: value for key, value in remedy.items() if in_force.get(key) != value}
        try:
            accepted = in_effect(problem.resolve(recipe, changes))
        except InputError:
            continue
        if changes and changes.keys() <= accepted.keys():
            changes |= _in_the_way(recipe, changes, idle=in_force.keys() - accepted.keys())
            return f"Give {' '.join(setting(key, value) for key, value in changes.items())}."
    return otherwise


def without_own_folds(recipe: Recipe) -> list[str]:
    """The options that take back `data.fold_column`, if it is given."""
    options = ["--set data.fold_column=null"] if recipe.data.fold_column else []
    if recipe.validation.scheme == "column":
        options.append("--set validation.scheme=auto")
    return options


def _in_the_way(recipe: Recipe, changes: Values, idle: set[str]) -> Values:
    """Takes back the keys that `changes` leave idle, and any search that would overrule them."""
    more: Values = {key: "default" for key in given(recipe) if key in idle}
    space = flatten(recipe.search.space)
    rest = {key: spec for key, spec in space.items() if key not in changes and key not in idle}
    if rest != space:
        more["search.space"] = rest
    if recipe.search.max_epochs and "train.epochs" in changes:
        more["search.max_epochs"] = changes["train.epochs"]
    return more
