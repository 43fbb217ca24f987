"""Three bad ways to start: equal weights, tiny weights and large weights."""

import matplotlib.pyplot as plt
from sklearn.datasets import make_classification

from fitwright import NetClassifier, look_inside

STARTS = {
    "equal (0.05)": {"init": "constant", "init_scale": 0.05},
    "tiny (σ = 0.01)": {"init": "normal", "init_scale": 0.01},
    "large (σ = 3)": {"init": "normal", "init_scale": 3},
    "Xavier": {"init": "xavier"},
}


def measure(epochs=30):
    X, y = make_classification(1500, 12, n_informative=8, flip_y=0, random_state=0)
    results = {}
    for name, start in STARTS.items():
        recipe = {
            "preset": "textbook",
            "metric": "accuracy",
            "threshold": 0.5,
            "model": {"layers": [32] * 6, "activation": "tanh", **start},
            "train": {"epochs": epochs},
        }
        model = NetClassifier(recipe).fit(X, y)
        results[name] = look_inside(model.predictor_, X)[:-1], model.validation_score_
    return results


def draw(results):
    figure, (copies, signal, saturation) = plt.subplots(
        1, 3, figsize=(11, 3.8), layout="constrained"
    )
    copies.imshow(results["equal (0.05)"][0][0].weight, cmap="RdBu", aspect="auto")
    copies.set(title="Equal: units stay copies", xlabel="first-layer unit", ylabel="input's weight")
    for name, (layers, accuracy) in results.items():
        depths, label = range(1, len(layers) + 1), f"{name}: {accuracy:.0%} right"
        signal.semilogy(depths, [it.activations.std(0).mean() for it in layers], "o-", label=label)
        saturation.plot(depths, [100 * (abs(it.activations) > 0.99).mean() for it in layers], "o-")
    signal.set(title="Tiny: no signal at depth", xlabel="layer", ylabel="a unit's spread over rows")
    saturation.set(title="Large: units saturate", xlabel="layer", ylabel="% beyond ±0.99")
    figure.legend(loc="outside lower center", ncols=4, frameon=False, title="After training")
    return figure


if __name__ == "__main__":
    draw(measure()).savefig("bad_starts.png")
