"""Input past each limit, and input just inside some."""

import gzip
import resource
import zipfile

import numpy as np
import polars as pl
import xlsxwriter

from benchmarks.shared.command import gathered, measurement, print_table, some_of
from benchmarks.shared.processes import attempt, scratch_folder
from fitwright import limits

MEMORY, CPU_SECONDS = 3_000_000_000, 30
SMALL = "x,y\n" + "".join(f"{row * 37 % 101 / 8},{row % 2}\n" for row in range(3000))
TRAIN = ["train", "data", "--target", "y"]
RECIPE = [*TRAIN, "--recipe", "recipe"]
INSPECT = ["inspect", "data", "--target", "y", "--json"]


def wide(columns):
    rows = np.random.default_rng(0).integers(2, size=(12, columns))
    header = ",".join(["y", *(f"x{number}" for number in range(1, columns))])
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def classes(count):
    return "x,y\n" + "".join(f"{row % 97 / 8},c{row % count}\n" for row in range(3 * count))


def packed(line, size):
    """gzip files join end to end, so one block is packed once."""
    block = line * (10_000_000 // len(line))
    return gzip.compress(b"x,y\n") + gzip.compress(block) * (size // len(block) + 1)


def padded_workbook(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", "")
        with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
            for _ in range(limits.MAX_WORKBOOK_BYTES // 10**7 + 1):
                sheet.write(b" " * 10**7)


def far_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        sheet.write(1_000_000, 16_000, 1)


def long_parquet(path):
    pl.select(pl.repeat(True, 10**8).alias("x"), y=False).write_parquet(path)


def many_keys():
    return "".join(f'{{"y": 1, "k{number}": 1}}\n' for number in range(40_000))


def aliases():
    lines = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 11))
    return "\n".join(["a0: &a0 [1]", *lines])


def setting(*settings, command="train"):
    return [command, *TRAIN[1:], *(word for it in settings for word in ("--set", it))]


def cases():
    """Name: the command, what makes its files, and a word of the refusal (None if it is taken)."""
    cell, grid = limits.MAX_CELL_CHARACTERS, ", ".join(str(n / 1000) for n in range(1, 111))
    space = f"search.space={{train.lr: [{grid}], regularize.dropout: [{grid}]}}"
    return {
        "columns": (TRAIN, {"data": lambda: wide(limits.MAX_COLUMNS + 1)}, "columns; the limit"),
        "columns, at the limit": (INSPECT, {"data": lambda: wide(limits.MAX_COLUMNS)}, None),
        "classes": (TRAIN, {"data": lambda: classes(limits.MAX_CLASSES + 1)}, "the limit is"),
        "classes, at the limit": (INSPECT, {"data": lambda: classes(limits.MAX_CLASSES)}, None),
        "cell": (TRAIN, {"data": lambda: SMALL + "a" * (cell + 1) + ",1\n"}, "over the limit"),
        "cell, at the limit": (INSPECT, {"data": lambda: "x,y\nb,0\n" + "a" * cell + ",1\n"}, None),
        "line": (TRAIN, {"data": lambda: packed(b"a", 10**8)}, "A line is over"),
        "decompressed size": (
            TRAIN,
            {"data": lambda: packed(b"1.5,1\n", limits.MAX_TABLE_BYTES)},
            "uncompressed",
        ),
        "workbook size": (TRAIN, {"data": padded_workbook}, "uncompressed"),
        "memory: text": (TRAIN, {"data": lambda: packed(b"1,1\n", 10**9)}, "memory"),
        "memory: Parquet": (TRAIN, {"data": long_parquet}, "memory"),
        "memory: a far cell in a workbook": (TRAIN, {"data": far_cell}, "Cell limit"),
        "memory: JSON with new keys on each line": (TRAIN, {"data": many_keys}, "memory"),
        "memory: network": (setting("model.layers=[12000,12000]"), {}, "memory"),
        "weights": (setting("model.layers=[20000,20000]"), {}, "over the limit"),
        "layers": (setting(f"model.layers={[4] * (limits.MAX_LAYERS + 1)}"), {}, "200"),
        "folds": (setting("validation.scheme=leave_one_out"), {}, "1,000"),
        "grid": (setting("search.method=grid", space, command="tune"), {}, "the limit"),
        "recipe size": (RECIPE, {"recipe": lambda: "#" * limits.MAX_RECIPE_BYTES + "\n"}, "limit"),
        "recipe nesting": (RECIPE, {"recipe": lambda: "a: " + "[" * 100_000}, "nests deeper"),
        "recipe aliases": (RECIPE, {"recipe": aliases}, "aliases"),
    }


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


@measurement(some_of("--only", cases()))
def refusals(only):
    """Input past each limit, and just inside some, under caps on memory and time. Linux only."""
    results = gathered(tried(name, *cases()[name]) for name in only)
    print_table(results)
    return int(results["result"].str.startswith("WRONG").any())


def tried(name, command, makers, word):
    with scratch_folder() as folder:
        for file, make in ({"data": lambda: SMALL} | makers).items():
            if make.__code__.co_argcount:
                make(folder / file)
            else:
                (folder / file).write_bytes(it if isinstance(it := make(), bytes) else it.encode())
        done = attempt(*command, cwd=folder, preexec_fn=cap)
    if word and done.status == 2 and word in done.messages:
        result = "refused"
    elif not word and done.status == 0:
        result = "taken"
    else:
        result = f"WRONG {done.status} {done.messages[-300:]!r}"
    return {
        "input": name,
        "result": result,
        "CPU s": round(done.processor_seconds, 1),
        "peak GB": round(done.gigabytes, 2),
    }
