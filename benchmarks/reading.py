"""Reading a file and deciding its columns' kinds."""

import time

import numpy as np
import pandas as pd

from benchmarks.shared.command import measurement, option
from benchmarks.shared.made_data import mixed_table
from benchmarks.shared.processes import scratch_folder, seconds_of
from fitwright.columns.kinds import infer_schema
from fitwright.columns.spelling import infer_spellings
from fitwright.dataset.target import infer_target
from fitwright.io.frames import as_frame
from fitwright.io.names import resolve_columns
from fitwright.io.read import read_table
from fitwright.recipe.data import DataOptions

OPTIONS = DataOptions(target=("label",))
REPEATS = option("--repeats", type=int, default=3)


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


def best_seconds(function, repeats, clock=time.perf_counter):
    return min(seconds_of(function, clock=clock) for _ in range(repeats))


@measurement(
    option("--megabytes", type=int, default=500),
    REPEATS,
    option("--cpu", action="store_true", help="in CPU seconds"),
)
def large(megabytes, repeats, cpu):
    """A large CSV of mixed columns, beside pandas.read_csv."""
    clock = time.process_time if cpu else time.perf_counter
    with scratch_folder() as folder:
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
        for name, case in cases.items():
            ours = best_seconds(case, repeats, clock)
            print(f"  {name}: {ours:.2f} s, {ours / theirs:.2f} times pandas")


@measurement(REPEATS)
def small(repeats):
    """The inputs whose reading counts toward a fit or a prediction."""
    random, first = np.random.default_rng(0), DataOptions(target=("1",))
    matrix, tall = random.normal(size=(200, 5000)).round(4), random.normal(size=(1_000_000, 50))
    with scratch_folder() as folder:
        usual, wide = folder / "usual.csv", folder / "wide.csv"
        mixed_table(5000).write_csv(usual)
        as_frame(matrix).rename(lambda it: "label" if it == "1" else f"x{it}").write_csv(wide)
        cases = {
            "5,000 x 16 CSV": lambda: type_table(read_table(usual, OPTIONS)),
            "200 x 5,000 CSV": lambda: type_table(read_table(wide, OPTIONS)),
            "200 x 5,000 array": lambda: type_table(as_frame(matrix), first),
            "1,000,000 x 50 array": lambda: type_table(as_frame(tall), first),
        }
        for name, case in cases.items():
            print(f"{name}: {best_seconds(case, repeats):.3f} s")
        frame = pd.read_csv(usual).drop(columns="day")
    schema, row = type_table(as_frame(frame)), frame.drop(columns="label").head(1)
    one_row = best_seconds(lambda: schema.inputs(as_frame(row)), 500)
    print(f"One pandas row of 14 columns to inputs: {one_row * 1e6:.0f} µs")
