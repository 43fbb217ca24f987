"""scikit-learn estimators: one recipe, trained on folds and bagged."""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import Any, ClassVar, Self, cast

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fitwright.checks.outcome import divergence_findings
from fitwright.columns.inputs import Inputs
from fitwright.errors import InputError
from fitwright.forks import refuse_broken_fork
from fitwright.io.frames import as_frame
from fitwright.learners.budget import Budget, seconds_of
from fitwright.learners.network.executors import local_executor
from fitwright.learners.network.layers.custom import Factory
from fitwright.learners.network.losses import CustomLoss
from fitwright.learners.network.runner import Runner
from fitwright.modalities.arrays import axes_of
from fitwright.modalities.opening import Opened, Source, frame_of, open_source
from fitwright.modalities.sequence.source import SequenceSet
from fitwright.recipe.data import DataOptions
from fitwright.recipe.keys import Values, build
from fitwright.recipe.text import RecipeSource, read_values
from fitwright.workflow.fit_model import Search, fit_model
from fitwright.workflow.setup import Custom, set_up

_ROW = "row of X"


class _Net(BaseEstimator):
    _task: str
    _fixed: ClassVar[Values] = {"blend": "none"}  # Whatever the recipe says.

    def __init__(
        self,
        recipe: RecipeSource = None,
        time_limit: float | str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
        *,
        factory: Factory | None = None,
        loss: CustomLoss | None = None,
        metric: Callable[..., float] | None = None,
    ) -> None:
        self.recipe = recipe
        self.time_limit = time_limit
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.factory = factory
        self.loss = loss
        self.metric = metric

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file that `fitwright.load` and the command line open."""
        check_is_fitted(self)
        self.predictor_.save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> pl.DataFrame:
        """Gives the labels, a row for each thing that is predicted."""
        refuse_broken_fork()
        began, seconds, task = time.monotonic(), seconds_of(self.time_limit), self._task
        values = read_values(self.recipe) | self._fixed
        data = build(values).data
        if data.task != "auto" and (data.task == "regression") != (task == "regression"):
            raise InputError(
                f"{type(self).__name__} cannot take a recipe whose task is {data.task}."
            )
        if data.horizon:
            raise InputError("A forecast reads its target's past. Use fitwright.train or run.")
        extras = {"data.weight": sample_weight, "data.group": groups}
        extras = {key: np.asarray(it) for key, it in extras.items() if it is not None}
        for name in ("feature_names_in_", "n_features_in_", "_columns"):  # From an earlier fit.
            self.__dict__.pop(name, None)
        is_table = _is_frame(X) or (axes_of(X) < 3 and data.kind not in ("sequences", "images"))
        source, names = (self._table if is_table else self._examples)(
            X, _required(y, self), data, extras
        )
        values |= names | {"data.task": task if data.task == "auto" else data.task}
        values["data.merge_labels"] = False  # `classes_` are the labels as they were given.
        labels = frame_of(source)[names["data.target"]]
        custom = Custom(self.factory, self.loss, self.metric)
        recipe = build(values | self._seed(values))
        opened = open_source(source, recipe.data) if is_table else Opened(source)
        problem, prepared = set_up(opened, recipe, custom, seal=False, seconds=seconds)
        del source, opened  # The parsed arrays take their place in memory.
        runner = Runner(problem, local_executor(self.n_jobs), budget=Budget(began + seconds))
        final = fit_model(runner, recipe, Search.if_asked(runner, recipe))
        self.predictor_ = final.predictor
        self.recipe_ = final.predictor.recipe
        self.validation_score_ = final.out_of_fold.score
        self.history_ = [pl.DataFrame(state.history) for state in final.networks.fits[0].states]
        self.findings_ = prepared.findings + divergence_findings(problem, final.networks.fits)
        for finding in self.findings_:
            if finding.severity != "note":
                warnings.warn(f"{finding.message} {finding.fix}", stacklevel=3)
        return labels

    def _table(self, X: Any, y: Any, data: DataOptions, extras: Values) -> tuple[Source, Values]:
        labels, frame = self._labels(y), as_frame(_checked(X))
        validate_data(self, X, skip_check_array=True)
        self._columns = frame.columns
        if len(data.target) == labels.width:
            labels = labels.rename(dict(zip(labels.columns, data.target, strict=True)))
            if hasattr(self, "feature_names_in_"):  # An array's columns are all features.
                frame = frame.drop(data.target, strict=False)
        check_consistent_length(frame, labels, *extras.values())
        frame, names = _joined(frame, labels)
        return _with_extras(frame, extras, {"data.target": names})

    def _examples(self, X: Any, y: Any, data: DataOptions, extras: Values) -> tuple[Source, Values]:
        opened = open_source({"X": X, "y": y}, data.model_copy(update={"task": self._task}))
        found = opened.source
        assert not isinstance(found, pl.DataFrame)
        check_consistent_length(X, *extras.values())
        by_row = {key: column[found.example] for key, column in extras.items()}
        frame, names = _with_extras(found.frame, by_row, {"data.target": list(opened.labels)})
        return replace(found, frame=frame), names

    def _labels(self, y: Any) -> pl.DataFrame:
        raise NotImplementedError

    def _flat(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
        """What `score` compares: where each step has a label, all the steps in turn."""
        predicted, spec = self.predict(X), self.predictor_.schema.spec
        # A sequence's label, on each step.
        if spec.kind == "sequences" and spec.named and len(y) != len(predicted):
            labels = self._labels(y)
            labels.columns = list(self.predictor_.target.names)
            frame = self._frame(X).with_columns(*labels).with_row_index(_ROW)
            chosen = cast(SequenceSet, self.predictor_.source(frame)).frame[_ROW].to_numpy()
            weights = None if sample_weight is None else np.asarray(sample_weight)[chosen]
            return np.asarray(y)[chosen], predicted, weights
        if spec.named or not spec.per_step:
            return y, predicted, sample_weight
        lengths = list(map(len, predicted))
        actual = [np.asarray(own)[:length] for own, length in zip(y, lengths, strict=True)]
        weights = None if sample_weight is None else np.repeat(sample_weight, lengths)
        return np.concatenate(actual), np.concatenate(predicted), weights

    def _seed(self, values: Values) -> Values:
        """The default `random_state` yields to a seed in the recipe."""
        if not isinstance(self.random_state, int | np.integer):
            return {"seed": check_random_state(self.random_state).randint(2**31)}
        return {} if "seed" in values and not self.random_state else {"seed": self.random_state}

    def _frame(self, X: Any) -> Any:
        """Columns match by name where both sides have names, and by position otherwise."""
        refuse_broken_fork()
        check_is_fitted(self)
        if not self.predictor_.schema.spec.named:
            return X
        frame = as_frame(_checked(X))
        if hasattr(self, "feature_names_in_") and _is_frame(X):
            return frame
        if frame.width != self.n_features_in_:
            raise InputError(
                f"X has {frame.width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        if set(frame.columns) != set(self._columns):
            frame = frame.rename(dict(zip(frame.columns, self._columns, strict=True)))
        return frame


class NetClassifier(ClassifierMixin, _Net):
    """A neural network for two or more classes, or for several labels given as columns of 0 and 1.

    `recipe` is a dict, a path or a `Recipe`; `time_limit` is seconds, or text such as "5m";
    `n_jobs` is how many jobs run side by side, by default one on each usable core. `factory`,
    `loss` and `metric` put your own parts in the place of fitwright's.
    """

    _task = "classification"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        fitted = self._fit(X, y, sample_weight, groups).to_series()
        if self._is_multilabel:
            self.classes_ = self._places = np.arange(len(self.predictor_.target.names))
            return self
        # A table's labels keep their own type, which polars might have changed.
        labels = np.asarray(y).ravel() if hasattr(self, "_columns") else fitted.to_numpy()
        # scikit-learn wants np.unique's order, which differs for labels such as "2" and "10".
        classes, model_target = np.unique(labels[_known(labels)]), self.predictor_.target
        places = model_target.values(_named(classes, model_target.names[0], columns=1))
        firsts = np.sort(np.unique(places, return_index=True)[1])
        firsts = firsts[places[firsts] >= 0]
        self.classes_, self._places = classes[firsts], places[firsts]
        return self

    def predict_proba(self, X: Any) -> Any:
        inputs = self._inputs(X)
        return self.predictor_.modality.as_given(
            self.predictor_.predictions(inputs)[:, self._places], inputs
        )

    def predict(self, X: Any) -> Any:
        inputs = self._inputs(X)
        decided = self.predictor_.decisions(self.predictor_.predictions(inputs))
        if self._is_multilabel:
            return self.predictor_.modality.as_given(decided, inputs)
        return self.predictor_.modality.as_given(
            self.classes_[np.argsort(self._places)[decided]], inputs
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        actual, predicted, weights = self._flat(X, y, sample_weight)
        if self._is_multilabel:  # Yes and no become 1 and 0, as in `predict`.
            labels, target = self._labels(actual), self.predictor_.target
            labels.columns = list(target.names)
            actual = target.values(labels)
        return accuracy_score(actual, predicted, sample_weight=weights)

    def _inputs(self, X: Any) -> Inputs:
        frame = self._frame(X)
        return self.predictor_.inputs(frame)

    @property
    def _is_multilabel(self) -> bool:
        return self.predictor_.target.task == "multilabel"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _labels(self, y: Any) -> pl.DataFrame:
        if _is_frame(y) and len(y.columns) > 1:
            return as_frame(y)
        if (cells := np.asarray(y)).ndim == 2 and cells.shape[1] > 1:
            return _named(cells, None)
        labels = column_or_1d(y, warn=True)
        if (known := _known(labels)).any():
            check_classification_targets(np.array(labels[known].tolist()))
        return _named(labels, getattr(y, "name", None), columns=1)


class NetRegressor(RegressorMixin, _Net):
    """A neural network for one or several numbers. Its parameters are `NetClassifier`'s."""

    _task = "regression"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        self._fit(X, y, sample_weight, groups)
        return self

    def predict(self, X: Any) -> np.ndarray:
        frame = self._frame(X)
        return self.predictor_.predict(frame)

    def predict_quantiles(self, X: Any, quantiles: list[float]) -> np.ndarray:
        """[rows, quantiles]. Needs the mixture loss."""
        frame = self._frame(X)
        return self.predictor_.predict_quantiles(frame, quantiles)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """[rows, 2], the ends of the central interval. Needs the mixture loss."""
        frame = self._frame(X)
        return self.predictor_.predict_interval(frame, coverage)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        actual, predicted, weights = self._flat(X, y, sample_weight)
        return r2_score(actual, predicted, sample_weight=weights)

    def _labels(self, y: Any) -> pl.DataFrame:
        if _is_frame(y):
            return as_frame(y)
        values = check_array(y, ensure_2d=False, ensure_all_finite=False)
        return _named(values, getattr(y, "name", None))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class AutoClassifier(NetClassifier):
    """The best blend of networks, trees and a linear model, as `fitwright train` makes it.

    Its parameters are `NetClassifier`'s. `predictor_.shares` gives each learner's share.
    """

    _fixed: ClassVar[Values] = {}


