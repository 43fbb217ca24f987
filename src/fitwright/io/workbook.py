"""A sheet of a workbook as a table."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from fitwright.errors import InputError, nearest_hint
from fitwright.findings import Finding
from fitwright.io.frames import as_text, from_objects
from fitwright.io.header import HEAD_ROWS, TableLayout, find_layout, tidy_name
from fitwright.io.memory import check_cells_fit
from fitwright.io.notes import ReadingNotes
from fitwright.phrases import listed, setting
from fitwright.recipe.data import DataOptions

_TITLE_ROWS = 20


def read_workbook(
    path: Path, options: DataOptions, trained: Sequence[str], notes: ReadingNotes
) -> tuple[TableLayout, pl.DataFrame]:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = _filled_sheets(book, path, options.sheet)
    except CalamineError as error:
        raise InputError(
            f"Cannot read the workbook {path}: {error}. Copy the table alone to a new workbook, or "
            "save it as CSV."
        ) from error
    wanted = [name for name in trained if name not in options.target] or options.target
    sheet = _choose_sheet(sheets, path, wanted)
    check_cells_fit(path, sheet.height * sheet.width)
    layout, rows = _table(sheet, options, trained)
    if others := [it.name for it in sheets if it is not sheet]:
        message = f"Read the sheet {sheet.name!r}, and not {listed(map(repr, others))}."
        fix = f"To read another, give {setting('data.sheet', others[0])}."
        notes.add(Finding("guessed-sheet", "note", message, fix))
        known = {name.casefold() for name in layout.names}
        absent = [it for it in options.target if tidy_name(it).casefold() not in known]
        if absent and not trained and not absent[0].isdecimal():
            hint = nearest_hint(absent[0], layout.names)
            raise InputError(f"{message} It has no column {absent[0]!r}. {hint} {fix}")
    columns = [
        from_objects(name, [_native(row[at]) for row in rows])
        for at, name in enumerate(layout.names)
    ]
    return layout, pl.DataFrame(columns)


def _table(
    sheet: CalamineSheet, options: DataOptions, trained: Sequence[str]
) -> tuple[TableLayout, list[list]]:
    """The layout, and the rows of data."""
    # Empty rows at the top count, so that data.header is the number that the user sees.
    above: list[list] = [[]] * (sheet.start[0] if sheet.start else 0)
    rows, merged = above + sheet.to_python(), _merged_down(sheet)
    layout = find_layout(_head(rows[: len(above) + HEAD_ROWS]), options, trained)
    for top, bottom, column in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[column] = rows[top][column]
    header = layout.header_row
    ends = [bottom for top, bottom, _ in merged if header is not None and top <= header <= bottom]
    inputs = set(trained) - set(options.target)
    if ends and not (inputs and inputs <= set(layout.names)):
        # A name that is merged down shows where a header of several rows ends.
        lowest = options.model_copy(update={"header": max(ends) + 1})
        layout = find_layout(_head(rows[: len(above) + HEAD_ROWS]), lowest, trained)
    return layout, rows[max(layout.first_row, len(above)) :]


def _head(rows: list[list]) -> list[list[str]]:
    return [[as_text(cell) for cell in row] for row in rows]


def _filled_sheets(book: CalamineWorkbook, path: Path, name: str | None) -> list[CalamineSheet]:
    """The sheet that is named, or else the visible ones. Empty sheets are left out."""
    if name is not None and name not in book.sheet_names:
        raise InputError(f"{path} has no sheet {name!r}. {nearest_hint(name, book.sheet_names)}")
    hidden = [it.name for it in book.sheets_metadata if it.visible != SheetVisibleEnum.Visible]
    names = [name] if name else [it for it in book.sheet_names if it not in hidden]
    sheets = [sheet for sheet in (_load(book, it) for it in names) if sheet.height]
    if not sheets and hidden and not name:
        raise InputError(
            f"The visible sheets of {path} are empty. To read a hidden one, such as {hidden[0]!r}, "
            f"give {setting('data.sheet', hidden[0])}."
        )
    if not sheets:
        raise InputError("The file is empty.")
    return sheets


def _choose_sheet(sheets: list[CalamineSheet], path: Path, wanted: Sequence[str]) -> CalamineSheet:
    """The largest of those whose top rows name the most of the `wanted` columns."""
    names = {name.casefold() for name in wanted if not name.isdecimal()}

    def rank(sheet: CalamineSheet) -> tuple[int, int]:
        top = _head(sheet.to_python(nrows=_TITLE_ROWS))
        named = max(len(names & {tidy_name(cell).casefold() for cell in row}) for row in top)
        return named, sheet.height * sheet.width

    sheet, *others = sorted(sheets, key=rank, reverse=True)
    if others and others[0].to_python(nrows=1) == sheet.to_python(nrows=1):
        raise InputError(
            f"The sheets {sheet.name!r} and {others[0].name!r} of {path} start alike. "
            f"Choose one, as with {setting('data.sheet', sheet.name)}."
        )
    return sheet


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # In ods.
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merged_down(sheet: CalamineSheet) -> list[tuple[int, int, int]]:
    """The first row, last row and first column of merged cells, counted as `_table` does."""
    try:
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return []
    down, across = sheet.start or (0, 0)
    return [
        (top, bottom, left - across)
        for (top, left), (bottom, _) in ranges
        if top < bottom and 0 <= top - down < sheet.height and 0 <= left - across < sheet.width
    ]


def _native(cell: object) -> object:
    """A workbook holds every number as a float, but shows 1, and a label must come back as 1."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell
