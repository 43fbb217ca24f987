"""Whole commands whose answer must not be wrong in silence."""

import json

import numpy as np
import polars as pl
import pytest
from made_signals import images, sequences
from made_tables import dataset, days, table
from made_work import context_on, settings_in
from short_runs import short

import fitwright
from fitwright.dataset.seen import SeenRows
from fitwright.findings import Finding
from fitwright.learners.network.cross_fit import cross_fit
from fitwright.selection.search import tuning
from fitwright.selection.search.journal import Journal
from fitwright.selection.search.plan import Plan
from fitwright.workflow.evaluate import evaluate
from fitwright.workflow.predict import with_settings
from fitwright.workflow.steps.search import describe_search

NOISE = np.random.default_rng(0).normal(size=(2, 400))
TREND = pl.DataFrame({"day": days(400), "x": NOISE[0], "y": np.arange(400) / 5 + NOISE.sum(0)})


def found(summary, code):
    return [finding for finding in summary["findings"] if finding["code"] == code]


def run(frame, folder, keys=None, command=fitwright.run, **options):
    options |= {"trials": 0} if command is fitwright.run else {}
    return command(frame, "y", recipe=short() | (keys or {}), out=folder, progress=False, **options)


def scored(model, frame, folder):
    frame.write_csv(folder / "scored.csv")
    return evaluate(model, folder / "scored.csv")


def test_the_saved_model_has_learnt_the_sealed_period_and_a_test_file_never(tmp_path):
    shop = np.where((np.arange(400) > 330) & (NOISE[1] > 0), "new", "old")
    frame = TREND.with_columns(
        shop=np.where(NOISE[1] < -1, "other", shop), y=NOISE[0] + 10 * (shop == "new")
    )
    keys, late = {"train.lr": 0.05, "train.epochs": 12}, frame.filter(shop="new")
    result = run(frame, tmp_path / "a", keys, time_column="day")
    assert result.summary["test"]["score"] > 4  # The tested model had never met the new shop.
    assert np.abs(result.predict(late) - late["y"].to_numpy()).mean() < 2
    assert result.summary["refitted"] and "before the test period" in repr(result)
    assert "before the test period" in (result.folder / "report.html").read_text()

    apart = run(frame[:320], tmp_path / "b", keys, time_column="day", test=frame[320:])
    assert apart.summary["test"]["score"] == pytest.approx(result.summary["test"]["score"])
    assert "refitted" not in apart.summary
    assert not found(scored(apart.model, frame[320:], tmp_path), "seen-rows")
    assert found(scored(result.model, frame[320:], tmp_path), "seen-rows")


def test_three_years_of_months_are_enough_and_a_refusal_says_what_would_be(tmp_path):
    months = np.arange("2020-01", "2023-01", dtype="datetime64[M]").astype("datetime64[D]")
    frame = pl.DataFrame({"month": months, "y": 100 + 2 * np.arange(36) + 3 * NOISE[0, :36]})
    result = run(frame, tmp_path / "a", time_column="month", horizon=12)
    assert result.summary["test"]["low"] is None and found(result.summary, "no-interval")
    assert not found(result.summary, "initial-loss")
    assert result.forecast(frame).height == 12
    assert found(scored(result.model, frame, tmp_path), "seen-rows")
    with pytest.raises(fitwright.InputError, match="give --horizon 7"):
        run(frame[:24], tmp_path / "b", time_column="month", horizon=12)
    assert (
        run(frame[:24], tmp_path / "b", time_column="month", horizon=7).forecast(frame).height == 7
    )


def test_no_overfitting_is_claimed_where_training_rows_are_no_better(tmp_path):
    months = np.arange("2020-01", "2023-01", dtype="datetime64[M]").astype("datetime64[D]")
    frame = pl.DataFrame({"month": months, "y": 100 + 2 * np.arange(36) + 3 * NOISE[1, :36]})
    summary = fitwright.train(
        frame, "y", time_column="month", horizon=3, out=tmp_path / "a"
    ).summary
    assert summary["validation"]["training_score"] > summary["validation"]["score"] / 1.1
    assert not found(summary, "overfitting")


