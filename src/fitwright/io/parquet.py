"""Reading Parquet: one file, or a folder of parts whose `key=value` folders are columns."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from fitwright.errors import InputError
from fitwright.io.frames import as_frame
from fitwright.io.header import check_width
from fitwright.io.image_folders import SUFFIXES as IMAGE_SUFFIXES
from fitwright.io.memory import check_cells_fit
from fitwright.io.source import is_parquet

_BATCH_CELLS = 2_000_000
_BLANK_KEY = "__HIVE_DEFAULT_PARTITION__"
_NOT_DATA = (".md", ".txt", ".json", ".yaml", ".yml")
_SPLIT = re.compile(r"(?:^|/)(train|test|val)(?:ing|id|idation)?[-_./]", re.IGNORECASE)


def holds_parquet(folder: Path) -> bool:
    """Whether it is a folder of Parquet files, and not one of images with a table beside them."""
    found = False
    for file in _data_files(folder):
        if file.suffix.lower() in IMAGE_SUFFIXES:
            return False
        found = found or is_parquet(file)
    return found


def _data_files(folder: Path) -> Iterator[Path]:
    """At any depth, without the notes and markers that writers leave, such as _SUCCESS."""
    for root, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if "=" in name or not name.startswith((".", "_"))]
        for name in files:
            if not name.startswith((".", "_")) and not name.lower().endswith(_NOT_DATA):
                yield Path(root, name)


def read_parquet(path: Path, whole: bool) -> Iterator[pl.DataFrame]:
    """A frame for each file if the table is to be held `whole`, and small batches otherwise."""
    scans = {file: _scan(file, path) for file in (_parts(path) if path.is_dir() else [path])}
    empty, cells = pl.DataFrame(), 0
    for file, (scan, rows) in scans.items():
        with _naming_damage(file):
            columns = scan.collect_schema()
            if empty.width and (odd := set(columns) ^ set(empty.columns)):
                raise InputError(
                    f"The files in {path} are not parts of one table: only some have the column "
                    f"{min(odd)!r}. Give the path of one file."
                )
            empty = pl.concat([empty, pl.DataFrame(schema=columns)], how="diagonal_relaxed")
        cells += rows * len(columns)
    check_width(empty.width)
    if whole:
        check_cells_fit(path, cells)
    for file, (scan, rows) in scans.items():
        with _naming_damage(file):
            scan = scan.select(empty.columns).cast(empty.schema)
            step = max(rows if whole else _BATCH_CELLS // max(_row_cells(scan), 1), 1)
            for first in range(0, rows, step):
                yield as_frame(scan.slice(first, step).collect())


def _row_cells(scan: pl.LazyFrame) -> int:
    """About how many values a row holds, with those in its lists."""
    columns = scan.collect_schema()
    nested = [name for name, dtype in columns.items() if dtype.is_nested()]
    sample = scan.select(nested).head(100).collect() if nested else pl.DataFrame()
    return len(columns) + int(sample.estimated_size()) // (4 * max(sample.height, 1))


def _parts(folder: Path) -> list[Path]:
    """In the order of their numbers, so that month=2 comes before month=10."""
    if (folder / "_delta_log").exists():
        raise InputError(
            f"{folder} is a Delta table, whose files also hold deleted rows. Export it as Parquet."
        )
    files = sorted(_data_files(folder), key=lambda it: re.sub(r"\d+", _padded, it.as_posix()))
    if other := next((file for file in files if not is_parquet(file)), None):
        raise InputError(f"{other} is not Parquet, as other files there are. Give one file's path.")
    places = (file.relative_to(folder).as_posix() for file in files)
    if len({match[1].lower() for match in map(_SPLIT.search, places) if match}) > 1:
        raise InputError(
            f"{folder} holds training rows and test rows apart. Give the path of one of the two."
        )
    return files


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(20)


def _scan(file: Path, root: Path) -> tuple[pl.LazyFrame, int]:
    """The file's columns with those that its metadata and its folders hold, and its rows."""
    with _naming_damage(file):
        scan = pl.scan_parquet(file.resolve(), glob=False, hive_partitioning=False)
        rows = scan.select(pl.len()).collect().item()
        more = _range_index(file, rows)
        for folder in file.relative_to(root).parts[:-1]:
            key, equals, value = map(unquote, folder.partition("="))
            if equals:  # As text, like a CSV's cells, so that the code 007 stays as it is.
                more[key] = pl.lit(None if value == _BLANK_KEY else value, pl.String)
        stored = scan.collect_schema()
        added = [values.alias(key) for key, values in more.items() if key not in stored]
        return scan.with_columns(added), rows


def _range_index(file: Path, rows: int) -> dict[str, pl.Expr]:
    """pandas saves an index of evenly spaced whole numbers as its ends alone, even if named."""
    try:
        (index,) = json.loads(pl.read_parquet_metadata(file.resolve())["pandas"])["index_columns"]
        name, values = index["name"], range(index["start"], index["stop"], index["step"])
    except (LookupError, TypeError, ValueError):
        return {}
    if name is None or len(values) != rows:
        return {}
    return {str(name): pl.int_range(pl.len()) * values.step + values.start}


@contextmanager
def _naming_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"Cannot read {file}: the Parquet file is damaged ({error}).") from error
