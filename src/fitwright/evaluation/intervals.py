"""95% bootstrap intervals that resample whole groups, or blocks of time."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from fitwright.data.dataset import Dataset
from fitwright.evaluation.metrics import ByCounts, Metric, Predictions

TAIL = 0.025
_MOST_DRAWS, _FEWEST_DRAWS = 1000, 200
_CELLS_DRAWN = 40_000_000  # Large test sets get fewer draws; their intervals are narrow anyway.
_CELLS_AT_ONCE = 12_000  # Few enough to stay in the processor's cache.
_MOST_UNITS = 5_000  # Beyond this, units are pooled at random, which keeps the variance.
_FEWEST_BLOCKS = 6
_JACKKNIFE_PARTS = 50


@dataclass(frozen=True)
class Interval:
    """`low` and `high` are NaN where there is no telling, as with a single group."""

    score: float
    low: float
    high: float


def interval(
    metric: Metric, dataset: Dataset, predicted: Predictions, threshold: float | None, seed: int
) -> Interval:
    score = metric.resampler(dataset.y, predicted, dataset.weights, dataset.target, threshold)
    result = _bootstrap(score, dataset, predicted, seed)
    if metric.is_share and result.low == result.high == metric.perfect:
        # No resample of flawless rows has a flaw. Use the exact bound for n successes in n.
        flaw = 1 - TAIL ** (1 / _trials(metric, dataset))
        low, high = (1 - flaw, 1.0) if metric.higher_is_better else (0.0, flaw)
        return Interval(result.score, low, high)
    return result


def paired_interval(
    metric: Metric,
    dataset: Dataset,
    predicted_a: Predictions,
    predicted_b: Predictions,
    threshold_a: float | None = None,
    threshold_b: float | None = None,
    *,
    seed: int,
) -> Interval:
    """The error of a minus the error of b, both scored on the same resamples."""
    a = metric.resampler(dataset.y, predicted_a, dataset.weights, dataset.target, threshold_a)
    b = metric.resampler(dataset.y, predicted_b, dataset.weights, dataset.target, threshold_b)
    sign = -1 if metric.higher_is_better else 1
    return _bootstrap(lambda counts: sign * (a(counts) - b(counts)), dataset, predicted_a, seed)


def _bootstrap(
    statistic: ByCounts, dataset: Dataset, predicted: Predictions, seed: int
) -> Interval:
    rng = np.random.default_rng(seed)
    observed = float(statistic(np.ones((1, len(dataset))))[0])
    units = _independent_units(dataset)
    if units.max() >= _MOST_UNITS:
        units = (rng.permutation(units.max() + 1) % _MOST_UNITS)[units]
    count = units.max() + 1
    if count < 2 or np.isnan(observed):
        return Interval(observed, np.nan, np.nan)

    def resample(at_once: int) -> np.ndarray:
        drawn = rng.integers(count, size=(at_once, count)) + count * np.arange(at_once)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        return statistic(counts.astype(np.float64).take(units, axis=1))

    wanted = int(np.clip(_CELLS_DRAWN // predicted.size, _FEWEST_DRAWS, _MOST_DRAWS))
    batch = max(1, _CELLS_AT_ONCE // len(units))
    draws = np.concatenate([resample(min(batch, wanted - at)) for at in range(0, wanted, batch)])
    if not len(draws := draws[np.isfinite(draws)]):
        return Interval(observed, np.nan, np.nan)
    # Plain percentiles cover too seldom with few units. Widen them as Student's t would, and lean
    # them with the skew as BCa does, whose two corrections are equal for a statistic like a mean.
    skew, tails = _shape(statistic, rng.permutation(count)[units] % _JACKKNIFE_PARTS)
    freedom = 2 / (2 / (count - 1) + tails)  # Satterthwaite's: heavy tails blur the variance.
    z = skew + np.sqrt(count / (count - 1)) * stdtrit(freedom, [TAIL, 1 - TAIL])
    low, high = np.quantile(draws, ndtr(skew + z / np.maximum(1 - skew * z, 1e-9))).tolist()
    return Interval(observed, min(low, observed), max(high, observed))


def _shape(statistic: ByCounts, parts: np.ndarray) -> tuple[float, float]:
    """BCa's acceleration and the excess kurtosis, from leaving out each part in turn."""
    each = np.arange(parts.max() + 1)
    batches = np.array_split(each, min(len(each), 1 + len(each) * len(parts) // _CELLS_AT_ONCE))
    without = np.concatenate([statistic(1.0 * (parts != batch[:, None])) for batch in batches])
    if not np.isfinite(without).all() or not np.ptp(without):
        return 0.0, 0.0
    influence = (without.mean() - without) / np.ptp(without)
    influence /= np.linalg.norm(influence)
    return float((influence**3).sum() / 6), max(0.0, (influence**4).sum() - 3 / (len(each) + 2))


def _independent_units(dataset: Dataset) -> np.ndarray:
    """Each row's group, its block of time, or itself; numbered from 0 without gaps."""
    if dataset.groups is not None:
        units = dataset.groups
    elif dataset.times is not None:
        earlier = np.searchsorted(np.sort(dataset.times), dataset.times)
        blocks = max(_FEWEST_BLOCKS, round(len(dataset) ** (1 / 3)))
        if dataset.due is not None:  # Forecasts err together for as long as they overlap.
            apart = np.ptp(dataset.times) / (dataset.due - dataset.times).max()
            usual = max(_FEWEST_BLOCKS, round(len(np.unique(dataset.times)) ** (1 / 3)))
            blocks = int(np.clip(apart, 2, usual))
        units = earlier * blocks // len(dataset)
    else:
        return np.arange(len(dataset))
    return np.unique(units, return_inverse=True)[1]


def _trials(metric: Metric, dataset: Dataset) -> int:
    """Independent chances to err. For all but accuracy, the rarest class sets them."""
    units = _independent_units(dataset)
    if metric.name == "accuracy":
        return int(units.max() + 1)
    return min(len(np.unique(units[dataset.y == label])) for label in np.unique(dataset.y))
