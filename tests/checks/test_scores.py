"""The verdict on the test rows: every baseline counts, and so does the amount of evidence."""

from dataclasses import replace

import numpy as np
import pytest
from made_tables import dataset, table

from fitwright.checks.scores import Standing, check_baselines, check_interval, check_selection_gap
from fitwright.evaluation.intervals import Interval, interval
from fitwright.evaluation.metrics import METRICS
from fitwright.recipe.keys import build
from fitwright.report.summary import plain
from fitwright.report.verdict import _versus

ROWS, RMSE = dataset(table(300, "regression")), METRICS["rmse"]


def judged(ours, rows=ROWS, seed=0, **theirs):
    """Each model is the truth plus noise of the given size. The first was best in validation."""
    rng = np.random.default_rng(seed)
    noisy = [(rows.y + rng.normal(0, it, rows.y.shape), None) for it in (ours, *theirs.values())]
    constant = np.full_like(rows.y, ROWS.y.mean()), None
    others = dict(zip(theirs, noisy[1:], strict=True)) | {"constant": constant}
    standing = Standing.of(RMSE, rows, noisy[0], others, seed)
    test = vars(standing) | {"versus": {"baseline": next(iter(theirs)), **vars(standing.versus)}}
    return check_baselines(standing, RMSE, ""), _versus(plain(test), "RMSE", False)


def test_a_baseline_that_validation_did_not_favour_still_counts():
    (finding,), sentence = judged(0.5, linear=0.8, seasonal=0.2)
    assert (finding.code, finding.severity) == ("baseline-wins", "warning")
    assert "seasonal" in finding.message
    assert sentence.startswith("Clearly worse than the last season")


def test_a_clear_lead_over_all_passes():
    findings, sentence = judged(0.3, linear=0.8, tree=0.9)
    assert findings == [] and sentence.startswith("Clearly better than a linear model")


def test_many_equal_baselines_seldom_win_by_chance():
    rows, equals = ROWS.take(np.arange(60)), dict.fromkeys("abcde", 0.5)
    outcomes = [judged(0.5, rows, seed, **equals)[0] for seed in range(60)]
    assert sum(it.severity == "warning" for found in outcomes for it in found) <= 3


def test_a_model_no_better_than_a_constant_never_passes():
    for seed in range(10):
        (finding,), _ = judged(ROWS.y.std() * 1.02, seed=seed, linear=5)
        assert finding.severity == "warning" and "constant" in finding.message


def test_two_rows_show_nothing_clearly_but_a_loss_is_still_told():
    two = ROWS.take(np.arange(2))
    findings, sentence = judged(0.01, two, linear=1)
    assert findings == [] and "too few to be sure" in sentence and "Clearly" not in sentence
    (finding,), sentence = judged(1, two, linear=0.01)
    assert finding.severity == "warning" and sentence.startswith("Behind a linear model")


STEPS = np.arange(300.0)


@pytest.mark.parametrize(
    ("roles", "counted"),
    [
        ({"groups": np.arange(300) % 4}, "4 independent groups"),
        ({"groups": np.maximum(np.arange(300) - 280, 0)}, "1 independent group"),
        ({"weights": np.r_[1e4, 1e4, np.ones(298)]}, "2 independent rows"),
        (
            {"times": STEPS // 12, "target_time": STEPS // 12 + 1 + STEPS % 12},
            "2 independent periods",
        ),
        ({"times": STEPS, "ends": STEPS + 99}, "3 independent periods"),
    ],
)
def test_too_little_independent_evidence_gives_a_warning_and_no_interval(roles, counted):
    rows = replace(ROWS, **roles)
    predicted = rows.y + np.random.default_rng(0).normal(size=rows.y.shape)
    found = interval(RMSE, rows, predicted, None, 0)
    assert np.isfinite(found.score) and np.isnan([found.low, found.high]).all()
    (finding,) = check_interval(found, rows, predicted)
    assert finding.severity == "warning" and counted in finding.message


def gap(selection, train=ROWS, trials=8, **keys):
    test, recipe = Interval(0.8, 0.77, 0.82), build({f"data.{k}": it for k, it in keys.items()})
    return check_selection_gap(test, selection, METRICS["roc_auc"], train, recipe, trials)


def test_a_test_score_far_below_the_selection_score_is_named():
    assert gap(0.82) == gap(0.7) == []
    (finding,) = gap(0.9)
    assert finding.code == "selection-gap"
    assert "selection score of 0.9000." in finding.message
    assert "search" in finding.message and "--group" in finding.fix


def test_the_gap_is_blamed_on_nothing_that_did_not_happen():
    assert "search" not in gap(0.9, trials=0)[0].message
    assert "--" not in gap(0.9, group="shop")[0].fix + gap(0.9, replace(ROWS, times=STEPS))[0].fix
