"""What every job of a run shares: the training rows, their folds, and how they are scored."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitwright.dataset.dataset import Dataset
from fitwright.dataset.split import Fold
from fitwright.errors import InputError, nearest_hint
from fitwright.evaluation.metrics import Metric, choose_metric
from fitwright.features.derived_channels import with_derived_channels
from fitwright.features.encoder import Encoder, FeatureLayout
from fitwright.learners.network.architecture import Architecture
from fitwright.learners.network.buckets import Buckets
from fitwright.learners.network.examples import Examples
from fitwright.learners.network.layers.custom import Factory
from fitwright.learners.network.layers.trunk import LayerSize
from fitwright.learners.network.losses import CustomLoss, Head
from fitwright.learners.network.settings import Settings
from fitwright.learners.network.sizes import require_buildable
from fitwright.learners.network.skeleton import Skeleton, Weights
from fitwright.recipe.conflicts import refuse_idle_keys
from fitwright.recipe.defaults import resolve
from fitwright.recipe.keys import Values
from fitwright.recipe.options import Recipe
from fitwright.recipe.shape import ProblemShape

_FEWEST_EVENTS = 10


@dataclass(frozen=True, eq=False)
class Problem:
    dataset: Dataset
    architecture: Architecture
    folds: list[Fold]
    metric: Metric
    factory: Factory | None = None
    custom_loss: CustomLoss | None = None
    one_network: bool = False  # As in `ProblemShape`.
    most_checked: int = 0  # Examples to leave room for in a validation pass, if above any fold's.
    _fitted: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def on_folds(self, folds: list[Fold]) -> "Problem":
        """The same rows split another way, which still runs on the programs compiled so far."""
        return replace(self, folds=folds, most_checked=self.checked_rows)

    @cached_property
    def examples(self) -> Examples:
        return Examples(self.dataset.inputs.places)

    @cached_property
    def example_count(self) -> int:
        return len(self.examples.holding(np.arange(len(self.dataset))))

    @cached_property
    def buckets(self) -> Buckets | None:
        return self.architecture.buckets(self.dataset.inputs)

    @cached_property
    def checked_rows(self) -> int:
        return max(self.most_checked, *(len(self.examples.holding(it.valid)) for it in self.folds))

    @cached_property
    def held_out(self) -> np.ndarray:
        """The rows of pooled out-of-fold predictions: each fold's validation rows in turn."""
        return np.concatenate([fold.valid for fold in self.folds])

    @property
    def typical_folds(self) -> list[Fold]:
        """Those like the final model. Under time order, the early ones have too short a past."""
        return self.folds if self.dataset.times is None else self.folds[len(self.folds) // 2 :]

    @cached_property
    def has_few_events(self) -> bool:
        """Whether folds differ mostly by which of the few rows of rarer classes they hold."""
        y, task = self.dataset.y, self.dataset.target.task
        if task == "multilabel":
            return np.minimum(y.sum(axis=0), (1 - y).sum(axis=0)).sum() < _FEWEST_EVENTS
        return task != "regression" and len(y) - np.bincount(y).max() < _FEWEST_EVENTS

    @cached_property
    def shape(self) -> ProblemShape:
        return ProblemShape(
            rules=self.architecture.rules_for(self.dataset),
            task=self.dataset.target.task,
            rows=max(len(self.examples.holding(fold.train)) for fold in self.folds),
            columns=len(self.dataset.schema.used),
            in_time_order=self.dataset.times is not None,
            custom_network=self.factory is not None,
            custom_loss=self.custom_loss is not None,
            one_network=self.one_network,
        )

    def resolve(self, recipe: Recipe, changes: Values | None = None) -> Recipe:
        """The recipe with every default decided; or a refusal, before anything is trained."""
        resolved = resolve(recipe, self.shape, changes or {})
        if changes is None:
            refuse_idle_keys(recipe, resolved)
        slots, outputs, train = (
            self.layout(resolved).slots,
            self.head(resolved).width,
            resolved.train,
        )
        batch = self.shape.rows if train.optimizer == "gd" else train.batch_size
        require_buildable(
            self.architecture, slots, outputs, resolved.model, min(batch, self.shape.rows)
        )
        if self.factory is None and any(type(it) is tuple for _, it in resolved.regularize):
            skeleton, weights = self.blank_network(resolved)
            Settings.of(resolved, len(skeleton.matrices(weights)))
        if self.head(resolved).is_positive and (lowest := self.dataset.y.min()) < 0:
            raise InputError(
                f"The Poisson and Tweedie losses need a target that is never negative, and this "
                f"one goes down to {lowest:g}. Remove train.loss."
            )
        self.stopping_metric(resolved)
        self._class_weights(resolved)
        return resolved

    def layer_sizes(self, recipe: Recipe) -> list[LayerSize]:
        slots, outputs = self.layout(recipe).slots, self.head(recipe).width
        return self.architecture.layer_sizes(slots, outputs, recipe.model)

    def blank_network(self, recipe: Recipe) -> tuple[Skeleton, Weights]:
        slots, outputs = self.layout(recipe).slots, self.head(recipe).width
        return Skeleton.blank(self.architecture, slots, outputs, recipe.model, self.factory)

    def head(self, recipe: Recipe) -> Head:
        target = self.dataset.target
        return Head.of(recipe, target.task, len(target.classes), len(target.names))

    def stopping_metric(self, recipe: Recipe) -> Metric | None:
        """None stands for the loss."""
        name = recipe.train.stop_on
        if name == self.metric.name:
            return self.metric
        return None if name == "loss" else choose_metric(name, self.dataset.target)

    def score(
        self, metric: Metric, rows: np.ndarray, predictions: np.ndarray, threshold: float | None
    ) -> float:
        data = self.dataset
        weights = None if data.weights is None else data.weights[rows]
        return metric.score(data.y[rows], predictions, weights, data.target, threshold)

    def loss_weights(self, recipe: Recipe) -> np.ndarray:
        """Each row's weight times its class's."""
        data = self.dataset
        weights = np.ones(len(data)) if data.weights is None else data.weights
        by_class = self._class_weights(recipe)
        return weights if by_class is None else weights * by_class[data.y]

    def _class_weights(self, recipe: Recipe) -> np.ndarray | None:
        data, chosen = self.dataset, recipe.train.class_weight
        labels = [str(label) for label in data.target.classes]
        if chosen is None:
            return None
        if chosen == "balanced":
            totals = np.bincount(data.y, data.weights, len(labels))
            return totals.mean() / np.where(totals > 0, totals, np.inf)
        merged = dict(data.target.merged)
        chosen = {merged.get(name, name): weight for name, weight in chosen.items()}
        for name in chosen.keys() - set(labels):
            hint = nearest_hint(name, labels)
            raise InputError(f"train.class_weight names {name!r}, which is not a class. {hint}")
        return np.array([chosen.get(label, 1.0) for label in labels])

    def layout(self, recipe: Recipe) -> FeatureLayout:
        if (key := recipe.model.embedding) not in self._fitted:
            layout = FeatureLayout.of(
                self.dataset.schema,
                self.dataset.inputs.cells(),
                key,
                self.architecture.calendar_only,
            )
            self._fitted.setdefault(key, layout)
        return with_derived_channels(self._fitted[key], recipe.model)

    def encoder(self, recipe: Recipe, fold: int | None) -> Encoder:
        """The encoder fitted on one fold's training rows, or on all rows."""
        data, model = self.dataset, recipe.model
        key = (fold, model.scaling, model.embedding, model.bins, model.own_scale, model.position)
        if key not in self._fitted:
            rows = np.arange(len(data)) if fold is None else self.folds[fold].train
            encoder = Encoder.fit(
                self.layout(recipe),
                data.schema,
                data.inputs,
                data.y,
                rows,
                model,
                self.architecture.calendar_only,
            )
            # Its outputs are logits of labels left as 0 and 1.
            if data.target.task == "multilabel":
                ones = np.ones(len(data.target.names))
                encoder = replace(encoder, target_centre=0 * ones, target_scale=ones)
            self._fitted.setdefault(key, encoder)
        return self._fitted[key]
