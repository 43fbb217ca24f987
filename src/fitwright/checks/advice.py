"""Settings to advise: never one that is in force already, nor one that would be refused."""

from fitwright.data.phrases import option
from fitwright.errors import InputError
from fitwright.recipe.keys import Values, in_effect
from fitwright.recipe.options import Recipe
from fitwright.recipe.text import inline
from fitwright.training.problem import Problem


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
            options = [option("--set", f"{key}={inline(value)}") for key, value in changes.items()]
            return f"Give {' '.join(options)}."
    return otherwise
