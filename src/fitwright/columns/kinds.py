"""Deciding what each column is: a number, a category, a date, or nothing to learn from."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from fitwright.columns.cells import CellReader, word
from fitwright.columns.identifiers import is_key, is_named_as_key
from fitwright.columns.missing_codes import missing_code
from fitwright.columns.schema import Column, ColumnKind, Schema
from fitwright.columns.spelling import Spelling
from fitwright.io.numerals import MISSING_WORDS
from fitwright.recipe.data import DataOptions

IDENTIFIER, FREE_TEXT, MIXED_UNITS = "identifier", "free text", "mixed units"
_REASONS = {"id": IDENTIFIER, "text": FREE_TEXT, "constant": "constant", "empty": "empty"}
OWN_REASONS = (*_REASONS.values(), MIXED_UNITS)  # All others are roles that the user gave.

_FEWEST_REPEATS = 5  # Of a level that is kept beside a long tail.
_SURELY_FREQUENT = 50
_SAMPLE_ROWS = 1000


class _Content(NamedTuple):
    """What a column's cells show, as in `Column`."""

    kind: ColumnKind
    missing: int
    levels: tuple[str, ...] = ()
    rare: float = 0
    missing_code: float | None = None
    usual: tuple[float, float] | None = None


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
            content = _describe_words(cells, spelling, may_be_id)
        else:
            values = reader.numbers(name)
            content = _describe_numbers(cells, values, spelling, may_be_id and has_others, options)
        if options.kinds.get(name) == "id":
            content = content._replace(kind="id")
        if reason := roles.get(name) or _reason(content.kind, spelling):
            # The model file should not carry values that it has no use for.
            content = content._replace(
                levels=(), usual=content.usual if reason == "target" else None
            )
        fields = content._asdict()
        columns.append(
            Column(name=name, used=not reason, reason=reason, spelling=spelling, **fields)
        )
    return Schema(columns=tuple(columns))


def _reason(kind: ColumnKind, spelling: Spelling) -> str:
    if kind == "text" and len(spelling.units) > 1:
        return MIXED_UNITS
    return _REASONS.get(kind, "")


def _describe_numbers(
    cells: pl.Series, values: np.ndarray, spelling: Spelling, may_be_id: bool, options: DataOptions
) -> _Content:
    blank = np.isnan(values)
    missing = int(blank.sum())
    values = values[~blank] if missing else values
    if not len(values):
        return _Content("empty", missing)
    if not missing and values.min() == values.max():
        return _Content("constant", 0)
    if spelling.kind == "date":
        may_be_durations = spelling.short_clocks or spelling.minutes_first is None
        usual = _usual(values) if spelling.time_of_day and may_be_durations else None
        return _Content("date", missing, usual=usual)
    is_measured = spelling.units or spelling.duration or spelling.limits
    if may_be_id and not is_measured and is_key(cells, values):
        return _Content("id", missing)
    code = missing_code(values, options)
    return _Content("numeric", missing, missing_code=code, usual=_usual(values))


def _usual(values: np.ndarray) -> tuple[float, float] | None:
    sizes = np.sort(np.abs(values[:: len(values) // _SAMPLE_ROWS + 1]))
    if not len(sizes := sizes[sizes > 0]):
        return None
    low, high = sizes[len(sizes) // 20], sizes[-1 - len(sizes) // 20]
    return float(f"{low:.2g}"), min(float(f"{high:.2g}"), float(sizes[-1]))


def _describe_words(cells: pl.Series, spelling: Spelling, may_be_id: bool) -> _Content:
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        return _Content("text", cells.null_count())
    values = cells.unique()
    # A column of a million keys shows what it is without each being tidied.
    if may_be_id and len(values) > max(10_000, 0.9 * cells.count()):
        start = [word(cell, spelling) for cell in cells.drop_nulls().head(1000)]
        found = _Content(_key_or_text(start, spelling), cells.null_count())
        return _with_frequent_levels(found, cells, spelling) if len(values) < len(cells) else found
    words = [word(cell, spelling) for cell in values.to_list()]
    blanks = values.filter([not text for text in words]).drop_nulls()
    missing = cells.null_count() + (int(cells.is_in(blanks.implode()).sum()) if len(blanks) else 0)
    levels = sorted(set(words))
    different, filled = len(levels) - bool(missing), len(cells) - missing
    if len(levels) <= 1:
        return _Content("constant" if filled else "empty", missing)
    if may_be_id and different >= 0.9 * filled and (filled >= 20 or is_named_as_key(cells.name)):
        kind = _key_or_text(levels, spelling)
    elif may_be_id and different > max(100, filled / 2):
        kind = "text"
    else:
        return _Content("category", missing, tuple(levels))
    return _with_frequent_levels(_Content(kind, missing), cells, spelling)


def _with_frequent_levels(content: _Content, cells: pl.Series, spelling: Spelling) -> _Content:
    """Words that mostly occur once are still a category if some are frequent."""
    if len(spelling.units) > 1:  # Amounts that happen to repeat.
        return content
    counts = Counter[str]()
    repeated = cells.drop_nulls().alias("cell").value_counts().filter(pl.col("count") > 1)
    for cell, count in repeated.iter_rows():
        counts[word(cell, spelling)] += count
    # Among keys, N/A is a key that is missing.
    blanks = MISSING_WORDS if content.kind == "id" else {""}
    kept = {
        text: count
        for text, count in counts.items()
        if count >= _FEWEST_REPEATS and text.lower() not in blanks
    }
    filled, covered = len(cells) - content.missing, sum(kept.values())
    one_is_frequent = max(kept.values(), default=0) >= min(_SURELY_FREQUENT, filled / 100)
    if not kept or not (one_is_frequent or covered >= filled / 10):
        return content
    levels = sorted([*kept, ""] if content.missing else kept)
    return _Content("category", content.missing, tuple(levels), rare=1 - covered / filled)


def _key_or_text(words: list[str], spelling: Spelling) -> ColumnKind:
    has_spaces = 2 * sum(" " in text for text in words) > len(words)
    return "text" if has_spaces or spelling.units else "id"
