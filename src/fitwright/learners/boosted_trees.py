"""Gradient-boosted trees: scikit-learn's while they are in memory, and arrays once stored."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.evaluation.calibration import softmax
from fitwright.evaluation.metrics import Predictions
from fitwright.features.standard import TREE_LEVELS, StandardFeatures
from fitwright.learners.fold_model import (
    Decoder,
    FoldLearner,
    FoldModel,
    TrainingSplit,
    has_one_class,
    output_count,
    unit_weights,
)
from fitwright.learners.tree import Nodes

_MOST_CELLS = 3_000_000
_MOST_ROWS_BY_OUTPUTS = 1_000_000
_MOST_TREES = 1_000

Booster: TypeAlias = HistGradientBoostingClassifier | HistGradientBoostingRegressor


@dataclass(frozen=True, eq=False)
class BoostedTrees(FoldModel):
    features: StandardFeatures
    nodes: Nodes
    values: np.ndarray  # [nodes]
    adds_to: np.ndarray  # [trees, outputs]: 1 for the output that each tree is part of.
    base: np.ndarray  # [outputs]
    gives_logits: bool
    decoder: Decoder

    def predict(self, inputs: TableInputs, xp: ModuleType = np) -> Predictions:
        leaves = self.nodes.leaves(self.features.for_trees(inputs, xp), xp)
        outputs = xp.asarray(self.values)[leaves] @ self.adds_to + self.base[None]
        return self.decoder(softmax(outputs, xp) if self.gives_logits else outputs)


@dataclass(frozen=True, eq=False)
class _InMemory(FoldModel):
    """scikit-learn predicts several times faster than `BoostedTrees`."""

    features: StandardFeatures
    boosters: list[Booster]  # One for the classes, or one for each target.
    decoder: Decoder

    def predict(self, inputs: TableInputs, xp: ModuleType = np) -> Predictions:
        table, first = self.features.for_trees(inputs), self.boosters[0]
        if isinstance(first, HistGradientBoostingClassifier):
            return self.decoder(first.predict_proba(table))
        return self.decoder(np.column_stack([it.predict(table) for it in self.boosters]))

    def portable(self) -> BoostedTrees:
        """scikit-learn has no public way to these trees, so the learners' test guards this."""
        gives_logits = isinstance(self.boosters[0], HistGradientBoostingClassifier)
        base = np.concatenate([it._baseline_prediction.ravel() for it in self.boosters])
        trees, outputs = [], list[int]()
        for number, booster in enumerate(self.boosters):
            for of_round in booster._predictors:
                trees += [(booster, tree) for tree in of_round]
                outputs += range(number, number + len(of_round))
        adds_to = np.eye(len(base))[outputs]
        if gives_logits and len(base) == 1:  # The first class has a logit of 0.
            base, adds_to = np.append(0, base), np.hstack([0 * adds_to, adds_to])
        values = np.concatenate([tree.nodes["value"] for _, tree in trees])
        nodes = _nodes(trees, self.features.is_category)
        return BoostedTrees(self.features, nodes, values, adds_to, base, gives_logits, self.decoder)


def fit(split: TrainingSplit) -> FoldModel:
    features, outputs, validation = split.features, output_count(split.train), split.validation
    rows = min(_MOST_CELLS / len(features.strongest), _MOST_ROWS_BY_OUTPUTS / outputs)
    train = split.sample(max(rows, 20 * outputs))
    if validation is not None and train.target.classes:
        known = np.flatnonzero(np.isin(validation.y, train.y))
        validation = validation.take(known) if len(known) else None
    trees = min(split.most_trees, _MOST_TREES)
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

    def boost(kind: type[Booster], y_of: Callable[[Dataset], np.ndarray]) -> Booster:
        stop = {}
        if validation is not None:
            stop = {
                "X_val": features.for_trees(validation.inputs),
                "y_val": y_of(validation),
                "sample_weight_val": unit_weights(validation),
            }
        return kind(**settings).fit(table, y_of(train), unit_weights(train), **stop)

    if has_one_class(train):  # The classifier needs two, and only the class shares are left.
        flat = boost(HistGradientBoostingRegressor, lambda rows: np.zeros(len(rows)))
        return _InMemory(features, [flat], Decoder.of_classes(split.train, train.y[:1], evidence=0))
    if train.target.classes:
        booster = boost(HistGradientBoostingClassifier, lambda rows: rows.y)
        return _InMemory(
            features, [booster], Decoder.of_classes(train, booster.classes_, len(train))
        )
    decoder = Decoder.of_values(train.y)

    def boost_target(target: int) -> Booster:
        return boost(HistGradientBoostingRegressor, lambda rows: decoder.encoded(rows.y)[:, target])

    return _InMemory(features, [boost_target(target) for target in range(outputs)], decoder)


def _nodes(trees: list[tuple[Booster, Any]], is_category: np.ndarray) -> Nodes:
    """A booster puts the categories first, and numbers each one's ranks as it met them."""
    sizes = [len(tree.nodes) for _, tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    nodes = np.concatenate([tree.nodes for _, tree in trees])
    own, root = np.arange(len(nodes)), np.repeat(roots, sizes)
    splits_levels = (nodes["is_categorical"] == 1) & (nodes["is_leaf"] == 0)
    sets = [
        _levels_going_left(booster, tree, node)
        for booster, tree in trees
        for node in tree.nodes[(tree.nodes["is_categorical"] == 1) & (tree.nodes["is_leaf"] == 0)]
    ]
    return Nodes(
        roots=roots.astype(np.int32),
        depth=int(nodes["depth"].max()),
        column=np.argsort(~is_category, kind="stable")[nodes["feature_idx"]].astype(np.int32),
        threshold=nodes["num_threshold"],
        blank_goes_left=nodes["missing_go_to_left"].astype(bool),
        left=np.where(nodes["is_leaf"], own, root + nodes["left"]).astype(np.int32),
        right=np.where(nodes["is_leaf"], own, root + nodes["right"]).astype(np.int32),
        level_set=np.where(splits_levels, np.cumsum(splits_levels) - 1, -1).astype(np.int32),
        goes_left=np.array(sets, bool).reshape(-1, TREE_LEVELS),
    )


def _levels_going_left(booster: Booster, tree: Any, node: np.void) -> np.ndarray:
    """A rank that training never saw goes where a blank would."""
    seen = booster._preprocessor["encoder"].categories_[node["feature_idx"]].astype(int)
    bitset = tree.raw_left_cat_bitsets[node["bitset_idx"]].astype("<u4")
    goes_left = np.full(TREE_LEVELS, bool(node["missing_go_to_left"]))
    goes_left[seen] = np.unpackbits(bitset.view(np.uint8), bitorder="little")[: len(seen)]
    return goes_left


LEARNER = FoldLearner("boosted_trees", fit, BoostedTrees, seconds_a_row=6e-6)
