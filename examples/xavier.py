"""Five tanh layers at the start of training (Glorot and Bengio, 2010, figures 6 and 7).

Under U(±1/√fan_in) each layer keeps a third of the variance, so activations shrink toward the
top and gradients toward the bottom. Xavier's start keeps all but what tanh squashes.
"""

import matplotlib.pyplot as plt
import numpy as np

from fitwright import NetClassifier, look_inside

STARTS = {"uniform": "U(±1/√fan_in)", "xavier": "Xavier"}


def measure(width=300, rows=1000):
    rng = np.random.default_rng(0)
    # Small inputs, like the paper's pixels, keep tanh near its linear part.
    X, y = rng.normal(0, 0.3, (rows, width)), rng.integers(10, size=rows)
    hidden = {}
    for init in STARTS:
        recipe = {
            "preset": "textbook",
            "model": {"layers": [width] * 5, "activation": "tanh", "init": init, "scaling": "none"},
            "train": {"epochs": 1, "lr": 1e-20},  # Too small a rate to move any weight.
        }
        model = NetClassifier(recipe).fit(X, y)
        hidden[init] = look_inside(model.predictor_, X, y)[:-1]
    return hidden


def draw(hidden):
    figure, axes = plt.subplots(2, 2, figsize=(9, 5), sharex="row", layout="constrained")
    colours = plt.colormaps["viridis"](np.linspace(0, 0.85, 5))
    for row, part in zip(axes, ["activations", "gradients"], strict=True):
        reach = 5 * max(getattr(layers[0], part).std() for layers in hidden.values())
        for ax, (init, layers) in zip(row, hidden.items(), strict=True):
            for depth, layer in enumerate(layers):
                values = getattr(layer, part)
                density, edges = np.histogram(values, 150, (-reach, reach), density=True)
                label = f"layer {depth + 1}: σ = {values.std():.2g}"
                ax.plot((edges[1:] + edges[:-1]) / 2, density, color=colours[depth], label=label)
            ax.set(title=f"{STARTS[init]}: {part}", yticks=[], ylabel="density")
            ax.legend(frameon=False, fontsize=8, loc="upper left")
    return figure


if __name__ == "__main__":
    draw(measure()).savefig("xavier.png")
