"""Input dropout on least squares is a ridge penalty.

Keeping a share p of the inputs leads to the minimiser of ‖y − Xw‖² + (1−p)/p·‖Σw‖², where
Σ = diag(XᵀX)^½ and w are the weights used at prediction.
"""

import matplotlib.pyplot as plt
import numpy as np

from fitwright import NetRegressor

TRUE_WEIGHTS = np.array([3.0, -2.0, 1.0, 0.0])


def table(rows):
    rng = np.random.default_rng(0)
    # Correlated columns of unlike scales, so that the penalty does more than shrink.
    X = (rng.normal(size=(rows, 4)) + rng.normal(size=(rows, 1))) * [0.5, 0.7, 2, 1]
    return X - X.mean(0), X @ TRUE_WEIGHTS + rng.normal(size=rows)


def ridge(X, y, keep):
    gram = X.T @ X
    return np.linalg.solve(gram + (1 - keep) / keep * np.diag(np.diag(gram)), X.T @ y)


def measure(rows=200_000, keeps=(1.0, 0.9, 0.8, 0.6, 0.4, 0.2)):
    X, y = table(rows)
    learned = {}
    for keep in keeps:
        recipe = {
            "preset": "textbook",
            "model": {"layers": []},
            "regularize": {"input_dropout": 1 - keep},
            # One pass over all the rows, so that early stopping has no epoch to choose.
            "train": {"epochs": 1, "schedule": "linear", "lr": 0.02, "momentum": 0},
            "final": "refit",
        }
        model = NetRegressor(recipe).fit(X, y)
        learned[keep] = model.predict(np.eye(4)) - model.predict(np.zeros((1, 4)))
    return X, y, learned


def draw(result):
    X, y, learned = result
    figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    keeps = np.linspace(0.1, 1, 100)
    lines = ax.plot(keeps, [ridge(X, y, keep) for keep in keeps])
    ax.set_prop_cycle(None)
    dots = ax.plot(list(learned), list(learned.values()), "o")
    ax.legend([lines[0], dots[0]], ["ridge, in closed form", "trained with dropout"], frameon=False)
    ax.set(title="Input dropout reaches the ridge solution", xlabel="share of inputs kept")
    ax.set_ylabel("weight of each input")
    return figure


if __name__ == "__main__":
    draw(measure()).savefig("dropout_is_ridge.png")
