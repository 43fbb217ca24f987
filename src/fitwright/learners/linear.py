"""Ridge regression, or logistic regression."""

from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.evaluation.calibration import softmax
from fitwright.evaluation.metrics import Predictions
from fitwright.features.standard import StandardFeatures
from fitwright.learners.fold_model import (
    Decoder,
    FoldLearner,
    FoldModel,
    TrainingSplit,
    best_of,
    has_one_class,
    output_count,
    unit_weights,
)
from fitwright.learners.member import sigmoid

_MOST_WORK = 40_000_000  # Rows x columns x outputs.
_MOST_WEIGHTS = 500_000
IDENTITY, SOFTMAX, SIGMOID = range(3)


@dataclass(frozen=True, eq=False)
class Linear(FoldModel):
    features: StandardFeatures
    most_levels: int
    weights: np.ndarray  # [features, outputs]
    bias: np.ndarray
    link: int
    decoder: Decoder

    def predict(self, inputs: TableInputs, xp: ModuleType = np) -> Predictions:
        outputs = self.features.times(self.weights, inputs, self.most_levels, xp) + self.bias[None]
        if self.link != IDENTITY:
            outputs = softmax(outputs, xp) if self.link == SOFTMAX else sigmoid(outputs, xp)
        return self.decoder(outputs)


def fit(split: TrainingSplit) -> Linear:
    if split.train.target.task == "multilabel":  # A straight line would leave 0 to 1.
        return _label_by_label(split)
    outputs, features = output_count(split.train), split.features
    work_a_row = max(outputs, 8) * split.train.inputs.table_width
    train = split.sample(max(_MOST_WORK / work_a_row, 20 * outputs))
    levels = _MOST_WEIGHTS // outputs
    table = features.for_linear(train.inputs, levels)
    if has_one_class(train):
        shares = Decoder.of_classes(split.train, np.arange(2), evidence=0)
        return Linear(features, levels, np.zeros((table.shape[1], 2)), np.zeros(2), SOFTMAX, shares)

    def ridge(penalty: int) -> Linear:
        model = Ridge(alpha=penalty).fit(table, train.y, unit_weights(train))
        weights, bias = model.coef_.reshape(outputs, -1).T, np.reshape(model.intercept_, outputs)
        unchanged = Decoder(np.arange(outputs), np.ones(outputs), np.zeros(outputs))
        return Linear(features, levels, weights, bias, IDENTITY, unchanged)

    def logistic(penalty: int) -> Linear:
        model = LogisticRegression(C=1 / penalty, tol=5e-4, max_iter=100)
        model.fit(table, train.y, unit_weights(train))
        weights, bias = model.coef_.T, model.intercept_
        if len(model.classes_) == 2:  # The first class has a logit of 0.
            weights, bias = np.hstack([0 * weights, weights]), np.append(0, bias)
        decoder = Decoder.of_classes(train, model.classes_, len(train))
        return Linear(features, levels, weights, bias, SOFTMAX, decoder)

    penalties = [1] if len(train) > 30 * table.shape[1] else [1, 10, 100]
    return best_of(logistic if train.target.classes else ridge, penalties, split.validation)


def _label_by_label(split: TrainingSplit) -> Linear:
    two_classes = {"task": "binary", "classes": (0, 1), "positive": 1}
    target, count = split.train.target.model_copy(update=two_classes), split.train.y.shape[1]
    train, validation = split.sample(8 * len(split.train) / count), split.validation

    def one_label(rows: Dataset[TableInputs], label: int) -> Dataset[TableInputs]:
        return replace(rows, target=target, y=rows.y[:, label].astype(np.int32))

    def fit_label(label: int) -> Linear:
        own = None if validation is None else one_label(validation, label)
        return fit(replace(split, train=one_label(train, label), validation=own))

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
