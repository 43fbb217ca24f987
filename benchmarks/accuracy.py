"""The defaults on tables and a forecast, beside other models.

A fit in a fresh process counts compilation, and not imports.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from benchmarks.shared import peers
from benchmarks.shared.command import (
    DATA,
    NAMES,
    RUN_OPTIONS,
    gathered,
    measurement,
    option,
    print_table,
    some_of,
)
from benchmarks.shared.made_data import normal_table
from benchmarks.shared.processes import cold_run, in_fresh_process, seconds_of
from benchmarks.shared.tables import error_and_seconds, tables

STEPS_AHEAD = (1, 6, 12, 24)


@measurement(
    DATA,
    NAMES,
    option("--models", nargs="*", default=["fitwright"], choices=list(peers.MODELS)),
    option("--splits", type=int, nargs="+", default=[0]),
    option("--results", type=Path, help="a CSV that gathers results across calls"),
    option("--plot", type=Path),
)
def defaults(data, names, models, splits, results, plot):
    """Default accuracy and fit time on real tables, as the mean over the splits.

    The first model is compared with the others. What is in `--results` is not run again. For split
    0 alone, a peer that is not run takes its error from `peer_results.csv`, and has no time.
    """
    rows = pd.read_csv(results).to_dict("records") if results and results.exists() else []
    done, chosen = {(it["table"], it["peer"], it["split"]) for it in rows}, tables(data, names)
    for split, table, name in product(splits, chosen, models):
        if (table.name, name, split) not in done:
            error, seconds = in_fresh_process(error_and_seconds, table, peers.MODELS[name], split)
            row = {"table": table.name, "peer": name, "split": split}
            rows.append(row | {"error": error, "seconds": seconds})
            print(rows[-1], flush=True)
            if results:
                pd.DataFrame(rows).to_csv(results, index=False)
    found = pd.DataFrame(rows)
    if splits == [0]:
        known = pd.read_csv(data / "peer_results.csv").assign(seconds=np.nan, split=0)
        found = pd.concat([known[known.peer.isin(peers.MODELS)], found])
    found = found[found.table.isin([it.name for it in chosen]) & found.split.isin(splits)]
    found = found.drop_duplicates(["table", "peer", "split"], keep="last")
    order = [name for name in peers.MODELS if name in set(found.peer)]
    errors, seconds = (
        found.pivot_table(it, "table", "peer", dropna=False)[order] for it in ("error", "seconds")
    )
    cells = errors.map(lambda it: f"{it:,.0f}" if it >= 1000 else f"{it:.4g}").replace("nan", "")
    cells += seconds.map(" ({:.3g} s)".format).replace(" (nan s)", "")
    print_table(against_peers(errors, seconds, models[0]))
    print_table(cells.reset_index())
    if plot:
        draw(errors, seconds, models[0], plot)


def against_peers(errors, seconds, ours):
    ratios, speeds = errors.rdiv(errors[ours], axis=0), seconds.div(seconds[ours], axis=0)
    rows = [
        {
            "Peer": peer,
            "Tables": ratios[peer].count(),
            "Our error / its, median": f"{ratios[peer].median():.3f}",
            "Geometric mean": f"{np.exp(np.log(ratios[peer]).mean()):.3f}",
            "Worst": f"{ratios[peer].max():.3f}",
            "Tables we win": (ratios[peer] < 1).sum(),
            "Its time / ours, geometric mean": f"{np.exp(np.log(speeds[peer]).mean()):.3g}",
        }
        for peer in errors.columns.drop(ours)
    ]
    return pd.DataFrame(rows).replace("nan", "")


def draw(errors, seconds, ours, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    relative = errors.div(errors.realmlp, axis=0)
    for peer in seconds.dropna(axis=1, how="all"):
        axes.scatter(seconds[peer], relative[peer], s=60 if peer == ours else 22, label=peer)
    axes.set(xscale="log", yscale="log", xlabel="Seconds to fit", ylabel="Test error / RealMLP's")
    ticks = [0.15, 0.3, 0.5, 0.7, 1, 1.5]
    axes.set_yticks(ticks, map(str, ticks))
    axes.set_yticks([], minor=True)
    axes.set_title("A point is one model on one table; lower left is better", fontsize=10)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


@measurement(
    DATA, NAMES, option("--out", type=Path, required=True, help="a new folder"), RUN_OPTIONS
)
def runs(data, names, out, run_options):
    """`fitwright run` with only --target on each table, from cold."""
    results = gathered(run_on(it, out / it.name, run_options) for it in tables(data, names))
    print_table(results)
    print(f"Median: {results['Error / theirs'].median():.3f}")


def run_on(table, out, options):
    done = cold_run("run", table.path, "--target", table.target, *options, out=out)
    summary = done.json
    ours, trees = summary["test"]["score"], summary["test"]["baselines"]["boosted_trees"]
    ratio = (1 - ours) / (1 - trees) if summary["higher_is_better"] else ours / trees
    return {
        "Table": table.name,
        "Metric": summary["metric"],
        "Test": f"{ours:.5g}",
        "Boosted trees": f"{trees:.5g}",
        "Error / theirs": round(ratio, 3),
        "Trials": summary["search"]["trials"],
        "Seconds": round(done.seconds),
        "Peak GB": round(done.gigabytes, 2),
    }


def many_levels(rng, rows=50_000, levels=12_000):
    X, signal = normal_table(rng, rows, 6)
    shares = 1 / np.arange(30, levels + 30)
    shop, idle = rng.choice(levels, (2, rows), p=shares / shares.sum())
    X = X.assign(shop=[f"s{it}" for it in shop], idle=[f"i{it}" for it in idle])
    return X, signal + rng.normal(size=levels)[shop] + rng.normal(0, 0.5, rows)


def wide_with_few_signals(rng):
    X, signal = normal_table(rng, 4_000, 400)
    return X, signal + rng.normal(0, 0.5, len(X))


def wide_and_correlated(rng, rows=1_000, columns=2_000):
    factors, signal = normal_table(rng, rows, 10)
    X = factors.to_numpy() @ rng.normal(size=(10, columns)) + rng.normal(0, 3, (rows, columns))
    return pd.DataFrame(X).add_prefix("x"), signal + rng.normal(0, 0.5, rows)


def skewed_target(rng):
    X, signal = normal_table(rng, 10_000, 12)
    return X, np.exp(0.6 * signal + rng.normal(0, 0.5, len(X)))


def linear(X):
    encoder = TargetEncoder(target_type="continuous"), list(X.select_dtypes(exclude="number"))
    columns = make_column_transformer(encoder, remainder=StandardScaler())
    return make_pipeline(columns, RidgeCV(np.logspace(-1, 5, 13)))


HARD_TABLES = {
    it.__name__: it
    for it in (many_levels, wide_with_few_signals, wide_and_correlated, skewed_target)
}
HARD_MODELS = {
    "fitwright": lambda X: peers.fitwright("regression"),
    "network": lambda X: peers.network("regression"),
    "lightgbm": lambda X: peers.lightgbm("regression"),
    "ridge": linear,
}


@measurement(some_of("--kinds", HARD_TABLES), some_of("--models", HARD_MODELS))
def hard(kinds, models):
    """Test RMSE on made tables of kinds that networks find hard."""
    print_table(gathered(on_hard_table(kind, models) for kind in kinds))


def on_hard_table(kind, models):
    X, y = HARD_TABLES[kind](np.random.default_rng(0))
    cut, row = len(X) // 5, {"Table": kind.replace("_", " "), "Shape": str(X.shape)}
    for name in models:
        model = HARD_MODELS[name](X)
        seconds = seconds_of(model.fit, X[cut:], y[cut:])
        error = root_mean_squared_error(y[:cut], model.predict(X[:cut]))
        row[name] = f"{error:.3f} ({seconds:.1f} s)"
    return row


@measurement(DATA, RUN_OPTIONS)
def forecast(data, run_options):
    """`fitwright run` on Beijing's hourly PM2.5, 24 steps ahead, from cold."""
    options = ["--target", "pm2.5", "--time-column", "timestamp", "--horizon", 24, *run_options]
    done = cold_run("run", data / "sequences/beijing_pm25.csv.gz", *options)
    test = done.json["test"]
    pooled = {"fitwright": test["score"]} | test["baselines"]
    by_step = {"fitwright": test["by_step"]} | test["baselines_by_step"]
    rows = [
        [name, score, *(by_step[name][it - 1] for it in STEPS_AHEAD)]
        for name, score in pooled.items()
    ]
    print_table(pd.DataFrame(rows, columns=["RMSE", "All steps", *STEPS_AHEAD]).round(1))
    print(f"Minus the best baseline's: {test['versus']}")
    print(f"{done.seconds:.0f} s, {done.gigabytes:.2f} GB")