class AutoRegressor(NetRegressor):
    """`AutoClassifier` for one or several numbers."""

    _fixed: ClassVar[Values] = {}


def _is_frame(data: object) -> bool:
    return hasattr(data, "columns")


def _checked(X: Any) -> Any:
    if _is_frame(X):
        return X
    if isinstance(X, list | tuple):  # NumPy would turn the numbers beside a word into text.
        X = np.array(X, dtype=object)
    return check_array(X, dtype=None, ensure_all_finite=False)


def _required(y: Any, estimator: _Net) -> Any:
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    return y


def _named(values: np.ndarray, name: object, columns: int | None = None) -> pl.DataFrame:
    frame = as_frame(values.reshape(len(values), -1))
    name = name if isinstance(name, str) and name else "target"
    if columns not in (None, frame.width):
        raise InputError(f"Give one {name} a row, not an array of shape {values.shape}.")
    frame.columns = [name] if frame.width == 1 else [f"{name}_{n}" for n in frame.columns]
    return frame


def _known(labels: np.ndarray) -> np.ndarray:
    return _named(labels, None, columns=1).fill_nan(None).to_series().is_not_null().to_numpy()


def _with_extras(frame: pl.DataFrame, extras: Values, names: Values) -> tuple[pl.DataFrame, Values]:
    """Weights and groups become columns, and `names` gains the keys that point to them."""
    for key, column in extras.items():
        frame, (names[key],) = _joined(frame, _named(column, key.removeprefix("data."), columns=1))
    return frame, names


def _joined(frame: pl.DataFrame, more: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Add columns under names that the frame does not use yet."""
    while set(more.columns) & set(frame.columns):
        more = more.rename(lambda name: f"{name}_")
    return frame.hstack(more), more.columns
