"""Finding the column that an option, or a saved model, names."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import polars as pl

from fitwright.errors import InputError, nearest_hint
from fitwright.io.header import are_numbered, tidy_name
from fitwright.recipe.data import DataOptions

_PART = re.compile(r"\[\d+\]|\.")


def resolve_columns(frame: pl.DataFrame, options: DataOptions) -> DataOptions:
    """The options with every column checked, and numbers from 1 turned into names.

    The name of a list or an object that was spread stands for its parts.
    """
    names = frame.columns

    def resolve(name: str) -> list[str]:
        name = tidy_name(name)
        if (found := match_column(frame, name, ())) is not None:
            return [found]
        if name.isdecimal() and 1 <= int(name) <= len(names):
            return [names[int(name) - 1]]
        if parts := parts_of(name, names):
            return parts
        hint = nearest_hint(name, names)
        if are_numbered(names) and not options.header:
            hint = f"No header was found: give 1 to {len(names)}, or --set data.header=1."
        raise InputError(f"There is no column {name!r}. {hint}")

    def resolve_one(name: str) -> str:
        first, *others = resolve(name)
        if others:
            raise InputError(
                f"{name!r} stands for {1 + len(others):,} columns, from {first!r} to "
                f"{others[-1]!r}. Name one of them."
            )
        return first

    def resolve_target(name: str) -> list[str]:
        """Each item of a list is a target. Of an object's fields, the user must name one."""
        parts = resolve(name)
        return parts if all(part.endswith("]") for part in parts) else [resolve_one(name)]

    update: dict[str, Any] = {
        "kinds": {part: kind for name, kind in options.kinds.items() for part in resolve(name)},
        "target": _each(options.target, resolve_target),
        "drop": _each(options.drop, resolve),
        "known_ahead": _each(options.known_ahead, resolve),
        "time_column": tuple(dict.fromkeys(map(resolve_one, options.time_column))),
    }
    roles = {"drop": update["drop"]}
    for key in ("group", "weight", "fold_column", "sequence"):
        if (name := getattr(options, key)) is not None:
            update[key] = resolve_one(name)
            roles[key] = (update[key],)
    for key, columns in roles.items():
        if both := [target for target in update["target"] if target in columns]:
            raise InputError(
                f"Column {both[0]!r} is the target, so it cannot be in data.{key} too."
            )
    return options.model_copy(update=update)


def _each(names: Sequence[str], resolve: Callable[[str], list[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part for name in names for part in resolve(name)))


def named_columns(options: DataOptions) -> set[str]:
    """Every column that an option names, as it was typed."""
    lists = (options.target, options.drop, options.time_column, options.known_ahead, options.kinds)
    single = (options.group, options.weight, options.fold_column, options.sequence)
    return set(filter(None, single)).union(*lists)


def parts_by_whole(names: Iterable[str]) -> dict[str, list[str]]:
    """For names such as `v[0]` and `user.age`, the lists and objects that could hold them."""
    parts: dict[str, list[str]] = {}
    for name in names:
        for start in _PART.finditer(name, 1):
            parts.setdefault(name[: start.start()], []).append(name)
    return parts


def parts_of(name: str, names: Sequence[str]) -> list[str]:
    """The columns into which a list or an object of this name, in any case, was spread."""
    wholes = parts_by_whole(names)
    alike = [whole for whole in wholes if whole.casefold() == name.casefold()]
    return wholes.get(alike[0] if len(alike) == 1 else name, [])


def match_column(frame: pl.DataFrame, name: str, known: Sequence[str]) -> str | None:
    """The frame's name for a column: the same, or the only one that differs just in case."""
    if name in frame:
        return name
    alike = [it for it in frame.columns if it.casefold() == name.casefold() and it not in known]
    return alike[0] if len(alike) == 1 else None


def find_column(frame: pl.DataFrame, name: str, known: Sequence[str]) -> str:
    if (found := match_column(frame, name, known)) is not None:
        return found
    if whole := next(
        (it for it in parts_by_whole([name]) if it in frame and it not in known), None
    ):
        raise InputError(
            f"The model needs {name!r}, a part of column {whole!r}. Give each row's {whole!r} the "
            "length and the keys that it had in training."
        )
    hint = nearest_hint(name, sorted(set(frame.columns) - set(known)))
    hint = hint if hint.endswith("?") else ""
    raise InputError(f"The data has no column {name!r}, which the model needs. {hint}".strip())
