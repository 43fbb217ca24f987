"""A sheet of a workbook as a table."""

from collections.abc import Sequence
from dataclasses import replace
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
from fitwright.io.frames import as_text, from_objects
from fitwright.io.header import HEAD_ROWS, TableLayout, find_layout, unique_names
from fitwright.io.memory import check_cells_fit
from fitwright.phrases import setting
from fitwright.recipe.data import DataOptions


def read_workbook(
    path: Path, options: DataOptions, trained: Sequence[str]
) -> tuple[TableLayout, pl.DataFrame]:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose_sheet(book, path, options.sheet)
    except CalamineError as error:
        raise InputError(
            f"Cannot read the workbook {path}: {error}. Copy the table alone to a new workbook, or "
            "save it as CSV."
        ) from error
    # Empty rows at the top count, so that data.header is the number that the user sees.
    above: list[list] = [[]] * (sheet.start[0] if sheet.start else 0)
    rows = sheet.to_python()
    head = [[as_text(cell) for cell in row] for row in above + rows[:HEAD_ROWS]]
    layout = find_layout(head, options, trained)
    first = max(layout.first_row - len(above), 0)
    names = list(layout.names)
    for top, bottom, column in _merged_down(sheet):
        if top >= first:
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
        elif bottom == first - 1 and names[column] in layout.unnamed.difference(trained):
            names[column] = as_text(rows[top][column])  # A name that spans a header of two rows.
    layout, rows = replace(layout, names=tuple(unique_names(names))), rows[first:]
    layout = replace(layout, unnamed=layout.unnamed.intersection(layout.names))
    columns = [
        from_objects(name, [_native(row[at]) for row in rows])
        for at, name in enumerate(layout.names)
    ]
    return layout, pl.DataFrame(columns)


def _choose_sheet(book: CalamineWorkbook, path: Path, name: str | None) -> CalamineSheet:
    """The one that is named, or else the largest that the user can see."""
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
    sheet, *others = sorted(sheets, key=lambda sheet: -sheet.height * sheet.width)
    check_cells_fit(path, sheet.height * sheet.width)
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
    """The first row, last row and first column of merged cells, counted from the first value."""
    try:
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return []
    down, across = sheet.start or (0, 0)
    return [
        (top - down, bottom - down, left - across)
        for (top, left), (bottom, _) in ranges
        if top < bottom and 0 <= top - down < sheet.height and 0 <= left - across < sheet.width
    ]


def _native(cell: object) -> object:
    """A workbook holds every number as a float, but shows 1, and a label must come back as 1."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell
