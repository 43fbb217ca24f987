"""Every command and Python entry point, on inputs of many sizes and shapes that nobody tuned for.

Each cell is seconds and peak GB, in a fresh process. Commands start with nothing compiled, and
count their imports.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from processes import in_fresh_process, run_fitwright
from sequences import long_sequences
from tables import markdown

USUAL_ROWS = 4_000


def table(rows, columns=12, levels=8, classes=2):
    rng = np.random.default_rng(rows)
    X, level = rng.normal(size=(rows, columns)).round(3), rng.integers(levels, size=rows)
    signal = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=levels)[level]
    y = (signal + rng.normal(0, 0.5, rows)).argsort().argsort() * classes // rows
    words = {"kind": np.char.add("k", level.astype(str)), "y": np.char.add("c", y.astype(str))}
    return pl.DataFrame(X, orient="row").with_columns(**words)


INPUTS = {
    "30 rows": lambda: table(30),
    "usual": lambda: table(USUAL_ROWS),
    "ten times": lambda: table(10 * USUAL_ROWS),
    "5,000 columns": lambda: table(500, columns=5_000),
    "100,000 levels": lambda: table(250_000, columns=3, levels=100_000),
    "500 classes": lambda: table(10_000, classes=500),
    "long sequences": lambda: long_sequences(0, 100, 10_000),
}
# With no search, since its length is the user's choice; `tune` shows the cost of a trial.
COMMANDS = {
    "inspect": "inspect DATA",
    "init": "init DATA --target y",
    "check": "check DATA --target y",
    "train": "train DATA --target y --out train",
    "cv": "cv DATA --target y --set validation.folds=2",
    "tune": "tune DATA --target y --trials 2 --out tune",
    "run": "run DATA --target y --trials 0 --out run",
    "predict": "predict run DATA --out out.csv",
    "evaluate": "evaluate run DATA",
    "report": "report run",
    "compare": "compare run run",
    "export": "export run --onnx out.onnx",
}


def written(data, folder):
    if isinstance(data, pl.DataFrame):
        data.write_csv(folder / "data.csv")
        return folder / "data.csv"
    np.savez(folder / "data.npz", X=data[0], y=data[1])
    return folder / "data.npz"


def from_python(name, folder, entries):
    """Imports are not counted, and the memory is the peak so far."""
    from fitwright import NetClassifier, load, run

    data, results = INPUTS[name](), {}
    is_table, model = isinstance(data, pl.DataFrame), NetClassifier()
    X, y = (data.drop("y"), data["y"]) if is_table else data
    calls = {
        "fit": lambda: model.fit(X, y),
        "predict_proba": lambda: model.predict_proba(X),
        "load": lambda: load(folder / "run"),
        "fitwright.run": lambda: run(
            *((data, "y") if is_table else data),
            trials=0,
            out=folder / "python",
            progress=False,
        ),
    }
    for entry in (it for it in calls if it in entries):
        began = time.perf_counter()
        calls[entry]()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        results[entry] = time.perf_counter() - began, peak
    return results


def measure(name, entries):
    with tempfile.TemporaryDirectory() as scratch:
        folder, results = Path(scratch), {}
        data = written(INPUTS[name](), folder)
        for entry in (it for it in COMMANDS if it in entries):
            words = [data if it == "DATA" else it for it in COMMANDS[entry].split()]
            results[entry] = run_fitwright(*words, cache=folder / "caches" / entry, cwd=folder)[1:]
        return results | in_fresh_process(from_python, name, folder, entries)


def main():
    every = [*COMMANDS, "fit", "predict_proba", "load", "fitwright.run"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--entries", nargs="+", choices=every, default=every)
    options, cells = parser.parse_args(), {}
    for name in options.inputs:
        found = measure(name, options.entries)
        cells[name] = {
            key: f"{seconds:.1f} s, {peak:.2f}" for key, (seconds, peak) in found.items()
        }
        print(name, cells[name], flush=True)
    print(markdown(pd.DataFrame(cells).reset_index(names="")))


if __name__ == "__main__":
    main()
