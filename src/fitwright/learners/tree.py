"""One decision tree, and the arrays in which any number of trees are stored."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fitwright.columns.inputs import TableInputs
from fitwright.evaluation.metrics import Predictions
from fitwright.features.standard import TREE_LEVELS, StandardFeatures
from fitwright.features.tensor import Tensor
from fitwright.learners.fold_model import (
    Decoder,
    FoldLearner,
    FoldModel,
    TrainingSplit,
    best_of,
    unit_weights,
)

_MOST_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Nodes:
    """Trees, one after another. A leaf is both of its own children."""

    roots: np.ndarray
    depth: int
    column: np.ndarray
    threshold: np.ndarray  # A number up to this goes left.
    blank_goes_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
    level_set: np.ndarray  # For a split of a category, its row of `goes_left`; otherwise -1.
    goes_left: np.ndarray  # [sets, TREE_LEVELS]

    def leaves(self, table: Tensor, xp: ModuleType) -> Any:
        """[rows, trees]: the leaf that each row reaches in each tree."""

        def of(array: np.ndarray, nodes: Tensor) -> Any:
            return xp.asarray(array)[nodes]

        nodes = np.tile(self.roots, (len(table), 1))
        starts = table.shape[1] * np.arange(len(table), dtype=np.int32)[:, None]
        for _ in range(self.depth):
            cells = table.ravel()[starts + of(self.column, nodes)]
            is_left = (cells <= of(self.threshold, nodes)) | (
                xp.isnan(cells) & of(self.blank_goes_left, nodes)
            )
            if self.goes_left.size:
                sets = of(self.level_set, nodes)
                place = xp.where(sets < 0, 0, sets * TREE_LEVELS + cells).astype(np.int32)
                is_left = (is_left & (sets < 0)) | (of(self.goes_left.ravel(), place) & (sets >= 0))
            nodes = xp.where(is_left, of(self.left, nodes), of(self.right, nodes))
        return nodes


@dataclass(frozen=True, eq=False)
class Tree(FoldModel):
    features: StandardFeatures
    nodes: Nodes
    values: np.ndarray  # [nodes, outputs]
    decoder: Decoder

    def predict(self, inputs: TableInputs, xp: ModuleType = np) -> Predictions:
        # scikit-learn's trees compare in single precision.
        table = self.features.for_trees(inputs, xp).astype(np.float32).astype(np.float64)
        return self.decoder(xp.asarray(self.values)[self.nodes.leaves(table, xp)[:, 0]])


def fit(split: TrainingSplit) -> Tree:
    features = split.features
    train = split.sample(_MOST_CELLS / len(features.strongest))
    table, weights = features.for_trees(train.inputs), unit_weights(train)

    def with_leaves_of(rows: int) -> Tree:
        settings = {"min_samples_leaf": rows, "max_depth": 40, "random_state": split.seed}
        if train.target.classes:
            model = DecisionTreeClassifier(**settings).fit(table, train.y, weights)
            decoder = Decoder.of_classes(train, model.classes_, evidence=2 * rows + 4)
        else:
            decoder = Decoder.of_values(train.y)
            model = DecisionTreeRegressor(**settings).fit(table, decoder.encoded(train.y), weights)
        values = model.tree_.value.reshape(model.tree_.node_count, -1)
        return Tree(features, _nodes(model), values, decoder)

    large = np.sqrt(len(train)) * 0.7
    sizes = [round(large), round(np.sqrt(large) / 2 + 0.5)]
    return best_of(with_leaves_of, sizes, split.validation)


def _nodes(model: DecisionTreeClassifier | DecisionTreeRegressor) -> Nodes:
    tree = model.tree_
    own, is_leaf = np.arange(tree.node_count), tree.children_left < 0
    return Nodes(
        roots=np.zeros(1, np.int32),
        depth=tree.max_depth,
        column=tree.feature.clip(0).astype(np.int32),
        threshold=tree.threshold,
        blank_goes_left=tree.missing_go_to_left.astype(bool),
        left=np.where(is_leaf, own, tree.children_left).astype(np.int32),
        right=np.where(is_leaf, own, tree.children_right).astype(np.int32),
        level_set=np.full(len(own), -1, np.int32),
        goes_left=np.zeros((0, TREE_LEVELS), bool),
    )


LEARNER = FoldLearner("tree", fit, Tree)
