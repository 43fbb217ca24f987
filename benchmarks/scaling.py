"""Time and memory on large and unusual inputs."""

import numpy as np
import polars as pl

import fitwright
from benchmarks.shared.command import gathered, measurement, option, print_table, some_of
from benchmarks.shared.made_data import long_sequences, mixed_table
from benchmarks.shared.processes import (
    in_fresh_process,
    peak_gigabytes,
    run_fitwright,
    scratch_folder,
    seconds_of,
)

USUAL_ROWS, NOISE, BLOCK = 4_000, 0.5, 100_000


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
CALLS = ["fit", "predict_proba", "load", "fitwright.run"]


@measurement(some_of("--inputs", INPUTS), some_of("--entries", [*COMMANDS, *CALLS]))
def commands(inputs, entries):
    """Every command and Python entry point, on inputs of many sizes and shapes.

    Each cell is seconds and peak GB, in a fresh process. Commands start with nothing compiled, and
    count their imports.
    """
    cells = gathered({"": name} | on_input(name, entries) for name in inputs)
    print_table(cells.set_index("").T.reset_index(names=""))


def on_input(name, entries):
    with scratch_folder() as folder:
        data, results = written(INPUTS[name](), folder), {}
        for entry in (it for it in COMMANDS if it in entries):
            words = [data if it == "DATA" else it for it in COMMANDS[entry].split()]
            done = run_fitwright(*words, cache=folder / "caches" / entry, cwd=folder)
            results[entry] = done.seconds, done.gigabytes
        results |= in_fresh_process(from_python, name, folder, entries)
    return {key: f"{seconds:.1f} s, {peak:.2f}" for key, (seconds, peak) in results.items()}


def written(data, folder):
    if isinstance(data, pl.DataFrame):
        data.write_csv(folder / "data.csv")
        return folder / "data.csv"
    np.savez(folder / "data.npz", X=data[0], y=data[1])
    return folder / "data.npz"


def from_python(name, folder, entries):
    """Imports are not counted, and the memory is the peak so far."""
    from fitwright import NetClassifier, load, run

    data, model = INPUTS[name](), NetClassifier()
    is_table = isinstance(data, pl.DataFrame)
    X, y = (data.drop("y"), data["y"]) if is_table else data
    given = (data, "y") if is_table else data
    calls = {
        "fit": lambda: model.fit(X, y),
        "predict_proba": lambda: model.predict_proba(X),
        "load": lambda: load(folder / "run"),
        "fitwright.run": lambda: run(*given, trials=0, out=folder / "python", progress=False),
    }
    return {it: (seconds_of(calls[it]), peak_gigabytes()) for it in CALLS if it in entries}


@measurement(option("--rows", type=int, nargs="+", default=[100_000, 1_000_000]))
def fitting(rows):
    """`AutoRegressor()` on many rows of 50 columns, with a non-linear target."""
    print_table(gathered(in_fresh_process(fit_on, count) for count in rows))


def non_linear(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 50))
    signal = np.sin(2 * X[:, 0] + X[:, 1]) + X[:, 2] * X[:, 3] + np.abs(X[:, 4:10]).max(1)
    return X, signal + NOISE * rng.standard_normal(rows)


def fit_on(rows):
    (X, y), (X_test, y_test) = non_linear(rows, 0), non_linear(50_000, 1)
    model = fitwright.AutoRegressor()
    return {
        "Rows": f"{rows:,}",
        "Seconds": f"{seconds_of(model.fit, X, y):.1f}",
        "Peak GB": f"{peak_gigabytes():.2f}",
        f"RMSE (noise is {NOISE})": f"{np.mean((model.predict(X_test) - y_test) ** 2) ** 0.5:.4f}",
    }


@measurement(
    option("--rows", type=int, default=10_000_000), option("--out", default="predictions.csv")
)
def predicting(rows, out):
    """`fitwright predict` on a long CSV, with a default model."""
    with scratch_folder() as folder:
        small, long, out = folder / "small.csv", folder / "long.csv", folder / out
        with_ids(mixed_table(2000), 0).write_csv(small)
        block = mixed_table(BLOCK, seed=1)
        with long.open("wb") as file:
            for first in range(0, rows, BLOCK):
                with_ids(block.head(rows - first), first).write_csv(file, include_header=not first)
        run_fitwright("train", small, "--target", "label", "--out", folder / "run", cache=folder)
        done = run_fitwright("predict", folder / "run", long, "--out", out, cache=folder)
        scan = pl.scan_parquet if out.suffix == ".parquet" else pl.scan_csv
        assert scan(out).select("id").collect()["id"].equals(pl.int_range(rows, eager=True))
        print(f"{rows:,} rows, {long.stat().st_size / 1e6:.0f} MB")
    print(f"{done.seconds:.0f} s, {done.processor_seconds:.0f} CPU s, peak {done.gigabytes:.2f} GB")


def with_ids(rows, first):
    ids = pl.int_range(first, first + len(rows)).alias("id")
    return rows.select(ids, "x0", "x1", "x2", "n0", "n1", "c0", "c1", "label")
