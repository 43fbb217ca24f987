"""The unnamed index that pandas and R save with a table. In sorted rows it leaks the target."""

import re
from collections.abc import Sequence

import polars as pl

from fitwright.findings import Finding
from fitwright.io.header import TableLayout
from fitwright.io.names import named_columns
from fitwright.io.notes import ReadingNotes
from fitwright.phrases import kind_option, option
from fitwright.recipe.data import DataOptions

_MOST_LEVELS = 3
_SAVED_INDEX = re.compile(r"__index_level_\d+__")
_READ_BACK_INDEX = re.compile(r"Unnamed: 0(\.\d+)*")  # What `pandas.read_csv` calls it.


def without_saved_index(
    frame: pl.DataFrame, options: DataOptions, trained: Sequence[str], notes: ReadingNotes
) -> pl.DataFrame:
    """Drop the index that pandas saves in Parquet, unless an option or the model names it."""
    named = named_columns(options).union(trained)
    index = [name for name in filter(_SAVED_INDEX.fullmatch, frame.columns) if name not in named]
    for name in index:
        if not trained and frame[name].dtype in (pl.Date, pl.Datetime):
            message = "The table's unnamed index holds dates, and is not read."
            fix = f"To split forward in time by it, give {option('--time-column', name)}."
            notes.add(Finding("unnamed-index", "note", message, fix))
    return frame.drop(index) if index else frame


def unnamed_index(
    frame: pl.DataFrame, layout: TableLayout, options: DataOptions, notes: ReadingNotes
) -> list[str]:
    """The first columns that have no name, hold whole numbers, and are in no option."""
    if 2 * len(layout.unnamed.intersection(frame.columns)) > frame.width:  # Hardly a header.
        return []
    index = []
    for number, name in enumerate(frame.columns[:-1][:_MOST_LEVELS], 1):
        if name not in layout.unnamed and not _READ_BACK_INDEX.fullmatch(name):
            continue
        labels = frame[name].cast(pl.String).str.strip_chars().cast(pl.Int64, strict=False)
        if not labels.has_nulls() and named_columns(options).isdisjoint([name, str(number)]):
            index.append(name)
            message = f"Column {name!r} looks like a saved index of row numbers, so it is no input."
            fix = f"If it is a measurement, give {kind_option(name, 'numeric')}."
            notes.add(Finding("unnamed-index", "note", message, fix, (name,)))
    return index
