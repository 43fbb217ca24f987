"""What each technique adds to a training step, against the plain network (`preset: textbook`).

    taskset -c 0 python benchmarks/members.py

A step's time is the quickest epoch's, over its steps. It includes planning them on the host.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from tables import markdown

from fitwright import NetClassifier, NetRegressor
from fitwright.learners.network.layers.activations import ACTIVATIONS

COLUMNS, ROWS, HELD_OUT, EPOCHS = 20, 6400, 64, 9
MEMBERS = {
    **{name: {"model.activation": name} for name in ACTIVATIONS if name != "relu"},
    "swish, learned": {"model.activation": "swish", "model.swish_alpha": "learned"},
    "batch norm": {"model.norm": "batch"},
    "layer norm": {"model.norm": "layer"},
    "residual": {"model.residual": True},
    "gate": {"model.gate": True},
    "embedding": {"model.embedding": "bins"},
    **{
        key.replace("_", " "): {f"regularize.{key}": 0.1}
        for key in ("dropout", "input_dropout", "dropconnect", "noise", "swap", "mixup")
    },
    **{key.replace("_", " "): {f"regularize.{key}": 1e-5} for key in ("l1", "l2", "elastic_net")},
    **{name: {"train.loss": name} for name in ("absolute", "huber", "mixture")},
    **{name: {"train.loss": name} for name in ("logistic", "cross_entropy", "hinge")},
    "nesterov": {"train.nesterov": True},
    **{name: {"train.optimizer": name} for name in ("rmsprop", "adam", "adamw", "muon")},
    "clip": {"train.clip": 1},
    "average": {"train.average": 0.99},
}
CLASSES = {"logistic": 2, "cross_entropy": 10, "hinge": 10}


def microseconds(keys, batch):
    rng, rows = np.random.default_rng(0), ROWS + HELD_OUT
    X = rng.normal(size=(rows, COLUMNS))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=rows)
    recipe = {"preset": "textbook", "validation.share": HELD_OUT / rows, "train.lr": 0.001}
    recipe |= {"train.batch_size": batch, "train.epochs": EPOCHS} | keys
    if classes := CLASSES.get(keys.get("train.loss")):
        y = y.argsort().argsort() * classes // rows
    with warnings.catch_warnings(action="error"):  # A fit that diverged would time nothing real.
        model = (NetClassifier if classes else NetRegressor)(recipe, n_jobs=1).fit(X, y)
    return np.diff(model.history_[0]["seconds"]).min() / np.ceil(ROWS / batch) * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, nargs="+", default=[32, 256])
    parser.add_argument("--members", nargs="+", choices=MEMBERS, default=list(MEMBERS))
    arguments = parser.parse_args()
    table = {"member": ["plain, in µs", *arguments.members]}
    for batch in arguments.batches:
        before = microseconds({}, batch)
        times = [microseconds(MEMBERS[name], batch) for name in arguments.members]
        plain = min(before, microseconds({}, batch))
        table[f"batch {batch}"] = [f"{plain:.0f}", *(f"{time / plain:.2f}" for time in times)]
    print(markdown(pd.DataFrame(table)))


if __name__ == "__main__":
    main()
