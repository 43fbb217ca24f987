"""Extremely randomised trees. Grown to single rows, they find what near copies of a row share."""

import time

import numpy as np

from fitwright.features.trees import TreeFeatures
from fitwright.learners.fold_model import (
    Decoder,
    FoldLearner,
    TrainingSplit,
    output_count,
    unit_weights,
)
from fitwright.learners.tree import MOST_DEPTH, Forest

_TREES, _TREES_AT_ONCE = 24, 8
_MOST_CELLS = 1_500_000
_FINEST_SHARE = 1 / 1500  # A node with fewer of the rows is not split. That bounds the file's size.
_USUAL_OUTPUTS = 30  # Every node holds a value for each, so more get fewer nodes.


def fit(split: TrainingSplit) -> Forest:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    deadline = time.monotonic() + split.seconds / 2
    train = split.sample(_MOST_CELLS / np.clip(split.train.inputs.table_width, 30, 200))
    features, table = TreeFeatures.fit(train, fills_blanks=True)
    kind = ExtraTreesClassifier if train.target.classes else ExtraTreesRegressor
    finest = _FINEST_SHARE * max(1, output_count(train) / _USUAL_OUTPUTS)
    columns = table.shape[1]
    model = kind(
        max_features=max(1, min(columns // 2, round(2 * columns**0.5))),
        max_depth=MOST_DEPTH,
        min_samples_split=max(2, round(len(train) * finest)),
        random_state=split.seed,
        warm_start=True,
    )
    decoder = Decoder.of_values(train.y.reshape(len(train), -1))
    y = train.y if train.target.classes else np.squeeze(decoder.encoded(train.y))
    for trees in range(_TREES_AT_ONCE, _TREES + 1, _TREES_AT_ONCE):
        model.set_params(n_estimators=trees).fit(table, y, unit_weights(train))
        if time.monotonic() > deadline:
            break
    if train.target.classes:
        decoder = Decoder.of_classes(train, model.classes_, evidence=trees)
    return Forest.of(features, model.estimators_, decoder)


LEARNER = FoldLearner("extra_trees", fit, Forest, is_slow=True)
