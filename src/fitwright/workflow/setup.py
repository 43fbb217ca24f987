"""From data and a recipe to a problem that is ready to train. Bad input is refused here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import polars as pl

from fitwright.data.dataset import Dataset, Prepared, prepare
from fitwright.data.names import find_column
from fitwright.data.opening import Opened
from fitwright.data.signals.forecast import prepare_forecast
from fitwright.data.signals.prepare import prepare_signals
from fitwright.data.split import make_folds
from fitwright.errors import InputError
from fitwright.evaluation.metrics import choose_metric, custom_metric, task_of
from fitwright.nn.custom import Factory
from fitwright.nn.losses import CustomLoss
from fitwright.recipe.defaults import suits_one_task, with_preset
from fitwright.recipe.options import Recipe
from fitwright.training.final import member_recipes
from fitwright.training.problem import Problem
from fitwright.workflow.clock import within_time


@dataclass(frozen=True)
class Custom:
    """A user's own parts. They are passed from Python, and no file ever names them."""

    factory: Factory | None = None
    loss: CustomLoss | None = None
    # metric(y, predicted, weights). Lower is better, unless it has `higher_is_better = True`.
    metric: Callable[..., float] | None = None


def set_up(
    opened: Opened,
    recipe: Recipe,
    custom: Custom,
    *,
    seal: bool,
    seconds: float = inf,
    nested: bool = False,
) -> tuple[Problem, Prepared]:
    """The problem holds no test rows. They stay in `Prepared.test`, for step 9 alone."""
    own_test: Any = opened.test if seal else None
    prepared = _prepare(opened, own_test, recipe, seal, nested)
    prepared = within_time(prepared, recipe, seconds, own_test=own_test is not None)
    if suits_one_task(recipe):  # The user has confirmed the guess, and the other would be refused.
        findings = [it for it in prepared.findings if it.code != "guessed-task"]
        prepared = replace(prepared, findings=findings)
    latest = seal and own_test is None and prepared.train.times is not None
    prepared = replace(prepared, train=with_bounds(prepared.train, recipe), seals_the_latest=latest)
    dataset, validation = prepared.train, with_preset(recipe, prepared.one_network).validation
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
    problem = Problem(dataset, folds, metric, custom.factory, custom.loss, prepared.one_network)
    member_recipes(problem, problem.resolve(recipe))
    return problem, prepared


def with_bounds(train: Dataset, recipe: Recipe) -> Dataset:
    return replace(train, target=train.target.bounded_by(train.y)) if recipe.bounded else train


def _prepare(opened: Opened, own_test: Any, recipe: Recipe, seal: bool, nested: bool) -> Prepared:
    source, validation = opened.source, with_preset(recipe).validation
    data = opened.settled(recipe.data)
    task: Any = task_of(recipe.model_copy(update={"data": data}))
    if not isinstance(source, pl.DataFrame):
        return prepare_signals(
            source, data, recipe, task, seal=seal, own_test=own_test, bagged=nested
        )
    if data.horizon:
        return prepare_forecast(source, data, validation, seal=seal, test_frame=own_test)
    prepared = prepare(source, data, validation, task, recipe.seed, seal=seal, test_frame=own_test)
    if own_test is not None:
        _require_columns(own_test, prepared.train)
    return prepared


def _require_columns(test_frame: pl.DataFrame, dataset: Dataset) -> None:
    """By the names alone, so that a wrong test file is refused before training and not after."""
    columns = dataset.schema.columns
    known = [column.name for column in columns]
    try:
        for name in [*dataset.target.names, *(column.name for column in columns if column.used)]:
            find_column(test_frame, name, known)
    except InputError as error:
        raise InputError(f"The test file cannot be used. {error}") from None
    if test_frame.is_empty():
        raise InputError("The test file has no rows.")
