"""scikit-learn estimators: one recipe, trained on folds and bagged."""

import time
import warnings
from collections.abc import Callable
from os import PathLike
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fitwright.data.frames import as_frame
from fitwright.errors import InputError
from fitwright.nn.custom import Factory
from fitwright.nn.losses import CustomLoss
from fitwright.recipe.keys import Values, build
from fitwright.recipe.text import RecipeSource, read_values
from fitwright.workflow.clock import seconds_of
from fitwright.workflow.fit import fit
from fitwright.workflow.setup import Custom, set_up


class _Net(BaseEstimator):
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

    def _fit(self, X: Any, y: pl.DataFrame, task: str, sample_weight: Any, groups: Any) -> None:
        began, seconds = time.monotonic(), seconds_of(self.time_limit)
        frame = as_frame(_checked(X))
        validate_data(self, X, skip_check_array=True)
        self._columns = frame.columns
        values = read_values(self.recipe)
        data = build(values).data
        if data.task != "auto" and (data.task == "regression") != (task == "regression"):
            raise InputError(
                f"{type(self).__name__} cannot take a recipe whose task is {data.task}."
            )
        if len(data.target) == y.width:
            y = y.rename(dict(zip(y.columns, data.target, strict=True)))
            if hasattr(self, "feature_names_in_"):  # An array's columns are all features.
                frame = frame.drop(data.target, strict=False)
        extras = {"data.weight": sample_weight, "data.group": groups}
        check_consistent_length(
            frame, y, *(np.asarray(v) for v in extras.values() if v is not None)
        )
        frame, names = _joined(frame, y)
        values |= {"data.target": names, "data.task": task if data.task == "auto" else data.task}
        for key, column in extras.items():
            if column is not None:
                named = _named(np.asarray(column), key.removeprefix("data."), columns=1)
                frame, (values[key],) = _joined(frame, named)
        custom = Custom(self.factory, self.loss, self.metric)
        recipe = build(values | self._seed(values))
        problem, prepared = set_up(frame, recipe, custom, seal=False, seconds=seconds)
        del frame  # The parsed arrays take its place in memory.
        fitted = fit(problem, recipe, self.n_jobs, began + seconds)
        self.predictor_ = fitted.predictor
        self.recipe_ = fitted.predictor.recipe
        self.validation_score_ = fitted.score
        self.history_ = fitted.history
        self.findings_ = prepared.findings + fitted.findings
        for finding in self.findings_:
            if finding.severity != "note":
                warnings.warn(f"{finding.message} {finding.fix}", stacklevel=3)

    def _seed(self, values: Values) -> Values:
        """The default `random_state` yields to a seed in the recipe."""
        if not isinstance(self.random_state, int | np.integer):
            return {"seed": check_random_state(self.random_state).randint(2**31)}
        return {} if "seed" in values and not self.random_state else {"seed": self.random_state}

    def _frame(self, X: Any) -> pl.DataFrame:
        """Columns match by name where both sides have names, and by position otherwise."""
        check_is_fitted(self)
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
    """A neural network for two or more classes.

    `recipe` is a dict, a path or a `Recipe`; `time_limit` is seconds, or text such as "5m";
    `n_jobs` is how many jobs run side by side, by default one on each usable core. `factory`,
    `loss` and `metric` put your own parts in the place of fitwright's.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        labels = column_or_1d(_required(y, self), warn=True)
        target = _named(labels, getattr(y, "name", None), columns=1)
        known = target.fill_nan(None).to_series().is_not_null().to_numpy()
        if known.any():
            check_classification_targets(np.array(labels[known].tolist()))
        self._fit(X, target, "classification", sample_weight, groups)
        # scikit-learn wants np.unique's order, which differs for labels such as "2" and "10".
        classes, model_target = np.unique(labels[known]), self.predictor_.target
        places = model_target.values(_named(classes, model_target.names[0], columns=1))
        firsts = np.sort(np.unique(places, return_index=True)[1])
        firsts = firsts[places[firsts] >= 0]
        self.classes_, self._places = classes[firsts], places[firsts]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        frame = self._frame(X)
        return self.predictor_.predict_proba(frame)[:, self._places]

    def predict(self, X: Any) -> np.ndarray:
        frame = self._frame(X)
        decided = self.predictor_.decisions(self.predictor_.predict_proba(frame))
        return self.classes_[np.argsort(self._places)[decided]]


class NetRegressor(RegressorMixin, _Net):
    """A neural network for one or several numbers. Its parameters are `NetClassifier`'s."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        if _is_frame(y):
            target = as_frame(y)
        else:
            values = check_array(_required(y, self), ensure_2d=False, ensure_all_finite=False)
            target = _named(values, getattr(y, "name", None))
        self._fit(X, target, "regression", sample_weight, groups)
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _is_frame(data: Any) -> bool:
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


def _named(values: np.ndarray, name: Any, columns: int | None = None) -> pl.DataFrame:
    frame = as_frame(values.reshape(len(values), -1))
    name = name if isinstance(name, str) and name else "target"
    if columns not in (None, frame.width):
        raise InputError(f"Give one {name} a row, not an array of shape {values.shape}.")
    frame.columns = [name] if frame.width == 1 else [f"{name}_{n}" for n in frame.columns]
    return frame


def _joined(frame: pl.DataFrame, more: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Add columns under names that the frame does not use yet."""
    while set(more.columns) & set(frame.columns):
        more = more.rename(lambda name: f"{name}_")
    return frame.hstack(more), more.columns
