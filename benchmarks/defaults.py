"""Default accuracy and fit time, against the peers.

Each fit has a fresh process, so compilation is counted and caches are empty; imports are not timed.
A peer that is not run takes its error from `peer_results.csv`, and has no time.
"""

import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from peers import MODELS
from processes import in_fresh_process
from tables import markdown, parser, tables


def measure(name, table, split):
    warnings.simplefilter("ignore")
    train, test = table.split(split)
    model, (X, y) = MODELS[name](table.task), table.parts(train)
    began = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - began
    return {
        "table": table.name,
        "peer": name,
        "error": table.error_of(model, test),
        "seconds": seconds,
    }


def summary(errors, seconds):
    ratios, speeds = errors.rdiv(errors.fitwright, axis=0), seconds.div(seconds.fitwright, axis=0)
    rows = [
        {
            "Peer": peer,
            "Tables": ratios[peer].count(),
            "Our error / its, median": f"{ratios[peer].median():.3f}",
            "Worst": f"{ratios[peer].max():.3f}",
            "Tables we win": (ratios[peer] < 1).sum(),
            "Its time / ours, geometric mean": f"{np.exp(np.log(speeds[peer]).mean()):.3g}",
        }
        for peer in errors.columns.drop("fitwright")
    ]
    return pd.DataFrame(rows).replace("nan", "")


def plot(errors, seconds, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    relative = errors.div(errors.realmlp, axis=0)
    for peer in seconds.dropna(axis=1, how="all"):
        axes.scatter(seconds[peer], relative[peer], s=60 if peer == "fitwright" else 22, label=peer)
    axes.set(xscale="log", yscale="log", xlabel="Seconds to fit", ylabel="Test error / RealMLP's")
    ticks = [0.15, 0.3, 0.5, 0.7, 1, 1.5]
    axes.set_yticks(ticks, map(str, ticks))
    axes.set_yticks([], minor=True)
    axes.set_title("A point is one model on one table; lower left is better", fontsize=10)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def main():
    options = parser(__doc__)
    options.add_argument("--models", nargs="*", default=["fitwright"], choices=list(MODELS))
    options.add_argument("--split", type=int, default=0)
    options.add_argument("--results", type=Path, help="a CSV that gathers results across calls")
    options.add_argument("--plot", type=Path)
    options = options.parse_args()
    gathered = options.results and options.results.exists()
    rows = pd.read_csv(options.results).to_dict("records") if gathered else []
    for table in tables(options.data, options.tables):
        for name in options.models:
            rows.append(in_fresh_process(measure, name, table, options.split))
            print(rows[-1], flush=True)
            if options.results:
                pd.DataFrame(rows).to_csv(options.results, index=False)
    results = pd.DataFrame(rows)
    if options.split == 0:
        known = pd.read_csv(options.data / "peer_results.csv").assign(seconds=np.nan)
        known = known[known.table.isin(results.table) & known.peer.isin(MODELS)]
        results = pd.concat([known, results])
    results = results.drop_duplicates(["table", "peer"], keep="last")
    order = [name for name in MODELS if name in set(results.peer)]
    errors, seconds = (
        results.pivot(index="table", columns="peer", values=it)[order]
        for it in ("error", "seconds")
    )
    cells = errors.map(lambda it: f"{it:,.0f}" if it >= 1000 else f"{it:.4g}").replace("nan", "")
    cells += seconds.map(" ({:.3g} s)".format).replace(" (nan s)", "")
    print(markdown(summary(errors, seconds)), markdown(cells.reset_index()), sep="\n\n")
    if options.plot:
        plot(errors, seconds, options.plot)


if __name__ == "__main__":
    main()
