"""From a frame and a recipe to a problem that is ready to train. Bad input is refused here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from fitwright.data.dataset import Prepared, prepare
from fitwright.data.split import make_folds
from fitwright.errors import InputError
from fitwright.evaluation.metrics import choose_metric, custom_metric, implied_task
from fitwright.nn.custom import Factory
from fitwright.nn.losses import CustomLoss
from fitwright.recipe.defaults import task_of_loss, with_preset
from fitwright.recipe.options import Recipe
from fitwright.training.final import member_recipes
from fitwright.training.problem import Problem


@dataclass(frozen=True)
class Custom:
    """A user's own parts. They are passed from Python, and no file ever names them."""

    factory: Factory | None = None
    loss: CustomLoss | None = None
    # metric(y, predicted, weights). Lower is better, unless it has `higher_is_better = True`.
    metric: Callable[..., float] | None = None


def set_up(
    frame: pl.DataFrame,
    recipe: Recipe,
    custom: Custom,
    *,
    seal: bool,
    test_frame: pl.DataFrame | None = None,
) -> tuple[Problem, Prepared]:
    """The problem holds no test rows. They stay in `Prepared.test`, for step 9 alone."""
    validation = with_preset(recipe).validation
    task: Any = implied_task(recipe.metric) or task_of_loss(recipe)
    prepared = prepare(
        frame, recipe.data, validation, task, recipe.seed, seal=seal, test_frame=test_frame
    )
    dataset = prepared.train
    if custom.metric is None:
        metric = choose_metric(recipe.metric, dataset.target)
    elif recipe.metric is None:
        name = getattr(custom.metric, "__name__", "custom").strip("<>")
        metric = custom_metric(
            custom.metric, name, getattr(custom.metric, "higher_is_better", False)
        )
    else:
        raise InputError("Give a metric by name or as a function, not both.")
    folds = make_folds(dataset, validation, recipe.seed)
    problem = Problem(dataset, folds, metric, custom.factory, custom.loss)
    member_recipes(problem, problem.resolve(recipe))
    return problem, prepared
