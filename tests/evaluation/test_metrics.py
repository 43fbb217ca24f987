import json

import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from fitwright.dataset.target import Target
from fitwright.errors import InputError
from fitwright.evaluation.curves import MOST_POINTS, classification_curves
from fitwright.evaluation.metrics import METRICS, choose_metric, custom_metric, task_of
from fitwright.evaluation.threshold import tune_threshold
from fitwright.recipe.keys import build

pytestmark = pytest.mark.filterwarnings("error")
BINARY = Target(names=("y",), task="binary", classes=("a", "b"), positive=1)
AMOUNTS = Target(names=("u", "v"), task="regression")


def classes(count):
    return Target(names=("y",), task="multiclass", classes=tuple(range(count)))


def answers(count, rows=150):
    """Labels, probabilities with ties, and weights."""
    rng = np.random.default_rng(count)
    y = rng.integers(count, size=rows)
    odds = np.exp(rng.integers(3, size=(rows, count)) + 0.9 * np.eye(count)[y])
    odds[:, 0] *= 1.01
    return y, odds / odds.sum(axis=1, keepdims=True), rng.uniform(0.1, 3, rows)


def reference_scores(y, p, weights, positive):
    w, called = {"sample_weight": weights}, p.argmax(axis=1)
    mean = {"average": "macro"} if positive is None else {"pos_label": positive}
    among = range(p.shape[1]) if positive is None else [positive]
    tables = reference.multilabel_confusion_matrix(y, called, **w)[list(among)]
    return {
        "accuracy": reference.accuracy_score(y, called, **w),
        "balanced_accuracy": reference.balanced_accuracy_score(y, called, **w),
        "log_loss": reference.log_loss(y, p, **w),
        "brier": reference.brier_score_loss(y, p, **w),
        "roc_auc": np.mean([reference.roc_auc_score(y == k, p[:, k], **w) for k in among]),
        "average_precision": np.mean(
            [reference.average_precision_score(y == k, p[:, k], **w) for k in among]
        ),
        "precision": reference.precision_score(y, called, **mean, **w),
        "recall": reference.recall_score(y, called, **mean, **w),
        "false_positive_rate": np.mean(tables[:, 0, 1] / tables[:, 0].sum(axis=1)),
        "f1": reference.f1_score(y, called, **mean, **w),
    }


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("target", [BINARY, BINARY.model_copy(update={"positive": 0}), classes(4)])
def test_class_metrics_agree_with_scikit_learn(target, weighted):
    y, p, weights = answers(len(target.classes))
    weights = weights if weighted else None
    ours = {n: m.score(y, p, weights, target) for n, m in METRICS.items() if "binary" in m.tasks}
    assert ours == pytest.approx(reference_scores(y, p, weights, target.positive), rel=1e-10)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("rmse", reference.root_mean_squared_error),
        ("mae", reference.mean_absolute_error),
        ("r2", reference.r2_score),
    ],
)
def test_regression_metrics_agree_with_scikit_learn_far_from_zero(name, function):
    rng = np.random.default_rng(0)
    y, weights = rng.normal(1e9, [1, 30], (90, 2)), rng.uniform(0, 2, 90)
    predicted = y + rng.normal(size=y.shape)
    expected = function(y, predicted, sample_weight=weights)
    assert METRICS[name].score(y, predicted, weights, AMOUNTS) == pytest.approx(expected)


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_each_metric_knows_its_direction_and_scores_a_resample_as_its_rows(metric):
    if "regression" in metric.tasks:
        rng = np.random.default_rng(0)
        target, y, weights = AMOUNTS, rng.normal(size=(150, 2)), rng.random(150)
        perfect, predicted = y, y + rng.normal(size=y.shape)
    else:
        target, (y, predicted, weights) = classes(3), answers(3)
        perfect = np.eye(3)[y]
    score = metric.score(y, predicted, weights, target)
    assert metric.error(metric.score(y, perfect, weights, target)) == pytest.approx(0, abs=1e-12)
    assert metric.error(score) > 0
    assert any(character.isdigit() for character in metric.describe(score, target))
    assert np.isnan(metric.score(y, predicted * np.nan, weights, target))

    draws = np.random.default_rng(1).integers(150, size=(4, 150))
    counts = np.array([np.bincount(rows, minlength=150) for rows in draws], float)
    expected = [metric.score(y[rows], predicted[rows], weights[rows], target) for rows in draws]
    assert metric.resampler(y, predicted, weights, target, None)(counts) == pytest.approx(expected)


