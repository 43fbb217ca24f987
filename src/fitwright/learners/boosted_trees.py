"""Gradient-boosted trees. LightGBM grows them, and they are kept as arrays."""

import time
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.evaluation.metrics import Predictions
from fitwright.features.levels import few_outputs
from fitwright.features.pairs import Pairs
from fitwright.features.trees import TreeFeatures
from fitwright.learners.boosting import FEWEST_ROUNDS, Rows, Settings, boost, quick_fit, repeatable
from fitwright.learners.budget import share_of_time
from fitwright.learners.fold_model import (
    IDENTITY,
    SIGMOID,
    SOFTMAX,
    Decoder,
    FoldLearner,
    FoldModel,
    TrainingSplit,
    linked,
    output_count,
    unit_weights,
)
from fitwright.learners.nodes import Nodes

_MOST_ROWS_BY_OUTPUTS = 1_000_000
_SECONDS_A_CELL, _SECONDS_A_TREE = 1e-9, 4e-4  # To grow a tree, on one core.
# A fold's allowance. Where the usual rounds would take longer, the learning rate rises.
_SECONDS, _MEMBER_SECONDS_A_ROW = 1.0, 4e-5
_PAIRING_ROWS, _FEWEST_PAIRING_ROWS, _PAIRING_OUTPUTS = 6_000, 100, 3
_MEMBER_RATE, _BASELINE_RATE, _HIGHEST_RATE = 0.08, 0.1, 0.3
# The learning rate times the rounds: as a rule, on the longest tables, and with no validation rows.
_USUAL, _LONGEST, _BLIND = 32, 90, 8
_FEWEST_COLUMNS = 5  # In a tree, or it could not find their interactions.
_REFIT_GROWTH = 1.15  # More rows bear more rounds.


@dataclass(frozen=True, eq=False)
class BoostedTrees(FoldModel):
    features: TreeFeatures
    nodes: Nodes
    values: np.ndarray  # [nodes]
    adds_to: np.ndarray  # [trees]: the output that each is part of.
    link: int
    learning_rate: float
    decoder: Decoder

    @property
    def chosen(self) -> list[float]:
        return [self.learning_rate * float(np.bincount(self.adds_to).max())]

    @property
    def cost(self) -> float:
        return self.nodes.cost

    def predict(self, inputs: TableInputs, xp: ModuleType = np) -> Predictions:
        leaves = self.nodes.leaves(self.features(inputs, xp), xp)
        by_output = self.adds_to[:, None] == np.arange(self.adds_to.max() + 1)[None]
        outputs = xp.asarray(self.values)[leaves].astype(np.float64) @ by_output.astype(np.float64)
        return self.decoder(linked(outputs, self.link, xp))


def fit(split: TrainingSplit) -> BoostedTrees:
    deadline, outputs = time.monotonic() + split.seconds, output_count(split.train)
    train = split.sample(max(_MOST_ROWS_BY_OUTPUTS / outputs, 20 * outputs))
    features, table = TreeFeatures.fit(train, _pairs(split) if split.is_member else None)
    settings, rounds = _settings(split, len(table), table.shape[1], outputs)
    objective, link, decoder = _objective(split, train)
    validation = split.validation
    if validation is not None and train.target.classes:
        validation = validation.take(np.flatnonzero(np.isin(validation.y, train.y)))

    def labels(rows: Dataset) -> np.ndarray:
        """A row for each booster: one for the classes, or one for each target."""
        if rows.target.classes:
            return np.searchsorted(np.unique(train.y), rows.y)[None]
        return decoder.encoded(rows.y).T

    learnt = [Rows(table, y, unit_weights(train)) for y in labels(train)]
    watched: list[Rows | None] = [None] * len(learnt)
    if validation:
        cells = features(validation.inputs)
        watched = [Rows(cells, y, unit_weights(validation)) for y in labels(validation)]
    trees, values, adds_to = [], [], []
    for target, rows in enumerate(zip(learnt, watched, strict=True)):
        own_deadline = share_of_time(deadline, len(learnt) - target, 1)
        own_trees, own_values = boost(settings | objective, rounds, *rows, own_deadline)
        trees += own_trees
        values += own_values
        adds_to.append(target + np.arange(len(own_trees)) % objective.get("num_class", 1))
    outputs_of_trees = np.concatenate(adds_to)
    if link == SOFTMAX and objective["objective"] == "binary":  # The first class has a logit of 0.
        outputs_of_trees += 1
    nodes, leaves = Nodes.of(trees)
    leaf_values = np.concatenate(values, dtype=np.float32)[leaves]
    rate = settings["learning_rate"]
    return BoostedTrees(features, nodes, leaf_values, outputs_of_trees, link, rate, decoder)


