"""Defaults on made tables of kinds that networks find hard, beside LightGBM and a linear model."""

import time
import warnings

import numpy as np
import pandas as pd
import peers
from sklearn.compose import make_column_transformer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from tables import markdown


def numbers(rng, rows, columns):
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return X, X.x0 + np.sin(2 * X.x1) + X.x2 * X.x3


def many_levels(rng, rows=50_000, levels=12_000):
    X, signal = numbers(rng, rows, 6)
    shares = 1 / np.arange(30, levels + 30)
    shop, idle = rng.choice(levels, (2, rows), p=shares / shares.sum())
    X = X.assign(shop=[f"s{it}" for it in shop], idle=[f"i{it}" for it in idle])
    return X, signal + rng.normal(size=levels)[shop] + rng.normal(0, 0.5, rows)


def wide_with_few_signals(rng):
    X, signal = numbers(rng, 4_000, 400)
    return X, signal + rng.normal(0, 0.5, len(X))


def wide_and_correlated(rng, rows=1_000, columns=2_000):
    factors, signal = numbers(rng, rows, 10)
    X = factors.to_numpy() @ rng.normal(size=(10, columns)) + rng.normal(0, 3, (rows, columns))
    return pd.DataFrame(X).add_prefix("x"), signal + rng.normal(0, 0.5, rows)


def skewed_target(rng):
    X, signal = numbers(rng, 10_000, 12)
    return X, np.exp(0.6 * signal + rng.normal(0, 0.5, len(X)))


def linear(X):
    encoder = TargetEncoder(target_type="continuous"), list(X.select_dtypes(exclude="number"))
    columns = make_column_transformer(encoder, remainder=StandardScaler())
    return make_pipeline(columns, RidgeCV(np.logspace(-1, 5, 13)))


def measure(make, seed=0, **options):
    X, y = make(np.random.default_rng(seed))
    cut, row = len(X) // 5, {"Table": make.__name__.replace("_", " "), "Shape": str(X.shape)}
    models = {
        "fitwright": peers.fitwright("regression", **options),
        "LightGBM": peers.lightgbm("regression"),
        "Ridge": linear(X),
    }
    for name, model in models.items():
        began = time.perf_counter()
        model.fit(X[cut:], y[cut:])
        seconds = time.perf_counter() - began
        error = root_mean_squared_error(y[:cut], model.predict(X[:cut]))
        row[name] = f"{error:.3f} ({seconds:.1f} s)"
    return row


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    kinds = [many_levels, wide_with_few_signals, wide_and_correlated, skewed_target]
    print(markdown(pd.DataFrame(map(measure, kinds))))
