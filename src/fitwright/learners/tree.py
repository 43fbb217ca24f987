"""One decision tree, and the mean of any number of scikit-learn's trees as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Self

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.evaluation.metrics import Predictions
from fitwright.features.trees import TreeFeatures
from fitwright.learners.fold_model import (
    Decoder,
    FoldLearner,
    FoldModel,
    TrainingSplit,
    best_of,
    unit_weights,
)
from fitwright.learners.nodes import Nodes, Splits

if TYPE_CHECKING:
    from sklearn.tree import BaseDecisionTree

_MOST_CELLS = 1_000_000
MOST_DEPTH = 32


@dataclass(frozen=True, eq=False)
class Forest(FoldModel):
    features: TreeFeatures
    nodes: Nodes
    answers: np.ndarray  # [nodes]: each leaf's row of `values`. Many leaves share one.
    values: np.ndarray  # [answers, outputs]
    decoder: Decoder

    @classmethod
    def of(
        cls, features: TreeFeatures, trees: Sequence["BaseDecisionTree"], decoder: Decoder
    ) -> Self:
        nodes, leaves = Nodes.of([_splits(tree) for tree in trees])
        values = np.concatenate([it.tree_.value[it.tree_.children_left < 0] for it in trees])
        values = values.reshape(len(values), -1).astype(np.float32)
        as_bytes = values.view(f"V{values[0].nbytes}")[:, 0]  # Far quicker to sort than rows.
        _, firsts, answers = np.unique(as_bytes, return_index=True, return_inverse=True)
        return cls(features, nodes, answers[leaves].astype(np.int32), values[firsts], decoder)

    @property
    def cost(self) -> float:
        return self.nodes.cost

    def predict(self, inputs: TableInputs, xp: ModuleType = np) -> Predictions:
        answers = xp.asarray(self.answers)[self.nodes.leaves(self.features(inputs, xp), xp)]
        means = xp.asarray(self.values)[answers].mean(axis=1, dtype=np.float64)
        return self.decoder(means)


def fit(split: TrainingSplit) -> Forest:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    train = split.sample(_MOST_CELLS / min(split.train.inputs.table_width, 200))
    (features, table), weights = TreeFeatures.fit(train), unit_weights(train)

    def with_leaves_of(rows: int) -> Forest:
        settings = {"min_samples_leaf": rows, "max_depth": MOST_DEPTH, "random_state": split.seed}
        if train.target.classes:
            model = DecisionTreeClassifier(**settings).fit(table, train.y, weights)
            decoder = Decoder.of_classes(train, model.classes_, evidence=2 * rows + 4)
        else:
            decoder = Decoder.of_values(train.y)
            model = DecisionTreeRegressor(**settings).fit(table, decoder.encoded(train.y), weights)
        return Forest.of(features, [model], decoder)

    large = np.sqrt(len(train)) * 0.7
    sizes = [round(large), round(np.sqrt(large) / 2 + 0.5), round(3 * large)]
    return best_of(with_leaves_of, sizes, split.validation)


def _splits(model: "BaseDecisionTree") -> Splits:
    tree = model.tree_
    is_split = tree.children_left >= 0
    numbers = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split))
    return Splits(
        column=tree.feature[is_split],
        threshold=tree.threshold[is_split],
        blank_goes_left=tree.missing_go_to_left[is_split].astype(bool),
        left=numbers[tree.children_left[is_split]],
        right=numbers[tree.children_right[is_split]],
    )


LEARNER = FoldLearner("tree", fit, Forest)
