"""Across 100 steps a simple RNN's gradient vanishes, and it fails a task that an LSTM solves."""

import matplotlib.pyplot as plt
import numpy as np

import fitwright

NAMES = {"rnn": "Simple RNN", "lstm": "LSTM"}


def memory_task(count, steps, seed):
    """The class is the sign of the first step. All the others are noise on a second channel."""
    rng = np.random.default_rng(seed)
    X, y = np.zeros((count, steps, 2)), rng.integers(2, size=count)
    X[:, 0, 0], X[:, 1:, 1] = 2 * y - 1, rng.normal(size=(count, steps - 1))
    return X, y


def measure(steps=100, count=2000, epochs=40):
    recipe = {
        "preset": "textbook",
        "model.layers": [32],
        "model.scaling": "none",
        "train.optimizer": "adam",
        "train.lr": 0.01,
        "train.clip": 1,
        "train.epochs": epochs,
    }
    results, fresh = {}, memory_task(500, steps, seed=1)
    for kind in NAMES:
        model = fitwright.NetClassifier(recipe | {"model.kind": kind})
        model.fit(*memory_task(count, steps, seed=0))
        sizes = fitwright.gradient_by_step(model.predictor_, *fresh).mean(0)
        results[kind] = sizes / sizes[-1], model.history_[0]["valid_loss"], model.score(*fresh)
    return results


def draw(results):
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    for kind, (sizes, losses, accuracy) in results.items():
        left.semilogy(np.arange(len(sizes)) + 1, sizes, label=NAMES[kind])
        right.plot(np.arange(len(losses)) + 1, losses, label=f"{NAMES[kind]}: {accuracy:.0%} right")
    left.set(title="Gradient by each step's input", xlabel="step", ylabel="against the last step's")
    right.set(title="Validation loss", xlabel="epoch")
    for ax in (left, right):
        ax.legend(frameon=False)
    return figure


if __name__ == "__main__":
    draw(measure()).savefig("long_memory.png")
