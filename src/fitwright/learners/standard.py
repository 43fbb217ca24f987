"""The five baseline learners. Each fits training rows and gives back a function that predicts.

A learner may use the fold's validation rows to stop or to pick a penalty, as the network does.
Each has a budget, past which it trains on a sample of the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.evaluation.metrics import METRICS, Predictions
from fitwright.features.standard import StandardFeatures

Predict = Callable[[Any], Predictions]

_LINEAR_WORK = 40_000_000  # Rows x columns x outputs.
_LINEAR_WEIGHTS = 500_000
_NEIGHBOURS = 15
_NEIGHBOUR_PAIRS = 150_000_000
_TREE_CELLS = 1_000_000
_BOOSTED_CELLS = 3_000_000
_BOOSTED_ANSWERS = 1_000_000  # Rows x outputs.
_BOOSTED_TREES = 1_000


@dataclass(frozen=True)
class TrainingSplit:
    train: Dataset[TableInputs]  # Shuffled, so that its first rows are a sample.
    validation: Dataset[TableInputs] | None  # Validation rows, if they are enough to choose by.
    features: StandardFeatures
    to_predict: int  # How many rows all folds will predict between them.
    seed: int
    most_trees: float = _BOOSTED_TREES

    def sample(self, rows: float) -> Dataset[TableInputs]:
        count = max(int(rows), 1000)
        return self.train if count >= len(self.train) else self.train.take(np.arange(count))


def constant(split: TrainingSplit) -> Predict:
    train = split.train
    usual = np.average(train.y, 0, train.weights) if _regresses(train) else _class_shares(train)
    return lambda inputs: np.tile(usual, (len(inputs), 1))


def linear(split: TrainingSplit) -> Predict:
    if split.train.target.task == "multilabel":  # A straight line would leave 0 to 1.
        return _label_by_label(linear, split)
    outputs, features = _outputs(split.train), split.features
    columns = len(features.centre) + len(features.ranks)
    train = split.sample(max(_LINEAR_WORK / max(outputs, 8) / columns, 20 * outputs))
    if _has_one_answer(train):
        return constant(split)
    levels = _LINEAR_WEIGHTS // outputs
    table = features.for_linear(train.inputs, levels)

    def fit(penalty: int) -> Predict:
        if _regresses(train):
            model = Ridge(alpha=penalty)
        else:
            model = LogisticRegression(C=1 / penalty, tol=5e-4, max_iter=100)
        model.fit(table, train.y, sample_weight=_unit_weights(train))
        answer = _answerer(model, train, len(train))
        return lambda inputs: answer(features.for_linear(inputs, levels))

    return best_of(fit, [1] if len(train) > 30 * table.shape[1] else [1, 10, 100], split.validation)


def nearest_neighbours(split: TrainingSplit) -> Predict:
    train, features = split.sample(_NEIGHBOUR_PAIRS / split.to_predict), split.features
    count = min(_NEIGHBOURS, round(np.sqrt(len(train))))
    index = NearestNeighbors(n_neighbors=count, algorithm="brute")
    index.fit(features.for_neighbours(train.inputs))

    y, weights = train.y, train.weights
    shares = None if _regresses(train) else _class_shares(train)

    def predict(inputs: TableInputs) -> Predictions:
        distances, rows = index.kneighbors(features.for_neighbours(inputs))
        # Near rows count for more, but a twin does not silence the rest.
        votes = 1 / (distances + 0.1 * distances[:, -1:] + 1e-9)
        votes *= 1 if weights is None else weights[rows]
        votes /= votes.sum(axis=1, keepdims=True)
        if shares is None:
            return np.einsum("rk,rkt->rt", votes, y[rows])
        probabilities = np.zeros((len(inputs), len(shares)))
        np.add.at(probabilities, (np.arange(len(inputs))[:, None], y[rows]), votes)
        return _hedged(probabilities, shares, 2 * count)

    return predict


def tree(split: TrainingSplit) -> Predict:
    features = split.features
    train = split.sample(_TREE_CELLS / len(features.strongest))
    kind = DecisionTreeRegressor if _regresses(train) else DecisionTreeClassifier
    centre, scale = _moments(train.y) if _regresses(train) else (0, 1)
    y = (train.y - centre) / scale if _regresses(train) else train.y
    table = features.for_trees(train.inputs)

    def fit(leaf: int) -> Predict:
        model = kind(min_samples_leaf=leaf, max_depth=40, random_state=split.seed)
        answer = _answerer(model.fit(table, y, _unit_weights(train)), train, 2 * leaf + 4)
        return lambda inputs: answer(features.for_trees(inputs)) * scale + centre

    large = np.sqrt(len(train)) * 0.7
    return best_of(fit, [round(large), round(np.sqrt(large) / 2 + 0.5)], split.validation)


def boosted_trees(split: TrainingSplit) -> Predict:
    features, outputs, validation = split.features, _outputs(split.train), split.validation
    rows = min(_BOOSTED_CELLS / len(features.strongest), _BOOSTED_ANSWERS / outputs)
    train = split.sample(max(rows, 20 * outputs))
    if _has_one_answer(train):
        return constant(split)
    if validation is not None and not _regresses(train):
        known = np.flatnonzero(np.isin(validation.y, train.y))
        validation = validation.take(known) if len(known) else None
    trees = min(split.most_trees, _BOOSTED_TREES)
    rounds = int(np.clip(trees // outputs, 12, 100 if validation is None else 200))
    settings = {
        "max_iter": rounds,
        "learning_rate": float(np.clip(8.5 / rounds, 0.1, 0.3)),
        "max_leaf_nodes": 31 if rounds > 12 else 8,
        "min_samples_leaf": int(np.clip(len(train) // 20, 1, 20)),
        "l2_regularization": 0.1,
        "max_features": 0.5,
        "categorical_features": features.is_category,
        # Left to itself it would stop on a random split, which breaks group and time rules.
        "early_stopping": validation is not None,
        "random_state": split.seed,
    }
    table = features.for_trees(train.inputs)
    table[:, np.isnan(table).all(axis=0)] = 0

    def fit(model: Any, answers: Callable[[Dataset[TableInputs]], np.ndarray]) -> Any:
        stop = validation and {
            "X_val": features.for_trees(validation.inputs),
            "y_val": answers(validation),
            "sample_weight_val": _unit_weights(validation),
        }
        return model.fit(table, answers(train), _unit_weights(train), **(stop or {}))

    if not _regresses(train):
        model = fit(HistGradientBoostingClassifier(**settings), lambda rows: rows.y)
        answer = _answerer(model, train, len(train))
        return lambda inputs: answer(features.for_trees(inputs))
    centre, scale = _moments(train.y)

    def fit_target(k: int) -> Any:
        regressor = HistGradientBoostingRegressor(**settings)
        return fit(regressor, lambda rows: (rows.y[:, k] - centre[k]) / scale[k])

    models = [fit_target(k) for k in range(outputs)]

    def predict(inputs: TableInputs) -> Predictions:
        rows = features.for_trees(inputs)
        return np.column_stack([model.predict(rows) for model in models]) * scale + centre

    return predict


LEARNERS: dict[str, Callable[[TrainingSplit], Predict]] = {
    learner.__name__: learner
    for learner in (constant, linear, nearest_neighbours, tree, boosted_trees)
}


def best_of(
    fit: Callable[[int], Predict], settings: list[int], validation: Dataset | None
) -> Predict:
    """The model that does best on the validation rows; without any, that of the first setting."""
    if validation is None or len(settings) == 1:
        return fit(settings[0])
    loss = METRICS["rmse" if validation.target.task == "regression" else "log_loss"]
    return min(
        map(fit, settings),
        key=lambda predict: loss.score(
            validation.y, predict(validation.inputs), validation.weights, validation.target
        ),
    )


def _label_by_label(learner: Callable[[TrainingSplit], Predict], split: TrainingSplit) -> Predict:
    two_classes = {"task": "binary", "classes": (0, 1), "positive": 1}
    target, count = split.train.target.model_copy(update=two_classes), split.train.y.shape[1]
    train = split.sample(8 * len(split.train) / count)

    def one_label(rows: Dataset[TableInputs], label: int) -> Dataset[TableInputs]:
        return replace(rows, target=target, y=rows.y[:, label].astype(np.int32))

    validation = split.validation
    models = [
        learner(
            replace(
                split, train=one_label(train, k), validation=validation and one_label(validation, k)
            )
        )
        for k in range(count)
    ]
    return lambda inputs: np.column_stack([model(inputs)[:, 1] for model in models])


def _regresses(dataset: Dataset[TableInputs]) -> bool:
    """Several labels are regressed too: the mean of 0s and 1s is a probability."""
    return not dataset.target.classes


def _has_one_answer(dataset: Dataset[TableInputs]) -> bool:
    return bool((dataset.y == dataset.y[0]).all())


def _outputs(dataset: Dataset[TableInputs]) -> int:
    if _regresses(dataset):
        return dataset.y.shape[1]
    return 1 if dataset.target.task == "binary" else len(dataset.target.classes)


def _unit_weights(dataset: Dataset[TableInputs]) -> np.ndarray | None:
    """Weights of mean 1, so that their unit does not change the strength of a penalty."""
    return None if dataset.weights is None else dataset.weights / dataset.weights.mean()


def _moments(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Trees have fixed tolerances, so they are given targets of unit scale."""
    deviation = y.std(axis=0)
    return y.mean(axis=0), np.where(deviation > 0, deviation, 1)


def _class_shares(train: Dataset[TableInputs]) -> np.ndarray:
    """A class that the fold lacks counts as half a row."""
    counts = np.bincount(train.y, _unit_weights(train), len(train.target.classes))
    counts = np.where(counts > 0, counts, 0.5)
    return counts / counts.sum()


def _hedged(probabilities: np.ndarray, shares: np.ndarray, evidence: int) -> np.ndarray:
    """Blend in the class shares, as one vote against `evidence`, so that no class gets zero."""
    return (evidence * probabilities + shares) / (evidence + 1)


def _answerer(
    model: Any, train: Dataset[TableInputs], evidence: int
) -> Callable[[Any], Predictions]:
    """The model's values, or its probabilities widened to every class."""
    if _regresses(train):
        return lambda table: model.predict(table).reshape(table.shape[0], -1)
    shares = _class_shares(train)

    def answer(table: Any) -> Predictions:
        probabilities = np.zeros((table.shape[0], len(shares)))
        probabilities[:, model.classes_] = model.predict_proba(table)
        return _hedged(probabilities, shares, evidence)

    return answer
