"""Separated text as blocks of cells, in which every line is read or refused by its number."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import polars as pl
import polars.selectors as cs

from fitwright import limits
from fitwright.errors import InputError
from fitwright.io.header import (
    COMMENT,
    HEAD_ROWS,
    PROSE_COMMENT,
    SPACED_COMMENT,
    Row,
    TableLayout,
    find_layout,
)
from fitwright.io.notes import ReadingNotes
from fitwright.io.numerals import are_plain_fractions
from fitwright.recipe.data import DataOptions

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
_HASHES = re.compile("#+")
BLOCK_CHARACTERS = 1 << 23
_HEAD_CHARACTERS = 1 << 20
_SNIFF_CHARACTERS = 1 << 13


def read_delimited(
    text: IO[str],
    options: DataOptions,
    trained: Sequence[str],
    parse_fractions: bool,
    notes: ReadingNotes,
) -> tuple[TableLayout, Iterator[pl.DataFrame]]:
    """Cells come as text. With `parse_fractions`, plain decimal features come as floats."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_CHARACTERS))
    start = read_lines(text, _HEAD_CHARACTERS) + read_line(text) + read_line(text)
    start = re.sub(r"\A\ufeff*(\"?sep=.\"?(?=\n))?", "", start)
    separator = _SEPARATORS[options.separator] if options.separator else _sniff(start, trained)
    lines, taken = io.StringIO(start), list[str]()
    source = _recorded(itertools.chain(lines, iter(lambda: read_line(text), "")), taken)
    head, ends, comments = [], [0], 0
    for number, row in _rows(source, separator, 0):
        head.append(row)
        ends.append(number)
        comments += bool(row and COMMENT.match(row[0]))
        if len(head) - comments == HEAD_ROWS or lines.tell() == len(start):
            break
    layout = find_layout(head, options, trained)
    skipped = ends[layout.first_row]
    first_block = "".join(taken[skipped:]) + lines.read()
    fractions = _fractions(head, layout, options) if parse_fractions else []
    return layout, _blocks(first_block, text, separator, layout, skipped, fractions, notes)


def _fractions(head: list[Row], layout: TableLayout, options: DataOptions) -> list[str]:
    """Columns that start as plain decimals, and that no option gives another meaning."""
    named = {*options.target, *options.kinds, options.group, options.fold_column, options.sequence}
    rows = [row for row in head[layout.first_row :] if len(row) == len(layout.names)]
    columns = zip(layout.names, zip(*rows, strict=True), strict=False)
    return [
        name
        for number, (name, cells) in enumerate(columns, 1)
        if named.isdisjoint([name, str(number)]) and are_plain_fractions(pl.Series(cells))
    ]


def read_line(text: IO[str]) -> str:
    line = text.readline(limits.MAX_LINE_CHARACTERS + 1)
    if len(line) > limits.MAX_LINE_CHARACTERS:
        raise InputError(
            f"A line is over {limits.MAX_LINE_CHARACTERS:,} characters long, the limit. "
            "A table has one row on each line."
        )
    return line


def read_lines(text: IO[str], characters: int) -> str:
    return text.read(characters) + read_line(text)


