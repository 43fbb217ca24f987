"""Across 100 steps a simple RNN's gradient vanishes, and it fails a task that an LSTM solves."""

import matplotlib.pyplot as plt
import numpy as np

import fitwright

NAMES = {"rnn": "Simple RNN", "lstm": "LSTM"}


def memory_task(count, steps, seed):
    """Add the two numbers that a second channel marks: one near the start, and one later."""
    rng, rows = np.random.default_rng(seed), np.arange(count)
    numbers, marks = rng.uniform(-1, 1, (count, steps)), np.zeros((count, steps))
    marks[rows, rng.integers(steps // 10, size=count)] = 1
    marks[rows, rng.integers(steps // 2, steps, size=count)] = 1
    return np.stack([numbers, marks], axis=-1), (numbers * marks).sum(1)


def measure(steps=100, count=2000, epochs=20):
    recipe = {
        "preset": "textbook",
        "model.layers": [32],
        "train.optimizer": "adam",
        "train.lr": 0.01,
        "train.clip": 1,
        "train.epochs": epochs,
    }
    results, fresh = {}, memory_task(500, steps, seed=1)
    for kind in NAMES:
        model = fitwright.NetRegressor(recipe | {"model.kind": kind})
        model.fit(*memory_task(count, steps, seed=0))
        sizes = fitwright.gradient_by_step(model.predictor_, *fresh).mean(0)
        results[kind] = sizes / sizes[-1], model.history_[0]["valid_loss"], model.score(*fresh)
    return results


def draw(results):
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    for kind, (sizes, losses, explained) in results.items():
        left.semilogy(np.arange(len(sizes)) + 1, sizes, label=NAMES[kind])
        right.plot(np.arange(len(losses)) + 1, losses, label=f"{NAMES[kind]}: R² {explained:.2f}")
    left.set(title="Gradient by each step's input", xlabel="step", ylabel="against the last step's")
    right.set(title="Validation loss", xlabel="epoch")
    for ax in (left, right):
        ax.legend(frameon=False)
    return figure


if __name__ == "__main__":
    draw(measure()).savefig("long_memory.png")