def _objective(split: TrainingSplit, train: Dataset) -> tuple[Settings, int, Decoder]:
    """LightGBM's objective, and the link and decoder that make predictions of its sums."""
    if train.target.task == "regression":
        name = "l1" if split.metric == "mae" else "l2"
        return {"objective": name}, IDENTITY, Decoder.of_values(train.y)
    if train.target.task == "multilabel":
        return {"objective": "binary"}, SIGMOID, Decoder.unchanged(train.y.shape[1])
    known = np.unique(train.y)
    if len(known) == 1:  # Only the class shares are left to predict.
        return {"objective": "l2"}, IDENTITY, Decoder.of_classes(split.train, known, evidence=0)
    decoder = Decoder.of_classes(train, known, len(train))
    if len(known) == 2:
        return {"objective": "binary"}, SOFTMAX, decoder
    return {"objective": "multiclass", "num_class": len(known)}, SOFTMAX, decoder


def _pairs(split: TrainingSplit) -> Pairs:
    train = split.sample(_PAIRING_ROWS)
    if len(train) < _FEWEST_PAIRING_ROWS or split.seconds < _SECONDS:
        return Pairs.none()
    (features, table), weights = TreeFeatures.fit(train), unit_weights(train)
    gains, residuals = np.zeros(table.shape[1]), []
    for y in few_outputs(train)[:, -_PAIRING_OUTPUTS:].T:
        left, gain = quick_fit(repeatable(split.seed, split.threads), Rows(table, y, weights))
        if weights is not None:
            left *= weights
        residuals.append((left - left.mean()) / (left.std() or 1))
        gains += gain
    ranking = features.numbers[np.argsort(-gains[: len(features.numbers)], kind="stable")]
    return Pairs.explaining(train.inputs.numbers, np.column_stack(residuals), ranking)


def _settings(split: TrainingSplit, rows: int, columns: int, outputs: int) -> tuple[Settings, int]:
    """LightGBM's settings, and the most rounds. Fewer rounds get a higher learning rate."""
    seconds = _SECONDS + (_MEMBER_SECONDS_A_ROW * rows if split.is_member else 0)
    seconds = min(seconds, split.seconds / 2)
    affordable = seconds / outputs / (_SECONDS_A_TREE + _SECONDS_A_CELL * rows * columns)
    affordable = max(affordable, FEWEST_ROUNDS)
    lowest = _MEMBER_RATE if split.is_member else _BASELINE_RATE
    rate = float(np.clip(_USUAL / affordable, lowest, _HIGHEST_RATE))
    length = float(np.clip(np.sqrt(rows) / 2, _USUAL, _LONGEST))
    if split.validation is None:
        length = _BLIND if split.chosen is None else _REFIT_GROWTH * split.chosen[0]
    settings = {
        "learning_rate": rate,
        # On few rows, a tree's time goes into scanning the bins of each leaf.
        "num_leaves": int(np.clip(np.sqrt(rows) / 2.5, 6, 31)),
        "max_bin": int(np.clip(rows // 10, 63, 255)),
        "max_depth": 10,
        "min_data_in_leaf": int(np.clip(rows // 100, min(3, 1 + rows // 20), 20)),
        "min_data_in_bin": 1,
        "feature_fraction": float(np.clip(_FEWEST_COLUMNS / columns, 0.5, 1)),
        "bagging_fraction": 0.8 if rows >= 20 else 1,
        "bagging_freq": 1,
        "lambda_l2": 1,
    }
    rounds = max(1, round(min(length / rate, affordable)))
    return settings | repeatable(split.seed, split.threads), rounds


LEARNER = FoldLearner("boosted_trees", fit, BoostedTrees, is_slow=True)
