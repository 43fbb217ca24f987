"""What batch norm buys on 1,797 handwritten digits (after Ioffe and Szegedy, 2015).

The digits are E. Alpaydin and C. Kaynak's (UCI), as scikit-learn ships them.
"""

import warnings
from math import ceil

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from fitwright import NetClassifier, TrainingError

BATCH, RATE = 32, 0.01
RELU = {"layers": [64] * 6, "activation": "relu"}
SIGMOID = RELU | {"activation": "sigmoid"}


def accuracy_by_epoch(model, rate, epochs, folds):
    """Validation accuracy, averaged over the folds. A fold that diverges counts as all wrong."""
    recipe = {
        "preset": "textbook",
        "model": model,
        "train": {"lr": rate, "batch_size": BATCH, "epochs": epochs, "stop_on": "accuracy"},
        "validation": {"folds": folds},
    }
    try:
        with warnings.catch_warnings(action="ignore"):  # Some of these are meant to diverge.
            histories = NetClassifier(recipe).fit(*load_digits(return_X_y=True)).history_
    except TrainingError:
        return np.zeros(epochs)
    errors = [np.append(it["error"], np.ones(epochs - len(it))).clip(0, 1) for it in histories]
    return 1 - np.mean(errors, axis=0)


def measure(epochs=40, folds=5):
    norm = {"norm": "batch"}
    runs = {
        "plain": (RELU, RATE),
        "plain, 30× rate": (RELU, 30 * RATE),
        "batch norm": (RELU | norm, RATE),
        "batch norm, 5× rate": (RELU | norm, 5 * RATE),
        "batch norm, 30× rate": (RELU | norm, 30 * RATE),
        "sigmoid": (SIGMOID, RATE),
        "sigmoid with batch norm": (SIGMOID | norm, RATE),
    }
    steps = ceil(1797 * (folds - 1) / folds / BATCH) * np.arange(1, epochs + 1)
    return steps, {name: accuracy_by_epoch(*run, epochs, folds) for name, run in runs.items()}


def draw(result):
    steps, curves = result
    figure, (relu, sigmoid) = plt.subplots(
        1, 2, figsize=(11, 4), width_ratios=[3, 2], layout="constrained"
    )
    goal = curves["plain"].max()
    for name, accuracy in curves.items():
        reached = steps[accuracy >= goal]
        label = f"{name}: best {accuracy.max():.1%}" if accuracy[-1] else f"{name}: diverges"
        label += (
            f", at the line by step {reached[0]:,}"
            if len(reached) and "sigmoid" not in name
            else ""
        )
        (sigmoid if "sigmoid" in name else relu).plot(steps, 100 * accuracy, label=label)
    relu.axhline(100 * goal, color="grey", linestyle=":")
    relu.set(title="Six ReLU layers", ylabel="validation accuracy, %", ylim=(88, 99))
    sigmoid.set(title="Six sigmoid layers", ylim=(0, 100))
    for ax, place in [(relu, "lower right"), (sigmoid, "center right")]:
        ax.set_xlabel("steps")
        ax.legend(frameon=False, fontsize=9, loc=place)
    return figure


if __name__ == "__main__":
    draw(measure()).savefig("batch_norm.png")
