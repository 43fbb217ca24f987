"""What a search gains, and its time and memory."""

import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import psutil
from sklearn.datasets import load_breast_cancer

import fitwright
from benchmarks.shared import peers as models
from benchmarks.shared.command import (
    DATA,
    NAMES,
    RUN_OPTIONS,
    gathered,
    measurement,
    option,
    print_table,
)
from benchmarks.shared.optuna_peer import tuned_by_optuna
from benchmarks.shared.processes import cold_run, in_fresh_process, scratch_folder
from benchmarks.shared.tables import error_and_seconds, tables

MOST_MEGABYTES, MOST_GROWTH = 200, 1.1
SPACE = "{train.lr: {log: [0.001, 0.05]}, regularize.dropout: {linear: [0.01, 0.4]}}"


@measurement(
    DATA,
    NAMES,
    option("--time", dest="limit", default="60s"),
    option("--splits", type=int, nargs="+", default=[0, 1, 2]),
)
def gain(data, names, limit, splits):
    """The default search under a time limit, against the default without a search."""
    rows = (searched(table, split, limit) for split in splits for table in tables(data, names))
    results = gathered(rows, ["Table", "Default", "Searched", "Seconds", "Trials"])
    means = results.groupby("Table").mean()
    ratios = means.Searched / means.Default
    print_table(means.map("{:.4g}".format).assign(Ratio=ratios.round(3)).reset_index())
    print(f"Median {ratios.median():.3f}, worst {ratios.max():.3f}")
    print(f"The longest took {results.Seconds.max():.1f} s")


def searched(table, split, limit):
    """`fitwright tune` of the network alone, on the training rows, from cold."""
    train, test = table.split(split)
    task = "regression" if table.task == "regression" else "classification"
    with scratch_folder() as scratch:
        train.to_parquet(data := scratch / "train.parquet")
        options = ["--target", table.target, "--task", task, "--time", limit]
        done = cold_run("tune", data, *options, "--set", "blend=none", out=scratch / "run")
        error = table.error_of(fitwright.load(scratch / "run"), test)
    unsearched, _ = error_and_seconds(table, models.network, split)
    return table.name, unsearched, error, done.seconds, done.json["search"]["trials"]


@measurement(DATA, NAMES, option("--trials", type=int, default=50, help="Optuna's"))
def peers(data, names, trials):
    """Against Optuna over a PyTorch network, and tuned RealMLP.

    Optuna gets 50 trials of up to 100 epochs. fitwright gets a tenth of the time that they took.
    RealMLP gets as many trials as fit in fitwright's time, and at least one. Compilation is
    counted, and imports are not.
    """
    print_table(gathered(race(table, trials) for table in tables(data, names or ["quick"])))


def race(table, optuna_trials):
    def run(make, **options):
        return in_fresh_process(error_and_seconds, table, make, 0, options)

    results = {"Optuna over PyTorch": (optuna := tuned_by_optuna(table, optuna_trials))}
    budget = optuna[1] / 10
    searching = {"recipe": {"search.trials": 1000}, "time_limit": 0.95 * budget}
    results["fitwright, searched"] = run(models.network, **searching)
    results["fitwright, default"] = run(models.network)
    realmlp = run(models.realmlp_tuned, trials=1)
    trials = int(budget / realmlp[1])
    results["Tuned RealMLP"] = run(models.realmlp_tuned, trials=trials) if trials > 1 else realmlp
    cells = {name: f"{error:.4g} ({seconds:.1f} s)" for name, (error, seconds) in results.items()}
    return {"Table": table.name} | cells


@measurement(
    DATA,
    NAMES,
    option("--limits", nargs="+", type=int, default=[20, 60, 300], help="in seconds"),
    RUN_OPTIONS,
)
def time_limit(data, names, limits, run_options):
    """How closely --time holds, from the start of the process to its exit, from cold.

    The table `million` is made: a million rows and 20 columns, as a CSV file of 150 MB.
    """

    def rows(scratch):
        for name in names or ["credit_g", "adult", "million"]:
            if name == "million":
                path, target = write_million(scratch / "million.csv"), "y"
            else:
                (table,) = tables(data, [name])
                path, target = table.path, table.target
            for limit in limits:
                yield {"Table": name} | timed(path, target, limit, run_options)

    with scratch_folder() as scratch:
        results = gathered(rows(scratch))
    print_table(results)
    return int((results.Share > 1.1).any())


def write_million(path, rows=1_000_000):
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=(rows, 17)), rng.integers(12, size=(rows, 3))
    signal = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3] + (codes[:, 0] % 3 == 0)
    columns = {f"x{k}": column for k, column in enumerate(x.T)}
    columns |= {f"c{k}": "level " + pl.Series(it).cast(str) for k, it in enumerate(codes.T)}
    columns["y"] = (signal + rng.normal(size=rows) > 0.3).astype(int)
    pl.DataFrame(columns).write_csv(path, float_precision=4)
    return path


def timed(path, target, limit, options):
    done = cold_run("run", path, "--target", target, "--time", limit, *options)
    summary = done.json
    steps = [step["seconds"] for step in summary["steps"]]
    steps.append(done.seconds - sum(steps))
    return {
        "Limit": f"{limit} s",
        "Took": f"{done.seconds:.1f} s",
        "Share": round(done.seconds / limit, 2),
        "Rows trained on": f"{summary['rows']:,}",
        "Trials": summary["search"]["trials"],
        "Test": f"{summary['metric']} {summary['test']['score']:.4g}",
        "Steps 1 to 9, then the page": " ".join(f"{it:.1f}" for it in steps),
    }


@measurement(
    option("--trials", type=int, default=500),
    option("--method", default="random"),
    option("--epochs", type=int, default=1, help="of a trial; R under halving"),
)
def memory(trials, method, epochs):
    """Memory and the run folder's size over a long search, with the default network."""
    with scratch_folder() as scratch:
        data, folder = scratch / "data.csv", scratch / "run"
        load_breast_cancer(as_frame=True).frame.head(200).to_csv(data, index=False)
        command = [sys.executable, "-m", "fitwright", "tune", data, "--target", "target"]
        command += ["--out", folder, "--method", method, "--trials", str(trials)]
        command += ["--set", f"search.space={SPACE}", "--set", f"train.epochs={epochs}"]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        samples, journal = [], folder / "trials.jsonl"
        while process.poll() is None:
            with suppress(FileNotFoundError, psutil.Error):
                lines = journal.read_text().count("\n")
                samples.append((lines, process.memory_info().rss / 1e6, megabytes_in(folder)))
            time.sleep(0.3)
        assert process.returncode == 0
        total, final = journal.read_text().count("\n"), megabytes_in(folder)

    samples = np.array(samples)
    fifths = range(total // 5, total + 1, total // 5)
    peaks = np.array([samples[samples[:, 0] <= upto, 1:].max(0) for upto in fifths])
    table = pd.DataFrame(peaks.round().astype(int), fifths, ["Peak memory, MB", "Peak folder, MB"])
    print_table(table.reset_index(names="Results so far"))
    print(f"The finished folder holds {final:.1f} MB.")
    (first_memory, _), (last_memory, largest_folder) = peaks[[0, -1]]
    return int(last_memory > MOST_GROWTH * first_memory or largest_folder > MOST_MEGABYTES)


def megabytes_in(folder):
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total / 1e6
