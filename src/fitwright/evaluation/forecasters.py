"""The baselines of a forecast that are not a table's learners."""

from collections.abc import Callable

import numpy as np
from sklearn.linear_model import Ridge

from fitwright.data.dataset import Dataset
from fitwright.data.inputs import Inputs, Sequences
from fitwright.data.signals import summaries
from fitwright.evaluation.features import Features
from fitwright.evaluation.learners import Predict, best_of
from fitwright.evaluation.metrics import Predictions

_PENALTIES = [10, 1_000, 30_000]
_LEVELS = 500
_MOST_CELLS, _FEWEST_WINDOWS, _SEASON_ROWS = 4_000_000, 2_000, 5_000


def _sequences(inputs: Inputs) -> tuple[Sequences, np.ndarray]:
    assert isinstance(inputs.signals, Sequences) and inputs.signals.place is not None
    return inputs.signals, inputs.signals.place


def _repeating(season: int) -> Predict:
    def predict(inputs: Inputs) -> Predictions:
        sequences, ahead = _sequences(inputs)
        _, windows, own = summaries.target_windows(sequences)
        return summaries.seasonal(windows, own, ahead, season)

    return predict


def last_value(train: Dataset, judge: Dataset | None) -> Predict:
    return _repeating(1)


def seasonal(train: Dataset, judge: Dataset | None) -> Predict:
    """The calendar's season; or, where the window holds none, the period that fits best."""
    assert train.schema.form and train.schema.form.outlook
    season, (window,) = train.schema.form.outlook.season, train.schema.form.size
    if season and season <= window:
        return _repeating(season)
    sample = train.take(np.arange(0, len(train), len(train) // _SEASON_ROWS + 1))
    sequences, ahead = _sequences(sample.inputs)
    _, windows, own = summaries.target_windows(sequences)

    def miss(period: int) -> float:
        return np.square(summaries.seasonal(windows, own, ahead, period) - sample.y).sum()

    return _repeating(min(range(min(2, window), window + 1), key=miss))


def linear(train: Dataset, judge: Dataset | None) -> Predict:
    """A ridge regression on the window, with its own weights for each step ahead."""
    assert train.schema.form and train.schema.form.outlook
    horizon, (window,) = train.schema.form.outlook.horizon, train.schema.form.size
    most = max(_MOST_CELLS // (window + horizon + 100), _FEWEST_WINDOWS)
    example = _sequences(train.inputs)[0].example
    rank = (np.cumsum(np.bincount(example) > 0) - 1)[example]
    train = train.take(np.flatnonzero(rank % (rank.max() // most + 1) == 0))
    table, own = _windows(train.inputs)
    # Where a step ahead is blank, the window's other steps stand in for it.
    totals = np.zeros((len(table), train.y.shape[1]))
    np.add.at(totals, own, train.y)
    y = np.repeat((totals / np.bincount(own)[:, None])[:, None], horizon, axis=1)
    y[own, _sequences(train.inputs)[1]] = train.y
    weights = (
        None
        if train.weights is None
        else np.bincount(own, train.weights / train.weights.mean()) / np.bincount(own)
    )
    features = Features.of_all(train.schema, table)
    matrix = features.for_linear(table, _LEVELS)

    def fit(penalty: int) -> Predict:
        model = Ridge(penalty * len(table) / 20_000).fit(matrix, y.reshape(len(y), -1), weights)

        def predict(inputs: Inputs) -> Predictions:
            rows, own = _windows(inputs)
            values = model.predict(features.for_linear(rows, _LEVELS))
            return values.reshape(len(rows), horizon, -1)[own, _sequences(inputs)[1]]

        return predict

    return best_of(fit, _PENALTIES, judge)


def _windows(inputs: Inputs) -> tuple[Inputs, np.ndarray]:
    sequences = _sequences(inputs)[0]
    used, windows, own = summaries.target_windows(sequences)
    return summaries.of_windows(sequences, used, windows), own


FORECASTERS: dict[str, Callable[[Dataset, Dataset | None], Predict]] = {
    learner.__name__: learner for learner in (last_value, seasonal, linear)
}
