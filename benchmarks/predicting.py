"""Peak memory and time of `fitwright predict` on a long CSV, with a default model.

python benchmarks/predicting.py [--rows 10000000] [--out predictions.csv]
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl
from processes import run_fitwright
from reading import mixed_table

BLOCK = 100_000
COLUMNS = ["x0", "x1", "x2", "n0", "n1", "c0", "c1", "label"]


def with_ids(rows, first):
    return rows.select(pl.int_range(first, first + len(rows)).alias("id"), *COLUMNS)


def main(folder, rows, out):
    small, long, out = folder / "small.csv", folder / "long.csv", folder / out
    with_ids(mixed_table(2000), 0).write_csv(small)
    block = mixed_table(BLOCK, seed=1)
    with long.open("wb") as file:
        for first in range(0, rows, BLOCK):
            with_ids(block.head(rows - first), first).write_csv(file, include_header=not first)
    for command in (
        ["train", small, "--target", "label", "--out", folder / "run"],
        ["predict", folder / "run", long, "--out", out],
    ):
        _, seconds, peak = run_fitwright(*command, cache=folder)
    ids = (pl.scan_parquet if out.suffix == ".parquet" else pl.scan_csv)(out).select("id").collect()
    assert ids["id"].equals(pl.int_range(rows, eager=True))
    print(f"{rows:,} rows, {long.stat().st_size / 1e6:.0f} MB: {seconds:.0f} s, peak {peak:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--out", default="predictions.csv")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), arguments.rows, arguments.out)
