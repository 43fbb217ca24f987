"""Gradient-boosted trees. LightGBM grows them, and they are kept as arrays."""

import re
import time
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.errors import InputError
from fitwright.evaluation.metrics import Predictions
from fitwright.features.levels import few_outputs
from fitwright.features.pairs import Pairs
from fitwright.features.trees import TreeFeatures
from fitwright.learners.fold_model import (
    IDENTITY,
    SIGMOID,
    SOFTMAX,
    Decoder,
    FoldLearner,
    FoldModel,
    TrainingSplit,
    has_one_class,
    linked,
    output_count,
    unit_weights,
)
from fitwright.learners.nodes import Nodes, Splits

_MOST_ROWS_BY_OUTPUTS = 1_000_000
_SECONDS_A_CELL, _SECONDS_A_TREE = 1e-9, 4e-4  # To grow a tree, on one core.
# A fold's allowance. Where the usual rounds would take longer, the learning rate rises.
_SECONDS, _MEMBER_SECONDS_A_ROW = 1.0, 4e-5
_PAIRING_ROWS, _FEWEST_PAIRING_ROWS = 6_000, 100
_QUICK = {"num_leaves": 8, "learning_rate": 0.3, "max_bin": 63, "min_data_in_leaf": 10}
_QUICK_ROUNDS = 30
_MEMBER_RATE, _BASELINE_RATE, _HIGHEST_RATE = 0.06, 0.1, 0.3
# Learning rate times rounds: at most, as a rule, without a gain before stopping, and unvalidated.
_LONGEST, _USUAL, _PATIENCE, _BLIND = 90, 30, 2.5, 8
_FEWEST_ROUNDS = 12
_FEWEST_COLUMNS = 5  # In a tree, or it could not find their interactions.
_REFIT_GROWTH = 1.15  # More rows bear more rounds.
_DEFAULT_LEFT, _BLANKS_ARE_NAN = 0b10, 0b1000  # Bits of LightGBM's `decision_type`.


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
    def chosen(self) -> float:
        return self.learning_rate * float(np.bincount(self.adds_to).max())

    @property
    def cost(self) -> float:
        return self.nodes.cost

    def predict(self, inputs: TableInputs, xp: ModuleType = np) -> Predictions:
        leaves = self.nodes.leaves(self.features(inputs, xp), xp)
        by_output = self.adds_to[:, None] == np.arange(self.adds_to.max() + 1)[None]
        outputs = xp.asarray(self.values)[leaves].astype(np.float64) @ by_output.astype(np.float64)
        return self.decoder(linked(outputs, self.link, xp))


class _Rows(NamedTuple):
    table: np.ndarray
    y: np.ndarray  # [rows, boosters]
    weights: np.ndarray | None


def fit(split: TrainingSplit) -> BoostedTrees:
    deadline, outputs = time.monotonic() + split.seconds, output_count(split.train)
    train, validation = (
        split.sample(max(_MOST_ROWS_BY_OUTPUTS / outputs, 20 * outputs)),
        split.validation,
    )
    features, table = TreeFeatures.fit(train, _pairs(split) if split.is_member else None)
    settings, rounds = _settings(split, len(table), table.shape[1], outputs)
    if has_one_class(train):  # Only the class shares are left to predict.
        link, decoder = IDENTITY, Decoder.of_classes(split.train, train.y[:1], evidence=0)
        known = train.y[:1]
    elif train.target.classes:
        known = np.unique(train.y)
        link, decoder = SOFTMAX, Decoder.of_classes(train, known, len(train))
        settings |= {"objective": "binary"}
        if len(known) > 2:
            settings |= {"objective": "multiclass", "num_class": len(known)}
    elif train.target.task == "multilabel":
        link, decoder = SIGMOID, Decoder.unchanged(outputs)
        settings |= {"objective": "binary"}
    else:
        link, decoder = IDENTITY, Decoder.of_values(train.y)
        settings |= {"objective": "l1" if split.metric == "mae" else "l2"}

    def labels(rows: Dataset) -> np.ndarray:
        if rows.target.classes:
            return np.searchsorted(known, rows.y)[:, None]
        return decoder.encoded(rows.y)

    watched = None
    if validation is not None and train.target.classes:
        validation = validation.take(np.flatnonzero(np.isin(validation.y, known)))
    if validation:
        watched = _Rows(features(validation.inputs), labels(validation), unit_weights(validation))
    learnt = _Rows(table, labels(train), unit_weights(train))
    trees, values, adds_to, count = [], [], [], learnt.y.shape[1]
    for target in range(count):
        own_deadline = time.monotonic() + (deadline - time.monotonic()) / (count - target)
        text = _boost(settings, rounds, learnt, watched, target, own_deadline)
        own_trees, own_values = _parsed(text)
        trees += own_trees
        values += own_values
        adds_to.append(target + np.arange(len(own_trees)) % settings.get("num_class", 1))
    outputs_of_trees = np.concatenate(adds_to)
    if link == SOFTMAX and len(known) == 2:  # The first class has a logit of 0.
        outputs_of_trees += 1
    nodes, leaves = Nodes.of(trees)
    leaf_values = np.concatenate(values, dtype=np.float32)[leaves]
    rate = settings["learning_rate"]
    return BoostedTrees(features, nodes, leaf_values, outputs_of_trees, link, rate, decoder)


