"""`fitwright run` with only --target on each table, with an empty cache of compiled programs."""

import json
import tempfile
from pathlib import Path

import pandas as pd
from processes import run_fitwright
from tables import markdown, parser, tables


def measure(table, out):
    with tempfile.TemporaryDirectory() as cache:
        arguments = ["run", table.path, "--target", table.target, "--out", out, "--json"]
        output, seconds, memory = run_fitwright(*arguments, cache=cache)
    summary = json.loads(output)
    ours, trees = summary["test"]["score"], summary["test"]["baselines"]["boosted_trees"]
    return {
        "Table": table.name,
        "Metric": summary["metric"],
        "Test": f"{ours:.5g}",
        "Boosted trees": f"{trees:.5g}",
        "Error / theirs": round(
            (1 - ours) / (1 - trees) if summary["higher_is_better"] else ours / trees, 3
        ),
        "Trials": summary["search"]["trials"],
        "Seconds": round(seconds),
        "Peak GB": round(memory, 2),
    }


def main():
    options = parser(__doc__)
    options.add_argument("--out", type=Path, required=True, help="a new folder for the runs")
    options, rows = options.parse_args(), []
    for table in tables(options.data, options.tables):
        rows.append(measure(table, options.out / table.name))
        print(rows[-1], flush=True)
    results = pd.DataFrame(rows)
    print(markdown(results), f"\nMedian: {results['Error / theirs'].median():.3f}", sep="\n")


if __name__ == "__main__":
    main()
