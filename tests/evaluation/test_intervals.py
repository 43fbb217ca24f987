from dataclasses import replace

import numpy as np
import pytest
from made_tables import dataset, table
from scipy import stats
from scipy.signal import lfilter

from fitwright.evaluation.intervals import interval, paired_interval
from fitwright.evaluation.metrics import METRICS

BINARY, AMOUNTS = dataset(table()), dataset(table(task="regression"))
GAP = 1.2  # Between the two classes' scores, which are normal with unit variance.
TRUE_SCORES = {
    "roc_auc": stats.norm.cdf(GAP / np.sqrt(2)),
    "accuracy": stats.norm.cdf(GAP / 2),
    "log_loss": stats.norm(GAP / 2).expect(lambda score: np.logaddexp(0, -GAP * score)),
    "rmse": 1.0,
}


def simulate(name, structure, rng):
    """Test rows and predictions whose true score is known. Noise has unit variance."""
    rows = 600 if structure == "times" else 160
    noise, labels, roles = rng.normal(size=rows), rng.integers(2, size=rows), {}
    if structure == "groups":
        groups = np.repeat(np.arange(rows // 4), 4)
        noise, labels = 0.9 * noise[groups] + np.sqrt(0.19) * rng.normal(size=rows), labels[groups]
        roles = {"groups": groups}
    if structure == "times":
        noise, roles = lfilter([0.6], [1, -0.8], noise), {"times": np.arange(rows, dtype=float)}
    if name == "rmse":
        return replace(AMOUNTS, y=noise[:, None], **roles), np.zeros((rows, 1))
    chance = 1 / (1 + np.exp(-GAP * (GAP * (labels - 0.5) + noise)))
    return replace(BINARY, y=labels, **roles), np.column_stack([1 - chance, chance])


@pytest.mark.parametrize(
    ("name", "structure"),
    [(name, structure) for name in TRUE_SCORES for structure in ("rows", "groups")]
    + [("rmse", "times")],
)
def test_the_interval_covers_the_true_score_of_200_data_sets(name, structure):
    rng, covered = np.random.default_rng(0), 0
    for seed in range(200):
        found = interval(METRICS[name], *simulate(name, structure, rng), None, seed)
        covered += found.low <= TRUE_SCORES[name] <= found.high
    print(f"{name} by {structure}: {covered / 200:.1%}")
    assert 0.91 <= covered / 200 <= 0.99


def test_pairing_sees_a_small_steady_gain_in_either_direction_of_metric():
    y = AMOUNTS.y
    errors = np.random.default_rng(0).normal(size=y.shape)
    for metric in (METRICS["rmse"], METRICS["r2"]):
        better, worse = y + errors, y + 1.01 * errors
        paired = paired_interval(metric, AMOUNTS, better, worse, seed=0)
        alone = interval(metric, AMOUNTS, better, None, 0)
        assert paired.low < paired.score < paired.high < 0
        assert alone.high - alone.low > 5 * abs(paired.score)


def test_a_flawless_small_test_is_not_called_certain():
    few = BINARY.take(np.arange(20))
    found = interval(METRICS["accuracy"], few, np.eye(2)[few.y], None, 0)
    assert (found.score, found.high) == (1, 1)
    assert found.low == pytest.approx(stats.binomtest(20, 20).proportion_ci().low)


def test_one_group_gives_a_score_and_no_interval():
    lone = replace(AMOUNTS, groups=np.zeros(len(AMOUNTS), int))
    found = interval(METRICS["mae"], lone, lone.y + 1, None, 0)
    assert found.score == pytest.approx(1)
    assert np.isnan([found.low, found.high]).all()


def test_pooling_many_rows_keeps_the_width():
    errors = np.random.default_rng(0).exponential(size=(30_000, 1))
    found = interval(METRICS["mae"], replace(AMOUNTS, y=errors), 0 * errors, None, 0)
    assert found.high - found.low == pytest.approx(2 * 1.96 / np.sqrt(30_000), rel=0.1)
