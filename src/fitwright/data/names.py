"""Finding the column that an option, or a saved model, names."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import polars as pl

from fitwright.errors import InputError, nearest_hint
from fitwright.recipe.data import DataOptions


def resolve_columns(frame: pl.DataFrame, options: DataOptions) -> DataOptions:
    """The options with every column checked, and numbers from 1 turned into names."""
    names = frame.columns

    def resolve(name: str) -> str:
        name = unicodedata.normalize("NFC", " ".join(name.split()))
        if name in names:
            return name
        if name.isdecimal() and 1 <= int(name) <= len(names):
            return names[int(name) - 1]
        if len(alike := [other for other in names if other.casefold() == name.casefold()]) == 1:
            return alike[0]
        hint = nearest_hint(name, names)
        if names == [str(number) for number in range(1, len(names) + 1)]:
            hint = f"No header was found: give 1 to {len(names)}, or --set data.header=1."
        raise InputError(f"There is no column {name!r}. {hint}")

    update: dict[str, Any] = {
        "kinds": {resolve(name): kind for name, kind in options.kinds.items()}
    }
    for key in ("target", "drop", "time_column", "known_ahead"):
        update[key] = tuple(dict.fromkeys(map(resolve, getattr(options, key))))
    for key in ("group", "weight", "fold_column", "sequence"):
        update[key] = None if getattr(options, key) is None else resolve(getattr(options, key))
    for key in ("drop", "group", "weight", "fold_column", "sequence"):
        for target in set(update["target"]) & set(update[key] if key == "drop" else [update[key]]):
            raise InputError(f"Column {target!r} is the target, so it cannot be in data.{key} too.")
    return options.model_copy(update=update)


def match_column(frame: pl.DataFrame, name: str, known: Sequence[str]) -> str | None:
    """The frame's name for a saved column. Letter case may differ, where that confuses no two."""
    if name in frame:
        return name
    alike = [it for it in frame.columns if it.casefold() == name.casefold() and it not in known]
    return alike[0] if len(alike) == 1 else None


def find_column(frame: pl.DataFrame, name: str, known: Sequence[str]) -> str:
    if (found := match_column(frame, name, known)) is not None:
        return found
    hint = nearest_hint(name, sorted(set(frame.columns) - set(known)))
    hint = hint if hint.endswith("?") else ""
    raise InputError(f"The data has no column {name!r}, which the model needs. {hint}".strip())
