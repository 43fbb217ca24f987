"""Time reading and typing beside pandas.read_csv, and the small cases that count toward a fit.

python benchmarks/reading.py [--megabytes 500] [--repeats 3] [--cpu] [--large-only]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from fitwright.columns.kinds import infer_schema
from fitwright.columns.spelling import infer_spellings
from fitwright.dataset.target import infer_target
from fitwright.io.frames import as_frame
from fitwright.io.names import resolve_columns
from fitwright.io.read import read_table
from fitwright.recipe.data import DataOptions

OPTIONS = DataOptions(target=("label",))


def mixed_table(rows, seed=0):
    """Eight floats, three integers, three categories, a date and a label; one column has blanks."""
    random = np.random.default_rng(seed)
    columns = {f"x{n}": random.normal(size=rows).round(6) for n in range(8)}
    columns["x0"][random.random(rows) < 0.1] = np.nan
    columns |= {f"n{n}": random.integers(10 ** (n + 2), size=rows) for n in range(3)}
    for name, levels in {"c0": 4, "c1": 30, "c2": 200, "label": 2}.items():
        words = pl.Series([f"level_{n}" for n in range(levels)])
        columns[name] = words.gather(random.integers(levels, size=rows))
    columns["day"] = np.datetime64("2015-01-01") + random.integers(3000, size=rows)
    return pl.DataFrame(columns, nan_to_null=True)


def type_table(frame, options=OPTIONS, arrays=True):
    """Decide each column's kind and the task; with `arrays`, also build a model's inputs."""
    options = resolve_columns(frame, options)
    spellings = infer_spellings(frame, options)
    schema = infer_schema(frame, spellings, options)
    target = infer_target(frame, spellings, options, None)
    if arrays:
        schema.inputs(frame)
        target.values(frame)
    return schema


def best_seconds(context, repeats, clock=time.perf_counter):
    times = []
    for _ in range(repeats):
        start = clock()
        context()
        times.append(clock() - start)
    return min(times)


def large_file(folder, megabytes, repeats, clock):
    path = folder / "large.csv"
    with path.open("wb") as file:
        while (size := file.tell()) < megabytes * 1e6:
            mixed_table(50_000, seed=size).write_csv(file, include_header=not size)
    theirs = best_seconds(lambda: pd.read_csv(path), repeats, clock)
    print(f"{size / 1e6:.0f} MB CSV, pandas {pd.__version__} read_csv: {theirs:.2f} s")
    cases = {
        "read and type": lambda: type_table(read_table(path, OPTIONS), arrays=False),
        "read, type and build arrays": lambda: type_table(read_table(path, OPTIONS)),
    }
    for name, context in cases.items():
        ours = best_seconds(context, repeats, clock)
        print(f"  {name}: {ours:.2f} s, {ours / theirs:.2f} times pandas")


def small_cases(folder, repeats):
    random = np.random.default_rng(0)
    small, wide = folder / "small.csv", folder / "wide.csv"
    mixed_table(5000).write_csv(small)
    matrix = random.normal(size=(200, 5000)).round(4)
    as_frame(matrix).rename(lambda name: "label" if name == "1" else f"x{name}").write_csv(wide)
    tall, first = random.normal(size=(1_000_000, 50)), DataOptions(target=("1",))
    frame = pd.read_csv(small).drop(columns="day")
    schema, row = type_table(as_frame(frame)), frame.drop(columns="label").head(1)
    cases = {
        "5,000 x 16 CSV": lambda: type_table(read_table(small, OPTIONS)),
        "200 x 5,000 CSV": lambda: type_table(read_table(wide, OPTIONS)),
        "200 x 5,000 array": lambda: type_table(as_frame(matrix), first),
        "1,000,000 x 50 array": lambda: type_table(as_frame(tall), first),
    }
    for name, context in cases.items():
        print(f"{name}: {best_seconds(context, repeats):.3f} s")
    one_row = best_seconds(lambda: schema.inputs(as_frame(row)), 500)
    print(f"One pandas row of 14 columns to inputs: {one_row * 1e6:.0f} µs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500, help="0 skips the large file")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cpu", action="store_true", help="time the large file in CPU seconds")
    parser.add_argument("--large-only", action="store_true")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.large_only:
            small_cases(Path(scratch), arguments.repeats)
        if arguments.megabytes:
            large_file(Path(scratch), arguments.megabytes, arguments.repeats, clock)
