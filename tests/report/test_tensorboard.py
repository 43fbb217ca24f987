from dataclasses import replace

import numpy as np
import pytest
from short_runs import RATES, journal, problem_and_recipe
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

from fitwright.learners.network.jobs import Job
from fitwright.learners.network.trainer import Trainer
from fitwright.report.tensorboard import KEPT_TRIALS, Board
from fitwright.selection.search.journal import Trial
from fitwright.selection.search.plan import Plan


def read(folder):
    return EventAccumulator(str(folder), {"scalars": 0, "histograms": 0}).Reload()


def settings(folder):
    (content,) = read(folder).PluginTagToContent("hparams").values()
    values = metadata.parse_session_start_info_plugin_data(content).hparams
    return {key: getattr(it, it.WhichOneof("kind")) for key, it in values.items()}


def test_each_epoch_is_logged_once_while_training_runs_or_at_its_end(tmp_path):
    problem, recipe = problem_and_recipe()
    trainer, live = Trainer(problem, Job(problem.resolve(recipe), 0)), Board(tmp_path / "live")
    while not trainer.ending:
        trainer.advance()
        if len(trainer.history) % 3 == 0:
            live.on_epoch(trainer)
            losses = read(tmp_path / "live/default/fold-1").Scalars("loss/train")
            assert [it.step for it in losses] == list(range(1, len(trainer.history) + 1))
    state, late = trainer.state(), Board(tmp_path / "late")
    late.add_network(trainer.blueprint.skeleton, state.best)
    for board in (live, late):
        board.on_end(trainer.job, state)
    at = trainer.blueprint.skeleton.names.index("body.hidden.0.linear.weight")
    for name, weights in (("live", trainer.carry.used[at]), ("late", state.best[at])):
        log = read(tmp_path / name / "default/fold-1")
        for tag, field in (("loss/validation", "valid_loss"), ("schedule/rate", "rate")):
            expected = [getattr(epoch, field) for epoch in state.history]
            assert [it.value for it in log.Scalars(tag)] == pytest.approx(expected)
        norm = log.Scalars("norm/hidden.0.linear.weight")[-1].value
        assert norm == pytest.approx(np.linalg.norm(weights))
        histogram = log.Histograms("weights/hidden.0.linear.weight")[-1].histogram_value
        assert histogram.bucket == np.histogram(weights, len(histogram.bucket))[0].tolist()


def test_the_graph_leads_from_the_columns_to_the_prediction(runs):
    nodes = {it.name: it for it in read(runs("train").folder / "tensorboard/network").Graph().node}
    assert all(name in nodes for node in nodes.values() for name in node.input)
    path = [nodes["prediction"]]
    while path[-1].input:
        path.append(nodes[path[-1].input[0]])
    activation = runs("train").model.recipe.model.activation
    operations = [node.op for node in reversed(path) if node.op != "Embedding"]
    assert operations == ["Placeholder", "Linear", activation, "Linear", "Identity"]


def test_trials_log_their_settings_and_scores(runs):
    folder = runs("regression").folder
    for trial in journal(folder):
        run = folder / f"tensorboard/search/trial-{trial['trial']}"
        assert settings(run) == {"train.lr": trial["params"]["train.lr"]}
        assert read(run).Scalars("hparams/score")[-1].value == pytest.approx(trial["score"])


def test_every_trial_logs_every_key_as_one_type(tmp_path):
    board, plan = Board(tmp_path), Plan.of(*problem_and_recipe())
    own = Plan.of(*problem_and_recipe(search__space={"train.clip": [None, 1.0]}))
    trials = [({}, plan), ({"model.norm": "layer"}, plan)]
    trials += [({"train.clip": None}, own), ({"train.clip": 1.0}, own)]
    for number, (params, of) in enumerate(trials):
        board.add_trial(Trial(number, params, 1, 0.5, "complete", 1.0), of)
    logged = [settings(tmp_path / f"search/trial-{number}") for number in range(4)]
    assert logged[1] == logged[0] | {"model.norm": "layer"} and "model.norm" in logged[0]
    assert logged[2:] == [{"train.clip": "null"}, {"train.clip": "1.0"}]


def test_a_long_search_keeps_every_score_and_only_the_best_trials(tmp_path):
    board, plan = Board(tmp_path), Plan.of(*problem_and_recipe(search__space=RATES))
    scores, trial = np.random.default_rng(0).random(500), Trial(0, {}, 1, None, "complete", 1.0)
    for number, score in enumerate(scores.tolist()):
        board.add_trial(replace(trial, trial=number, score=score), plan)
    kept = {path.name for path in tmp_path.glob("search/trial-*")}
    assert kept == {f"trial-{number}" for number in np.argsort(-scores)[:KEPT_TRIALS]}
    logged = read(tmp_path / "search").Scalars("hparams/score")
    assert [it.value for it in logged] == pytest.approx(scores)
