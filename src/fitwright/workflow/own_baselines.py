"""A user's own scikit-learn estimators, as baselines of step 3."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from fitwright.columns.inputs import TableInputs
from fitwright.columns.schema import Schema
from fitwright.dataset.dataset import Dataset
from fitwright.errors import InputError
from fitwright.evaluation.metrics import Predictions
from fitwright.learners.fold_model import Decoder, FoldModel, unit_weights
from fitwright.learners.folds import Yardstick
from fitwright.modalities.registry import modality_of

if TYPE_CHECKING:
    import pandas as pd

_MOST_ONE_HOT = 100  # Levels of a column.
_EVIDENCE = 10**9  # So that no class gets a probability of 0, and no score changes visibly.


def as_yardsticks(estimators: Mapping[str, BaseEstimator], data: Dataset) -> dict[str, Yardstick]:
    """Those that cannot work are refused here, before anything is trained."""
    modality = modality_of(data.schema)
    if estimators and not modality.has_records:
        raise InputError("baselines= takes estimators for a table, and this data is not one.")
    if estimators and not find_spec("pandas"):
        raise InputError("baselines= gives your estimators a pandas frame: pip install pandas.")
    needed = "predict" if data.target.task == "regression" else "predict_proba"
    for name, estimator in estimators.items():
        if not isinstance(name, str) or name in modality.learners:
            raise InputError(f"A baseline needs a name that no learner has, not {name!r}.")
        if isinstance(estimator, type) or not hasattr(estimator, needed):
            raise InputError(f"The baseline {name!r} must be an estimator that has {needed}.")
    return {name: partial(_fit, name, estimator) for name, estimator in estimators.items()}


@dataclass(frozen=True, eq=False)
class _Fitted(FoldModel):
    name: str
    schema: Schema
    task: str
    estimator: BaseEstimator
    decoder: Decoder | None

    def predict(self, inputs: TableInputs, xp: ModuleType = np) -> Predictions:
        frame = _as_frame(self.schema, inputs)
        with _blamed_on(self.name):
            if self.task == "regression":
                return np.asarray(self.estimator.predict(frame), float).reshape(len(frame), -1)
            probabilities = self.estimator.predict_proba(frame)
        if self.decoder is None:  # Several labels.
            return np.column_stack([of_label[:, -1] for of_label in probabilities]).astype(float)
        return self.decoder(np.asarray(probabilities, float))


def _fit(
    name: str, given: BaseEstimator, train: Dataset[TableInputs], validation: Dataset | None
) -> FoldModel:
    """Classes are given as numbers from 0, which every library takes."""
    estimator, task, decoder = clone(given), train.target.task, None
    y = train.y[:, 0] if train.y.shape[1:] == (1,) else train.y
    if train.target.classes:
        known, y = np.unique(y, return_inverse=True)
        decoder = Decoder.of_classes(train, known, _EVIDENCE)
    if not _prepares_columns(given):
        estimator = make_pipeline(_encoder(train.schema, given), estimator)
    if task == "multilabel":
        estimator, y = MultiOutputClassifier(estimator), y.astype(int)
    elif y.ndim == 2:
        estimator = MultiOutputRegressor(estimator)
    with _blamed_on(name):
        estimator.fit(_as_frame(train.schema, train.inputs), y, **_weights(estimator, train))
    return _Fitted(name, train.schema, task, estimator, decoder)


def _prepares_columns(estimator: BaseEstimator) -> bool:
    tags = get_tags(estimator).input_tags
    return isinstance(estimator, Pipeline) or tags.categorical or tags.string


def _encoder(schema: Schema, estimator: BaseEstimator) -> BaseEstimator:
    one_hot = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MOST_ONE_HOT, sparse_output=False
    )
    takes_blanks = get_tags(estimator).input_tags.allow_nan
    filled = SimpleImputer(strategy="median", keep_empty_features=True)
    return make_column_transformer(
        ("passthrough" if takes_blanks else filled, [it.name for it in schema.numbers]),
        (one_hot, [it.name for it in schema.categories]),
    )


def _weights(estimator: BaseEstimator, train: Dataset) -> dict[str, np.ndarray | None]:
    """The keyword by which row weights reach the last step, if it takes any."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        step, estimator = estimator.steps[-1]
        prefix += f"{step}__"
    if isinstance(estimator, MultiOutputClassifier | MultiOutputRegressor):
        return {prefix + key: it for key, it in _weights(estimator.estimator, train).items()}
    if train.weights is None or not has_fit_parameter(estimator, "sample_weight"):
        return {}
    return {f"{prefix}sample_weight": unit_weights(train)}


def _as_frame(schema: Schema, inputs: TableInputs) -> "pd.DataFrame":
    """The used columns in their order: numbers, dates as seconds since 1970, and categories."""
    import pandas as pd

    columns = {it.name: cells for it, cells in zip(schema.numbers, inputs.numbers.T, strict=True)}
    for column, codes in zip(schema.categories, inputs.codes.T, strict=True):
        columns[column.name] = pd.Categorical.from_codes(codes - 1, column.levels)
    return pd.DataFrame({it.name: columns[it.name] for it in schema.columns if it.used})


@contextmanager
def _blamed_on(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise InputError(f"Your baseline {name!r} failed: {error}") from error
