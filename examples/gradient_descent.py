"""Gradient descent on least squares keeps to its bound and reaches the closed form.

With g(w) = ‖Xw − y‖²/n, L = 2·λmax(XᵀX)/n and a step α ≤ 1/L,
g(wₜ) − g(w*) ≤ ‖w₀ − w*‖²/(2tα).
"""

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

from fitwright import NetRegressor, look_inside


def measure(steps=1500):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 6)) + 1.5 * rng.normal(size=(200, 1))
    y = X @ rng.normal(size=6) + rng.normal(size=200)
    X, y = (X - X.mean(0)) / X.std(0), (y - y.mean()) / y.std()  # As the network will see them.
    best = np.linalg.lstsq(X, y)[0]
    lowest, L = np.mean((X @ best - y) ** 2), 2 * np.linalg.eigvalsh(X.T @ X).max() / len(X)
    # The second fold mirrors the first, so that the loss that picks the best step is g itself.
    frame = pl.DataFrame(np.vstack([X, -X])).with_columns(fold=np.repeat([0, 1], len(X)))
    runs = {}
    for share in (1, 0.25):
        recipe = {
            "preset": "textbook",
            "data": {"fold_column": "fold"},
            "model": {"layers": [], "output_init": "zero"},
            "train": {"optimizer": "gd", "lr": share / L, "epochs": steps},
        }
        model = NetRegressor(recipe).fit(frame, np.append(y, -y))
        runs[share] = {
            "gap": model.history_[0]["valid_loss"].to_numpy() - lowest,
            "bound": best @ best / (2 * np.arange(1, steps + 1) * share / L),
            "miss": look_inside(model.predictor_, frame)[0].weight[:, 0] - best,
        }
    return runs


def draw(runs):
    figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    for share, run in runs.items():
        t, miss = np.arange(1, len(run["gap"]) + 1), np.abs(run["miss"]).max()
        label = f"α = {share:g}/L: weights end within {miss:.0e} of w*"
        (line,) = ax.loglog(t, run["gap"], label=label)
        ax.loglog(t, run["bound"], "--", color=line.get_color(), label="its bound")
    ax.set(title="Gradient descent stays under its bound", xlabel="step t", ylabel="g(wₜ) − g(w*)")
    ax.set_ylim(bottom=1e-6)  # Below this, float32 rounding is all that is left.
    ax.legend(frameon=False, loc="lower left")
    return figure


if __name__ == "__main__":
    draw(measure()).savefig("gradient_descent.png")
