"""What every job of a run shares: the training rows, their folds, and how they are scored."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitwright.data.dataset import Dataset
from fitwright.data.encode import Encoder, Layout
from fitwright.data.split import Fold
from fitwright.errors import InputError, nearest_hint
from fitwright.evaluation.metrics import Metric, choose_metric
from fitwright.nn.custom import Factory
from fitwright.nn.losses import CustomLoss, Head
from fitwright.nn.network import require_buildable
from fitwright.recipe.defaults import Shape, refuse_idle_keys, resolve
from fitwright.recipe.keys import Values
from fitwright.recipe.options import Recipe
from fitwright.training.settings import Settings


@dataclass(frozen=True, eq=False)
class Problem:
    dataset: Dataset
    folds: list[Fold]
    metric: Metric
    factory: Factory | None = None
    custom_loss: CustomLoss | None = None
    most_checked: int = 0  # Rows to leave room for in a validation pass, if above any fold's.
    _fitted: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def on_folds(self, folds: list[Fold]) -> "Problem":
        """The same rows split another way, which still runs on the programs compiled so far."""
        return replace(self, folds=folds, most_checked=self.checked_rows)

    @cached_property
    def checked_rows(self) -> int:
        return max(self.most_checked, *(len(fold.valid) for fold in self.folds))

    @cached_property
    def held_out(self) -> np.ndarray:
        """The rows of pooled out-of-fold predictions: each fold's validation rows in turn."""
        return np.concatenate([fold.valid for fold in self.folds])

    @cached_property
    def shape(self) -> Shape:
        inputs = self.dataset.inputs
        return Shape(
            task=self.dataset.target.task,
            rows=max(len(fold.train) for fold in self.folds),
            columns=inputs.numbers.shape[1] + inputs.codes.shape[1],
            in_time_order=self.dataset.times is not None,
            custom_network=self.factory is not None,
            custom_loss=self.custom_loss is not None,
        )

    def resolve(self, recipe: Recipe, changes: Values | None = None) -> Recipe:
        """The recipe with every default decided; or a refusal, before anything is trained."""
        resolved = resolve(recipe, self.shape, changes or {})
        if changes is None:
            refuse_idle_keys(recipe, resolved)
        require_buildable(self.layout(resolved).slots, self.head(resolved).width, resolved.model)
        if self.factory is None:
            Settings.of(resolved, len(resolved.model.layers) + 1)
        self.stopping_metric(resolved)
        self._class_weights(resolved)
        return resolved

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
        for name in chosen.keys() - set(labels):
            hint = nearest_hint(name, labels)
            raise InputError(f"train.class_weight names {name!r}, which is not a class. {hint}")
        return np.array([chosen.get(label, 1.0) for label in labels])

    def layout(self, recipe: Recipe) -> Layout:
        if (key := recipe.model.embedding) not in self._fitted:
            self._fitted.setdefault(key, Layout.of(self.dataset.schema, self.dataset.inputs, key))
        return self._fitted[key]

    def encoder(self, recipe: Recipe, fold: int | None) -> Encoder:
        """The encoder fitted on one fold's training rows, or on all rows."""
        data, model = self.dataset, recipe.model
        if (key := (fold, model.scaling, model.embedding, model.bins)) not in self._fitted:
            rows = np.arange(len(data)) if fold is None else self.folds[fold].train
            encoder = Encoder.fit(
                self.layout(recipe), data.schema, data.inputs, data.y, rows, model
            )
            self._fitted.setdefault(key, encoder)
        return self._fitted[key]
