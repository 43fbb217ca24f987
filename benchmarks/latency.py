"""Starting up, predicting one row, and memory over many fits in one process."""

import resource
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from processes import run_fitwright
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fitwright import NetClassifier

REPEATS, FITS = 7, 200


def table(rows=500, columns=20, seed=0):
    X = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("x")
    return X, X.x0 > 0


def starting(model, row):
    with tempfile.TemporaryDirectory() as scratch:
        model.save(saved := Path(scratch, "model.safetensors"))
        row.to_csv(data := Path(scratch, "row.csv"), index=False)
        commands = {
            "import jax": lambda: subprocess.run([sys.executable, "-c", "import jax"], check=True),
            "--help": lambda: run_fitwright("--help", cache=scratch),
            "predict, one row": lambda: run_fitwright("predict", saved, data, cache=scratch),
        }
        seconds = {k: timeit.repeat(it, number=1, repeat=REPEATS) for k, it in commands.items()}
    for name, own in seconds.items():
        share = np.median(own) / np.median(seconds["import jax"])
        print(f"{name}: {np.median(own):.3f} s, {share:.2f} of importing JAX; first {own[0]:.2f} s")


def warm(model, X, y):
    peer = make_pipeline(StandardScaler(), MLPClassifier(max_iter=5)).fit(X, y)
    row = X[:1]
    ours, theirs = (
        np.median(timeit.repeat(lambda it=it: it.predict_proba(row), number=200, repeat=REPEATS))
        / 200
        for it in (model, peer)
    )
    print(f"One row: {ours * 1e6:.0f} µs; scikit-learn's scaler and MLP: {theirs * 1e6:.0f} µs")
    began = time.perf_counter()
    for rows in range(1, len(X) + 1):
        model.predict_proba(X[:rows])
    print(f"Each batch size from 1 to {len(X)}, once: {time.perf_counter() - began:.1f} s in all")


def many_fits(count, widen):
    """With `widen`, each table has a shape that is new, and so compiles."""
    recipe, peaks = {"train.epochs": 2, "model.layers": [32]}, []
    for fit in range(count):
        X, y = table(200, 5 + fit * widen, fit)
        NetClassifier(recipe).fit(X, y).predict(X)
        peaks.append(round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3))
    shapes = "new shapes" if widen else "one shape"
    quarters = peaks[count // 4 - 1 :: count // 4]
    print(f"Peak MB after each quarter of {count} fits of {shapes}: {quarters}")


def main():
    warnings.simplefilter("ignore")
    X, y = table()
    model = NetClassifier().fit(X, y)
    starting(model, X[:1])
    warm(model, X, y)
    many_fits(FITS, widen=False)
    many_fits(FITS // 5, widen=True)


if __name__ == "__main__":
    main()
