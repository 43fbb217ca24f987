"""Small seeded tables, and the data sets made from them."""

import numpy as np
import polars as pl

from fitwright.modalities.table.prepare import prepare
from fitwright.recipe.data import DataOptions
from fitwright.recipe.validation import ValidationOptions


def table(rows=300, task="binary", seed=0, columns=4):
    """Numbers x0.., a category, and a noisy target `y` that depends on x0, x1 and the category."""
    rng = np.random.default_rng(seed)
    x, colour = rng.normal(size=(rows, columns)), rng.choice(["red", "green", "blue"], rows)
    signal = x[:, 0] + x[:, 1] + (colour == "red") + rng.normal(0, 0.7, rows)
    y = {
        "regression": signal,
        "binary": np.where(signal > 0.3, "yes", "no"),
        "multiclass": np.array(["low", "mid", "top"])[np.digitize(signal, [-0.4, 1])],
    }[task]
    return pl.DataFrame({f"x{k}": x[:, k] for k in range(columns)} | {"colour": colour, "y": y})


def subjects(count=30, copies=8, noise=0.03, seed=0):
    """Near-copies of `count` subjects with random labels, named in the column `subject`."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(count), copies)
    x = rng.normal(size=(count, 6))[who] + rng.normal(0, noise, (len(who), 6))
    labels = rng.permutation(count) % 2
    return pl.DataFrame({f"x{k}": x[:, k] for k in range(6)} | {"subject": who, "y": labels[who]})


def days(rows):
    return pl.Series("day", np.datetime64("2020-01-01") + np.arange(rows).astype("m8[D]"))


def prepared(frame, validation=None, *, seal=False, test_frame=None, seed=0, target="y", **data):
    options = DataOptions(target=target, **data)
    validation = ValidationOptions(**validation or {})
    return prepare(frame, options, validation, None, seed, seal=seal, test_frame=test_frame)


def dataset(frame, **data):
    return prepared(frame, **data).train


def with_code(findings, code):
    return [finding for finding in findings if finding.code == code]
