from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from made_tables import days, table, with_code
from made_work import context_on, settings_in

from fitwright.checks.outcome import check_search_edges, check_signal
from fitwright.checks.trend import check_trend
from fitwright.evaluation.metrics import METRICS
from fitwright.modalities.opening import Opened
from fitwright.modalities.table.modality import TableModality
from fitwright.recipe.keys import build
from fitwright.recipe.options import SearchOptions
from fitwright.selection.search.journal import Trial
from fitwright.selection.search.space import parse_space
from fitwright.workflow.fit_model import fit_model
from fitwright.workflow.setup import Custom, set_up
from fitwright.workflow.steps import regularize
from fitwright.workflow.steps.baselines import score_baselines
from fitwright.workflow.steps.final_fit import describe_final

ROWS = table(400, "regression")
ADAM = {
    "preset": "textbook",
    "model.layers": [32, 32],
    "model.output_init": "zero",
    "train.optimizer": "adam",
    "train.lr": 0.003,
    "train.epochs": 15,
}


def outcome(frame, keys):
    context = context_on(frame, ADAM | keys)
    final = fit_model(context.runner, context.recipe, None)
    return describe_final(context, final, score_baselines(context)[1]).findings


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_only_shuffled_targets_have_no_signal(task):
    def codes(frame):
        step = score_baselines(context_on(frame, {"validation.folds": 2}))[0]
        return [finding.code for finding in step.findings]

    assert codes(table(200, task)) == []
    assert codes(table(200, task).with_columns(pl.col("y").shuffle(0))) == ["no-signal"]


def test_a_fair_fit_is_neither_too_close_nor_too_loose():
    assert not {finding.code for finding in outcome(ROWS, {})} & {"overfitting", "underfitting"}


def test_memorising_is_named_and_the_fix_removes_it():
    long = {"train.epochs": 300, "train.lr": 0.005}
    (finding,) = with_code(outcome(ROWS, long), "overfitting")
    assert not with_code(outcome(ROWS, long | settings_in(finding)), "overfitting")


@pytest.mark.parametrize(
    "keys", [{"train.epochs": 1, "train.lr": 0.001}, {"regularize.weight_decay": 100}]
)
def test_too_little_fit_is_named_and_the_fix_removes_it(keys):
    (finding,) = outcome(ROWS, keys)
    assert (finding.code, finding.severity) == ("underfitting", "warning")
    assert not with_code(outcome(ROWS, keys | settings_in(finding)), "underfitting")


def test_more_data_helps_where_the_target_is_intricate():
    frame = ROWS.with_columns(y=(2 * pl.col("x0")).sin() * pl.col("x1"))
    assert with_code(outcome(frame, {"train.epochs": 100}), "more-data-helps")


def edges(key, form, values, best):
    trials = [
        Trial(number, {key: value}, 5, abs(number - best), "complete", 0)
        for number, value in enumerate(values)
    ]
    search = SearchOptions(space={key: form})
    return check_search_edges(parse_space(search.space), trials, {best: 1}, METRICS["rmse"], search)


@pytest.mark.parametrize(("best", "wider"), [(0, [1e-6, 1e-5]), (1, None), (2, [1e-3, 1e-2])])
def test_a_winner_at_the_edge_gets_a_range_beyond_it(best, wider):
    findings = edges("train.lr", {"log": [1e-5, 1e-3]}, [1.1e-5, 1e-4, 9e-4], best)
    spaces = [settings_in(finding)["search.space"] for finding in findings]
    assert spaces == ([{"train.lr": {"log": wider}}] if wider else [])


def test_an_edge_with_nothing_beyond_it_is_not_reported():
    choices = [0.0, 0.3, 0.6]
    assert edges("regularize.dropout", choices, choices, 0) == []
    (finding,) = edges("regularize.dropout", choices, choices, 2)
    assert parse_space(settings_in(finding)["search.space"])["regularize.dropout"].values[1] < 1
    names = ["relu", "tanh", "elu"]
    assert edges("model.activation", names, names, 2) == []


def test_the_ablation_shows_a_harmful_step_with_paired_intervals_and_drops_it(monkeypatch):
    monkeypatch.setattr(TableModality, "regularisers", ("dropout", "weight decay"))
    keys = {"regularize.dropout": 0.97, "regularize.weight_decay": 1e-6}
    none, dropout, decay = regularize.ablate(context_on(ROWS, ADAM | keys))[0].evidence["rungs"]
    assert (dropout["effect"], dropout["kept"]) == ("hurts", False)
    for name, score in (("change", "validation"), ("training_change", "training")):
        change = dropout[name]
        assert 0 < change["low"] < change["score"] < change["high"]
        assert np.isclose(change["score"], dropout[score] - none[score])
    assert decay["validation"] == pytest.approx(none["validation"], rel=1e-3)


def problem_of(frame, **keys):
    recipe = build({f"data.{key}": value for key, value in keys.items()})
    return set_up(Opened(frame), recipe, Custom(), seal=False)[0], recipe


@pytest.mark.parametrize("as_labels", [True, False])
def test_one_target_without_signal_is_named_among_several(as_labels):
    frame = ROWS.with_columns(z=pl.col("x0") + pl.col("x2"), noise=pl.col("y").shuffle(0))
    if as_labels:
        frame = frame.with_columns(pl.col("y", "z", "noise") > 0)
    problem, recipe = problem_of(frame, target=["y", "noise", "z"])
    y = problem.dataset.y[problem.held_out]
    good = y + np.random.default_rng(0).normal(0, 0.4, y.shape)
    partly = np.column_stack([good[:, 0], y[:, 1].mean() + good[::-1, 1] / 50, good[:, 2]])
    constant = {"constant": np.tile(y.mean(0), (len(y), 1))}
    assert not check_signal(problem, constant | {"linear": good}, recipe)
    (finding,) = check_signal(problem, constant | {"linear": partly}, recipe)
    assert (finding.code, finding.columns) == ("no-signal", ("noise",))


@pytest.mark.parametrize("walks", [True, False])
def test_a_random_walk_has_signal_and_white_noise_has_none(walks):
    for seed in range(5):
        steps = np.random.default_rng(seed).normal(size=301)
        y = steps.cumsum() if walks else steps
        frame = pl.DataFrame({"day": days(300), "y": y[1:]})
        problem, recipe = problem_of(frame, target="y", time_column="day")
        means = [np.full(len(it.valid), y[1:][it.train].mean()) for it in problem.folds]
        predicted = {"constant": np.concatenate(means), "last_value": y[problem.held_out - 4]}
        predicted = {name: it[:, None] for name, it in predicted.items()}
        assert bool(check_signal(problem, predicted, recipe)) != walks


def test_extrapolation_is_judged_on_the_latest_fold_too():
    frame = ROWS.with_columns(days(400), y=pl.col("y") + np.arange(400) / 4)
    problem, recipe = problem_of(frame, target="y", time_column="day")
    y, latest = problem.dataset.y[problem.held_out], len(problem.folds[-1].valid)

    def findings(last_bias):
        bias = np.r_[np.full(len(y) - latest, 9), np.full(latest, last_bias)]
        predicted = y - (bias + np.resize([1, -1], len(y)))[:, None]
        final = SimpleNamespace(out_of_fold=SimpleNamespace(predictions=lambda _: predicted))
        return check_trend(problem, final, recipe)

    assert not findings(0.1)
    assert f"the latest {latest} validation rows it is too low by 4.0" in findings(4.03)[0].message
