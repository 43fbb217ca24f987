"""The mean, or the class shares, whatever the inputs."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from fitwright.columns.inputs import Inputs
from fitwright.evaluation.metrics import Predictions
from fitwright.learners.fold_model import FoldLearner, FoldModel, TrainingSplit, class_shares


@dataclass(frozen=True, eq=False)
class Constant(FoldModel):
    reads_table = False
    usual: np.ndarray

    def predict(self, inputs: Inputs, xp: ModuleType = np) -> Predictions:
        return np.tile(self.usual, (len(inputs), 1))


def fit(split: TrainingSplit) -> Constant:
    train = split.train
    if train.target.classes:
        return Constant(class_shares(train))
    return Constant(np.average(train.y, 0, train.weights))


LEARNER = FoldLearner("constant", fit, Constant)
