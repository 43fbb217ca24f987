from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from made_tables import days, table
from techniques.fitting import FRESH, TABLES, TINY, answers, fitted

from fitwright import AutoRegressor
from fitwright.learners.network.executors import local_executor
from fitwright.learners.network.final import LOWEST_RATE_SHARE
from fitwright.learners.network.runner import Runner
from fitwright.modalities.opening import Opened
from fitwright.recipe.keys import build
from fitwright.selection.final import fit_final
from fitwright.workflow.setup import Custom, set_up


class Ends(list):
    def on_epoch(self, trainer):
        pass

    def on_end(self, job, state):
        self.append((job, state))


def fold_and_refit(keys):
    recipe = build(TINY | {"data.target": "y", "train.epochs": 40} | keys)
    problem, ends = set_up(Opened(TABLES["regression"]), recipe, Custom(), seal=False)[0], Ends()
    fit_final(Runner(problem, local_executor(1), watcher=ends), problem.resolve(recipe))
    (_, fold), (job, refit) = ends
    return fold, job, refit


def test_bag_averages_the_fold_models():
    model = fitted("regression", {"validation.folds": 3}).predictor_
    singles = [replace(model.networks, trained=(it,)).fewer(1) for it in model.networks.trained]
    alone = [answers(replace(model, members={it: 1.0})) for it in singles]
    assert len(alone) == 3
    np.testing.assert_allclose(answers(model), np.mean(alone, axis=0), atol=1e-6)


@pytest.mark.parametrize("learner", ["network", "boosted_trees", "linear"])
def test_both_is_three_parts_bag_to_two_parts_refit(learner):
    frame = TABLES["regression"]

    def predicted(final):
        refits = {} if final == "bag" else {"refits": 2}
        model = AutoRegressor(TINY | {"blend": learner, "final": final} | refits)
        return answers(model.fit(frame.drop("y"), frame["y"]))

    bag, refit, both = map(predicted, ["bag", "refit", "both"])
    assert np.abs(bag - refit).max() > 0.01
    np.testing.assert_allclose(both, 0.6 * bag + 0.4 * refit, atol=1e-5)


@pytest.mark.parametrize("schedule", ["cosine", "plateau"])
def test_refit_starts_afresh_and_replays_the_schedule_to_the_best_epoch(schedule):
    keys = {"final": "refit", "train.schedule": schedule, "train.lr": 0.05}
    if schedule == "plateau":
        keys |= {"train.plateau_patience": 0, "train.drop_factor": 1.2}
    fold, _, refit = fold_and_refit(keys)
    rates = [epoch.rate for epoch in fold.history[: fold.best_epoch]]
    assert rates[-1] < rates[0]
    np.testing.assert_allclose([epoch.rate for epoch in refit.history], rates, rtol=1e-6)
    assert refit.history[0].train_loss > 1.5 * fold.train_loss


def test_refit_to_loss_goes_on_until_the_held_rows_fit_as_the_others_did():
    fold, job, refit = fold_and_refit({"final": "refit-to-loss", "train.schedule": "linear"})
    best, losses = fold.history[fold.best_epoch - 1], [it.valid_loss for it in refit.history]
    assert job.refit.weights is fold.best
    assert refit.history[0].rate == pytest.approx(max(best.rate, LOWEST_RATE_SHARE * 0.01))
    assert all(loss > fold.train_loss for loss in losses[:-1])
    assert losses[-1] <= fold.train_loss or len(losses) == fold.best_epoch
    assert losses[-1] < best.valid_loss


@pytest.mark.parametrize("final", [None, "refit-to-loss", "bag"])
def test_in_time_order_the_model_learns_from_the_latest_rows(final):
    late = pl.int_range(pl.len()) >= 170  # Within the last fifth, which validates.
    frame = table(200, "regression").with_columns(day=days(200))
    frame = frame.with_columns(y=pl.col("x0") + 5 * late * pl.col("x1"))
    recipe = {"data.time_column": "day", "model.layers": [], "model.output_init": "zero"}
    model = fitted("regression", recipe | ({"final": final} if final else {}), frame)
    new = FRESH.with_columns(day=days(200)[-1])
    slope = answers(model, new.with_columns(x1=1.0)) - answers(model, new.with_columns(x1=0.0))
    assert (slope.mean() > 0.15) == (final != "bag")
