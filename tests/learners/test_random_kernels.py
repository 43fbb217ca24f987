import time
from dataclasses import replace
from itertools import product

import numpy as np
import onnxruntime
import pytest
from made_signals import QUICK, chirps, dips, sequences, step_labels

import fitwright
from fitwright.dataset.split import Fold
from fitwright.features.sequences import Padded
from fitwright.learners import kernel_fit
from fitwright.learners.budget import Budget
from fitwright.learners.network.executors import Threads
from fitwright.learners.network.runner import Runner
from fitwright.learners.random_kernels import LEARNER
from fitwright.learners.wide_ridge import Penalties, WideRidge
from fitwright.modalities.opening import open_source
from fitwright.model.export import export_onnx
from fitwright.recipe.keys import build
from fitwright.selection.final import predictor_of
from fitwright.workflow.setup import Custom, set_up


def problem_of(X, y, keys=None):
    recipe = build(keys or {})
    problem, _ = set_up(open_source({"X": X, "y": y}, recipe.data), recipe, Custom(), seal=False)
    return problem, problem.resolve(recipe)


def fitted(problem, recipe, workers=1, budget=None):
    fit = LEARNER.fit(Runner(problem, Threads(workers), budget=budget or Budget()), recipe)
    return fit, predictor_of(problem.dataset, recipe, {fit.member: 1.0}, None)


def accuracy(train, test):
    return (fitted(*problem_of(*train))[1].predict(test[0]) == test[1]).mean()


@pytest.mark.parametrize("made", [chirps, dips])
def test_the_shape_of_a_quiet_sequence_and_the_place_of_a_dip_are_seen(made):
    assert accuracy(made(), made(200, seed=1)) > 0.97


def test_loudness_is_still_an_input(tmp_path):
    def by_loudness(X, _):
        return X, X.std((1, 2)) > 1e-4

    model, (X, y) = fitted(*problem_of(*by_loudness(*chirps(200))))[1], by_loudness(*chirps(seed=1))
    assert (model.predict(X) == y).mean() > 0.93

    export_onnx(model, tmp_path / "model.onnx")
    inputs = {"sequences": X, "lengths": np.full(len(X), X.shape[1])}  # In double precision.
    found = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, inputs)[1]
    np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-4)


def test_scattered_blanks_hide_no_shape():
    def with_blanks(X, y):
        return np.where(np.random.default_rng(len(X)).random(X.shape) < 0.25, np.nan, X), y

    assert accuracy(with_blanks(*chirps()), with_blanks(*chirps(200, seed=1))) > 0.95


def test_a_feature_is_the_share_of_steps_at_which_two_kernels_fire():
    problem, recipe = problem_of(*sequences())
    kernels = fitted(problem, recipe)[0].member.kernels
    padded = Padded.of(problem.dataset.inputs, np.array([3]))

    def firing(group):
        x = kernels.channels(padded)[0]
        mixed = kernels.mixtures[group] @ np.vstack([x, np.diff(x, prepend=x[:, :1])])
        dilation = kernels.dilations[group]
        wide = np.pad(mixed, [(0, 0), (2 * dilation, 3 * dilation - 1)])
        for *weights, bias in kernels.filters[group]:
            spread = np.kron(np.reshape(weights, (5, -1)).T, np.eye(dilation)[:1])
            yield (sum(map(np.correlate, wide, spread)) + bias).clip(0, 1)

    assert kernels.dilations[:6].max() > 1
    expected = [np.mean(a * b) for at in (0, 2, 4) for a, b in product(firing(at), firing(at + 1))]
    np.testing.assert_allclose(kernels(padded)[0, : len(expected)] ** 2 - 1e-3, expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore:Cells unlike")
def test_an_answer_is_the_same_alone_in_company_and_in_onnx(tmp_path):
    X, y = sequences()
    model, rng = fitted(*problem_of([it.round() for it in X], y))[1], np.random.default_rng(1)
    new = [rng.normal(size=(n, 2)).round() for n in (1, 2, 7, 9, 3000)]
    new += [np.zeros((9, 2)), np.full((9, 2), 1e30), np.where(new[3] > 0, np.nan, new[3])]
    new[-1][-1] = 0
    together = model.predict_proba(new)
    np.testing.assert_allclose(together, [model.predict_proba([it])[0] for it in new], atol=1e-5)

    export_onnx(model, tmp_path / "model.onnx")
    x = [np.pad(it, [(0, 3000 - len(it)), (0, 0)], constant_values=np.inf) for it in new]
    inputs = {"sequences": np.array(x, np.float32), "lengths": np.array([*map(len, new)])}
    found = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, inputs)[1]
    np.testing.assert_allclose(found, together, atol=1e-4)


