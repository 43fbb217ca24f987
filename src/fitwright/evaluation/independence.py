"""Counting independent evidence: rows, groups, or periods of time that do not overlap."""

from dataclasses import dataclass

import numpy as np

from fitwright.dataset.dataset import Dataset
from fitwright.evaluation.metrics import Predictions

FEWEST = {"row": 10, "group": 8, "period": 6}  # For an interval.
FEWEST_MOMENTS = 30  # Fewer cannot show for how long errors stay alike.
_CORRELATION_TIMES_A_PERIOD = 1.5


@dataclass(frozen=True)
class Units:
    """What an interval resamples."""

    of_row: np.ndarray  # Numbered from 0 without gaps.
    noun: str
    worth: float  # The effective number of units.
    rows_worth: float  # The effective number of independent rows.
    limit: str = ""  # What keeps periods from being shorter: "memory", "moments" or "overlap".

    @property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    @property
    def enough(self) -> bool:
        return round(self.worth) >= FEWEST[self.noun]


def independent_units(dataset: Dataset, predicted: Predictions) -> Units:
    if dataset.groups is not None:
        return _groups(dataset, dataset.groups, predicted)
    if dataset.times is not None:
        return _periods(dataset, dataset.times, predicted)
    rows = np.arange(len(dataset))
    worth = _kish_count(rows, dataset.weights)
    return Units(rows, "row", worth, worth)


def _kish_count(units: np.ndarray, weights: np.ndarray | None) -> float:
    """Kish's effective sample size, which falls as weights become unequal."""
    mass = np.bincount(units, weights)
    return float(1 / np.square(mass / mass.sum()).sum())


def _groups(dataset: Dataset, groups: np.ndarray, predicted: Predictions) -> Units:
    units = np.unique(groups, return_inverse=True)[1]
    worth, design_effect = _kish_count(units, dataset.weights), 1.0
    for errors in _errors(dataset, predicted):
        errors = errors - errors.mean()
        if (total := errors @ errors) > 0:
            design_effect = max(design_effect, np.square(np.bincount(units, errors)).sum() / total)
    return Units(units, "group", worth, max(worth, len(dataset) / design_effect))


def _periods(dataset: Dataset, times: np.ndarray, predicted: Predictions) -> Units:
    """Periods that outlast both the errors' autocorrelation and a forecast's horizon."""
    _, moment_of_row, sizes = np.unique(times, return_inverse=True, return_counts=True)
    by_moment = (np.bincount(moment_of_row, it) / sizes for it in _errors(dataset, predicted))
    memories = list(map(_correlation_time, by_moment))
    limits = {"memory": len(sizes) / (_CORRELATION_TIMES_A_PERIOD * max(memories))}
    if len(sizes) < FEWEST_MOMENTS:
        limits["moments"] = len(sizes) * FEWEST["period"] / FEWEST_MOMENTS
    rows = len(times)
    if dataset.target_time is not None:  # Forecasts err together for as long as they overlap.
        limits["overlap"] = np.ptp(times) / (dataset.target_time - times).max()
        rows = len(np.unique(dataset.rows))  # Each value is forecast from several moments.
    if dataset.ends is not None:  # So do windows.
        limits["overlap"] = np.ptp(times) / max((dataset.ends - times).max(), 1)
    possible = min(limits.values())
    # A time that is too short is the plainer cause, so it is named before the errors' memory.
    limit = next((it for it in reversed(limits) if limits[it] < FEWEST["period"]), "")
    wanted = round((len(times) if dataset.target_time is None else len(sizes)) ** (1 / 3))
    count = max(int(min(possible, wanted)), FEWEST["period"])
    earlier = np.searchsorted(np.sort(times), times)
    units = np.unique(earlier * count // len(times), return_inverse=True)[1]
    worth = max(1, min(int(possible), units.max() + 1))
    return Units(units, "period", worth, max(worth, rows / np.mean(memories)), limit)


def _errors(dataset: Dataset, predicted: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """Each row's residual, and the size of its error. Rows can be alike in either."""
    if dataset.y.ndim == 2:
        residuals = dataset.y - predicted.reshape(dataset.y.shape)
        return residuals.mean(1), np.abs(residuals).mean(1)
    commonest = np.bincount(dataset.y.clip(0)).argmax()
    given = predicted[np.arange(len(dataset)), dataset.y.clip(0)]
    return (dataset.y == commonest) - predicted[:, commonest], 1 - given


def _correlation_time(series: np.ndarray) -> float:
    """How many neighbouring values count as one: the sum of the autocorrelations over all lags."""
    series = series - series.mean()
    if len(series) < 2 or not series @ series > 0:
        return 1.0
    covariances = np.fft.irfft(np.square(np.abs(np.fft.rfft(series, 2 * len(series)))))
    correlations = covariances[1 : len(series)] / covariances[0]
    summed = 1 + 2 * correlations[: np.argmax(correlations <= 0)].sum()
    # A short series hides its slow swings, but still shows them in the first lag.
    first = np.clip(correlations[0] + (1 + 3 * correlations[0]) / len(series), 0, 0.999)
    return float(max(summed, (1 + first) / (1 - first)))
