"""The default estimator on public sequence sets with their published splits, and on long ones.

Each fit is in a fresh process: compilation is counted, and imports are not.
"""

import time

import numpy as np
import pandas as pd
from processes import in_fresh_process
from tables import markdown, parser

MINIROCKET = {"japanese_vowels": 0.989, "italy_power_demand": 0.963, "osu_leaf": 0.959}


def published(folder, name):
    with np.load(folder / "sequences" / f"{name}.npz") as file:
        for part in ("train", "test"):
            X, lengths = file[f"X_{part}"], file.get(f"lengths_{part}")
            if lengths is not None:
                X = [steps[:length] for steps, length in zip(X, lengths, strict=True)]
            yield X, file[f"y_{part}"]


def long_sequences(seed, count=500, steps=1500):
    """Noise with one short burst somewhere, whose pitch is the class."""
    rng, time = np.random.default_rng(seed), np.arange(steps)
    y, centres = rng.integers(4, size=count), rng.uniform(100, steps - 100, (count, 1))
    bursts = np.exp(-np.square((time - centres) / 40)) * np.sin(time * 0.15 * 1.6 ** y[:, None])
    return (1.5 * bursts + rng.normal(size=(count, steps)))[..., None], y


def measure(train, test, recipe):
    from fitwright import NetClassifier

    began = time.perf_counter()
    model = NetClassifier(recipe).fit(*train)
    return model.score(*test), time.perf_counter() - began


def main():
    options = parser(__doc__)
    options.add_argument("--kinds", nargs="+", default=["conv"], help="values of model.kind")
    options = options.parse_args()
    sets = {name: list(published(options.data, name)) for name in MINIROCKET}
    sets["500 of 1,500 steps"] = [long_sequences(0), long_sequences(1)]
    table = pd.DataFrame({"MiniRocket": MINIROCKET}, options.tables or list(sets))
    for kind in options.kinds:
        results = [in_fresh_process(measure, *sets[it], {"model.kind": kind}) for it in table.index]
        table[kind] = [f"{accuracy:.3f} ({seconds:.0f} s)" for accuracy, seconds in results]
    print(markdown(table.astype(object).fillna("").reset_index(names="Set")))


if __name__ == "__main__":
    main()
