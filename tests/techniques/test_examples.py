"""A quick form of each script in examples/ shows its result and draws its figure."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples"


def measured(name, **quick):
    script = runpy.run_path(str(EXAMPLES / f"{name}.py"))
    result = script["measure"](**quick)
    plt.switch_backend("agg")
    figure = script["draw"](result)
    assert all(ax.has_data() for ax in figure.axes)
    plt.close(figure)
    return script, result


def test_xavier_keeps_activations_and_gradients_level():
    _, hidden = measured("xavier", width=60, rows=200)
    for init, kept in [("uniform", (0.05, 0.2)), ("xavier", (0.6, 1.2))]:
        bottom, *_, top = hidden[init]
        assert kept[0] < top.activations.std() / bottom.activations.std() < kept[1]
        assert kept[0] < bottom.gradients.std() / top.gradients.std() < kept[1]


def test_equal_tiny_and_large_starts_fail_each_in_its_way():
    equal, tiny, large, xavier = measured("bad_starts", epochs=5)[1].values()
    assert np.ptp(equal[0][0].weight, axis=1).max() < 1e-6 < np.ptp(equal[0][0].weight)
    assert tiny[0][-1].activations.std(0).max() < 1e-6
    assert (np.abs(large[0][-1].activations) > 0.99).mean() > 0.7
    assert xavier[1] > max(equal[1], tiny[1], large[1])


def test_input_dropout_reaches_the_ridge_solution():
    script, (X, y, learned) = measured("dropout_is_ridge", rows=40_000, keeps=(0.8, 0.4))
    for keep, weights in learned.items():
        np.testing.assert_allclose(weights, script["ridge"](X, y, keep), atol=0.08)
        assert np.abs(weights - script["TRUE_WEIGHTS"]).max() > 0.5


def test_batch_norm_is_quicker_bears_higher_rates_and_saves_sigmoids():
    _, (_, curves) = measured("batch_norm", epochs=8, folds=2)
    goal = curves["plain"].max()
    for name in ("batch norm", "batch norm, 5× rate"):
        assert (curves[name][: curves["plain"].argmax()] >= goal).any()
    assert curves["plain, 30× rate"].max() < 0.5 < 0.85 < curves["batch norm, 30× rate"].max()
    assert curves["sigmoid"].max() < 0.2 < 0.85 < curves["sigmoid with batch norm"].max()


def test_gradient_descent_keeps_to_its_bound_and_reaches_the_closed_form():
    _, runs = measured("gradient_descent", steps=300)
    assert all((run["gap"] <= run["bound"]).all() for run in runs.values())
    assert np.abs(runs[1]["miss"]).max() < 2e-3


def test_the_mixture_finds_both_modes_and_its_interval_covers_nine_rows_in_ten():
    quick = {"model.layers": [32, 32], "validation.folds": 3}
    script, models = measured("two_modes", recipe=quick)
    x, y = script["table"](5000, seed=2)
    low, high = models["mixture"].predict_interval(x, 0.9).T
    assert 0.87 <= ((low <= y) & (y <= high)).mean() <= 0.93
    modes = script["modes"](x)
    assert np.abs(models["squared"].predict(x)[:, None] - modes).min() > 0.2
    near = np.abs(models["mixture"].sample(x, 1) - modes) < 0.45
    np.testing.assert_allclose(near.mean(0), 0.5, atol=0.04)


def test_a_simple_rnn_forgets_what_an_lstm_keeps():
    simple, lstm = measured("long_memory", epochs=8)[1].values()
    assert simple[2] < 0.3 and lstm[2] > 0.9
    assert simple[0][0] < 1e-3 < lstm[0][0]
