"""A sheet of a workbook as a table."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook

from fitwright.data.frames import as_text, from_objects
from fitwright.data.layout import HEAD_ROWS, Layout, find_layout
from fitwright.data.memory import check_cells_fit
from fitwright.errors import InputError, nearest_hint
from fitwright.recipe.data import DataOptions


def read_workbook(
    path: Path, options: DataOptions, trained: Sequence[str]
) -> tuple[Layout, pl.DataFrame]:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if options.sheet is not None and options.sheet not in book.sheet_names:
                hint = nearest_hint(options.sheet, book.sheet_names)
                raise InputError(f"{path} has no sheet {options.sheet!r}. {hint}")
            names = [options.sheet] if options.sheet else book.sheet_names
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise InputError(
            f"Cannot read the workbook {path}: {error}. Copy the table alone to a new workbook, or "
            "save it as CSV."
        ) from error
    sheets.sort(key=lambda sheet: -sheet.height * sheet.width)
    sheet = sheets[0]
    check_cells_fit(path, sheet.height * sheet.width)
    if (
        len(sheets) > 1
        and sheet.height
        and sheets[1].to_python(nrows=1) == sheet.to_python(nrows=1)
    ):
        raise InputError(
            f"The sheets {sheet.name!r} and {sheets[1].name!r} of {path} start alike. "
            "Choose one with --set data.sheet=NAME."
        )
    # Empty rows at the top count, so that data.header is the number that the user sees.
    above: list[list] = [[]] * (sheet.start[0] if sheet.start else 0)
    rows = sheet.to_python()
    head = [[as_text(cell) for cell in row] for row in above + rows[:HEAD_ROWS]]
    layout = find_layout(head, options, trained)
    rows = rows[max(layout.first_row - len(above), 0) :]
    columns = [
        from_objects(name, [_native(row[at]) for row in rows])
        for at, name in enumerate(layout.names)
    ]
    return layout, pl.DataFrame(columns)


def _native(cell: object) -> object:
    """A workbook holds every number as a float, but shows 1, and a label must come back as 1."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell
