"""95% bootstrap intervals that resample whole groups, or periods of time."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, chdtri, ndtr, stdtrit

from fitwright.dataset.dataset import Dataset
from fitwright.evaluation.independence import Units, independent_units
from fitwright.evaluation.metrics import ByCounts, Metric, Predictions

TAIL = 0.025
_MOST_DRAWS, _FEWEST_DRAWS = 1000, 200
_CELLS_DRAWN = 40_000_000  # Large test sets get fewer draws; their intervals are narrow anyway.
_CELLS_AT_ONCE = 12_000  # Few enough to stay in the processor's cache.
_MOST_UNITS = 5_000  # Beyond this, units are pooled at random, which keeps the variance.
_JACKKNIFE_PARTS = 50
_FEW_TRIALS, _FEW_ROWS = 30, 80
_FEWEST_OF_A_CLASS = 4
_COST_OF_A_MISS = {"log_loss": 2.0, "brier": 0.7}  # Of a row that is wrong with confidence.


@dataclass(frozen=True)
class Interval:
    """`low` and `high` are NaN where the independent rows, groups or periods are too few."""

    score: float
    low: float
    high: float

    def widened_to(self, low: float, high: float) -> "Interval":
        """An absent interval stays absent."""
        return Interval(
            self.score, *map(float, (np.minimum(self.low, low), np.maximum(self.high, high)))
        )


def interval(
    metric: Metric, dataset: Dataset, predicted: Predictions, threshold: float | None, seed: int
) -> Interval:
    score = metric.resampler(dataset.y, predicted, dataset.weights, dataset.target, threshold)
    units = independent_units(dataset, predicted)
    perfect = metric.perfect if metric.is_built_in and not metric.is_share else None
    found = _small_sample_interval(score, units, predicted.size, seed, TAIL, perfect)
    if np.isnan(found.low):
        return found
    if metric.is_share:
        return _at_least_binomial(found, metric, dataset, units)
    if metric.is_built_in and units.rows_worth <= _FEW_ROWS:
        return _with_rare_errors(found, metric, units.rows_worth)
    return found


def paired_interval(
    metric: Metric,
    dataset: Dataset,
    predicted_a: Predictions,
    predicted_b: Predictions,
    threshold_a: float | None = None,
    threshold_b: float | None = None,
    *,
    seed: int,
    tail: float = TAIL,
    rough: bool = False,
) -> Interval:
    """The error of a minus the error of b, both scored on the same resamples.

    A `rough` interval is given however few the units are. It guides choices, and is never shown.
    """
    a = metric.resampler(dataset.y, predicted_a, dataset.weights, dataset.target, threshold_a)
    b = metric.resampler(dataset.y, predicted_b, dataset.weights, dataset.target, threshold_b)
    sign = -1 if metric.higher_is_better else 1
    units = independent_units(dataset, predicted_a)
    find = _bootstrap if rough else _small_sample_interval
    return find(lambda counts: sign * (a(counts) - b(counts)), units, predicted_a.size, seed, tail)


def _small_sample_interval(
    statistic: ByCounts,
    units: Units,
    cells: int,
    seed: int,
    tail: float,
    perfect: float | None = None,
) -> Interval:
    """The bootstrap, absent for too few units and widened for few. `perfect` bounds it."""
    if not units.enough:
        return Interval(float(statistic(np.ones((1, len(units.of_row))))[0]), np.nan, np.nan)
    found = _bootstrap(statistic, units, cells, seed, tail)
    if units.count > _JACKKNIFE_PARTS:
        return found
    # Resamples of a few units miss the tails, so the jackknife's t interval is covered too.
    without, freedom = _leaving_out(statistic, units.of_row), units.worth - 1
    with np.errstate(invalid="ignore"):
        reach = stdtrit(freedom, [tail, 1 - tail]) * np.sqrt((units.count - 1) * without.var())
    if perfect is not None and (error := found.score - perfect):  # On the error's logarithm.
        reach = np.sort(error * np.expm1(np.minimum(reach / abs(error), 3)))
    return found.widened_to(*(found.score + reach))  # Absent if the score rests on one unit.


def _bootstrap(statistic: ByCounts, units: Units, cells: int, seed: int, tail: float) -> Interval:
    rng, of_row = np.random.default_rng(seed), units.of_row
    observed = float(statistic(np.ones((1, len(of_row))))[0])
    if units.count > _MOST_UNITS:
        of_row = (rng.permutation(units.count) % _MOST_UNITS)[of_row]
    count = of_row.max() + 1
    if count < 2 or np.isnan(observed):
        return Interval(observed, np.nan, np.nan)

    def resample(at_once: int) -> np.ndarray:
        drawn = rng.integers(count, size=(at_once, count)) + count * np.arange(at_once)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        return statistic(counts.astype(np.float64).take(of_row, axis=1))

    wanted = int(np.clip(_CELLS_DRAWN // cells, _FEWEST_DRAWS, _MOST_DRAWS))
    batch = max(1, _CELLS_AT_ONCE // len(of_row))
    draws = np.concatenate([resample(min(batch, wanted - at)) for at in range(0, wanted, batch)])
    if not len(draws := draws[np.isfinite(draws)]):
        return Interval(observed, np.nan, np.nan)

    # Plain percentiles cover too seldom with few units. Widen them as Student's t would, and lean
    # them with the skew as BCa does, whose two corrections are equal for a statistic like a mean.
    without = _leaving_out(statistic, rng.permutation(count)[of_row] % _JACKKNIFE_PARTS)
    skew, kurtosis = _skew_and_kurtosis(without)
    freedom = 2 / (2 / (count - 1) + kurtosis)  # Satterthwaite's: heavy tails blur the variance.
    z = skew + np.sqrt(count / (count - 1)) * stdtrit(freedom, [tail, 1 - tail])
    low, high = np.quantile(draws, ndtr(skew + z / np.maximum(1 - skew * z, 1e-9))).tolist()
    return Interval(observed, min(low, observed), max(high, observed))


def _leaving_out(statistic: ByCounts, parts: np.ndarray) -> np.ndarray:
    """The jackknife: the statistic without each part in turn."""
    each = np.arange(parts.max() + 1)
    batches = np.array_split(each, min(len(each), 1 + len(each) * len(parts) // _CELLS_AT_ONCE))
    return np.concatenate([statistic(1.0 * (parts != batch[:, None])) for batch in batches])


def _skew_and_kurtosis(without: np.ndarray) -> tuple[float, float]:
    """BCa's acceleration and the excess kurtosis, from the jackknife."""
    if not np.isfinite(without).all() or not np.ptp(without):
        return 0.0, 0.0
    influence = (without.mean() - without) / np.ptp(without)
    influence /= np.linalg.norm(influence)
    kurtosis = (influence**4).sum() - 3 / (len(without) + 2)
    return float((influence**3).sum() / 6), max(0.0, kurtosis)


