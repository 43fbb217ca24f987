"""Reading ARFF, the format of Weka and OpenML, a block at a time."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO

import polars as pl

from fitwright.errors import InputError
from fitwright.io.delimited import read_line
from fitwright.io.frames import from_objects
from fitwright.io.header import are_numbered, unique_names
from fitwright.recipe.data import DataOptions

Cells = list[str | None]

_BLOCK_CELLS = 1_000_000
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)\s*(.*)", re.IGNORECASE
)
_BEFORE_COMMENT = re.compile(rf"(?:(?<!\w)(?:{_QUOTED})|[^%]|(?<=[^\s,'\"}}])%)*+")
_CELL = re.compile(rf"\s*({_QUOTED}|[^,]*?)\s*,")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_DATE_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*")
_DATE_CODES = {
    **{"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"},
    **{"EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f"},
    **{"z": "%Z", "Z": "%z", "X": "%z"},
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    omitted: str | None = None  # What a sparse row means by leaving it out.
    date_format: str = ""


def is_arff(text: IO[str]) -> bool:
    _, first = next(_lines(text), (0, ""))
    text.seek(0)
    return bool(re.match(r"@(relation|attribute)\s", first, re.IGNORECASE))


def read_arff(
    text: IO[str], options: DataOptions, trained: Sequence[str]
) -> Iterator[pl.DataFrame]:
    """Nominal attributes come as categories even if they look like numbers, and dates as dates."""
    lines = _lines(text)
    attributes = _header(lines)
    names = unique_names(it.name for it in attributes)
    if are_numbered(trained) and len(trained) == len(names):  # Its training file had no names.
        names = names if set(names) == set(trained) else list(trained)
    # Where an option gives another kind, the cells must be text for it to read them.
    retyped = {name.casefold() for name in (*options.kinds, *options.time_column)}
    attributes = [
        replace(it, kind="string") if it.kind == "nominal" and name.casefold() in retyped else it
        for it, name in zip(attributes, names, strict=True)
    ]
    omitted = [it.omitted for it in attributes]
    rows: list[Cells] = []
    for number, line in lines:
        rows.append(_row(_uncommented(line), omitted, number))
        if len(rows) * len(names) >= _BLOCK_CELLS:
            yield _frame(rows, attributes, names)
            rows = []
    yield _frame(rows, attributes, names)


def _lines(text: IO[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: read_line(text), ""), 1):
        if (line := line.strip("\ufeff \t\n\x1a")) and not line.startswith("%"):
            yield number, line


def _uncommented(line: str) -> str:
    before = _BEFORE_COMMENT.match(line) if "%" in line else None
    return before[0].rstrip() if before else line


def _header(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if match := _ATTRIBUTE.match(_uncommented(line)):
            attributes.append(_attribute(*match.groups()))
        elif not line.lower().startswith(("@relation", "@input", "@output")):
            raise InputError(
                f"Line {number} comes before @data, and is not '@attribute NAME TYPE'."
            )
    raise InputError("The ARFF file has no @data line.")


def _attribute(name: str, kind: str, rest: str) -> _Attribute:
    name = _unquoted(name)
    if kind.startswith("{"):
        return _Attribute(name, "nominal", _value(_cells(kind[1:-1])[0]))
    kind = kind.lower()
    if kind in ("numeric", "real", "integer"):
        return _Attribute(name, "numeric", "0")
    if kind in ("string", "date"):
        return _Attribute(name, kind, date_format=_unquoted(rest))
    raise InputError(
        f"The attribute {name!r} is of type {kind}. Only numeric, nominal, string and date "
        "attributes can be read: save the data as a flat table."
    )


def _cells(line: str) -> list[str]:
    if "'" in line or '"' in line:
        return _CELL.findall(line + ",")
    return [cell.strip() for cell in line.split(",")]


def _row(line: str, omitted: Cells, number: int) -> Cells:
    if line.endswith("}") and re.search(r"[,\s]\{[\d.\s]+\}$", line):
        raise InputError(
            f"Line {number} ends in a row weight. Make the weights an attribute, and name it "
            "with --weight."
        )
    if line.startswith("{") and line.endswith("}"):
        return _sparse_row(_WORD.findall(line[1:-1]), omitted, number)
    cells = _cells(line.removesuffix(","))
    if len(cells) != len(omitted) and ("," not in line or "\t" in line):
        cells = _WORD.findall(line)
    if len(cells) != len(omitted):
        raise InputError(
            f"Line {number} has {len(cells)} cells where the header has {len(omitted)} "
            "attributes. Mend or remove it."
        )
    return list(map(_value, cells))


def _sparse_row(words: list[str], omitted: Cells, number: int) -> Cells:
    row, places = list(omitted), words[::2]
    if len(words) % 2 or not all(it.isdecimal() and float(it) < len(row) for it in places):
        raise InputError(
            f"Line {number} is not pairs of a place, from 0 to {len(row) - 1}, and a value. "
            "Mend or remove it."
        )
    for place, cell in zip(places, words[1::2], strict=True):
        row[int(place)] = _value(cell)
    return row


def _value(cell: str) -> str | None:
    return None if cell in ("?", "") else _unquoted(cell)


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])


def _frame(rows: list[Cells], attributes: list[_Attribute], names: list[str]) -> pl.DataFrame:
    frame = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
    return pl.DataFrame(map(_typed, frame.iter_columns(), attributes))


def _typed(cells: pl.Series, attribute: _Attribute) -> pl.Series:
    if attribute.kind == "nominal":
        return cells.cast(pl.Categorical)
    if attribute.kind != "date":
        return cells
    pattern = _DATE_FIELD.sub(_date_code, attribute.date_format)
    try:
        dates = {
            cell: dt.datetime.strptime(cell, pattern)
            if pattern
            else dt.datetime.fromisoformat(cell)
            for cell in cells.drop_nulls().unique(maintain_order=True)
        }
    except (ValueError, re.error) as error:
        raise InputError(
            f"A date in {cells.name!r} is not in the attribute's format, "
            f"{attribute.date_format or 'ISO 8601'} ({error}). Mend the date or the format."
        ) from error
    return from_objects(cells.name, list(map(dates.get, cells))).cast(pl.Datetime("us"))


def _date_code(field: re.Match[str]) -> str:
    """A field of Java's date patterns, as `strptime` writes it."""
    if field[1] is not None:
        return field[1]
    return _DATE_CODES.get(field[0]) or _DATE_CODES.get(field[2], field[0])
