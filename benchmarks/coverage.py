"""How often the 95% interval of a test score holds the model's true score.

python benchmarks/coverage.py

Each data set is simulated, split and trained on as in a run, with a small network. The true score
is that model's on 40,000 fresh rows.
"""

import argparse

import numpy as np
import pandas as pd
import polars as pl
from scipy.signal import lfilter
from tables import markdown

from fitwright.data.opening import Opened
from fitwright.evaluation.intervals import interval
from fitwright.recipe.keys import build
from fitwright.training.executors import local_executor
from fitwright.training.final import fit_final
from fitwright.training.runner import Runner
from fitwright.workflow.setup import Custom, set_up

FRESH_ROWS, GROUP_SIZE = 40_000, 5
RECIPE = {
    "preset": "textbook",
    "model.layers": [16],
    "train.epochs": 4,
    "train.batch_size": 64,
    "train.lr": 0.05,
    "data.target": "y",
}
# The task, the metric, how rows depend on each other, and the rows, of which a fifth are tested.
SETTINGS = [
    ("binary", "roc_auc", "none", 500),
    ("multiclass", "log_loss", "none", 1_000),
    ("regression", "rmse", "none", 500),
    ("regression", "rmse", "groups", 1_000),
    ("regression", "rmse", "time", 3_000),
]
ROLES = {"none": {}, "groups": {"data.group": "key"}, "time": {"data.time_column": "key"}}


def simulate(task, dependence, rows, rng):
    x, noise, key = rng.normal(size=(rows, 4)), rng.normal(size=rows), np.arange(rows)
    if dependence == "groups":
        key = key // GROUP_SIZE
        x, noise = 0.8 * x[key] + 0.6 * rng.normal(size=x.shape), 0.8 * noise[key]
        noise += 0.6 * rng.normal(size=rows)
    if dependence == "time":
        noise = lfilter([0.6], [1, -0.8], noise)
    y = x[:, 0] + np.tanh(2 * x[:, 1]) + noise
    if task != "regression":
        y = np.array(["a", "b", "c"])[np.digitize(y, [0.5] if task == "binary" else [-0.8, 0.8])]
    frame = pl.DataFrame(x, schema=["x0", "x1", "x2", "x3"]).with_columns(y=y)
    return frame if dependence == "none" else frame.with_columns(key=key)


def covers(task, metric, dependence, rows, seed):
    rng = np.random.default_rng([seed, rows])
    recipe = build(RECIPE | ROLES[dependence] | {"metric": metric, "seed": seed})
    problem, prepared = set_up(
        Opened(simulate(task, dependence, rows, rng)), recipe, Custom(), seal=True
    )
    model = fit_final(Runner(problem, local_executor(1)), problem.resolve(recipe)).predictor
    test = prepared.test.open()
    found = interval(problem.metric, test, model.predictions(test.inputs), None, seed)

    fresh = simulate(task, dependence, FRESH_ROWS, rng)
    if dependence == "time":  # Other histories of the same period, since the model sees the time.
        fresh = fresh.with_columns(key=np.resize(test.rows, FRESH_ROWS))
    y = fresh["y"].to_numpy()
    y = y if task == "regression" else np.searchsorted(model.target.classes, y.astype(str))
    true = problem.metric.score(
        y, model.predictions(model.schema.inputs(fresh)), None, model.target
    )
    return found.low <= true <= found.high


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--dependence", nargs="+", choices=ROLES, default=list(ROLES))
    arguments = parser.parse_args()
    sets = range(arguments.sets)
    rows = [
        (*setting[1:3], setting[3] // 5, f"{np.mean([covers(*setting, it) for it in sets]):.1%}")
        for setting in SETTINGS
        if setting[2] in arguments.dependence
    ]
    print(markdown(pd.DataFrame(rows, columns=["Metric", "Dependence", "Test rows", "Covered"])))


if __name__ == "__main__":
    main()
