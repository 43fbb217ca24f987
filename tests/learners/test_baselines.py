import time
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from made_tables import dataset, days, table
from sklearn.linear_model import LinearRegression

from fitwright.dataset.split import make_folds
from fitwright.evaluation.metrics import METRICS, choose_metric
from fitwright.learners.budget import Budget
from fitwright.learners.folds import fit_on_folds, fold_learners
from fitwright.learners.network.executors import Threads
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.runner import Runner
from fitwright.modalities.base import BASELINES
from fitwright.modalities.registry import modality_of
from fitwright.recipe.options import Recipe
from fitwright.recipe.validation import ValidationOptions

pytestmark = pytest.mark.filterwarnings("error")


def fitted(data, workers=1, seconds=np.inf):
    folds = make_folds(data, ValidationOptions(folds=2), 0)
    problem = Problem(data, modality_of(data.schema), folds, choose_metric(None, data.target))
    runner = Runner(problem, Threads(workers), budget=Budget(time.monotonic() + seconds))
    return fit_on_folds(fold_learners(BASELINES), runner, Recipe()), folds


def errors(data, name):
    baselines, folds = fitted(data)
    y = np.concatenate([data.y[fold.valid] for fold in folds])
    return {
        key: METRICS[name].score(y, baseline.predictions, None, data.target)
        for key, baseline in baselines.items()
    }


@pytest.mark.parametrize(
    ("task", "name"), [("binary", "log_loss"), ("multiclass", "log_loss"), ("regression", "rmse")]
)
def test_every_learner_beats_the_constant(task, name):
    scores = errors(dataset(table(500, task)), name)
    assert tuple(scores) == BASELINES
    constant = scores.pop("constant")
    assert max(scores.values()) < 0.9 * constant


def test_several_targets_come_back_in_their_own_units_for_any_number_of_workers():
    frame = table(400, "regression").drop("colour")
    frame = frame.with_columns(tiny=pl.col("y") * 1e-9, y=pl.col("y") + 1e9)
    data = dataset(frame, target=["y", "tiny"])
    (one, _), (two, _) = fitted(data), fitted(data, workers=2)
    for name in list(one)[1:]:
        predicted = one[name].member.predictions(data.inputs)
        np.testing.assert_array_equal(predicted, two[name].member.predictions(data.inputs))
        assert ((predicted - data.y).std(axis=0) < 0.7 * data.y.std(axis=0)).all()
    line = LinearRegression().fit(data.inputs.numbers, data.y).predict(data.inputs.numbers)
    assert (
        (one["linear"].member.predictions(data.inputs) - line).std(0) < 0.1 * data.y.std(0)
    ).all()


def test_a_wild_validation_cell_changes_no_other_prediction():
    data = dataset(table(50))
    before, folds = fitted(data)
    numbers = data.inputs.numbers.copy()
    numbers[folds[0].valid[0], 0] = 1e300
    after, _ = fitted(replace(data, inputs=replace(data.inputs, numbers=numbers)))
    for name in before:
        assert np.isfinite(after[name].predictions).all()
        np.testing.assert_allclose(
            after[name].predictions[1 : len(folds[0].valid)],
            before[name].predictions[1 : len(folds[0].valid)],
        )


def test_weights_decide_between_rows_that_disagree():
    frame = table(200).with_columns(w=pl.when(pl.col("y") == "yes").then(100.0).otherwise(1.0))
    plain, weighted = dataset(frame.drop("w")), dataset(frame, weight="w")
    before, after = fitted(plain)[0], fitted(weighted)[0]
    new = plain.schema.inputs(table(seed=1))
    for name in before:
        yes = [b[name].member.predictions(new)[:, 1].mean() for b in (before, after)]
        assert yes[1] > yes[0] + 0.1


@pytest.mark.parametrize("sizes", [(10, 10, 1), (9, 1)])
def test_a_class_that_a_fold_lacks_still_gets_a_probability(sizes):
    labels = np.repeat(list("abc")[: len(sizes)], sizes)
    lone = [1.5] + [None] * (len(labels) - 1)
    data = dataset(table(len(labels)).with_columns(y=pl.Series(labels), lone=pl.Series(lone)))
    for baseline in fitted(data)[0].values():
        probabilities = baseline.predictions
        assert probabilities.shape == (len(labels), len(sizes))
        assert probabilities.min() > 0
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_under_time_order_predictions_come_from_all_rows():
    frame = table(90, "regression").with_columns(days(90), y=pl.col("y") + np.arange(90))
    data = dataset(frame, time_column="day")
    baselines, folds = fitted(data)
    assert baselines["constant"].predictions[0] == pytest.approx(data.y[folds[0].train].mean())
    assert baselines["constant"].member.predictions(data.inputs)[0] == pytest.approx(data.y.mean())


def test_wide_tables_and_many_levels_keep_their_signal():
    levels = pl.Series(np.arange(900) % 300).cast(pl.String) + "x"
    frame = table(900, "regression", columns=260).with_columns(shop=levels)
    frame = frame.select(reversed(frame.columns))
    scores = errors(dataset(frame), "rmse")
    assert max(scores["boosted_trees"], scores["linear"]) < 0.8 * scores["constant"]


def test_a_time_budget_trains_on_fewer_rows_and_is_never_cut_short_by_the_clock():
    data = dataset(table(2_400, "regression"))
    hurried, again, ample, unlimited = (
        fitted(data, seconds=seconds)[0]["linear"].predictions for seconds in (0, 0, 60, np.inf)
    )
    assert np.array_equal(hurried, again)
    assert np.array_equal(ample, unlimited)
    assert 0 < np.abs(hurried - unlimited).mean() < 0.1
