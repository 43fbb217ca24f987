"""`baselines=`: a user's own estimators beside the built-in ones."""

import numpy as np
import polars as pl
import pytest
from made_tables import table
from made_work import context_on
from short_runs import ROWS, SHORT
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import fitwright
from fitwright.learners.folds import fit_yardstick
from fitwright.workflow.own_baselines import as_yardsticks


def on_folds(estimator, frame, **keys):
    context = context_on(frame, keys)
    (yardstick,) = as_yardsticks({"own": estimator}, context.problem.dataset).values()
    return context.problem, fit_yardstick("own", yardstick, context.problem, context.default)


def test_it_is_scored_on_the_same_folds_as_scikit_learn_would():
    frame = table(150, "multiclass").drop("colour")
    problem, found = on_folds(LogisticRegression(), frame)
    folds = [(fold.train, fold.valid) for fold in problem.folds]
    X, y = frame.drop("y").to_numpy(), frame["y"].to_numpy()
    expected = cross_val_predict(LogisticRegression(), X, y, cv=folds, method="predict_proba")
    np.testing.assert_allclose(found.predictions, expected[problem.held_out], atol=1e-6)


def test_a_bare_estimator_gets_words_and_blanks_prepared_and_a_pipeline_the_named_columns():
    frame = table(150, "regression").with_columns(x3=pl.when(pl.col("x3") > 0).then("x3"))
    picking = make_pipeline(make_column_transformer(("passthrough", ["x0"])), LinearRegression())
    bare, picked = (on_folds(it, frame)[1].score for it in (LinearRegression(), picking))
    assert bare < 0.8 < 1.1 < picked < 0.9 * frame["y"].std()


def test_weights_and_several_targets_reach_it():
    frame = table(100, "regression").with_columns(w=(pl.col("y") > 0) * 99 + 1)
    assert on_folds(DummyRegressor(), frame, **{"data.weight": "w"})[1].predictions.mean() > 1
    frame = table(100, "regression").with_columns(z=-pl.col("y"))
    recipe = SHORT | {"data.target": ["y", "z"]}
    summary = fitwright.check(frame, recipe=recipe, baselines={"svm": SVR()}, progress=False)
    assert summary["steps"][2]["verdict"] == "pass"


def test_a_run_compares_the_model_with_it_and_does_not_store_it(tmp_path):
    own = {"mine": LogisticRegression()}
    options = {"recipe": SHORT, "trials": 0, "progress": False}
    run = fitwright.run(ROWS, "y", baselines=own, out=tmp_path / "run", **options)
    assert min(run.summary[rows]["baselines"]["mine"] for rows in ("validation", "test")) > 0.8
    assert run.model.shares == {"network": 1}
    assert not hasattr(own["mine"], "coef_")


@pytest.mark.parametrize(
    ("command", "baselines", "said"),
    [
        (fitwright.check, {"linear": LogisticRegression()}, "a name that no learner has"),
        (fitwright.check, {"svm": SVC()}, "predict_proba"),
        (fitwright.check, [LogisticRegression()], "by name"),
        (fitwright.train, {"mine": LogisticRegression()}, "Only `run` and `check`"),
        (
            fitwright.check,
            {"mine": make_pipeline(StandardScaler(), LogisticRegression())},
            "Your baseline 'mine' failed",
        ),
    ],
)
def test_one_that_cannot_work_is_refused(command, baselines, said):
    with pytest.raises(fitwright.InputError, match=said):
        command(ROWS, "y", recipe=SHORT, baselines=baselines, progress=False)
