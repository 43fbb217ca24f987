"""What the network does about quiet sequences, telling places and very unequal lengths."""

import numpy as np
import pytest
from made_signals import QUICK, chirps, classifier, dips, sequences, step_labels

import fitwright
from fitwright.evaluation.calibration import softmax
from fitwright.learners.network.executors import Threads
from fitwright.learners.network.jobs import Job
from fitwright.learners.network.learner import LEARNER
from fitwright.learners.network.probe import Probe
from fitwright.learners.network.runner import Runner
from fitwright.learners.network.trainer import Trainer
from fitwright.modalities.opening import open_source
from fitwright.model.export import export_onnx
from fitwright.recipe.keys import build
from fitwright.workflow.setup import Custom, set_up

LONGER = {"train.epochs": 25, "train.lr": 0.03}


def resolved(X, y, keys=None):
    recipe = build(keys or {})
    problem, _ = set_up(open_source({"X": X, "y": y}, recipe.data), recipe, Custom(), seal=False)
    return problem, problem.resolve(recipe)


def with_long_ones():
    X, y = sequences(80)
    rng = np.random.default_rng(7)
    X[:3] = [rng.normal(X[at].mean(0), 1, (n, 2)) for at, n in enumerate((3000, 2500, 200))]
    return X, y


def test_quiet_sequences_get_their_own_scale_and_keep_their_size(tmp_path):
    def four_classes(X, y):
        return X, y + 2 * (X.std((1, 2)) > 1e-3)

    model = classifier(four_classes(*chirps(160)), LONGER)
    assert model.score(*four_classes(*chirps(seed=1))) > 0.85
    assert export_onnx(model.predictor_, tmp_path / "model.onnx") < 1e-4


def test_derived_channels_are_left_out_where_they_are_idle_or_would_see_ahead():
    X, y = chirps()
    assert resolved(X, y)[1].model.own_scale
    for recipe in (
        resolved(*sequences())[1],
        resolved(X, y, {"model.causal": True})[1],
        resolved(X, X[..., 0] > 15)[1],
    ):
        assert not recipe.model.own_scale and not recipe.model.position
    with pytest.raises(fitwright.InputError, match="Set them to false"):
        resolved(X, y, {"model.causal": True, "model.own_scale": True})
    assert resolved(X, y, {"model.causal": True, "model.own_scale": False})[1].model.causal


def test_a_dip_whose_place_is_the_class_is_not_shifted(tmp_path):
    model = classifier(dips(), LONGER)
    assert (model.recipe_.regularize.shift, model.recipe_.regularize.scaling) == (0, 0.1)
    assert model.score(*dips(seed=1)) > 0.95
    assert export_onnx(model.predictor_, tmp_path / "model.onnx") < 1e-4


def test_a_wave_whose_size_is_the_class_is_shifted_and_not_scaled():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = np.sin(np.arange(40) / 3)[None] * (1 + 0.1 * y[:, None]) + rng.normal(0, 0.02, (60, 40))
    regularize = resolved(X[..., None], y)[1].regularize
    assert (regularize.shift, regularize.scaling) == (0.08, 0)


def test_a_few_long_sequences_are_batched_apart():
    problem, recipe = resolved(*with_long_ones())
    assert problem.buckets.steps == (12, 200, 3000)
    assert recipe.model.norm == "layer"
    trainer = Trainer(problem, Job(recipe, 1))
    plan = trainer.plan().at(slice(trainer.step_count))
    batches = [rows[: int(size)] for rows, size in zip(plan.rows, plan.size, strict=True)]
    assert sorted(np.concatenate(batches)) == sorted(problem.folds[1].train)
    assert not np.ptp(problem.buckets.of_example[plan.rows], axis=1).any()
    assert len(Probe(problem, recipe).trainer.data.source.offsets) == 12
    assert resolved(*sequences())[0].buckets is None


@pytest.mark.parametrize("per_step", [False, True])
def test_batches_by_length_give_the_outputs_that_predicting_gives(per_step):
    X, y = with_long_ones()
    X[2] = X[2][:9]
    keys = QUICK | {"model.layers": [8], "validation.share": 0.5, "calibrate": False}
    problem, recipe = resolved(X, step_labels(X) if per_step else y, keys | LONGER)
    fit = LEARNER.fit(Runner(problem, Threads(1)), recipe)
    assert fit.score > 0.9
    scores = fit.member.scores(problem.dataset.inputs)[problem.held_out]
    np.testing.assert_allclose(softmax(scores), fit.predictions, atol=1e-4)
