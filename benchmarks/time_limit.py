"""How closely `--time` holds, from the start of the process to its exit, with nothing compiled.

python benchmarks/time_limit.py --data DIR --limits 20 60 300 --tables credit_g adult million

`million` is a made table of a million rows and 20 columns, as a CSV file of 150 MB.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from processes import run_fitwright
from tables import markdown, parser, tables


def write_million(path, rows=1_000_000):
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=(rows, 17)), rng.integers(12, size=(rows, 3))
    signal = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3] + (codes[:, 0] % 3 == 0)
    columns = {f"x{k}": column for k, column in enumerate(x.T)}
    columns |= {f"c{k}": "level " + pl.Series(it).cast(str) for k, it in enumerate(codes.T)}
    columns["y"] = (signal + rng.normal(size=rows) > 0.3).astype(int)
    pl.DataFrame(columns).write_csv(path, float_precision=4)
    return path


def timed(path, target, limit, more):
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--target", target, "--time", limit, "--out", Path(scratch, "run"), *more]
        output, seconds, _ = run_fitwright("run", path, "--json", *options, cache=scratch)
    summary = json.loads(output)
    steps = [step["seconds"] for step in summary["steps"]]
    return {
        "Limit": f"{limit} s",
        "Took": f"{seconds:.1f} s",
        "Share": round(seconds / limit, 2),
        "Rows trained on": f"{summary['rows']:,}",
        "Trials": summary["search"]["trials"],
        "Test": f"{summary['metric']} {summary['test']['score']:.4g}",
        "Steps 1 to 9, then the page": " ".join(
            f"{it:.1f}" for it in [*steps, seconds - sum(steps)]
        ),
    }


def main():
    options = parser(__doc__)
    options.add_argument("--limits", nargs="+", type=int, default=[20, 60, 300], help="in seconds")
    options.set_defaults(tables=["credit_g", "adult", "million"])
    arguments, more = options.parse_known_args()  # The rest are passed to `fitwright run`.
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.tables:
            if name == "million":
                path, target = write_million(Path(scratch, "million.csv")), "y"
            else:
                (table,) = tables(arguments.data, [name])
                path, target = table.path, table.target
            for limit in arguments.limits:
                results.append({"Table": name, **timed(path, target, limit, more)})
                print(*results[-1].values(), sep="  ", file=sys.stderr)
    print(markdown(pd.DataFrame(results)))
    return int(any(result["Share"] > 1.1 for result in results))


if __name__ == "__main__":
    sys.exit(main())
