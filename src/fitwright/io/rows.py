"""Rows below the header that are no data: blanks, comments, repeated headers and totals."""

import math
import re
from collections.abc import Iterable

import polars as pl
import polars.selectors as cs

from fitwright.io.header import PROSE_COMMENT, SPACED_COMMENT, VALUE, Row, is_word, mostly_values
from fitwright.io.notes import ReadingNotes
from fitwright.io.numerals import bare, to_numbers

_SUMMARY = re.compile(
    r"((grand|overall) )?(totals?|sum|average|avg|mean|median|min(imum)?|max(imum)?|count|n"
    r"|sd|std|st(andard|d)?\.? ?dev(iation)?)\.?:?",
    re.IGNORECASE,
)
_COMMENTED_NUMBER = r"#(-|\d+[.,])\d"  # Unlike #7, which may be an id.
_MOST_SUMMARY_ROWS = 10
_SAMPLE_ROWS = 200


def blank_rows(batch: pl.DataFrame) -> pl.Series:
    rows = pl.int_range(batch.height, eager=True)
    for number, column in enumerate(batch.iter_columns()):
        rows = rows.filter(is_blank(column.gather(rows) if number else column))
        if rows.is_empty():
            break
    return pl.repeat(False, batch.height, eager=True).scatter(rows, True)


def is_blank(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.str.strip_chars().fill_null("") == ""
    return column.is_null()


def without_comments(batch: pl.DataFrame, notes: ReadingNotes) -> pl.DataFrame:
    """Drop rows that start like a comment, unless their cells fit the columns."""
    if batch.width < 2 or batch.dtypes[0] != pl.String:
        return batch
    first = batch.to_series()
    marked = first.str.contains(f"^({PROSE_COMMENT.pattern}|{_COMMENTED_NUMBER})").fill_null(False)
    if not marked.any():
        return batch
    others = batch.filter(~marked).head(_SAMPLE_ROWS)
    columns = [[it for it in _texts(column) if it] for column in others.iter_columns()]
    numeric = list(map(mostly_values, columns))
    levels = [set(cells) if 2 * len(set(cells)) <= len(cells) else set() for cells in columns]

    def is_comment(row: Row) -> bool:
        filled = [(at, cell) for at, cell in enumerate(row) if at and cell]
        if numeric[0] or not filled:
            return numeric[0] or bool(SPACED_COMMENT.match(row[0]))
        if any(VALUE.fullmatch(cell) or cell in levels[at] for at, cell in filled):
            return False
        return any(is_word(cell) and (numeric[at] or levels[at]) for at, cell in filled)

    rows = zip(marked.arg_true(), batch.filter(marked).iter_rows(), strict=True)
    return _without(batch, [at for at, row in rows if is_comment(_texts(row))], "comment", notes)


def without_repeated_headers(batch: pl.DataFrame, header: Row, notes: ReadingNotes) -> pl.DataFrame:
    """Files that were joined end to end repeat their header."""
    words = [at for at, name in enumerate(header) if is_word(name)]
    if batch.width < 2 or not words or batch.dtypes[words[-1]] != pl.String:
        return batch
    likely = batch.to_series(words[-1]).str.contains(header[words[-1]], literal=True).arg_true()
    for at, name in enumerate(header):
        cells = batch.to_series(at).gather(likely).cast(pl.String).fill_null("")
        likely = likely.filter(cells.str.strip_chars("\ufeff \t") == name)
    return _without(batch, likely.to_list(), "repeated header", notes)


def without_summaries(frame: pl.DataFrame, notes: ReadingNotes) -> pl.DataFrame:
    """Drop subtotals, and last rows that are labelled as summaries and hold a sum or a mean."""
    frame = _without(frame, _subtotals(frame.to_series()), "subtotal", notes)
    texts, end = frame.select(cs.string()), frame.height
    while end > max(frame.height - _MOST_SUMMARY_ROWS, 1) and _is_labelled_summary(texts, end - 1):
        end -= 1
    if end < frame.height and any(_is_summarised(column, end) for column in frame.iter_columns()):
        return _without(frame, list(range(end, frame.height)), "summary row", notes)
    return frame


def _subtotals(labels: pl.Series) -> list[int]:
    """Rows labelled "Subtotal", or "North Total" below a "North", as spreadsheets insert them."""
    if labels.dtype != pl.String or not labels.str.contains("(?i)total").any():
        return []
    closes_group = labels == labels.shift() + " Total"
    return (closes_group | labels.str.contains(r"(?i)^\s*sub[- ]?total\b")).arg_true().to_list()


def _is_labelled_summary(texts: pl.DataFrame, row: int) -> bool:
    for column in texts.iter_columns():
        if label := (column[row] or "").strip():
            return bool(_SUMMARY.fullmatch(label)) and (column == column[row]).sum() == 1
    return False


def _is_summarised(column: pl.Series, end: int) -> bool:
    """Whether a cell from row `end` on is the sum or the mean of those before it."""
    cells = bare(column.cast(pl.String), "")
    for values in (to_numbers(cells, "point"), to_numbers(cells, "comma")):
        total, count = values.head(end).sum(), max(values.head(end).count(), 1)
        for value in filter(None, values.slice(end)):
            if any(math.isclose(value, it, rel_tol=2e-3) for it in (total, total / count)):
                return True
    return False


def _without(frame: pl.DataFrame, rows: list[int], kind: str, notes: ReadingNotes) -> pl.DataFrame:
    if not rows:
        return frame
    for cells in frame[rows].iter_rows():
        notes.skip(kind, cells)
    return frame.filter(~pl.int_range(pl.len()).is_in(rows))


def _texts(cells: Iterable[object]) -> Row:
    return ["" if cell is None else str(cell).strip() for cell in cells]
