"""Ridge regression, or logistic regression."""

from dataclasses import dataclass, replace
from functools import cache
from types import ModuleType

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.evaluation.metrics import Predictions
from fitwright.features.seasons import Seasons
from fitwright.features.standard import StandardFeatures
from fitwright.learners.fold_model import (
    IDENTITY,
    SIGMOID,
    SOFTMAX,
    Decoder,
    FoldLearner,
    FoldModel,
    TrainingSplit,
    best_of,
    has_one_class,
    linked,
    output_count,
    unit_weights,
)

_MOST_WORK = 40_000_000  # Rows x columns x outputs.
_MOST_WEIGHTS = 500_000
_NO_PENALTY = 1e-6  # Enough to settle columns that repeat each other.
_LONG = 30  # Rows for each weight, from which a heavy penalty is not worth trying.
_MOST_LEFT_OUT_CELLS = 100_000
_TIGHT, _UNCLIPPED = 4.0, 1e6  # In standard deviations.
_NEARLY_EXACT = 0.05  # The share of the target's variance that is left.
_EXACT = 0.01  # The largest miss, over the target's median deviation.


@dataclass(frozen=True, eq=False)
class Linear(FoldModel):
    features: StandardFeatures
    most_levels: int
    weights: np.ndarray  # [features, outputs]
    bias: np.ndarray
    link: int
    penalty: float
    decoder: Decoder

    @property
    def chosen(self) -> list[float]:
        return [self.penalty, self.features.farthest]

    def predict(self, inputs: TableInputs, xp: ModuleType = np) -> Predictions:
        outputs = self.features.times(self.weights, inputs, self.most_levels, xp) + self.bias[None]
        return self.decoder(linked(outputs, self.link, xp))


def fit(split: TrainingSplit) -> Linear:
    train, task = split.train, split.train.target.task
    dates = [at for at, column in enumerate(train.schema.numbers) if column.kind == "date"]
    features = StandardFeatures.of_all(train.schema, train.inputs)
    features = replace(features, seasons=Seasons.of(train.inputs.numbers, dates))
    if task == "multilabel":  # A straight line would leave 0 to 1.
        return _label_by_label(split, features)
    return _with_best_reach(split, features) if task == "regression" else _fit(split, features)


def _with_best_reach(split: TrainingSplit, features: StandardFeatures) -> Linear:
    """Far cells are clipped: tightly if they are mistakes, and not at all if they fit the line."""
    if split.chosen is not None:
        _, farthest = split.chosen
        return _fit(split, replace(features, farthest=farthest))
    unclipped = _fit(split, replace(features, farthest=_UNCLIPPED))
    rows = split.validation or split.sample(_MOST_LEFT_OUT_CELLS / len(unclipped.weights))
    typical = np.median(np.abs(rows.y - np.median(rows.y, axis=0)), axis=0)
    misses = np.abs(unclipped.predict(rows.inputs) - rows.y).max(axis=0)
    if (misses < _EXACT * typical).all() and len(split.train) > len(unclipped.weights) + 2:
        return unclipped
    reach = features.reach(split.train.inputs)

    def reaching(farthest: float) -> Linear:
        own = replace(features, farthest=farthest)
        return replace(unclipped, features=own) if reach <= farthest else _fit(split, own)

    limits = [features.farthest, _TIGHT, float(np.clip(reach, features.farthest, _UNCLIPPED))]
    return best_of(reaching, list(dict.fromkeys(limits)), split.validation)


def _fit(split: TrainingSplit, features: StandardFeatures) -> Linear:
    from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV

    outputs = output_count(split.train)
    work_a_row = max(outputs, 8) * split.train.inputs.table_width
    train = split.sample(max(_MOST_WORK / work_a_row, 20 * outputs))
    levels, row_weights = _MOST_WEIGHTS // outputs, unit_weights(train)
    table = features.for_linear(train.inputs, levels)
    rows, width = table.shape
    if has_one_class(train):
        shares = Decoder.of_classes(split.train, np.arange(2), evidence=0)
        return Linear(features, levels, np.zeros((width, 2)), np.zeros(2), SOFTMAX, 1, shares)

    @cache
    def ridge(penalty: float) -> Linear:
        tolerance = 1e-6 if penalty == _NO_PENALTY else 1e-4
        model = Ridge(alpha=penalty, tol=tolerance, max_iter=300).fit(table, train.y, row_weights)
        weights, bias = model.coef_.reshape(outputs, -1).T, np.reshape(model.intercept_, outputs)
        return Linear(
            features, levels, weights, bias, IDENTITY, penalty, Decoder.unchanged(outputs)
        )

    def logistic(penalty: float) -> Linear:
        model = LogisticRegression(C=1 / penalty, tol=5e-4, max_iter=100)
        model.fit(table, train.y, row_weights)
        weights, bias = model.coef_.T, model.intercept_
        if len(model.classes_) == 2:  # The first class has a logit of 0.
            weights, bias = np.hstack([0 * weights, weights]), np.append(0, bias)
        decoder = Decoder.of_classes(train, model.classes_, len(train))
        return Linear(features, levels, weights, bias, SOFTMAX, penalty, decoder)

    penalties: list[float] = [1] if rows > _LONG * width else [1, 10, 100]
    if split.chosen is not None:
        penalties = split.chosen[:1]
    elif not train.target.classes:
        # A sparse table is solved by iterations, which take far longer without a penalty.
        if isinstance(table, np.ndarray) or _is_nearly_exact(ridge(1), train):
            penalties.append(_NO_PENALTY)
        if split.validation is None and rows > 2 and rows * width < _MOST_LEFT_OUT_CELLS:
            penalties = [RidgeCV(penalties).fit(table, train.y, row_weights).alpha_]
    return best_of(logistic if train.target.classes else ridge, penalties, split.validation)


def _is_nearly_exact(model: Linear, train: Dataset[TableInputs]) -> bool:
    misses = np.square(model.predict(train.inputs) - train.y).mean(axis=0)
    return bool((misses < _NEARLY_EXACT * train.y.var(axis=0)).any())


def _label_by_label(split: TrainingSplit, features: StandardFeatures) -> Linear:
    two_classes = {"task": "binary", "classes": (0, 1), "positive": 1}
    target, count = split.train.target.model_copy(update=two_classes), split.train.y.shape[1]
    train, validation = split.sample(8 * len(split.train) / count), split.validation

    def one_label(rows: Dataset[TableInputs], label: int) -> Dataset[TableInputs]:
        return replace(rows, target=target, y=rows.y[:, label].astype(np.int32))

    def fit_label(label: int) -> Linear:
        own = None if validation is None else one_label(validation, label)
        return _fit(replace(split, train=one_label(train, label), validation=own), features)

    models = [fit_label(label) for label in range(count)]
    return replace(
        models[0],
        weights=np.column_stack([it.weights[:, 1] for it in models]),
        bias=np.array([it.bias[1] for it in models]),
        link=SIGMOID,
        decoder=Decoder(
            np.arange(count),
            np.array([it.decoder.factors[1] for it in models]),
            np.array([it.decoder.offsets[1] for it in models]),
        ),
    )


LEARNER = FoldLearner("linear", fit, Linear)