def _sniff(start: str, trained: Sequence[str]) -> str:
    if start.partition("\n")[0].strip() in trained:  # One column, whose cells may hold spaces.
        return "\t"
    from clevercsv import Sniffer

    lines = [line for line in start.split("\n") if line.strip()]
    lines = ([line for line in lines if not COMMENT.match(line)] or lines)[:HEAD_ROWS]
    lines = lines[: max(3, _SNIFF_CHARACTERS // max(map(len, lines), default=1))]
    # Padding is not a run of empty cells.
    sample = "\n".join(line[:_SNIFF_CHARACTERS].strip(" ") for line in lines)
    sample = re.sub(r" ?([,;|\t]) ?", r"\1", re.sub("[ \0]+", " ", sample))
    # Spaces also occur inside cells, so they separate only where most lines have no other mark.
    marks = [mark for mark in ",;\t|" if 2 * sum(mark in line for line in lines) > len(lines)]
    if not marks or not all(re.search("[,;\t|]", line) for line in lines[:1]):
        marks.append(" ")
    dialect = Sniffer().detect(sample, delimiters=marks, method="consistency") if sample else None
    return (dialect and dialect.delimiter) or ("," if marks == [" "] else marks[0])


def _blocks(
    block: str,
    text: IO[str],
    separator: str,
    layout: TableLayout,
    lines_before: int,
    floats: list[str],
    notes: ReadingNotes,
) -> Iterator[pl.DataFrame]:
    schema = dict.fromkeys(layout.names, pl.String)
    while block := block or read_lines(text, BLOCK_CHARACTERS):
        frame = _read_regular(block, separator, schema | dict.fromkeys(floats, pl.Float64))
        if frame is None and floats:
            frame = _read_regular(block, separator, schema)
        if frame is None or '"' in block:
            last_line = lines_before + block.count("\n") + (not block.endswith("\n"))
        else:
            last_line = lines_before + frame.height
        if frame is None:
            # A quoted cell may run on past the block, so the rest of the file follows it.
            lines = itertools.chain(io.StringIO(block), iter(lambda: read_line(text), ""))
            rows = []
            for number, row in _rows(lines, separator, lines_before):
                if _is_comment(row, len(schema), separator):
                    notes.skip("comment", row)
                elif len(row) == len(schema):
                    rows.append(row)
                elif len(schema) == 1 or "".join(row).strip():  # In one column, a blank is a cell.
                    rows.append(_fitted(row, number, layout))
                if number >= last_line:
                    last_line = number
                    break
            frame = pl.DataFrame(rows, schema=schema, orient="row")
            frame = frame.select(pl.all().replace("", None))
        yield frame
        block, lines_before = "", last_line


def _read_regular(block: str, separator: str, schema: dict) -> pl.DataFrame | None:
    """The fast path, through polars. None unless every line of the block is a whole row."""
    quoted = '"' in block
    if separator == " " or (quoted and (f'{separator} "' in block or block.count('"') % 2)):
        return None
    try:
        frame = pl.read_csv(block.encode(), has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if frame[:, -1].has_nulls():  # polars pads short rows in silence.
        between = block.count(separator)
        if quoted:
            inside = cs.string().str.count_matches(separator, literal=True).sum()
            between -= sum(column.item() for column in frame.select(inside))
        if between != frame.height * (frame.width - 1):
            return None
    return frame


def _is_comment(row: Row, width: int, separator: str) -> bool:
    """A short row such as `#7,red` is not a comment: it may be a record that has lost a cell."""
    if not row or not COMMENT.match(row[0]):
        return False
    first = row[0].lstrip()
    if len(row) == width:
        return separator == " " and bool(_HASHES.fullmatch(first))
    if len(row) == 1 or separator == " ":
        return not re.fullmatch(r"#\d+", first)
    return bool(PROSE_COMMENT.match(first)) or not any(map(str.isalnum, first))


def _fitted(row: Row, line: int, layout: TableLayout) -> Row:
    """Pad or trim a row to the table's width. Refuse it if a cell could be lost or shifted."""
    width = len(layout.names)
    if 0 < len(row) < layout.fewest_cells or "".join(row[width:]).strip():
        raise InputError(
            f"Line {line} has {len(row)} cells where the table has {width} columns; it starts "
            f"{row[0][:40]!r}. Mend or remove it. If the table is misread, give "
            "--set data.header=ROW or --set data.separator=comma|semicolon|tab|pipe|space."
        )
    return row[:width] + [""] * (width - len(row))


def _rows(lines: Iterable[str], separator: str, lines_before: int) -> Iterator[tuple[int, Row]]:
    """Each row, with the number of its last line."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    taken: list[str] = []
    lines = (line if taken else _without_open_quote(line) for line in lines)
    reader = csv.reader(_recorded(lines, taken), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if len(taken) > 1:  # A stray quote would swallow the rows after it.
                list(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
            lines_before += len(taken)
            taken.clear()
            yield lines_before, row
    except csv.Error as error:
        raise InputError(
            f"Line {lines_before + 1} has a quote that is never closed, or a cell over the limit "
            f"of {limits.MAX_CELL_CHARACTERS:,} characters. Mend or remove it."
        ) from error


def _without_open_quote(line: str) -> str:
    """Remove an unclosed quote from a comment, or it would swallow the lines after it."""
    is_open = '"' in line and SPACED_COMMENT.match(line) and line.count('"') % 2
    return line.replace('"', "") if is_open else line


def _recorded(lines: Iterable[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line
