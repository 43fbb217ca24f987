"""Small sequences, series and images with something to learn, and short recipes for them."""

import numpy as np
import polars as pl

import fitwright

QUICK = {"validation.scheme": "holdout", "train.epochs": 3, "train.optimizer": "adamw"}
FORECAST = {"target": "sales", "time_column": "day", "horizon": 4}


def sequences(count=60, seed=0, ragged=True):
    """The class is the sign of the first channel's drift."""
    rng = np.random.default_rng(seed)
    y = np.arange(count) % 2
    lengths = rng.integers(5, 13, count) if ragged else np.full(count, 12)
    X = [
        rng.normal(size=(n, 2)) + np.array([3 * (label - 0.5), 0])
        for n, label in zip(lengths, y, strict=True)
    ]
    return (X if ragged else np.array(X)), np.array(["down", "up"])[y]


def step_labels(X):
    """Whether the step before was positive in the second channel."""
    return [np.append(0, steps[:-1, 1] > 0) for steps in X]


def long_table(count=60, seed=0):
    X, y = sequences(count, seed)
    return pl.concat(
        pl.DataFrame({"level": steps[:, 0], "noise": steps[:, 1]}).with_columns(
            unit=pl.lit(f"u{number:03}"),
            tick=np.arange(len(steps)) * 10,
            mode=np.where(steps[:, 1] > 0, "on", "off"),
            label=pl.lit(label),
        )
        for number, (steps, label) in enumerate(zip(X, y, strict=True))
    )


def series(days=160, shops=2, seed=0):
    """Sales with a weekly shape, and a lift on the days of a promotion."""
    rng, day = np.random.default_rng(seed), np.arange(days)
    frames = []
    for shop in range(shops):
        promotion = (rng.random(days) < 0.2).astype(int)
        sales = 20 * (shop + 1) + 5 * (day % 7 > 4) + 8 * promotion + rng.normal(0, 0.5, days)
        columns = {
            "day": np.datetime64("2021-01-04") + day.astype("m8[D]"),
            "shop": [f"s{shop}"] * days,
        }
        weather = {"heat": rng.normal(size=days), "sky": rng.choice(["sun", "rain"], days)}
        frames.append(pl.DataFrame(columns | weather | {"promotion": promotion, "sales": sales}))
    return pl.concat(frames)


def images(count=60, seed=0, size=(10, 8), channels=1):
    """A bright bar, lying or standing, on noise."""
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 80, (count, *size, channels), np.uint8), np.arange(count) % 2
    for image, lying in zip(X, y, strict=True):
        (image if lying else image.swapaxes(0, 1))[rng.integers(1, min(size) - 1)] = 250
    return X, np.array(["standing", "lying"])[y]


def classifier(data, keys=None):
    return fitwright.NetClassifier(QUICK | {"model.layers": [8, 8]} | (keys or {})).fit(*data)


def forecaster(frame, folder, keys=None, **options):
    recipe = QUICK | {"model.layers": [8], "refits": 1} | (keys or {})
    options = FORECAST | {"group": "shop"} | options
    return fitwright.train(
        frame, recipe=recipe, out=folder / "run", progress=False, **options
    ).model


def chirps(count=90, seed=0, steps=60):
    """The class is whether a tone rises or falls. Loudness spans a factor of 10⁸, on an offset."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    time = np.linspace(0, 1, steps)[None]
    phase = 25 * np.where(y[:, None], time, 1 - time) ** 2 + rng.uniform(0, 7, (count, 1))
    tones = np.sin(phase) + rng.normal(0, 0.1, (count, steps))
    loudness = 10 ** rng.uniform(-7, 1, (count, 1))
    return (tones * loudness + rng.uniform(10, 20, (count, 1)))[..., None], y


def dips(count=60, seed=0, steps=48):
    """The class is whether a narrow dip comes at step 21 or at step 23."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    distance = np.abs(np.arange(steps)[None] - (21 + 2 * y)[:, None])
    return (np.minimum(distance / 2, 1) + rng.normal(0, 0.05, (count, steps)))[..., None], y
