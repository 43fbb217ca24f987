"""The way in for measurements of parts that no public function runs alone."""

from fitwright.modalities.opening import open_source
from fitwright.recipe.keys import build
from fitwright.workflow.setup import Custom, set_up


def problem_of(data, keys, seal=False):
    """The problem, its resolved recipe, and the test rows if some are sealed."""
    recipe = build(keys)
    problem, prepared = set_up(open_source(data, recipe.data), recipe, Custom(), seal=seal)
    return problem, problem.resolve(recipe), prepared.test
