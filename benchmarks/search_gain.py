"""The default search under a time limit, against the unsearched default, over several splits."""

import json
import tempfile
from pathlib import Path

import pandas as pd
from peers import fitwright as default
from processes import run_fitwright
from tables import markdown, parser, tables

import fitwright


def searched(table, split, *options):
    """The test error, seconds and trials of `fitwright tune` on the training rows, from cold."""
    train, test = table.split(split)
    with tempfile.TemporaryDirectory() as scratch:
        data, run = Path(scratch, "train.parquet"), Path(scratch, "run")
        train.to_parquet(data)
        task = "regression" if table.task == "regression" else "classification"
        arguments = ["tune", data, "--target", table.target, "--task", task, "--out", run, "--json"]
        output, seconds, _ = run_fitwright(*arguments, *options, cache=scratch)
        error = table.error_of(fitwright.load(run), test)
    return error, seconds, json.loads(output)["search"]["trials"]


def unsearched(table, split):
    train, test = table.split(split)
    return table.error_of(default(table.task).fit(*table.parts(train)), test)


def main():
    options = parser(__doc__)
    options.add_argument("--time", default="60s")
    options.add_argument("--splits", type=int, nargs="+", default=[0, 1, 2])
    options, rows = options.parse_args(), []
    for split in options.splits:
        for table in tables(options.data, options.tables):
            found = searched(table, split, "--time", options.time)
            rows.append((table.name, unsearched(table, split), *found))
            print(split, *rows[-1], flush=True)
    results = pd.DataFrame(rows, columns=["Table", "Default", "Searched", "Seconds", "Trials"])
    means = results.groupby("Table").mean()
    ratios = means.Searched / means.Default
    print(markdown(means.map("{:.4g}".format).assign(Ratio=ratios.round(3)).reset_index()))
    print(f"\nMedian {ratios.median():.3f}, worst {ratios.max():.3f}")
    print(f"The longest took {results.Seconds.max():.1f} s")


if __name__ == "__main__":
    main()
