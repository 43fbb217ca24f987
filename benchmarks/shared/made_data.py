"""Seeded data that several topics use."""

import numpy as np
import pandas as pd
import polars as pl


def mixed_table(rows, seed=0):
    """Eight floats, three integers, three categories, a date and a label; one column has blanks."""
    random = np.random.default_rng(seed)
    columns = {f"x{n}": random.normal(size=rows).round(6) for n in range(8)}
    columns["x0"][random.random(rows) < 0.1] = np.nan
    columns |= {f"n{n}": random.integers(10 ** (n + 2), size=rows) for n in range(3)}
    for name, levels in {"c0": 4, "c1": 30, "c2": 200, "label": 2}.items():
        words = pl.Series([f"level_{n}" for n in range(levels)])
        columns[name] = words.gather(random.integers(levels, size=rows))
    columns["day"] = np.datetime64("2015-01-01") + random.integers(3000, size=rows)
    return pl.DataFrame(columns, nan_to_null=True)


def long_sequences(seed, count=500, steps=1500):
    """Noise with one short burst somewhere, whose pitch is the class."""
    rng, time = np.random.default_rng(seed), np.arange(steps)
    y, centres = rng.integers(4, size=count), rng.uniform(100, steps - 100, (count, 1))
    bursts = np.exp(-np.square((time - centres) / 40)) * np.sin(time * 0.15 * 1.6 ** y[:, None])
    return (1.5 * bursts + rng.normal(size=(count, steps)))[..., None], y


def normal_table(rng, rows, columns):
    """A pandas frame, and a non-linear signal in its first four columns."""
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return X, X.x0 + np.sin(2 * X.x1) + X.x2 * X.x3
