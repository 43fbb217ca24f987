"""A table with a column of every kind, and models of it that tests share."""

from functools import cache

import numpy as np
import polars as pl
from made_tables import days, table

import fitwright

RECIPE = {"model": {"layers": [8]}, "train": {"epochs": 4}, "validation": {"folds": 2}}
LABELS = {"low": "zebra", "mid": "ant", "top": "=moth"}


def mixed(rows=240, task="multiclass", seed=0):
    rng, frame = np.random.default_rng(seed), table(rows, task, seed, columns=2)
    sensor = rng.uniform(0, 50, rows).round(1)
    sensor[rng.random(rows) < 0.1] = -200
    sensor[rng.random(rows) < 0.1] = np.nan
    return frame.with_columns(
        pl.col("x0").round(5),
        pl.col("x1").round(5) + 1.7e9,
        pl.col("y").replace(LABELS) if task == "multiclass" else pl.col("y"),
        id=pl.Series([f"{row:05}" for row in range(rows)]),
        day=days(900).sample(rows, with_replacement=True, seed=seed),
        sensor=pl.Series(sensor, nan_to_null=True),
        code=pl.Series(rng.choice(["1", "2", "x"], rows)),
        town=pl.Series([f"town {row % 20}" if row % 9 else None for row in range(rows)]),
    )


@cache
def model(task="multiclass"):
    frame = mixed(task=task)
    estimator = fitwright.NetRegressor if task == "regression" else fitwright.NetClassifier
    recipe = RECIPE | {"data": {"missing": ["-1", "2020-01-05", "n/k"]}}
    return estimator(recipe).fit(frame.drop("y"), frame["y"]).predictor_