def _at_least_binomial(found: Interval, metric: Metric, dataset: Dataset, units: Units) -> Interval:
    """With few rows, or with no mistakes, widen to the exact binomial interval."""
    trials = _trials(metric, dataset)
    if trials < _FEWEST_OF_A_CLASS:
        return Interval(found.score, np.nan, np.nan)
    no_mistakes = found.low == found.high
    # Nothing shows how alike the rows of a group would err.
    if no_mistakes and units.noun == "group":
        trials = min(trials, units.worth)
    else:
        trials *= units.rows_worth / len(dataset)
    if trials < _FEW_TRIALS or no_mistakes:
        hits = found.score * trials
        low = betaincinv(hits, trials - hits + 1, TAIL) if hits > 0 else 0
        high = betaincinv(hits + 1, trials - hits, 1 - TAIL) if hits < trials else 1
        found = found.widened_to(low, high)
    return Interval(found.score, max(found.low, 0.0), min(found.high, 1.0))


def _trials(metric: Metric, dataset: Dataset) -> float:
    """The effective number of binomial trials. For all but accuracy, rare classes limit it."""
    if metric.name == "accuracy":
        return len(dataset)
    if dataset.y.ndim == 2:
        sizes = np.array([dataset.y.any(1).sum(), (~dataset.y.all(1)).sum()])
    else:
        sizes = np.unique(dataset.y, return_counts=True)[1]
    if len(sizes) > 2:
        return len(sizes) ** 2 / (1 / sizes).sum()
    if sizes.min() >= _FEWEST_OF_A_CLASS and metric.name in ("roc_auc", "balanced_accuracy"):
        return 3 / (1 / sizes).sum()
    return sizes.min()


def _with_rare_errors(found: Interval, metric: Metric, rows: float) -> Interval:
    """Widen the interval, since a few rows may miss the rare large errors that new rows have."""
    if metric.name in _COST_OF_A_MISS:
        return found.widened_to(found.low, found.high + _COST_OF_A_MISS[metric.name] / rows)
    # The chi-squared bounds of a variance. Above, as if errors had twice a normal one's tails.
    freedom = np.array([rows, rows / (1 if metric.name == "mae" else 2)])
    factors = freedom / chdtri(freedom, [TAIL, 1 - TAIL])
    if metric.name != "r2":
        factors = np.sqrt(factors)
    return found.widened_to(*np.sort(metric.perfect + (found.score - metric.perfect) * factors))
