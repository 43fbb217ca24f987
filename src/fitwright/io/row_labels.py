"""The unnamed index that pandas and R save with a table. In sorted rows it leaks the target."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from fitwright.io.header import TableLayout
from fitwright.io.names import named_columns
from fitwright.recipe.data import DataOptions

_SAVED_INDEX = re.compile(r"__index_level_\d+__")


def without_saved_index(
    frame: pl.DataFrame, options: DataOptions, trained: Sequence[str]
) -> pl.DataFrame:
    """Arrow and Parquet hold it as a column. It stays only if an option or a model names it."""
    if index := set(filter(_SAVED_INDEX.fullmatch, frame.columns)):
        return frame.drop(index - named_columns(options) - set(trained))
    return frame


def unnamed_index(frame: pl.DataFrame, layout: TableLayout) -> str | None:
    """The first column, if it alone has no name, and holds whole numbers that label the rows."""
    if frame.width < 2 or frame.columns[0] not in layout.unnamed.intersection(layout.names[:1]):
        return None
    cells = frame.to_series()
    labels = cells.cast(pl.String).str.strip_chars().cast(pl.Int64, strict=False)
    if frame.columns[1] in layout.unnamed or labels.has_nulls() or len(labels) < 2:
        return None
    # Frames that were joined repeat their labels, which then still rise from row to row.
    is_rising = np.mean(np.diff(labels.to_numpy()) > 0) > 0.9
    return cells.name if is_rising or labels.n_unique() == len(labels) else None
