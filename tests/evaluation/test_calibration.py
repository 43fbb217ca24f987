from dataclasses import replace

import numpy as np
import pytest
from made_tables import table
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from fitwright.evaluation.calibration import Calibration, fit_calibration
from fitwright.learners.network.cross_fit import cross_fit, fold_jobs
from fitwright.learners.network.executors import Threads
from fitwright.learners.network.runner import Runner
from fitwright.modalities.opening import Opened
from fitwright.recipe.keys import build
from fitwright.workflow.setup import Custom, set_up


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("sharpness", [0.2, 1, 30])
def test_calibration_finds_the_minimum_that_scipy_finds(classes, sharpness):
    rng = np.random.default_rng(0)
    true = rng.normal(0, 1.5, (4000, classes))
    y = (softmax(true, axis=1).cumsum(1) < rng.random((4000, 1))).sum(1)
    logits, weights = sharpness * (true + np.eye(classes)[1] * (classes == 2)), rng.random(4000)

    def loss(point):
        calibrated = Calibration(point[0] / sharpness, point[1] * (classes == 2))(logits)
        return -np.average(log_softmax(calibrated, axis=1)[np.arange(4000), y], weights=weights)

    slope, offset = fit_calibration(logits, y, weights)
    assert loss([slope * sharpness, offset]) == pytest.approx(minimize(loss, [1, 0]).fun, abs=1e-4)


def test_a_fold_with_larger_logits_does_not_outvote_the_others():
    values = {"data.target": "y", "model.layers": [], "train.epochs": 8, "validation.folds": 3}
    problem, _ = set_up(Opened(table(3000)), build(values), Custom(), seal=False)
    recipe, runner = problem.resolve(build(values)), Runner(problem, Threads(1))
    (level,) = cross_fit(runner, {"": recipe})
    louder = replace(level.states[0], outputs=3 * level.states[0].outputs)
    runner.checkpoints.put(fold_jobs(problem, recipe)[0].key, louder)
    (uneven,) = cross_fit(runner, {"": recipe})
    assert uneven.slopes[0] / uneven.slopes[1] == pytest.approx(
        level.slopes[0] / level.slopes[1] / 3, rel=0.15
    )
    assert uneven.score == pytest.approx(level.score, abs=5e-4)
