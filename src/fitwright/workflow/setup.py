"""From data and a recipe to a problem that is ready to train. Bad input is refused here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import inf
from typing import TYPE_CHECKING

from fitwright.dataset.dataset import Dataset, Prepared
from fitwright.dataset.split import make_folds
from fitwright.errors import InputError
from fitwright.evaluation.metrics import choose_metric, custom_metric
from fitwright.learners.network.final import member_recipes
from fitwright.learners.network.layers.custom import Factory
from fitwright.learners.network.losses import CustomLoss
from fitwright.learners.network.problem import Problem
from fitwright.modalities.opening import Opened
from fitwright.modalities.registry import modality_of
from fitwright.recipe.defaults import suits_one_task, with_preset
from fitwright.recipe.options import Recipe
from fitwright.workflow.thinning import within_time

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@dataclass(frozen=True)
class Custom:
    """A user's own parts. They are passed from Python, and no file ever names them."""

    factory: Factory | None = None
    loss: CustomLoss | None = None
    # metric(y, predicted, weights). Lower is better, unless it has `higher_is_better = True`.
    metric: Callable[..., float] | None = None
    baselines: Mapping[str, "BaseEstimator"] = field(default_factory=dict)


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
    own_test = opened.test if seal else None
    settled = recipe.model_copy(update={"data": opened.settled(recipe.data)})
    prepared = opened.modality(recipe.data).prepare(
        opened.source, own_test, settled, seal=seal, nested=nested
    )
    prepared = within_time(prepared, recipe, seconds, own_test=own_test is not None)
    prepared = replace(prepared, findings=[*opened.findings, *prepared.findings])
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
    problem = Problem(
        dataset,
        modality_of(dataset.schema),
        folds,
        metric,
        custom.factory,
        custom.loss,
        prepared.one_network,
    )
    member_recipes(problem, problem.resolve(recipe))
    return problem, prepared


def with_bounds(train: Dataset, recipe: Recipe) -> Dataset:
    return replace(train, target=train.target.bounded_by(train.y)) if recipe.bounded else train
