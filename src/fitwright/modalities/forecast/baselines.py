"""The baselines of a forecast that are not a table's learners."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np
from sklearn.linear_model import Ridge

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.evaluation.metrics import Predictions
from fitwright.features.standard import StandardFeatures
from fitwright.learners.fold_model import FoldModel, best_of
from fitwright.learners.folds import Yardstick
from fitwright.modalities.forecast.inputs import (
    ForecastInputs,
    of_windows,
    same_season,
    target_windows,
)

_PENALTIES = [10, 1_000, 30_000]
_LEVELS = 500
_MOST_CELLS, _FEWEST_WINDOWS, _SEASON_ROWS = 4_000_000, 2_000, 5_000


@dataclass(frozen=True)
class _Repeating(FoldModel):
    reads_table = False
    season: int

    def predict(self, inputs: ForecastInputs, xp: ModuleType = np) -> Predictions:
        _, windows, own = target_windows(inputs)
        return same_season(windows, own, inputs.place, self.season)


@dataclass(frozen=True)
class _WindowRidge(FoldModel):
    reads_table = False
    features: StandardFeatures
    ridge: Ridge

    def predict(self, inputs: ForecastInputs, xp: ModuleType = np) -> Predictions:
        rows, own = _windows(inputs)
        values = self.ridge.predict(self.features.for_linear(rows, _LEVELS))
        return values.reshape(len(rows), inputs.forecast.horizon, -1)[own, inputs.place]


def last_value(train: Dataset[ForecastInputs], validation: Dataset | None) -> FoldModel:
    return _Repeating(1)


def seasonal(train: Dataset[ForecastInputs], validation: Dataset | None) -> FoldModel:
    """The calendar's season; or, where the window holds none, the period that fits best."""
    season, window = train.inputs.forecast.season, train.inputs.window
    if season and season <= window:
        return _Repeating(season)
    sample = train.take(np.arange(0, len(train), len(train) // _SEASON_ROWS + 1))
    _, windows, own = target_windows(sample.inputs)

    def miss(period: int) -> float:
        return np.square(same_season(windows, own, sample.inputs.place, period) - sample.y).sum()

    return _Repeating(min(range(min(2, window), window + 1), key=miss))


def linear(train: Dataset[ForecastInputs], validation: Dataset | None) -> FoldModel:
    """A ridge regression on the window, with its own weights for each step ahead."""
    horizon, window = train.inputs.forecast.horizon, train.inputs.window
    most = max(_MOST_CELLS // (window + horizon + 100), _FEWEST_WINDOWS)
    example = train.inputs.example
    rank = (np.cumsum(np.bincount(example) > 0) - 1)[example]
    train = train.take(np.flatnonzero(rank % (rank.max() // most + 1) == 0))
    table, own = _windows(train.inputs)
    # Where a step ahead is blank, the window's other steps stand in for it.
    totals = np.zeros((len(table), train.y.shape[1]))
    np.add.at(totals, own, train.y)
    y = np.repeat((totals / np.bincount(own)[:, None])[:, None], horizon, axis=1)
    y[own, train.inputs.place] = train.y
    weights = (
        None
        if train.weights is None
        else np.bincount(own, train.weights / train.weights.mean()) / np.bincount(own)
    )
    features = StandardFeatures.of_all(train.schema, table)
    matrix = features.for_linear(table, _LEVELS)

    def fit(penalty: int) -> FoldModel:
        ridge = Ridge(penalty * len(table) / 20_000).fit(matrix, y.reshape(len(y), -1), weights)
        return _WindowRidge(features, ridge)

    return best_of(fit, _PENALTIES, validation)


def _windows(inputs: ForecastInputs) -> tuple[TableInputs, np.ndarray]:
    used, windows, own = target_windows(inputs)
    return of_windows(inputs, used, windows), own


FORECASTERS: dict[str, Yardstick] = {
    learner.__name__: learner for learner in (last_value, seasonal, linear)
}
