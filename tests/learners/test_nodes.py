"""Trees as arrays, against the libraries that grew them."""

import lightgbm
import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor

from fitwright.learners import boosting, nodes, tree
from fitwright.learners.nodes import Nodes


def rows(count, seed, blanks):
    """With many ties, and values that float32 barely tells apart."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 4)).astype(np.float32)
    x[:, 2], x[:, 3] = x[:, 2].round(), 1 + np.float32(2**-23) * rng.integers(6, size=count)
    y = x[:, 0] * x[:, 2] + np.sin(3 * x[:, 1]) + (x[:, 3] - 1) * 2**22
    x[:, blanks] = np.where(rng.random((count, len(blanks))) < 0.2, np.nan, x[:, blanks])
    return x, y + 2 * np.isnan(x[:, 0])


@pytest.fixture(params=["numpy", "compiled"])
def new_rows(request, monkeypatch):
    """Also blank in a column that training had none in."""
    monkeypatch.setattr(nodes, "_COMPILED_STEPS", np.inf if request.param == "numpy" else 0)
    return rows(700, seed=1, blanks=[0, 1, 2])[0]


@pytest.mark.parametrize("signal", [1, 0], ids=["trees", "one leaf"])
def test_they_give_what_lightgbm_gives(new_rows, signal):
    x, y = rows(500, seed=0, blanks=[0, 2])
    settings = {"verbosity": -1, "num_threads": 1, "min_data_in_leaf": 3}
    booster = lightgbm.train(settings, lightgbm.Dataset(x, signal * y + 5), 45)
    trees, values = boosting.parsed(booster.model_to_string())
    found, leaves = Nodes.of(trees)
    ours = np.concatenate(values)[leaves][found.leaves(new_rows, np)].sum(axis=1)
    np.testing.assert_allclose(ours, booster.predict(new_rows), atol=1e-9)


def test_they_give_what_scikit_learn_gives(new_rows):
    forest = ExtraTreesRegressor(5, random_state=0).fit(*rows(500, seed=0, blanks=[0, 2]))
    found, leaves = Nodes.of([tree._splits(it) for it in forest.estimators_])
    values = [it.tree_.value[it.tree_.children_left < 0].ravel() for it in forest.estimators_]
    ours = np.concatenate(values)[leaves][found.leaves(new_rows, np)].mean(axis=1)
    np.testing.assert_allclose(ours, forest.predict(new_rows), atol=1e-9)
    assert found.depths.tolist() == [it.get_depth() for it in forest.estimators_]
