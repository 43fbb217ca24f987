"""Writing batches of rows as CSV or Parquet, in bounded memory."""

import gzip
import sys
import tempfile
from collections.abc import Iterable, Sequence
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO

import polars as pl
import polars.selectors as cs

from fitwright.errors import InputError
from fitwright.io.files import written_aside
from fitwright.io.source import DAMAGE, open_bytes

_FORMULA = r"^(\s*[=@]|\s*[-+].|[\t\r])"
_SIGNED_NUMBER = r"^\s*[-+]\p{Sc}?(\d[\d.,' ]*|[.,]\d+)([eE][-+]?\d+)? ?[%\p{Sc}]?\s*$"
_PARQUET = (".parquet", ".pq")
_NOT_WRITTEN = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".zip", ".bz2", ".xz", ".zst"}


def write_batches(batches: Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write to `path` in the form that its extension names, or as CSV to standard output."""
    if path is None:
        sys.stdout.flush()
        _write_csv(batches, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    suffix = path.suffix.lower()
    if suffix in _NOT_WRITTEN:
        raise InputError(f"Cannot write {suffix} files. Use .csv, .tsv, .csv.gz or .parquet.")
    with written_aside(path) as scratch:
        if suffix in _PARQUET:
            _write_parquet(batches, scratch)
        else:
            with gzip.open(scratch, "wb") if suffix == ".gz" else scratch.open("wb") as file:
                _write_csv(batches, file, _separator(path))


def has_columns(path: Path, names: Sequence[str]) -> bool:
    """Whether the file starts as `write_batches` would start it for these columns."""
    try:
        if path.suffix.lower() in _PARQUET:
            with path.open("rb") as file:
                return list(pl.read_parquet_schema(file)) == list(names)
        header = _header(names, _separator(path))
        with open_bytes(path) as text:
            return text.read(len(header)) == header
    except (*DAMAGE, InputError, pl.exceptions.PolarsError):
        return False


def _header(names: Sequence[str], separator: str) -> bytes:
    row = pl.DataFrame([names], orient="row").select(_as_text(cs.string()))
    return row.write_csv(include_header=False, separator=separator).encode()


def _separator(path: Path) -> str:
    return "\t" if ".tsv" in path.name.lower() else ","


def _write_csv(
    batches: Iterable[pl.DataFrame], file: BinaryIO | BufferedIOBase, separator: str
) -> None:
    for number, batch in enumerate(batches):
        if nested := [name for name, dtype in batch.schema.items() if dtype.is_nested()]:
            raise InputError(f"Column {nested[0]!r} holds lists or records. Write Parquet instead.")
        if number == 0:
            file.write(_header(batch.columns, separator))
        words = (cs.string() | cs.categorical() | cs.enum()).cast(pl.String)
        times = cs.datetime(time_zone=None).dt.to_string("%FT%T%.f")  # No empty fraction.
        rows = batch.with_columns(words, times).with_columns(_as_text(cs.string()))
        file.write(rows.write_csv(include_header=False, separator=separator).encode())


def _as_text(cells: pl.Expr) -> pl.Expr:
    """A leading apostrophe keeps a spreadsheet from running a cell."""
    runs = cells.str.contains(_FORMULA) & ~cells.str.contains(_SIGNED_NUMBER)
    return pl.when(runs).then(cells.str.replace("^", "'")).otherwise(cells)


def _write_parquet(batches: Iterable[pl.DataFrame], path: Path) -> None:
    """polars cannot append to Parquet, so batches go to parts that it then streams into one."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".parts") as folder:
        parts = []
        for number, batch in enumerate(batches):
            parts.append(Path(folder, f"{number}.parquet").resolve())
            batch.write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(path.resolve())
