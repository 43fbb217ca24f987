"""Reading JSON Lines, a block at a time."""

import json
from collections.abc import Iterator
from typing import IO, Any

import polars as pl

from fitwright.data.delimited import BLOCK_CHARACTERS, read_lines
from fitwright.data.frames import from_objects
from fitwright.data.layout import COMMENT, unique_names
from fitwright.data.memory import check_cells_fit
from fitwright.errors import InputError


def read_json_lines(text: IO[str]) -> Iterator[pl.DataFrame]:
    """Values keep their spelling, since a key may hold numbers here and words there."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    keys: dict[str, None] = {}
    number = 0
    while block := read_lines(text, BLOCK_CHARACTERS):
        records = []
        for line in block.removesuffix("\n").split("\n"):
            number += 1
            if (line := line.strip("\ufeff \t")) and not COMMENT.match(line):
                records.append(_record(decoder, line, number))
                keys.update(dict.fromkeys(records[-1]))
        names = unique_names(keys)
        check_cells_fit("The JSON file", len(records) * len(keys))
        yield pl.DataFrame(
            from_objects(name, [record.get(key) for record in records]).cast(pl.String)
            for name, key in zip(names, keys, strict=True)
        )


def _record(decoder: json.JSONDecoder, line: str, number: int) -> dict[str, Any]:
    try:
        record = decoder.decode(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(f"Line {number} is not a JSON object. JSON Lines has one on each line.")
    return record
