"""The verdict on the test rows: every baseline counts, and so does the amount of evidence."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from made_tables import dataset, table

from fitwright.checks.no_interval import explain_no_interval
from fitwright.checks.scores import (
    Standing,
    check_baselines,
    check_each_target,
    check_selection_gap,
)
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
    findings = check_baselines(standing, RMSE, lambda name: "Prefer it.")
    summary = {"test": test, "findings": list(map(vars, findings))}
    return findings, _versus(plain(summary) | {"metric_label": "RMSE", "higher_is_better": False})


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
    outcomes = [judged(0.5, rows, seed, **equals)[0] for seed in range(300)]
    assert sum(it.severity == "warning" for found in outcomes for it in found) <= 0.05 * 300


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
        (
            {"groups": np.maximum(np.arange(300) - 280, 0)},
            "One of the 20 groups holds 94% of the rows",
        ),
        ({"times": STEPS // 15}, "fewer than the 30 points in time"),
        ({"weights": np.r_[1e4, 1e4, np.ones(298)]}, "2 independent rows"),
        (
            {"times": STEPS // 12, "target_time": STEPS // 12 + 1 + STEPS % 12},
            "2 independent periods",
        ),
        (
            {"times": STEPS, "ends": STEPS + 99},
            "overlap, so the rows count as 3 independent periods",
        ),
    ],
)
def test_too_little_independent_evidence_gives_a_warning_and_no_interval(roles, counted):
    rows = replace(ROWS, **roles)
    predicted = rows.y + np.random.default_rng(0).normal(size=rows.y.shape)
    found = interval(RMSE, rows, predicted, None, 0)
    assert np.isfinite(found.score) and np.isnan([found.low, found.high]).all()
    finding = explain_no_interval(rows, predicted)
    assert finding.severity == "warning" and counted in finding.message


def gap(selection, train=ROWS, trials=8, **keys):
    test, recipe = Interval(0.8, 0.77, 0.82), build({f"data.{k}": it for k, it in keys.items()})
    return check_selection_gap(test, selection, 0.5, METRICS["roc_auc"], train, recipe, trials)


def test_a_test_score_far_below_the_validation_score_is_named():
    assert gap(0.82) == gap(0.7) == []
    (finding,) = gap(0.9)
    assert finding.code == "selection-gap"
    assert "validation score of 0.9000." in finding.message
    assert "search" in finding.message and "--group" in finding.fix


def test_the_gap_is_blamed_on_nothing_that_did_not_happen():
    assert "search" not in gap(0.9, trials=0)[0].message
    assert "--" not in gap(0.9, group="shop")[0].fix + gap(0.9, replace(ROWS, times=STEPS))[0].fix


def test_a_gap_is_never_given_a_cause_as_a_fact():
    assert "may be harder by chance" in gap(0.9)[0].message


UNKNOWN = Interval(np.nan, np.nan, np.nan)


def verdict(score, versus=UNKNOWN, metric=RMSE, beats_constant=True, **baselines):
    standing = Standing(100, score, baselines, versus, [], beats_constant)
    (finding,) = check_baselines(standing, metric, lambda name: "Prefer it.")
    return finding


@pytest.mark.parametrize("versus", [UNKNOWN, Interval(1, -4, 6)])
def test_the_size_of_a_gap_is_judged_alike_with_an_interval_and_without(versus):
    far, ahead, level = (verdict(6, versus, linear=it, constant=50) for it in (2, 5.4, 5.9))
    assert (far.severity, ahead.severity, level.severity) == ("warning", "note", "note")
    assert ["as well as" in it.message for it in (far, ahead, level)] == [False, False, True]
    # Three wrong rows in a hundred against one are no wide gap.
    assert verdict(0.97, versus, METRICS["accuracy"], tree=0.99, constant=0.5).severity == "note"
    assert verdict(0.7, versus, METRICS["accuracy"], tree=0.99, constant=0.5).severity == "warning"


def test_a_baseline_is_clearly_better_whenever_the_interval_that_is_shown_says_so():
    rows, outcomes = ROWS.take(np.arange(60)), []
    for seed in range(30):
        noise = np.random.default_rng(seed).normal(size=(6, *rows.y.shape))
        names = ["linear", "a", "b", "c", "constant"]
        theirs = {name: (rows.y + it, None) for name, it in zip(names, noise[1:], strict=True)}
        standing = Standing.of(RMSE, rows, (rows.y + 1.3 * noise[0], None), theirs, seed)
        outcomes.append((standing.versus.low > 0, "linear" in standing.beaten_by))
    assert set(outcomes) == {(True, True), (False, False)}


def test_a_collapse_is_named_without_an_interval():
    shifted = replace(ROWS, y=ROWS.y + 30, groups=np.arange(300) % 3)
    constant = np.full_like(ROWS.y, -0.5), None
    standing = Standing.of(RMSE, shifted, (ROWS.y, None), {"constant": constant}, 0)
    assert np.isnan(standing.versus.high) and standing.score < standing.baselines["constant"]
    (finding,) = check_baselines(standing, RMSE, str)
    assert finding.severity == "warning" and finding.fix.startswith("Do not rely")

    def gaps(test, validation, metric, constant):
        test = Interval(test, np.nan, np.nan)
        return len(check_selection_gap(test, validation, constant, metric, ROWS, build({}), 0))

    assert (gaps(17, 1.2, RMSE, 18), gaps(1.8, 1.2, RMSE, 18)) == (1, 0)
    auc = METRICS["roc_auc"]
    assert (gaps(0.6, 0.95, auc, 0.5), gaps(0.99, 0.999, auc, 0.5)) == (1, 0)


def test_losing_to_a_constant_is_never_told_more_mildly_than_a_tie():
    for score in (3, 6):
        finding = verdict(score, beats_constant=False, tree=2.99, constant=3)
        assert finding.fix.startswith("Do not rely") and "Prefer" not in finding.fix
    finding = verdict(6, beats_constant=False, tree=1, constant=3)
    assert finding.fix == "Do not rely on this model. Prefer it." and "tree" in finding.message


def test_a_growing_bias_is_not_blamed_on_the_number_of_rows():
    finding = explain_no_interval(replace(ROWS, times=STEPS), ROWS.y - STEPS[:, None])
    assert "errs the same way" in finding.message and "trend" in finding.fix


@pytest.mark.parametrize("as_labels", [True, False])
def test_a_target_that_fails_on_the_test_rows_is_named_among_several(as_labels):
    frame = table(120, "regression").with_columns(z=pl.col("x0") + pl.col("x2"))
    rows = dataset(
        frame.with_columns(pl.col("y", "z") > 0) if as_labels else frame, target=["y", "z"]
    )
    constant = np.tile(rows.y.mean(0), (120, 1))
    good = rows.y + np.random.default_rng(0).normal(0, 0.4, rows.y.shape)
    assert not check_each_target(rows, good, constant, 0)
    good[:, 1] = constant[:, 1] + np.random.default_rng(1).normal(0, 0.01, 120)
    assert check_each_target(rows, good, constant, 0)[0].columns == ("z",)