def test_workers_change_nothing():
    problem, recipe = problem_of(*chirps(150, steps=400))
    one, two = (fitted(problem, recipe, workers)[0] for workers in (1, 2))
    np.testing.assert_array_equal(one.predictions, two.predictions)


def test_random_labels_score_near_chance_out_of_fold():
    X, y = chirps(300)
    fit, _ = fitted(*problem_of(X, np.random.default_rng(0).permutation(y)))
    assert 0.38 < fit.score < 0.62
    assert np.abs(fit.predictions - 0.5).max() < 0.3


def test_weights_decide_between_labels_that_disagree():
    X, y = dips(120)
    problem, recipe = problem_of(X, np.append(y[:60], 1 - y[60:]))
    new, labels = dips(seed=1)
    for weights, agreement in (([1, 1e-3], 1), ([1e-3, 1], 0)):
        weighted = replace(
            problem, dataset=replace(problem.dataset, weights=np.repeat(weights, 60))
        )
        found = (fitted(weighted, recipe)[1].predict(new) == labels).mean()
        assert found == pytest.approx(agreement, abs=0.1)


@pytest.mark.parametrize("rows", [30, 300], ids=["by rows", "by features"])
def test_the_ridge_learns_from_a_folds_training_rows_alone(rows):
    rng = np.random.default_rng(0)
    x, y, weights = rng.random((rows, 60)), rng.normal(size=(rows, 2)), rng.uniform(1, 5, rows)
    fold = Fold(np.arange(rows // 2), np.arange(rows - 5, rows))

    def ridge(y):
        return WideRidge(np.pad(x, [(0, 0), (1, 0)]).astype(np.float32), y, weights, extra=9)

    expected = ridge(y).predictions(fold, Penalties(0.1, 3.0))
    scrambled = ridge(np.where(np.arange(rows)[:, None] < rows // 2, y, 100))
    np.testing.assert_allclose(
        scrambled.predictions(fold, Penalties(0.1, 3.0)), expected, atol=1e-6
    )
    slopes, bias = scrambled.coefficients(fold.train, Penalties(0.1, 3.0))
    np.testing.assert_allclose(x[fold.valid] @ slopes + bias[None], expected, atol=1e-3)


def test_with_no_time_left_few_kernels_learn_a_sample_and_score_every_row(monkeypatch):
    smallest = kernel_fit._SIZES[-1]._replace(rows=40)
    monkeypatch.setattr(kernel_fit, "_SIZES", (smallest,))
    problem, recipe = problem_of(*sequences(400), {"validation.scheme": "time"})
    fit, _ = fitted(problem, recipe, budget=Budget(time.monotonic()))
    assert len(fit.member.kernels.filters) == 2 * smallest.kernels.pairs
    assert len(fit.predictions) == len(problem.held_out)
    assert fit.score > 0.95


def test_only_sequences_with_one_answer_each_are_blended_with_kernels():
    X, y = sequences()
    assert problem_of(X, y)[1].learners == ("network", "random_kernels")
    assert problem_of(X, step_labels(X))[1].learners == ("network",)
    with pytest.raises(fitwright.InputError, match="not a learner for this kind of data"):
        problem_of(X, step_labels(X), {"blend": ["random_kernels"]})


def test_a_blend_with_a_network_is_stored_and_exports(tmp_path):
    model = fitwright.AutoClassifier(QUICK | {"model.layers": [8]}).fit(*sequences())
    assert model.predictor_.shares.keys() == {"network", "random_kernels"}
    model.predictor_.save(tmp_path / "model.safetensors")
    loaded, new = fitwright.load(tmp_path), sequences(seed=1)[0]
    np.testing.assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert export_onnx(loaded, tmp_path / "model.onnx") < 1e-4
