"""Reading a table from a file, whole for training or in batches for prediction."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
import polars.selectors as cs

from fitwright import limits
from fitwright.errors import InputError
from fitwright.io.arff import is_arff, read_arff
from fitwright.io.delimited import read_delimited
from fitwright.io.frames import from_objects
from fitwright.io.header import TableLayout
from fitwright.io.json_lines import is_json, read_json
from fitwright.io.memory import check_cells_fit
from fitwright.io.nested import spread
from fitwright.io.numerals import bare, to_numbers
from fitwright.io.parquet import holds_parquet, read_parquet
from fitwright.io.row_labels import unnamed_index, without_saved_index
from fitwright.io.source import file_format, naming_damage, open_text
from fitwright.recipe.data import DataOptions

_LARGE_BYTES = 8_000_000
_CELLS_PER_OBJECT = 3  # A value that Python holds takes the room of this many in a frame.
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def read_table(path: Path, options: DataOptions, trained: Sequence[str] = ()) -> pl.DataFrame:
    """Every row, with its cells as spelt. Empty rows, and a last row of totals, are not data.

    In a large text file, features that are plain decimals throughout come as floats, which halves
    their memory and the time to type them. `trained` are the columns of a model's training file.
    """
    return read_indexed_table(path, options, trained)[0]


def read_indexed_table(
    path: Path, options: DataOptions, trained: Sequence[str]
) -> tuple[pl.DataFrame, str | None]:
    """As `read_table`, with the name of the column that only numbers the rows, if one does."""
    batches, cells, layout = [], 0, None
    for batch, layout in _batches(path, options, trained, limits.MAX_TABLE_BYTES):  # noqa: B007
        cells += batch.height * batch.width + _CELLS_PER_OBJECT * _values_in_objects(batch)
        check_cells_fit(path, cells)
        batches.append(batch)
    frame = _joined(batches)
    if layout and (blank := _blank_rows(frame)).any():
        frame = frame.filter(~blank)
    if frame.is_empty():
        raise InputError(f"{path} has no rows of data.")
    if layout is None:
        return as_columns(frame, options, trained), None
    frame = _without_total(frame.drop(_void(frame, layout, trained)))
    return frame, unnamed_index(frame, layout)


def as_columns(frame: pl.DataFrame, options: DataOptions, trained: Sequence[str]) -> pl.DataFrame:
    """A frame that a program made, with lists and objects spread and without its saved index."""
    return spread(without_saved_index(frame, options, trained), options.drop, trained)


def stream_table(path: Path, options: DataOptions, names: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Batches of a file to predict for. `names` are the columns of the training file.

    A row of blank cells keeps its place, so that predictions line up with the file. Only the run
    of them that a spreadsheet leaves at the end is dropped.
    """
    void, held, rows = None, 0, 0
    for batch, layout in _batches(path, options, names, None):
        if layout:
            if void is None:
                void = _void(batch, layout, names)
            batch = batch.drop(void)
            filled = (~_blank_rows(batch)).arg_true()
            end = filled[-1] + 1 if len(filled) else 0
            if end and held:
                yield batch.clear(held)
            held = batch.height - end + (0 if end else held)
            batch = batch.head(end)
        else:
            batch = as_columns(batch, options, names)
        rows += batch.height
        if batch.height:
            yield batch
    if not rows and held != 1:
        raise InputError(f"{path} has no rows of data.")
    if held == 1:
        yield batch.clear(1)


