"""How often the 95% interval of a test score holds the model's true score."""

import numpy as np
import polars as pl
from scipy.signal import lfilter

from benchmarks.shared.command import gathered, measurement, option, print_table, some_of
from benchmarks.shared.problems import problem_of
from fitwright import InputError
from fitwright.evaluation.intervals import interval
from fitwright.learners.network.executors import local_executor
from fitwright.learners.network.runner import Runner
from fitwright.modalities.forecast.windows import labelled_windows
from fitwright.selection.final import fit_final

FRESH_ROWS, HORIZON = 40_000, 3
RECIPE = {
    "preset": "textbook",
    "model.layers": [16],
    "train.epochs": 4,
    "train.batch_size": 64,
    "train.lr": 0.05,
    "data.target": "y",
}
TASKS = {"roc_auc": "binary", "accuracy": "binary", "log_loss": "multiclass", "rmse": "regression"}
# How rows depend on each other: the keys that say so, and the numbers of rows, of which a fifth are
# tested. A group has 10 rows.
DEPENDENCE = {
    "none": ({}, [12, 20, 40, 80, 60, 100, 200, 400, 1_000]),
    "groups": ({"data.group": "key"}, [40, 100, 200, 500, 2_000]),
    "time": ({"data.time_column": "key"}, [80, 200, 400, 1_000, 3_000]),
    "forecast": ({"data.time_column": "key", "data.horizon": HORIZON}, [80, 200, 400, 1_000]),
}


@measurement(option("--sets", type=int, default=200), some_of("--dependence", DEPENDENCE))
def coverage(sets, dependence):
    """How often the 95% interval of a test score holds the model's true score.

    Each data set is simulated, split and trained on as in a run, with a small network. The true
    score is that model's on 40,000 fresh rows. Only the intervals that are given are counted.
    """
    table = (
        [kind, rows, rows // 5, *(share_covered(metric, kind, rows, sets) for metric in TASKS)]
        for kind in dependence
        for rows in sorted(DEPENDENCE[kind][1])
    )
    print_table(gathered(table, ["Dependence", "Rows", "Test rows", *TASKS]))


def simulate(task, dependence, rows, rng):
    x, noise, key = rng.normal(size=(rows, 4)), rng.normal(size=rows), np.arange(rows)
    if dependence == "groups":
        key = key // 10
        x, noise = 0.8 * x[key] + 0.6 * rng.normal(size=x.shape), 0.8 * noise[key]
        noise += 0.6 * rng.normal(size=rows)
    if dependence in ("time", "forecast"):
        noise = lfilter([0.6], [1, -0.8], noise)
    if dependence == "forecast":
        return pl.DataFrame({"key": key, "y": np.sin(key * np.pi / 3) + noise})
    y = x[:, 0] + np.tanh(2 * x[:, 1]) + noise
    if task != "regression":
        y = np.array(["a", "b", "c"])[np.digitize(y, [0.5] if task == "binary" else [-0.8, 0.8])]
    frame = pl.DataFrame(x, schema=["x0", "x1", "x2", "x3"]).with_columns(y=y)
    return frame if dependence == "none" else frame.with_columns(key=key)


def covers(metric, dependence, rows, seed):
    """None if no interval is given."""
    rng, task = np.random.default_rng([seed, rows]), TASKS[metric]
    keys = RECIPE | DEPENDENCE[dependence][0] | {"metric": metric, "seed": seed}
    try:
        problem, recipe, sealed = problem_of(simulate(task, dependence, rows, rng), keys, seal=True)
    except InputError:  # A dozen rows can lack a class.
        return None
    model = fit_final(Runner(problem, local_executor(1)), recipe).predictor
    test = sealed.open()
    found = interval(problem.metric, test, model.predictions(test.inputs), model.threshold, seed)
    if np.isnan(found.low):
        return None

    frame = simulate(task, dependence, FRESH_ROWS, rng)
    if dependence == "time":  # Other histories of the same period, since the model sees the time.
        frame = frame.with_columns(key=np.resize(test.rows, FRESH_ROWS))
    if dependence == "forecast":
        fresh = labelled_windows(frame, model.schema, model.target, model.recipe.data)
        inputs, y = fresh.inputs, fresh.y
    else:
        inputs, y = model.schema.inputs(frame), model.target.values(frame)
    true = problem.metric.score(y, model.predictions(inputs), None, model.target, model.threshold)
    return found.low <= true <= found.high


def share_covered(metric, dependence, rows, sets):
    if dependence == "forecast" and metric != "rmse":
        return ""
    given = [
        it for seed in range(sets) if (it := covers(metric, dependence, rows, seed)) is not None
    ]
    if not given:
        return "none given"
    return f"{np.mean(given):.0%}" + ("" if len(given) == sets else f" of {len(given)}")
