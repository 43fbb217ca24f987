"""The defaults on sets of sequences, beside other models.

A fit in a fresh process counts compilation, and not imports.
"""

import numpy as np
import pandas as pd

from benchmarks.shared import peers
from benchmarks.shared.command import DATA, NAMES, measurement, option, print_table
from benchmarks.shared.made_data import long_sequences
from benchmarks.shared.processes import in_fresh_process

MINIROCKET = {"japanese_vowels": 0.989, "italy_power_demand": 0.963, "osu_leaf": 0.959}


@measurement(DATA, NAMES, option("--kinds", nargs="+", default=["conv"], help="of model.kind"))
def sequences(data, names, kinds):
    """Public sets of sequences with their published splits, and long made ones."""
    sets = {name: list(published(data, name)) for name in MINIROCKET}
    sets["500 of 1,500 steps"] = [long_sequences(0), long_sequences(1)]
    table = pd.DataFrame({"MiniRocket": MINIROCKET}, names or list(sets))
    for kind in kinds:
        results = [
            in_fresh_process(peers.accuracy_and_seconds, *sets[name], {"model.kind": kind})
            for name in table.index
        ]
        table[kind] = [f"{accuracy:.3f} ({seconds:.0f} s)" for accuracy, seconds in results]
    print_table(table.astype(object).fillna("").reset_index(names="Set"))


def published(folder, name):
    with np.load(folder / "sequences" / f"{name}.npz") as file:
        for part in ("train", "test"):
            X, lengths = file[f"X_{part}"], file.get(f"lengths_{part}")
            if lengths is not None:
                X = [steps[:length] for steps, length in zip(X, lengths, strict=True)]
            yield X, file[f"y_{part}"]