def _batches(
    path: Path, options: DataOptions, trained: Sequence[str], max_bytes: int | None
) -> Iterator[tuple[pl.DataFrame, TableLayout | None]]:
    """Batches, with the layout if the file is a grid that people may have typed in."""
    with naming_damage(path):
        form = "parquet" if holds_parquet(path) else file_format(path)
        if form == "parquet":
            yield from ((batch, None) for batch in read_parquet(path, whole=max_bytes is not None))
        elif form == "workbook":
            from fitwright.io.workbook import read_workbook

            layout, sheet = read_workbook(path, options, trained)
            yield sheet, layout
        else:
            with open_text(path, options.encoding, max_bytes) as text:
                if is_json(text):
                    yield from ((_checked(batch), None) for batch in read_json(text))
                elif is_arff(text):
                    yield from (
                        (_checked(batch), None) for batch in read_arff(text, options, trained)
                    )
                else:
                    is_large = max_bytes is not None and path.stat().st_size > _LARGE_BYTES
                    layout, blocks = read_delimited(text, options, trained, is_large)
                    yield from ((_checked(block), layout) for block in blocks)


def _objects(batch: pl.DataFrame) -> list[str]:
    return [name for name, dtype in batch.schema.items() if dtype == pl.Object]


def _values_in_objects(batch: pl.DataFrame) -> int:
    cells = (cell for name in _objects(batch) for cell in batch[name].to_list())
    return sum(len(cell) for cell in cells if isinstance(cell, list | dict))


def _joined(batches: list[pl.DataFrame]) -> pl.DataFrame:
    """One frame. polars cannot join a column that holds Python objects in only some batches."""
    batches = [batch for batch in batches if batch.height] or [pl.DataFrame()]
    objects: dict[str, list] = {name: [] for batch in batches for name in _objects(batch)}
    for batch in batches:
        for name, cells in objects.items():
            cells += batch[name].to_list() if name in batch else [None] * batch.height
    if objects:
        blanks = [pl.lit(None).alias(name) for name in objects]
        batches = [batch.with_columns(blanks) for batch in batches]
    frame = pl.concat(batches, how="diagonal_relaxed")
    return frame.with_columns(map(from_objects, objects, objects.values())) if objects else frame


def _checked(batch: pl.DataFrame) -> pl.DataFrame:
    limit = limits.MAX_CELL_CHARACTERS
    for longest in batch.select(cs.string().str.len_bytes().max()):
        name = longest.name
        if (longest.item() or 0) > limit and (batch[name].str.len_chars() > limit).any():
            raise InputError(
                f"Column {name!r} has a cell over the limit of {limit:,} characters. "
                "Shorten it, or look for a quote that is never closed."
            )
    return batch


def _blank(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.str.strip_chars().fill_null("") == ""
    return column.is_null()


def _blank_rows(batch: pl.DataFrame) -> pl.Series:
    rows = pl.Series(range(batch.height), dtype=pl.UInt32)
    for number, column in enumerate(batch.iter_columns()):
        if not len(rows := rows.filter(_blank(column.gather(rows) if number else column))):
            break
    return pl.repeat(False, batch.height, eager=True).scatter(rows, True)


def _void(frame: pl.DataFrame, layout: TableLayout, trained: Sequence[str]) -> list[str]:
    """Columns with neither a name nor a value."""
    unnamed = (frame[name] for name in layout.unnamed.difference(trained))
    return [column.name for column in unnamed if not _first_cell(column) and _blank(column).all()]


def _first_cell(column: pl.Series) -> str:
    return "" if column.is_empty() or column[0] is None else str(column[0]).strip()


def _without_total(frame: pl.DataFrame) -> pl.DataFrame:
    for column in frame.select(cs.string()).iter_columns():
        if label := _first_cell(column.tail(1)):
            is_total = _TOTAL.fullmatch(label) and (column == column[-1]).sum() == 1
            return frame.head(-1) if is_total and any(map(_ends_in_sum, frame)) else frame
    return frame


def _ends_in_sum(column: pl.Series) -> bool:
    cells = bare(column.cast(pl.String), "")
    readings = (to_numbers(cells, "point"), to_numbers(cells, "comma"))
    return any(
        values[-1] and math.isclose(values[-1], values.head(-1).sum(), rel_tol=1e-3)
        for values in readings
    )
