"""Leaks and wrong scores that tools of this kind have shipped, ruled out from end to end."""

import numpy as np
import polars as pl
import pytest
from made_tables import table
from made_work import context_on
from short_runs import NEW_ROWS, RATES, ROWS, SHORT, journal, same_weights
from sklearn.metrics import roc_auc_score

import fitwright
from fitwright.learners.network.cross_fit import cross_fit
from fitwright.learners.network.jobs import Job
from fitwright.learners.out_of_fold import score_out_of_fold
from fitwright.selection.final import fit_final
from fitwright.workflow.steps.baselines import score_baselines
from fitwright.workflow.steps.final_fit import describe_final


def run(frame, test, folder, trials):
    recipe = SHORT | {"search.space": RATES, "search.method": "random"}
    return fitwright.run(
        frame, "y", recipe=recipe, test=test, out=folder, trials=trials, progress=False
    )


def test_a_test_file_of_nonsense_changes_no_prediction_and_no_choice(tmp_path):
    honest = table(60, seed=2)
    nonsense = table(90, seed=3).with_columns(
        pl.col("y").shuffle(0), x0=1e9, x1=pl.lit(None, pl.Float64), colour=pl.lit("mauve")
    )
    one, other = run(ROWS, honest, tmp_path / "a", 3), run(ROWS, nonsense, tmp_path / "b", 3)
    assert np.array_equal(one.predict_proba(NEW_ROWS), other.predict_proba(NEW_ROWS))
    assert journal(one.folder) == journal(other.folder)
    assert one.summary["validation"] == other.summary["validation"]
    assert one.summary["test"]["score"] > 0.8 > other.summary["test"]["score"]
    assert "drift" in [finding["code"] for finding in other.summary["findings"]]


def test_fifty_trials_on_random_labels_leave_the_test_score_at_chance(tmp_path):
    train, test = (
        table(rows, seed=rows).with_columns(y=np.random.default_rng(rows).permutation(rows) % 2)
        for rows in (len(ROWS), 2_000)
    )
    summary = run(train, test, tmp_path / "run", 50).summary
    assert summary["test"]["score"] == pytest.approx(0.5, abs=0.04)
    assert "validation score" in summary["steps"][7]["headline"]
    assert "no-signal" in [finding["code"] for finding in summary["findings"]]


def test_a_wild_validation_cell_does_not_reach_its_folds_weights():
    keys = SHORT | {"train.epochs": 1}
    context = context_on(ROWS, keys)
    wild = ROWS.clone()
    wild[int(context.problem.folds[0].valid[0]), "x0"] = 1e9
    one, other = (
        it.runner.run([Job(it.default, 0), Job(it.default, 1)])
        for it in (context, context_on(wild, keys))
    )
    assert same_weights(one[0], other[0])
    assert not same_weights(one[1], other[1])  # That fold trains on the cell.


def test_a_class_of_one_row_has_a_probability_in_every_fold():
    frame = table(21).with_columns(y=np.repeat(["a", "b", "odd"], [10, 10, 1]))
    context = context_on(frame, SHORT)
    final = fit_final(context.runner, context.default)
    for chances in (
        final.out_of_fold.predictions(context.problem),
        final.predictor.predict_proba(frame),
    ):
        assert chances.shape == (21, 3)
        assert np.allclose(chances.sum(axis=1), 1)
        assert (chances > 0).all()


def test_scores_pool_rows_and_not_folds_or_batches():
    context = context_on(
        table(33), SHORT | {"metric": "accuracy", "threshold": 0.5, "calibrate": False}
    )
    answers = context.problem.dataset.y[context.problem.held_out]
    answers[-1] = 1 - answers[-1]
    assert score_out_of_fold(
        context.problem, context.default, np.eye(2)[answers]
    ).score == pytest.approx(32 / 33)


def test_row_weights_decide_the_loss_the_best_epoch_and_the_ranking():
    """Heavy rows follow the signal, and the more numerous light rows follow its opposite."""
    heavy = np.arange(len(ROWS)) % 3 == 0
    frame = ROWS.with_columns(
        y=(pl.col("x0") > 0) == pl.Series(heavy), w=pl.Series(np.where(heavy, 100.0, 1.0))
    )
    keys = SHORT | {"train.lr": 0.05, "train.stop_on": "roc_auc"}
    works = [context_on(frame, keys | it) for it in ({"data.weight": "w"}, {"data.drop": "w"})]
    weighted, plain = (cross_fit(it.runner, {"": it.default})[0] for it in works)
    data, valid, state = (
        works[0].problem.dataset,
        works[0].problem.folds[0].valid,
        weighted.states[0],
    )
    by_weight = roc_auc_score(data.y[valid], state.outputs[:, 0], sample_weight=data.weights[valid])
    assert min(epoch.error for epoch in state.history) == pytest.approx(1 - by_weight)
    for context, own, other in zip(works, (weighted, plain), (plain, weighted), strict=True):
        problem = context.problem
        theirs = other.out_of_fold.predictions(problem)
        assert problem.score(problem.metric, problem.held_out, theirs, None) < 0.5 < own.score


def test_every_figure_is_in_the_targets_own_units():
    def figures(frame):
        context = context_on(frame, SHORT)
        baselines = score_baselines(context)[1]
        final = fit_final(context.runner, context.default)
        step = describe_final(context, final, {})
        scores = [step.facts["validation"][name] for name in ("score", "training_score")]
        return np.array([*scores, baselines["linear"].score]), final.predictor.predict(NEW_ROWS)

    frame = table(120, "regression")
    scores, values = figures(frame)
    far_scores, far_values = figures(frame.with_columns(y=pl.col("y") * 100 + 1e6))
    assert np.allclose(far_scores, 100 * scores, rtol=1e-3)
    assert np.allclose(far_values - 1e6, 100 * values, atol=0.5)


def test_a_constant_ranks_no_row_above_another():
    context = context_on(table(61), SHORT | {"validation.scheme": "kfold"})
    step, baselines = score_baselines(context)
    assert np.ptp(baselines["constant"].predictions[:, 1]) > 0  # Each fold has its own shares.
    assert step.evidence["scores"]["constant"] == 0.5


def test_a_class_weight_may_name_any_spelling_of_its_class():
    frame = table(90).with_columns(
        pl.when(pl.col("x2") > -1).then(pl.col("y").str.to_titlecase()).otherwise("y").alias("y")
    )
    context = context_on(frame, SHORT | {"train.class_weight": {"yes": 3}})
    data, weights = context.problem.dataset, context.problem.loss_weights(context.default)
    assert data.target.classes == ("No", "Yes")
    np.testing.assert_array_equal(weights, np.where(data.y == 1, 3, 1))
