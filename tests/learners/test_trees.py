"""What the tree learners are given, and what they make of it."""

import numpy as np
import polars as pl
import pytest
from made_tables import dataset, days
from made_work import context_on

from fitwright.features.trees import TreeFeatures
from fitwright.learners.learner import learner_named


def fitted(name, frame, **keys):
    context = context_on(frame, {"validation.folds": 2} | keys)
    return learner_named(name).fit(context.runner, context.default)


def shops(rng, rows, effect):
    shop = rng.integers(rows // 3, size=rows)
    y = effect * rng.normal(size=rows)[shop] + rng.normal(size=rows)
    return pl.DataFrame({"shop": [f"s{it}" for it in shop], "x": rng.normal(size=rows), "y": y})


@pytest.mark.parametrize(("effect", "low", "high"), [(0, -0.1, 0.1), (3, 0.6, 1)])
def test_no_training_row_sees_its_own_target_in_its_level(effect, low, high):
    data = dataset(shops(np.random.default_rng(0), 1500, effect), kinds={"shop": "category"})
    features, table = TreeFeatures.fit(data)
    assert low < np.corrcoef(table[:, 1], data.y[:, 0])[0, 1] < high
    assert np.corrcoef(features(data.inputs)[:, 1], data.y[:, 0])[0, 1] > 0.4


def test_nor_that_of_its_own_group():
    frame = shops(np.random.default_rng(0), 1500, 3).with_columns(owner=pl.col("shop"))
    data = dataset(frame, group="owner", kinds={"shop": "category"})
    assert not TreeFeatures.fit(data)[1][:, 1].any()


@pytest.mark.parametrize("combine", [np.subtract, np.divide])
def test_boosted_trees_find_a_difference_or_ratio_of_columns_that_rise_together(combine):
    rng = np.random.default_rng(0)
    size = np.exp(rng.normal(size=1200))
    a = (
        size * rng.uniform(0.9, 1.1, 1200)
        if combine is np.divide
        else size + rng.normal(0, 0.02, 1200)
    )
    y = combine(a, size)
    frame = pl.DataFrame({"a": a, "idle": rng.normal(size=1200), "size": size, "y": y})
    assert fitted("boosted_trees", frame).score < 0.2 * y.std()


def test_they_add_no_pairs_where_single_columns_say_it_all():
    x = np.random.default_rng(0).normal(size=(1500, 7))
    frame = pl.DataFrame(x[:, :6]).with_columns(y=(x[:, 0] > 0) + 0.5 * x[:, 6])
    models = fitted("boosted_trees", frame, final="bag").member.models
    assert max(len(model.features.pairs.firsts) for model in models) <= 1


@pytest.mark.parametrize("name", ["boosted_trees", "extra_trees"])
def test_trees_read_the_weekday_and_a_small_signal_on_a_large_offset(name):
    rng = np.random.default_rng(0)
    day, tiny = days(700).sample(900, with_replacement=True, seed=0), rng.normal(size=900)
    y = (day.dt.weekday() > 5).to_numpy() + (tiny > 0) * 1.0
    frame = pl.DataFrame({"day": day, "level": 1e12 + tiny, "y": y})
    found = fitted(name, frame, **{"data.task": "regression", "validation.detect_time": False})
    assert found.score < 0.4 * y.std()  # With either signal unread, it is at least 0.65.


def test_for_mean_absolute_error_boosted_trees_give_the_median():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": rng.normal(size=1000), "y": rng.exponential(size=1000)})
    means = [fitted("boosted_trees", frame, metric=it).predictions.mean() for it in ("mae", "rmse")]
    assert means == pytest.approx([np.log(2), 1], abs=0.1)


def test_a_refit_on_all_rows_takes_its_rounds_from_the_folds():
    x = np.random.default_rng(0).normal(size=(600, 3))
    rounds = []
    for y in (x[:, 2], np.sin(3 * x[:, 0]) * x[:, 1]):
        frame = pl.DataFrame(x[:, :2]).with_columns(y=y)
        (model,) = fitted("boosted_trees", frame, final="refit").member.models
        rounds.append(len(model.adds_to))
    assert rounds[0] < 20 < 100 < rounds[1]