def _pairs(split: TrainingSplit) -> Pairs:
    train, lightgbm = split.sample(_PAIRING_ROWS), _library()
    if len(train) < _FEWEST_PAIRING_ROWS or split.seconds < _SECONDS:
        return Pairs.none()
    (features, table), outputs = TreeFeatures.fit(train), few_outputs(train)[:, -3:]
    weights, settings = unit_weights(train), _QUICK | _repeatable(split)
    gains, residuals = np.zeros(table.shape[1]), []
    for y in outputs.T:
        quick = lightgbm.train(settings, lightgbm.Dataset(table, y, weight=weights), _QUICK_ROUNDS)
        gains += quick.feature_importance("gain")
        left = (y - quick.predict(table, num_threads=split.threads)) * (
            1 if weights is None else weights
        )
        residuals.append((left - left.mean()) / (left.std() or 1))
    ranking = features.numbers[np.argsort(-gains[: len(features.numbers)], kind="stable")]
    return Pairs.explaining(train.inputs.numbers, np.column_stack(residuals), ranking)


def _repeatable(split: TrainingSplit) -> dict[str, Any]:
    """With these, the number of threads changes no result."""
    return {
        "seed": split.seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": split.threads,
        "verbosity": -1,
    }


def _settings(
    split: TrainingSplit, rows: int, columns: int, outputs: int
) -> tuple[dict[str, Any], int]:
    """LightGBM's settings, and the most rounds. Fewer rounds get a higher learning rate."""
    seconds = _SECONDS + (_MEMBER_SECONDS_A_ROW * rows if split.is_member else 0)
    seconds = min(seconds, split.seconds / 2)
    affordable = seconds / outputs / (_SECONDS_A_TREE + _SECONDS_A_CELL * rows * columns)
    affordable = max(affordable, _FEWEST_ROUNDS)
    lowest = _MEMBER_RATE if split.is_member else _BASELINE_RATE
    rate = float(np.clip(_USUAL / affordable, lowest, _HIGHEST_RATE))
    length: float = _LONGEST
    if split.validation is None:
        length = _BLIND if split.chosen is None else _REFIT_GROWTH * split.chosen
    settings = {
        "learning_rate": rate,
        "num_leaves": 31,
        "max_depth": 10,
        "min_data_in_leaf": int(np.clip(rows // 100, min(3, 1 + rows // 20), 20)),
        "min_data_in_bin": 1,
        "feature_fraction": float(np.clip(_FEWEST_COLUMNS / columns, 0.5, 1)),
        "bagging_fraction": 0.8 if rows >= 20 else 1,
        "bagging_freq": 1,
        "lambda_l2": 1,
    }
    return settings | _repeatable(split), max(1, round(min(length / rate, affordable)))


def _boost(
    settings: dict[str, Any],
    rounds: int,
    learnt: _Rows,
    watched: _Rows | None,
    target: int,
    deadline: float,
) -> str:
    """The trees up to the best round, in LightGBM's text form."""
    lightgbm = _library()
    data = lightgbm.Dataset(
        learnt.table, learnt.y[:, target], weight=learnt.weights, params=settings
    )
    booster = lightgbm.Booster(settings, data)
    if watched is not None:
        booster.add_valid(
            data.create_valid(watched.table, watched.y[:, target], watched.weights), ""
        )
    best, lowest, patience = 0, np.inf, _PATIENCE / settings["learning_rate"]
    for done in range(1, rounds + 1):
        booster.update()
        loss = -done if watched is None else booster.eval_valid()[0][2]
        if loss < lowest:
            best, lowest = done, loss
        if done - best >= patience or (done >= _FEWEST_ROUNDS and time.monotonic() > deadline):
            break
    return booster.model_to_string(max(best, 1))


def _parsed(text: str) -> tuple[list[Splits], list[np.ndarray]]:
    """Each tree's splits and leaf values."""

    def arrays(name: str, dtype: type) -> list[np.ndarray]:
        return [np.array(it.split(), dtype) for it in re.findall(f"\n{name}=(.*)", text)]

    columns, lefts, rights, kinds = (
        arrays(name, np.int32)
        for name in ("split_feature", "left_child", "right_child", "decision_type")
    )
    thresholds = arrays("threshold", np.float64)
    # A column that had no blanks in training takes one for 0, which is its median.
    blanks_left = [
        np.where(kind & _BLANKS_ARE_NAN, kind & _DEFAULT_LEFT > 0, threshold >= 0)
        for kind, threshold in zip(kinds, thresholds, strict=True)
    ]
    trees = list(map(Splits, columns, thresholds, blanks_left, lefts, rights))
    return trees, arrays("leaf_value", np.float64)


def _library() -> ModuleType:
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            "LightGBM could not load its OpenMP library. On macOS, run `brew install libomp`; on "
            f"Debian or Ubuntu, install libgomp1. ({error!s:.200})"
        ) from None
    return lightgbm


LEARNER = FoldLearner("boosted_trees", fit, BoostedTrees, is_slow=True)
