"""Peak memory and time of `fitwright predict` on a long CSV, with a default model.

python benchmarks/predicting.py [--rows 10000000] [--out predictions.csv]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from reading import mixed_table

BLOCK = 100_000
COLUMNS = ["x0", "x1", "x2", "n0", "n1", "c0", "c1", "label"]


def fitwright(*arguments, **options):
    """Run a command. Gives its status, its messages, its seconds and what it used."""
    began = time.monotonic()
    with subprocess.Popen(
        [sys.executable, "-m", "fitwright", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    ) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    return os.waitstatus_to_exitcode(status), messages, time.monotonic() - began, usage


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
        status, messages, seconds, usage = fitwright(*command)
        assert status == 0, messages
    ids = (pl.scan_parquet if out.suffix == ".parquet" else pl.scan_csv)(out).select("id").collect()
    assert ids["id"].equals(pl.int_range(rows, eager=True))
    print(
        f"{rows:,} rows, {long.stat().st_size / 1e6:.0f} MB: peak {usage.ru_maxrss * 1024e-9:.2f} "
        f"GB, {seconds:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--out", default="predictions.csv")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), arguments.rows, arguments.out)
