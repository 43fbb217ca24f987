"""Spreading lists of one length, and objects, into a column for each of their parts."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import polars as pl

from fitwright import limits
from fitwright.errors import InputError
from fitwright.io.frames import LISTS, from_objects, objects_as_text
from fitwright.io.header import check_width, tidy_name
from fitwright.io.memory import check_cells_fit
from fitwright.io.names import parts_by_whole

_MOST_LEVELS = 16
_FEW_KEYS = 100


def spread(frame: pl.DataFrame, dropped: Collection[str], trained: Sequence[str]) -> pl.DataFrame:
    """`v` becomes `v[0]`, `v[1]`..., and `user` becomes `user.age`, `user.town`...

    `trained` are a model's columns, if there is one. They then decide what is spread, so that
    every batch gets the same columns whatever it holds.
    """
    names = set(frame.columns)
    wholes = parts_by_whole(it for it in trained if it not in names)
    if names.isdisjoint(wholes) and not any(map(_is_nested, frame.dtypes)):
        return frame
    known, unwanted = set(trained), {tidy_name(name).casefold() for name in dropped}
    columns: list[pl.Series] = []
    for cells in frame.iter_columns():
        if not trained:
            parts = _as_found(cells, unwanted, _MOST_LEVELS)
        elif cells.name in wholes and cells.name not in known and _may_have_parts(cells):
            found = {part.name: part for part in _as_trained(cells, wholes, known)}
            blank = pl.repeat(None, len(cells), dtype=pl.String, eager=True)
            parts = [found.get(name, blank).alias(name) for name in wholes[cells.name]]
        else:
            parts = [cells]
        part_names = {part.name for part in parts}
        if len(part_names) < len(parts) or not names.isdisjoint(part_names):
            parts = [cells]  # A part would take the name of another column.
        names |= part_names
        columns += map(objects_as_text, parts)
        check_width(len(columns))
    return pl.DataFrame(columns)


def _as_found(cells: pl.Series, unwanted: set[str], levels: int) -> list[pl.Series]:
    if not _is_nested(cells.dtype) or not levels or cells.name.casefold() in unwanted:
        return [cells]
    lengths, keys = _lengths(cells), _keys(cells)
    # Keys that hardly repeat are data, such as the ids in a map, and not the names of fields.
    are_fields = len(keys) <= _FEW_KEYS or 2 * len(keys) <= keys.total()
    if len(lengths) == 1 and max(lengths) <= limits.MAX_COLUMNS:
        parts = _items(cells, max(lengths))
    elif keys and are_fields and len(keys) <= limits.MAX_COLUMNS:
        parts = _fields(cells, keys)
    else:
        return [cells]
    return [leaf for part in parts for leaf in _as_found(part, unwanted, levels - 1)]


def _as_trained(cells: pl.Series, wholes: dict[str, list[str]], known: set[str]) -> list[pl.Series]:
    name = cells.name
    if name in known:
        return [cells]
    if name not in wholes or _are_untyped_blanks(cells):
        return []
    places = {it[len(name) :].partition("]")[0] for it in wholes[name] if it[len(name)] == "["}
    lengths = _lengths(cells)
    if places and (lengths == {len(places)} or (cells.dtype == pl.List and not lengths)):
        parts = _items(cells, len(places))
    elif not places and (keys := _keys(cells)):
        used = known | wholes.keys()
        parts = _fields(cells, [key for key in keys if f"{name}.{tidy_name(str(key))}" in used])
    else:
        held = f"a list of {len(places):,} values" if places else "an object"
        raise InputError(
            f"Each cell of column {name!r} held {held} in training, and not all do now. Give "
            "each row that or a blank, in JSON, Parquet or a data frame."
        )
    return [leaf for part in parts for leaf in _as_trained(part, wholes, known)]


def _is_nested(dtype: pl.DataType) -> bool:
    return dtype.is_nested() or dtype == pl.Object


def _filled(cells: pl.Series) -> list:
    """The Python objects that are not blank. An empty list or object is a blank."""
    sized = (*LISTS, dict)
    return [it for it in cells.to_list() if (len(it) if isinstance(it, sized) else it is not None)]


def _may_have_parts(cells: pl.Series) -> bool:
    return _is_nested(cells.dtype) or not cells.count()


def _are_untyped_blanks(cells: pl.Series) -> bool:
    """Blanks of a list or struct type are still spread, so that a part keeps its type."""
    if cells.dtype == pl.Object:
        return not _filled(cells)
    return not cells.dtype.is_nested() and not cells.count()


def _lengths(cells: pl.Series) -> set[int]:
    """The lengths of the non-empty lists, or an empty set if some cell is not a list."""
    if isinstance(cells.dtype, pl.Array):
        return {cells.dtype.size} - {0}
    if cells.dtype == pl.List:
        return set(cells.list.len().drop_nulls().unique()) - {0}
    filled = _filled(cells) if cells.dtype == pl.Object else []
    return set(map(len, filled)) if all(isinstance(it, LISTS) for it in filled) else set()


def _keys(cells: pl.Series) -> Counter:
    """How many cells have each key. There are no keys if some cell is not an object."""
    if cells.dtype == pl.Struct:
        return Counter(dict.fromkeys(cells.struct.fields, len(cells)))
    filled = _filled(cells) if cells.dtype == pl.Object else []
    if not all(isinstance(cell, dict) for cell in filled):
        return Counter()
    return Counter(key for cell in filled for key in cell)


def _items(cells: pl.Series, length: int) -> list[pl.Series]:
    check_cells_fit(f"Column {cells.name!r}", len(cells) * length)
    names = [f"{cells.name}[{place}]" for place in range(length)]
    if cells.dtype != pl.Object:
        lists = cells.arr.to_list() if cells.dtype == pl.Array else cells
        return [lists.list.get(at, null_on_oob=True).alias(name) for at, name in enumerate(names)]
    rows = cells.to_list()
    if all(map(_is_float_vector, rows)):  # Embeddings, which are too many to take one by one.
        return list(map(pl.Series, names, np.stack(rows, axis=1)))
    rows = [row if row is not None and len(row) else [None] * length for row in rows]
    return list(map(from_objects, names, map(list, zip(*rows, strict=True))))


def _is_float_vector(cell: object) -> bool:
    if not isinstance(cell, np.ndarray):
        return False
    return cell.ndim == 1 and cell.size > 0 and cell.dtype in (np.float32, np.float64)


def _fields(cells: pl.Series, keys: Iterable) -> list[pl.Series]:
    names = {key: f"{cells.name}.{tidy_name(str(key))}" for key in keys}
    check_cells_fit(f"Column {cells.name!r}", len(cells) * len(names))
    if cells.dtype == pl.Struct:
        return [cells.struct.field(key).alias(name) for key, name in names.items()]
    rows = [row if isinstance(row, dict) else {} for row in cells.to_list()]
    return [from_objects(name, [row.get(key) for row in rows]) for key, name in names.items()]
