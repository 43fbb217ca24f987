"""Reading JSON records, one on each line or all in one array, a block at a time."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO

import polars as pl

from fitwright import limits
from fitwright.errors import InputError
from fitwright.io.delimited import BLOCK_CHARACTERS, read_lines
from fitwright.io.frames import from_objects
from fitwright.io.header import COMMENT, unique_names
from fitwright.io.memory import check_cells_fit
from fitwright.io.names import parts_by_whole
from fitwright.record import Json

# Values keep their spelling, since a key may hold numbers here and words there.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_START = re.compile(r'[\ufeff\s]*((#|//|```).*\n\s*)*(?=(?P<array>\[\s*[]{[])|\{\s*["}])')
_START_CHARACTERS = 2000
_BETWEEN = re.compile(r"[\s,]*")
_NEXT_OBJECT = re.compile(r"[\s,]*(?=\{)")
_RECORDS = 'Save the table as records, as pandas does with to_json(path, orient="records").'


def is_json(text: IO[str]) -> bool:
    return _start(text) is not None


def read_json(text: IO[str], trained: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Columns of text, or of Python objects where some value is a list or an object."""
    start = _start(text)
    blocks = _array(text, start.end() + 1) if start and start["array"] else _lines(text, trained)
    keys: dict[str, None] = {}
    for records in blocks:
        for record in records:
            keys.update(dict.fromkeys(record))
        names = unique_names(keys)
        check_cells_fit("The JSON file", len(records) * len(keys))
        columns = (
            from_objects(name, [record.get(key) for record in records])
            for name, key in zip(names, keys, strict=True)
        )
        yield pl.DataFrame(it if it.dtype == pl.Object else it.cast(pl.String) for it in columns)


def _start(text: IO[str]) -> re.Match[str] | None:
    start = text.read(_START_CHARACTERS)
    text.seek(0)
    return _START.match(start)


def _lines(text: IO[str], trained: Sequence[str]) -> Iterator[list[Json]]:
    number = count = 0
    while block := read_lines(text, BLOCK_CHARACTERS):
        records = []
        for line in block.removesuffix("\n").split("\n"):
            number += 1
            if (line := line.strip("\ufeff \t,")) and not COMMENT.match(line):
                records.append(_record(line, number))
        count += len(records)
        if count == len(records) == 1 and _is_whole_table(records[0], trained):
            raise InputError(f"The file is one JSON object, not an object for each row. {_RECORDS}")
        yield records


def _is_whole_table(record: Json, trained: Sequence[str]) -> bool:
    """Whether a file's only object holds the whole table, and is not one row to predict for."""
    nested = [isinstance(value, list | dict) for value in record.values()]
    if not parts_by_whole(trained).keys().isdisjoint(record):
        return False
    if set(trained).isdisjoint(record):
        return any(nested)
    return len(nested) > 1 and all(nested)


def _record(line: str, number: int) -> Json:
    try:
        record = _DECODER.decode(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(
            f"Line {number} is not a JSON object. JSON Lines has one on each line. {_RECORDS}"
        )
    return record


def _array(text: IO[str], opening: int) -> Iterator[list[Json]]:
    """The records after the `opening` characters. The whole array may be one line."""
    text.read(opening)
    rest, count = "", 0
    while True:
        more = text.read(BLOCK_CHARACTERS)
        records, rest = _whole_records(rest + more)
        count += len(records)
        yield records
        if rest.startswith("]"):
            break
        if not more or rest[:1] not in "{" or len(rest) > limits.MAX_LINE_CHARACTERS:
            raise InputError(
                f"Item {count + 1} of the JSON array is not a whole object, or the array is never "
                f"closed. {_RECORDS}"
            )
    after = (rest[1:] + text.read(_START_CHARACTERS)).split("\n")
    if any(line.strip() and not COMMENT.match(line) for line in after):
        raise InputError(f"The file goes on after its JSON array. {_RECORDS}")


def _whole_records(block: str) -> tuple[list[Json], str]:
    """The objects at the start of `block`, and what follows them."""
    records, at = [], 0
    with suppress(ValueError, RecursionError):  # The block may end inside an object.
        while start := _NEXT_OBJECT.match(block, at):
            record, at = _DECODER.raw_decode(block, start.end())
            records.append(record)
    return records, _BETWEEN.sub("", block[at:], count=1)
