"""Reading a table from a file, whole for training or in batches for prediction."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl
import polars.selectors as cs

from fitwright import limits
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.io.arff import is_arff, read_arff
from fitwright.io.delimited import read_delimited
from fitwright.io.frames import from_objects
from fitwright.io.header import TableLayout
from fitwright.io.json_lines import is_json, read_json
from fitwright.io.memory import check_cells_fit
from fitwright.io.nested import spread
from fitwright.io.notes import ReadingNotes
from fitwright.io.parquet import holds_parquet, read_parquet
from fitwright.io.row_labels import unnamed_index, without_saved_index
from fitwright.io.rows import (
    blank_rows,
    is_blank,
    without_comments,
    without_repeated_headers,
    without_summaries,
)
from fitwright.io.source import is_parquet, is_workbook, naming_damage, open_text
from fitwright.recipe.data import DataOptions

_LARGE_BYTES = 8_000_000
_CELLS_PER_OBJECT = 3  # A value that Python holds takes the room of this many in a frame.


class Table(NamedTuple):
    frame: pl.DataFrame
    saved_index: list[str]  # The columns that only number the rows.
    findings: list[Finding]  # What was skipped or guessed.


class _Batch(NamedTuple):
    frame: pl.DataFrame
    layout: TableLayout | None  # Only for separated text and sheets.


def read_table(path: Path, options: DataOptions) -> pl.DataFrame:
    return open_table(path, options, ()).frame


def open_table(path: Path, options: DataOptions, trained: Sequence[str]) -> Table:
    """Every row of data, with its cells as spelt. `trained` are a model's columns, if there is one.

    In a large text file, features that are plain decimals throughout come as floats, which halves
    their memory and the time to type them.
    """
    frames, cells, layout, notes = [], 0, None, ReadingNotes()
    for frame, layout in _batches(path, options, trained, notes, whole=True):  # noqa: B007
        cells += frame.height * frame.width + _CELLS_PER_OBJECT * _values_in_objects(frame)
        check_cells_fit(path, cells)
        frames.append(frame)
    frame = _joined(frames)
    if layout and (blank := blank_rows(frame)).any():
        frame = frame.filter(~blank)
    if frame.is_empty():
        raise InputError(f"{path} has no rows of data.")
    if layout is None:
        return Table(as_columns(frame, options, trained, notes), [], notes.findings)
    frame = without_summaries(frame.drop(_empty_columns(frame, layout, trained)), notes)
    index = [] if trained else unnamed_index(frame, layout, options, notes)
    return Table(frame, index, notes.findings)


def as_columns(
    frame: pl.DataFrame, options: DataOptions, trained: Sequence[str], notes: ReadingNotes
) -> pl.DataFrame:
    """A frame that a program made, with lists and objects spread and without its saved index."""
    return spread(without_saved_index(frame, options, trained, notes), options.drop, trained)


def stream_table(
    path: Path, options: DataOptions, trained: Sequence[str], notes: ReadingNotes | None = None
) -> Iterator[pl.DataFrame]:
    """Batches of a file to predict for. `notes` gains what is skipped or guessed.

    A row of blank cells keeps its place, so that predictions line up with the file. Only the run
    of them that a spreadsheet leaves at the end is dropped.
    """
    notes = notes or ReadingNotes()
    empty_columns, blanks_held, rows = None, 0, 0
    for batch, layout in _batches(path, options, trained, notes, whole=False):
        if layout:
            if empty_columns is None:
                empty_columns = _empty_columns(batch, layout, trained)
            batch = batch.drop(empty_columns)
            filled = (~blank_rows(batch)).arg_true()
            end = filled[-1] + 1 if len(filled) else 0
            if end and blanks_held:
                yield batch.clear(blanks_held)
            blanks_held = batch.height - end + (0 if end else blanks_held)
            batch = batch.head(end)
        else:
            batch = as_columns(batch, options, trained, notes)
        rows += batch.height
        if batch.height:
            yield batch
    if blanks_held == 1:
        yield batch.clear(1)
    elif not rows:
        raise InputError(f"{path} has no rows of data.")


def _batches(
    path: Path, options: DataOptions, trained: Sequence[str], notes: ReadingNotes, whole: bool
) -> Iterator[_Batch]:
    """`whole` is for a table that will be held in memory all at once."""
    with naming_damage(path):
        if is_parquet(path) or holds_parquet(path):
            yield from (_Batch(frame, None) for frame in read_parquet(path, whole))
            return
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a pipe. Give the path of a file.")
        if is_workbook(path):
            from fitwright.io.workbook import read_workbook

            layout, sheet = read_workbook(path, options, trained, notes)
            yield from _grid_batches([sheet], layout, notes)
            return
        with open_text(path, options.encoding, limits.MAX_TABLE_BYTES if whole else None) as text:
            if options.encoding is None and not text.encoding.lower().startswith("utf"):
                message = f"The file is not UTF-8, and is read as {text.encoding}."
                fix = "If its letters look wrong, name the encoding: --set data.encoding=cp1250."
                notes.add(Finding("guessed-encoding", "note", message, fix))
            if is_json(text):
                yield from (_Batch(_checked(it), None) for it in read_json(text, trained))
            elif is_arff(text):
                yield from (_Batch(_checked(it), None) for it in read_arff(text, options, trained))
            else:
                is_large = whole and path.stat().st_size > _LARGE_BYTES
                layout, blocks = read_delimited(text, options, trained, is_large, notes)
                yield from _grid_batches(map(_checked, blocks), layout, notes)


def _grid_batches(
    frames: Iterable[pl.DataFrame], layout: TableLayout, notes: ReadingNotes
) -> Iterator[_Batch]:
    for kind, row in layout.skipped:
        notes.skip(kind, row)
    for frame in frames:
        frame = without_repeated_headers(frame, layout.header, notes)
        yield _Batch(without_comments(frame, notes), layout)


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


def _empty_columns(frame: pl.DataFrame, layout: TableLayout, trained: Sequence[str]) -> list[str]:
    """Columns with neither a name nor a value. Checking the first cell first saves time."""
    unnamed = (frame[name] for name in layout.unnamed.difference(trained))
    return [it.name for it in unnamed if is_blank(it.head(1)).all() and is_blank(it).all()]
