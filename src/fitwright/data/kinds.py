"""Deciding what each column is: an amount, a category, a date, or nothing to learn from."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from fitwright.data.cells import CellReader, word
from fitwright.data.codes import missing_code
from fitwright.data.schema import Column, Kind, Schema
from fitwright.data.spelling import Spelling
from fitwright.recipe.data import DataOptions

_REASONS = {"id": "identifier", "text": "free text", "constant": "constant", "empty": "empty"}
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|uuid|guid|no\.?|nr\.?|serial)$|^id[\W_]|^(#|index|idx|row|unnamed: 0)$"
    r"|^(row|record|case|customer|user|account|order|serial|invoice)[\W_]?(id|num|number|code)$)"
    r"|[a-z]I[Dd]$"
)
_MEASURE_NAME = re.compile(r"(?i)year|month|week|day|hour|time|(^|[\W_])(age|[txyz]\d*)($|[\W_])")


def infer_schema(
    frame: pl.DataFrame,
    spellings: Mapping[str, Spelling],
    options: DataOptions,
    set_aside: Mapping[str, str] = {},
) -> Schema:
    """Decide what each column is. `frame` holds no test rows. `set_aside` gives further reasons."""
    roles = {options.group: "group", options.fold_column: "fold", options.weight: "weight"}
    roles.update(set_aside.items())
    roles.update(dict.fromkeys(options.drop, "dropped") | dict.fromkeys(options.target, "target"))
    reader = CellReader(frame, spellings)
    has_others = sum(name not in roles for name in frame.columns) > 1
    columns = []
    for cells in frame.iter_columns():
        name, spelling = cells.name, spellings[cells.name]
        may_be_id = name not in (*options.kinds, *options.target, *options.time_column)
        if spelling.kind == "text":
            facts = _describe_words(cells, spelling, may_be_id)
        else:
            values = reader.numbers(name)
            facts = _describe_numbers(cells, values, spelling, may_be_id and has_others, options)
        if options.kinds.get(name) == "id":
            facts["kind"] = "id"
        reason = roles.get(name) or _REASONS.get(facts["kind"], "")
        if reason:  # The model file should not carry values that it has no use for.
            facts.pop("levels", None)
        columns.append(
            Column(name=name, used=not reason, reason=reason, spelling=spelling, **facts)
        )
    return Schema(columns=tuple(columns))


def _describe_numbers(
    cells: pl.Series, values: np.ndarray, spelling: Spelling, may_be_id: bool, options: DataOptions
) -> dict[str, Any]:
    blank = np.isnan(values)
    missing = int(blank.sum())
    values = values[~blank] if missing else values
    if not len(values):
        return {"kind": "empty", "missing": missing}
    if not missing and values.min() == values.max():
        return {"kind": "constant", "missing": 0}
    if spelling.kind == "date":
        return {"kind": "date", "missing": missing}
    if may_be_id and _is_key(cells, values):
        return {"kind": "id", "missing": missing}
    return {"kind": "numeric", "missing": missing, "missing_code": missing_code(values, options)}


def _is_key(cells: pl.Series, values: np.ndarray) -> bool:
    """Whole numbers that hardly repeat, and are named as a key or simply count the rows."""
    name, start = cells.name, values[:100]
    is_array = name.isdecimal() and cells.dtype != pl.String
    if is_array or cells.dtype.is_float() or (start != start.round()).any():
        return False
    # Test rows leave gaps in a count, but chance never packs so many values without a repeat.
    counts_rows = len(values) >= 30 and 0.9 < (np.ptp(values) + 1) / len(values) < 2
    if _ID_NAME.search(name):
        share = 0.9
    elif counts_rows and not _MEASURE_NAME.search(name):
        share = 0.99
    else:
        return False
    return bool((values == values.round()).all()) and len(np.unique(values)) >= share * len(values)


def _describe_words(cells: pl.Series, spelling: Spelling, may_be_id: bool) -> dict[str, Any]:
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        return {"kind": "text", "missing": cells.null_count()}
    values = cells.unique()
    # A column of a million keys shows what it is without each being tidied.
    if may_be_id and len(values) > max(10_000, 0.9 * cells.count()):
        start = [word(cell, spelling) for cell in cells.drop_nulls().head(1000)]
        return {"kind": _key_or_text(start), "missing": cells.null_count()}
    words = [word(cell, spelling) for cell in values.to_list()]
    blanks = values.filter([not text for text in words]).drop_nulls()
    missing = cells.null_count() + (int(cells.is_in(blanks.implode()).sum()) if len(blanks) else 0)
    levels = sorted(set(words))
    different, filled = len(levels) - bool(missing), len(cells) - missing
    kind = "category"
    if len(levels) <= 1:
        kind = "constant" if filled else "empty"
    elif may_be_id and different >= 0.9 * filled and (filled >= 20 or _ID_NAME.search(cells.name)):
        kind = _key_or_text(levels)
    elif may_be_id and different > max(100, filled / 2):
        kind = "text"
    return {"kind": kind, "missing": missing, "levels": tuple(levels)}


def _key_or_text(words: list[str]) -> Kind:
    return "text" if 2 * sum(" " in text for text in words) > len(words) else "id"
