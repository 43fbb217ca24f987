"""Writing batches of rows as CSV or Parquet, in bounded memory."""

import gzip
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import polars as pl
import polars.selectors as cs

from fitwright.errors import InputError
from fitwright.io.files import written_aside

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
            opener: Any = gzip.open if suffix == ".gz" else open
            with opener(scratch, "wb") as file:
                _write_csv(batches, file, _separator(path))


def first_row(path: Path) -> pl.DataFrame | None:
    """Of a file in the form that `write_batches` gives to this name. None for any other."""
    try:
        with path.open("rb") as file:
            if path.suffix.lower() in _PARQUET:
                return pl.scan_parquet(file).head(1).collect()
            rows = pl.scan_csv(file, separator=_separator(path), infer_schema=False)
            return rows.head(1).collect()
    except (OSError, pl.exceptions.PolarsError):
        return None


def _separator(path: Path) -> str:
    return "\t" if ".tsv" in path.name.lower() else ","


def _write_csv(batches: Iterable[pl.DataFrame], file: IO[bytes], separator: str) -> None:
    for number, batch in enumerate(batches):
        if nested := [name for name, dtype in batch.schema.items() if dtype.is_nested()]:
            raise InputError(f"Column {nested[0]!r} holds lists or records. Write Parquet instead.")
        if number == 0:
            header = pl.DataFrame([batch.columns], orient="row").select(_as_text(cs.string()))
            file.write(header.write_csv(include_header=False, separator=separator).encode())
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
