import json
import pickle

import jax
import numpy as np
import pandas as pd
import pytest
from short_runs import NEW_ROWS, RATES, ROWS, SHORT, python, short
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fitwright import AutoClassifier, AutoRegressor, InputError, NetClassifier, NetRegressor

X, Y = ROWS.drop("y"), ROWS["y"].to_numpy()
NUMBERS = X.drop("colour").to_numpy()
# The checks fit some sixty shapes of table, and this recipe is the quickest to compile.
LINEAR = {"model.layers": [], "train.optimizer": "gd", "train.epochs": 15, "validation.folds": 2}
REPEATED_ROWS = {
    "check_sample_weight_equivalence_on_dense_data": "Repeated rows fall in other folds."
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [it(LINEAR, n_jobs=1) for it in (NetClassifier, NetRegressor, AutoClassifier, AutoRegressor)],
    expected_failed_checks=lambda estimator: REPEATED_ROWS,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("net", [NetClassifier, NetRegressor])
def test_a_grid_search_over_a_pipeline_finds_the_rate_that_learns(net):
    y = Y if net is NetClassifier else NUMBERS[:, 0] + NUMBERS[:, 1]
    recipes = [short(train__lr=1e-9, calibrate=False), short(train__lr=0.1)]
    pipeline = make_pipeline(StandardScaler(), net())
    grid = {f"{pipeline.steps[-1][0]}__recipe": recipes}
    search = GridSearchCV(pipeline, grid, cv=2, refit=False, error_score="raise").fit(NUMBERS, y)
    assert search.best_index_ == 1
    assert search.best_score_ > 0.7


@pytest.mark.parametrize("net", [NetClassifier, NetRegressor])
def test_ten_rows_are_enough_with_fewer_folds(net):
    y = np.arange(10) % 2 if net is NetClassifier else NUMBERS[:10, 0]
    recipe = {key: value for key, value in LINEAR.items() if key != "validation.folds"}
    model = net(recipe).fit(NUMBERS[:10], y)
    assert 1 < len(model.history_) < 5
    assert np.isfinite(model.predict(NUMBERS)).all()


def test_the_seed_alone_decides_a_search_whatever_the_workers():
    recipe = short(search__method="bayes", search__trials=10, search__space=RATES)
    one, two, other = (
        NetClassifier(recipe, random_state=seed, n_jobs=workers).fit(X, Y).predict_proba(NEW_ROWS)
        for seed, workers in [(3, 1), (3, 2), (4, 2)]
    )
    np.testing.assert_array_equal(one, two)
    assert not np.allclose(one, other)


def test_a_saved_model_predicts_the_same_in_a_new_process(tmp_path):
    model = NetClassifier(SHORT).fit(X, Y)
    model.save(tmp_path / "model.safetensors")
    NEW_ROWS.write_parquet(tmp_path / "new.parquet")
    code = (
        "import sys, fitwright;"
        "print(fitwright.load(sys.argv[1]).predict_proba(sys.argv[2]).tolist())"
    )
    theirs = json.loads(python(code, tmp_path / "model.safetensors", tmp_path / "new.parquet"))
    np.testing.assert_array_equal(theirs, model.predict_proba(NEW_ROWS))
    np.testing.assert_array_equal(theirs, pickle.loads(pickle.dumps(model)).predict_proba(NEW_ROWS))


def test_a_second_fit_owes_nothing_to_the_first():
    flipped = np.where(Y == "yes", "b", "a")[::-1]
    twice = NetClassifier(SHORT).fit(X.reverse().rename({"x0": "other"}), flipped).fit(X, Y)
    fresh = NetClassifier(SHORT).fit(X, Y)
    np.testing.assert_array_equal(twice.predict_proba(NEW_ROWS), fresh.predict_proba(NEW_ROWS))


@pytest.mark.parametrize("labels", [("zebra", "ant"), ("2", "10"), (10, 2), (True, False)])
def test_probabilities_follow_classes(labels):
    y = np.where(Y == "yes", *labels)
    model = NetClassifier(short(train__lr=0.1)).fit(X, y)
    np.testing.assert_array_equal(model.classes_, np.unique(y))
    np.testing.assert_array_equal(
        model.classes_[model.predict_proba(X).argmax(1)], model.predict(X)
    )
    assert model.score(X, y) > 0.75


def test_a_frames_columns_are_matched_by_name():
    frame = pd.DataFrame(X.to_dict(as_series=False))
    model = NetClassifier(SHORT).fit(frame, pd.Series(Y))
    shuffled = frame[frame.columns[::-1]].assign(extra=1)
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    with pytest.raises(InputError, match="x1"):
        model.predict(frame.drop(columns="x1"))


def test_a_time_limit_that_is_already_over_still_gives_a_model():
    recipe = short(train__epochs=10_000, search__method="hyperband", search__space=RATES)
    model = NetClassifier(recipe, time_limit=0.001).fit(X, Y)
    assert [len(history) for history in model.history_] == [1, 1]
    assert np.isfinite(model.predict_proba(NEW_ROWS)).all()


@pytest.mark.parametrize("shape", [(40, 3), (40, 6, 2), (40, 6, 6, 1)], ids=str)
def test_a_caller_may_have_64_bit_jax_on(shape):
    X, y = np.random.default_rng(0).normal(size=shape), np.arange(40) % 3
    recipe = {"train.epochs": 1, "validation.scheme": "holdout", "regularize.noise": 0.1}
    jax.config.update("jax_enable_x64", True)
    try:
        assert np.isfinite(NetClassifier(recipe).fit(X, y).predict_proba(X)).all()
    finally:
        jax.config.update("jax_enable_x64", False)


FLAGS = NUMBERS[:, :3] > 0
WORDS = np.where(FLAGS, "yes", "no")


@pytest.mark.parametrize(
    "labels", [pd.DataFrame({"a": 1 * FLAGS[:, 0], "b": WORDS[:, 1], "c": FLAGS[:, 2]}), WORDS]
)
def test_several_labels_may_be_spelt_as_on_the_command_line(labels):
    model, plain = (NetClassifier(LINEAR).fit(NUMBERS, it) for it in (labels, 1 * FLAGS))
    np.testing.assert_array_equal(model.predict_proba(NUMBERS), plain.predict_proba(NUMBERS))
    assert model.score(NUMBERS, labels) == plain.score(NUMBERS, 1 * FLAGS) > 0


def test_several_columns_of_classes_are_refused_with_the_reason():
    with pytest.raises(InputError, match="'colour' holds other values"):
        NetClassifier(LINEAR).fit(NUMBERS, ROWS.select("y", "colour"))