def test_a_trend_is_named_as_extrapolation_and_the_advice_follows_it(tmp_path):
    result = run(TREND[:300], tmp_path / "a", command=fitwright.train)
    (finding,) = found(result.summary, "extrapolation")
    assert not found(result.summary, "overfitting")
    with pytest.warns(UserWarning, match="well outside the training dates.*extrapolation"):
        result.predict(TREND[300:])

    recipe = settings_in(Finding("", "note", "", finding["fix"]))
    linear = fitwright.train(TREND[:300], "y", recipe=recipe, out=tmp_path / "b")
    assert not found(linear.summary, "extrapolation")
    assert scored(linear.model, TREND[300:], tmp_path)["score"] < 3


@pytest.mark.filterwarnings("error::UserWarning")
def test_later_dates_are_only_a_note_where_the_target_is_steady(tmp_path):
    frame = TREND.with_columns(y=NOISE.sum(0))
    model = run(frame[:300], tmp_path / "a", command=fitwright.train).model
    model.predict(frame[300:])
    assert [
        it["severity"] for it in found(scored(model, frame[300:], tmp_path), "extrapolation")
    ] == ["note"]
    assert not found(scored(model, frame[300:310], tmp_path), "extrapolation")


def test_twelve_rows_of_noise_show_nothing_clearly(tmp_path):
    result = run(TREND[:12].select("x", y=NOISE[1, :12]), tmp_path / "a")
    assert "too few for an interval" in repr(result) and "Clearly" not in repr(result)
    assert json.loads((result.folder / "summary.json").read_text())["test"]["high"] is None


def test_train_and_cv_say_when_a_constant_would_do(tmp_path):
    frame = table(200).with_columns(pl.col("y").shuffle(0))
    assert found(run(frame, tmp_path / "a", command=fitwright.train).summary, "no-signal")
    assert found(fitwright.cv(frame, "y", recipe=short(), progress=False), "no-signal")


def test_evaluate_knows_training_rows_in_any_order_and_counts_groups(tmp_path):
    frame, new = table(200), table(200, seed=1).with_columns(shop=np.arange(200) % 4)
    model = run(frame, tmp_path / "a", command=fitwright.train).model
    assert scored(model, new, tmp_path)["findings"] == []
    mixed = pl.concat([new.drop("shop")[:150], frame[:50]]).reverse()
    assert "25%" in found(scored(model, mixed, tmp_path), "seen-rows")[0]["message"]

    weighted = with_settings(model, {"data.weight": "w"})
    with pytest.raises(fitwright.InputError, match="as plain numbers"):
        scored(weighted, new.with_columns(w=np.tile(["1,234", "2,500"], 100)), tmp_path)
    assert scored(weighted, new.with_columns(w=np.tile([1234, 2500], 100)), tmp_path)["score"] > 0

    result = scored(with_settings(model, {"data.group": "shop"}), new, tmp_path)
    assert (
        result["low"] is None
        and "4 independent groups" in found(result, "no-interval")[0]["message"]
    )


@pytest.mark.parametrize("make", [sequences, images])
def test_evaluate_knows_training_sequences_and_images(make, tmp_path):
    options = {"ragged": False} if make is sequences else {}
    for seed in (0, 1):
        X, y = make(40, seed, **options)[:2]
        np.savez(tmp_path / f"{seed}.npz", X=X, y=y)
    recipe = short(model__kind="mlp", train__epochs=1)
    model = fitwright.train(tmp_path / "0.npz", recipe=recipe, out=tmp_path / "a").model
    assert found(evaluate(model, tmp_path / "0.npz"), "seen-rows")
    assert not found(evaluate(model, tmp_path / "1.npz"), "seen-rows")


