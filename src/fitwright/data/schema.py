"""What each column is, and turning rows into the numbers and codes that a model takes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from fitwright.data.cells import CellReader, find_column, resolve_columns, word
from fitwright.data.codes import missing_code
from fitwright.data.inputs import Inputs
from fitwright.data.levels import Lookup
from fitwright.data.spelling import Spelling
from fitwright.errors import InputError
from fitwright.form import Form
from fitwright.recipe.data import DataOptions

Kind = Literal["numeric", "category", "date", "text", "id", "constant", "empty"]

_MANY_UNREADABLE = 10  # Fewer may be slips, which count as blanks.
_REASONS = {"id": "identifier", "text": "free text", "constant": "constant", "empty": "empty"}
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|uuid|guid|no\.?|nr\.?|serial)$|^id[\W_]|^(#|index|idx|row|unnamed: 0)$"
    r"|^(row|record|case|customer|user|account|order|serial|invoice)[\W_]?(id|num|number|code)$)"
    r"|[a-z]I[Dd]$"
)
_MEASURE_NAME = re.compile(r"(?i)year|month|week|day|hour|time|(^|[\W_])(age|[txyz]\d*)($|[\W_])")


class Column(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: str
    kind: Kind
    missing: int
    used: bool
    reason: str  # Why the column is left out; empty if it is used.
    spelling: Spelling
    levels: tuple[str, ...] = ()
    missing_code: float | None = None


class Schema(BaseModel):
    """Every column of the training file, in file order. With a `form`, those of a step or pixel."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    columns: tuple[Column, ...]
    form: Form | None = None

    def of_form(self, form: Form) -> "Schema":
        return Schema(columns=self.columns, form=form)

    @property
    def used(self) -> tuple[Column, ...]:
        """In the order of `Inputs`."""
        return (*self.numbers, *self.categories)

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.kind == "id")

    @cached_property
    def numbers(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.used and column.kind != "category")

    @cached_property
    def categories(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.used and column.kind == "category")

    @cached_property
    def _lookups(self) -> list[Lookup]:
        return [Lookup(column.levels, column.spelling) for column in self.categories]

    @cached_property
    def _spellings(self) -> dict[str, Spelling]:
        return {column.name: column.spelling for column in self.columns if column.used}

    def resolved(self, options: DataOptions, others: Sequence[str] = ()) -> DataOptions:
        """A column may have been given by its place in the training file, or in another case."""
        names = [*(column.name for column in self.columns), *others]
        return resolve_columns(pl.DataFrame(schema=dict.fromkeys(names, pl.String)), options)

    def matched(self, frame: pl.DataFrame, needed: Iterable[str]) -> pl.DataFrame:
        """The frame, with these columns named as in training."""
        if not (absent := set(needed).difference(frame.columns)):
            return frame
        known = [column.name for column in self.columns]
        return frame.rename({find_column(frame, it, known): it for it in known if it in absent})

    def inputs(self, frame: pl.DataFrame) -> Inputs:
        """The used columns of any frame, matched by name and parsed as in training."""
        frame = self.matched(frame, self._spellings)
        reader = CellReader(frame, self._spellings)
        numbers = reader.matrix([column.name for column in self.numbers])
        codes = np.empty((frame.height, len(self.categories)), np.int32, order="F")
        for slot, (column, lookup) in enumerate(zip(self.categories, self._lookups, strict=True)):
            codes[:, slot] = lookup.positions(frame.get_column(column.name), unknown=-1)
        codes += 1
        unfamiliar = reader.unreadable
        for column, blanks in zip(self.numbers, np.isnan(numbers).sum(0).tolist(), strict=True):
            if blanks == len(numbers) and unfamiliar.get(column.name, 0) >= _MANY_UNREADABLE:
                raise _unreadable(column, frame[column.name])
            if blanks and not column.missing:
                unfamiliar[column.name] = blanks
        for column, new in zip(self.categories, (codes == 0).sum(0).tolist(), strict=True):
            if new:
                unfamiliar[column.name] = new
        return Inputs(numbers, codes, unfamiliar)


def _unreadable(column: Column, cells: pl.Series) -> InputError:
    held = "dates" if column.kind == "date" else "numbers"
    return InputError(
        f"Column {column.name!r} held {held} in training, but none of its cells reads as one now, "
        f"such as {cells.drop_nulls()[0]!r:.60}. Write it as in training."
    )


def channel_schema(
    names: Sequence[str], blanks: Sequence[int], form: Form, missing: tuple[str, ...] = ()
) -> Schema:
    """For arrays, in which every channel is a number and is used."""
    spelling = Spelling(kind="number", missing=missing)
    columns = tuple(
        Column(name=name, kind="numeric", missing=count, used=True, reason="", spelling=spelling)
        for name, count in zip(names, blanks, strict=True)
    )
    return Schema(columns=columns, form=form)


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
