"""On a target with two modes, least squares predicts between them and a mixture finds both."""

import matplotlib.pyplot as plt
import numpy as np

from fitwright import NetRegressor


def modes(x):
    return np.sin(x) + np.array([-1, 1]) * (1.5 + 0.3 * x)


def table(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, (rows, 1))
    return x, modes(x)[np.arange(rows), rng.integers(2, size=rows)] + rng.normal(0, 0.15, rows)


def measure(rows=3000, recipe=None):
    x, y = table(rows, seed=0)
    return {
        loss: NetRegressor({"train.loss": loss, **(recipe or {})}).fit(x, y).predictor_
        for loss in ("squared", "mixture")
    }


def draw(models):
    x, y = table(5000, seed=1)
    low, high = models["mixture"].predict_interval(x, 0.9).T
    covered, grid = np.mean((low <= y) & (y <= high)), np.linspace(-3, 3, 200)
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
    left.plot(x[:1500], y[:1500], ".", color="grey", markersize=2, label="fresh rows")
    left.plot(grid, models["squared"].predict(grid[:, None]), "C3", label="prediction")
    left.set(title="Least squares", xlabel="x", ylabel="y")
    ends = models["mixture"].predict_interval(grid[:, None], 0.9).T
    right.fill_between(grid, *ends, alpha=0.15, label=f"90% interval: covers {covered:.1%}")
    draws = models["mixture"].sample(x[:1500], 1)
    right.plot(x[:1500], draws, "C0.", markersize=2, label="draws from the model")
    right.set(title="Mixture", xlabel="x")
    for ax in (left, right):
        ax.legend(frameon=False, markerscale=4, loc="upper left")
    return figure


if __name__ == "__main__":
    draw(measure()).savefig("two_modes.png")