def test_new_rows_that_equal_training_rows_by_chance_are_not_called_seen():
    def coarse(seed):
        return dataset(table(500, seed=seed).with_columns(pl.col(pl.Float64).round()))

    seen = SeenRows.of(coarse(0))
    assert seen.chance > 0.2 and seen.check(coarse(0))
    assert not any(seen.check(coarse(seed)) for seed in range(1, 11))


def test_what_helped_in_step_6_reaches_the_model_without_a_search():
    context = context_on(table(200), short(train__lr=1e-5, search__trials=0))
    plan = Plan.of(context.problem, context.recipe)

    def tune(helpful):
        result = tuning.search(plan, context.runner, Journal(), helpful)
        return describe_search(context, plan, result, helpful), result.recipe

    step, recipe = tune({"train.lr": 0.03})
    assert recipe.train.lr == 0.03 and "gets train.lr=0.03" in step.headline
    step, recipe = tune({"train.lr": 1e-9})
    assert recipe.train.lr == 1e-5 and "gains nothing" in step.headline


def test_a_finalist_that_fails_when_trained_again_does_not_shift_the_choice():
    context = context_on(
        table(200), short(search__space={"train.lr": [1e-5, 0.03]}, search__ensemble=2)
    )
    plan, journal = Plan.of(context.problem, context.recipe), Journal()
    tuning.search(plan, context.runner, journal, {})
    poor, good = journal.trials
    failing = type(poor)(7, {"train.lr": 1e30}, 6, 0.99, "complete", 0)
    recipe, shares = tuning._choose(plan, context.runner, [failing, good, poor])
    assert max(shares, key=shares.get) == good.trial and 7 not in shares
    assert recipe.ensemble or recipe.train.lr == 0.03


def test_an_epoch_whose_metric_is_undefined_is_never_the_best():
    calls = []

    def metric(y, predicted, weights):
        calls.append(None)
        return np.nan if len(calls) in (2, 5) else 100.0 + len(calls) % 4

    recipe = short(train__stop_on="metric", validation__scheme="holdout")
    del recipe["validation.folds"]
    context = context_on(table(200), recipe, metric=metric)

    (state,) = cross_fit(context.runner, {"": context.default})[0].states
    assert [epoch.error for epoch in state.history] == [101, np.inf, 103, 100, np.inf, 102]
    assert state.best_epoch == 4


def test_an_extreme_target_in_the_sealed_period_is_not_refitted_on(tmp_path):
    frame = TREND.with_columns(y=np.where(np.arange(400) == 390, 123_456, NOISE.sum(0)))
    result = run(frame, tmp_path / "a", time_column="day")
    assert result.summary["refitted"] is False and "not refitted" in repr(result)
    assert result.summary["findings"][0]["code"] == "extreme-target"
    assert np.abs(result.predict(frame[300:320])).max() < 5
    assert found(scored(result.model, frame[320:], tmp_path), "extreme-target")


def test_rows_that_lack_the_groups_of_training_get_no_interval(tmp_path):
    frame, new = (table(200, seed=seed).with_columns(shop=np.arange(200) % 20) for seed in (0, 1))
    result = run(frame, tmp_path / "a", group="shop", test=new.drop("shop"))
    assert result.summary["test"]["low"] is None
    assert found(result.summary, "no-interval")[0]["columns"] == ["shop"]

    assert scored(result.model, new, tmp_path)["low"] is not None
    with_copies = pl.concat([new, new[:60]]).drop("shop")
    without = scored(result.model, with_copies, tmp_path)
    (finding,) = found(without, "no-interval")
    assert without["low"] is None and finding["columns"] == ["shop"]
    model = with_settings(result.model, settings_in(Finding("", "note", "", finding["fix"])))
    assert scored(model, with_copies, tmp_path)["low"] is not None