def test_undefined_scores_are_nan_without_a_warning():
    p = np.array([[0.7, 0.3], [0.6, 0.4]])
    for name in ("roc_auc", "average_precision", "precision", "recall", "f1"):
        assert np.isnan(METRICS[name].score(np.zeros(2, int), p, None, BINARY))
    assert np.isnan(METRICS["r2"].score(np.full((2, 2), 0.1), p, None, AMOUNTS))


def test_a_class_that_the_model_never_saw_counts_as_wrong():
    y, p = np.array([0, 1, 2, -2]), np.eye(3)[[0, 1, 2, 1]]
    assert METRICS["accuracy"].score(y, p, None, classes(3)) == 0.75
    assert METRICS["balanced_accuracy"].score(y, p, None, classes(3)) == 0.75
    assert 5 < METRICS["log_loss"].score(y, p, None, classes(3)) < 10


def test_choosing_a_metric():
    defaults = [choose_metric(None, target).name for target in (BINARY, classes(3), AMOUNTS)]
    assert defaults == ["roc_auc", "log_loss", "rmse"]
    tasks = [task_of(build({"metric": name})) for name in ("mae", "f1", None)]
    assert tasks == ["regression", "classification", None]
    with pytest.raises(InputError, match="rmse does not suit a binary task"):
        choose_metric("rmse", BINARY)
    with pytest.raises(InputError, match="Did you mean 'roc_auc'"):
        choose_metric("ROC-AUC", None)


def test_a_custom_metric_is_resampled_even_if_it_ignores_weights():
    metric = custom_metric(lambda y, predicted, weights: y.mean(), "share", higher_is_better=True)
    y, p = np.array([0, 1, 1]), np.full((3, 2), 0.5)
    assert metric.score(y, p, None, BINARY) == pytest.approx(2 / 3)
    assert metric.resampler(y, p, None, BINARY, None)(np.array([[3.0, 1, 0]])) == [0.25]
    assert metric.error(0.9) < metric.error(0.1)


@pytest.mark.parametrize("name", ["f1", "accuracy", "balanced_accuracy"])
@pytest.mark.parametrize("positive", [0, 1])
def test_the_tuned_threshold_is_as_good_as_any(name, positive):
    rng = np.random.default_rng(0)
    chance = rng.random(120) ** 2
    y, weights = (rng.random(120) < chance**0.4).astype(int), rng.uniform(0.1, 5, 120)
    p, metric = np.column_stack([1 - chance, chance]), METRICS[name]
    target = BINARY.model_copy(update={"positive": positive})
    tuned = tune_threshold(metric, y, p, weights, target)
    best = max(metric.score(y, p, weights, target, cut) for cut in p[:, positive])
    assert metric.score(y, p, weights, target, tuned) == pytest.approx(best)
    assert best > metric.score(y, p, weights, target)
    assert tune_threshold(METRICS["recall"], y, p, weights, target) == 0.5


def test_curves_agree_with_scikit_learn():
    y, p, weights = answers(2)
    curves = classification_curves(y, p, weights, BINARY, 0.3)
    false, true, _ = reference.roc_curve(y, p[:, 1], sample_weight=weights, drop_intermediate=False)
    assert curves["roc"]["false_positive_rate"] == pytest.approx(false, abs=1e-6)
    assert curves["roc"]["recall"] == pytest.approx(true, abs=1e-6)
    precision, _, cuts = reference.precision_recall_curve(y, p[:, 1], sample_weight=weights)
    assert curves["by_threshold"]["threshold"] == pytest.approx(cuts[::-1], abs=1e-6)
    assert curves["precision_recall"]["precision"] == pytest.approx(precision[-2::-1], abs=1e-6)
    confusion = reference.confusion_matrix(y, p[:, 1] >= 0.3, sample_weight=weights)
    np.testing.assert_allclose(curves["confusion"]["counts"], confusion)
    calibration = classification_curves(y, p, None, BINARY, None)["calibration"]
    expected = calibration_curve(y, p[:, 1], n_bins=10, strategy="uniform")
    np.testing.assert_allclose([calibration["observed"], calibration["predicted"]], expected)


def test_curves_stay_small_with_500_classes_and_finite_with_one():
    y, p, weights = answers(500, rows=1500)
    y[0] = -2
    curves = classification_curves(y, p, weights, classes(500), None)
    assert len(json.dumps(curves, allow_nan=False)) < 40_000
    assert len(curves["by_threshold"]["threshold"]) <= MOST_POINTS
    assert np.sum(curves["confusion"]["counts"]) == pytest.approx(weights.sum())
    lone = classification_curves(np.zeros(3, int), np.full((3, 2), 0.5), None, BINARY, None)
    assert set(lone) == {"confusion", "calibration"}
