"""Starting up, predicting one row, and what the checks and the report cost."""

import json
import subprocess
import sys
import timeit
import warnings

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fitwright
from benchmarks.shared.command import DATA, NAMES, RUN_OPTIONS, measurement, option
from benchmarks.shared.made_data import normal_table
from benchmarks.shared.processes import (
    cold_run,
    peak_gigabytes,
    run_fitwright,
    scratch_folder,
    seconds_of,
)
from benchmarks.shared.tables import tables


@measurement(option("--repeats", type=int, default=7), option("--fits", type=int, default=200))
def latency(repeats, fits):
    """Starting up, predicting one row, and memory over many fits in one process."""
    warnings.simplefilter("ignore")
    X, y = labelled(500, 20, seed=0)
    model = fitwright.NetClassifier().fit(X, y)
    starting(model, X[:1], repeats)
    warm(model, X, y, repeats)
    many_fits("one shape", [5] * fits)
    many_fits("new shapes", range(5, 5 + fits // 5))


def labelled(rows, columns, seed):
    X, _ = normal_table(np.random.default_rng(seed), rows, columns)
    return X, X.x0 > 0


def starting(model, row, repeats):
    with scratch_folder() as scratch:
        model.save(saved := scratch / "model.safetensors")
        row.to_csv(data := scratch / "row.csv", index=False)
        commands = {
            "import jax": lambda: subprocess.run([sys.executable, "-c", "import jax"], check=True),
            "--help": lambda: run_fitwright("--help", cache=scratch),
            "predict, one row": lambda: run_fitwright("predict", saved, data, cache=scratch),
        }
        seconds = {k: timeit.repeat(it, number=1, repeat=repeats) for k, it in commands.items()}
    for name, own in seconds.items():
        share = np.median(own) / np.median(seconds["import jax"])
        print(f"{name}: {np.median(own):.3f} s, {share:.2f} of importing JAX; first {own[0]:.2f} s")


def warm(model, X, y, repeats):
    row = X[:1]

    def microseconds(it):
        totals = timeit.repeat(lambda: it.predict_proba(row), number=200, repeat=repeats)
        return np.median(totals) / 200 * 1e6

    peer = make_pipeline(StandardScaler(), MLPClassifier(max_iter=5)).fit(X, y)
    ours, theirs = microseconds(model), microseconds(peer)
    print(f"One row: {ours:.0f} µs; scikit-learn's scaler and MLP: {theirs:.0f} µs")
    seconds = sum(seconds_of(model.predict_proba, X[:rows]) for rows in range(1, len(X) + 1))
    print(f"Each batch size from 1 to {len(X)}, once: {seconds:.1f} s in all")


def many_fits(name, widths):
    """A table of a new width compiles a new program."""
    recipe, peaks = {"train.epochs": 2, "model.layers": [32]}, []
    for seed, width in enumerate(widths):
        X, y = labelled(200, width, seed)
        fitwright.NetClassifier(recipe).fit(X, y).predict(X)
        peaks.append(round(1000 * peak_gigabytes()))
    quarters = [peaks[(len(peaks) * part - 1) // 4] for part in range(1, 5)]
    print(f"Peak MB after each quarter of {len(peaks)} fits of {name}: {quarters}")


@measurement(DATA, NAMES, option("--repeats", type=int, default=3), RUN_OPTIONS)
def report(data, names, repeats, run_options):
    """What diagnostics, logs and the report add to a run.

    The run is timed from cold, as it is and with those parts left out. The baselines and the
    ablation stay in both, since the score and the search rest on them.
    """
    for table in tables(data, names or ["california_housing"]):
        words = ["run", table.path, "--target", table.target, *run_options]
        runs = {"whole": [], "bare": []}
        for _ in range(repeats):
            for kind, done in runs.items():
                done.append(cold_run(kind, *words, module="benchmarks.shared.timed_parts"))
        whole, bare = (np.median([it.seconds for it in done]) for done in runs.values())
        print(f"{table.name}: {whole:.1f} s, and {bare:.1f} s without: {whole / bare - 1:+.1%}")
        print("Inside each part (programs that it compiles may serve training too):")
        spent = [json.loads(it.output.splitlines()[-1]) for it in runs["whole"]]
        for part in spent[0]:
            print(f"  {part:<24}{np.median([it[part] for it in spent]):6.2f} s")
