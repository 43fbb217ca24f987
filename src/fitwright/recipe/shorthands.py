"""The options that stand for recipe keys, the same on the command line and in Python."""

from collections.abc import Iterable, Mapping
from typing import Any

from fitwright.errors import InputError, nearest_hint

SHORTHANDS = {
    "target": "data.target",
    "drop": "data.drop",
    "missing": "data.missing",
    "group": "data.group",
    "time_column": "data.time_column",
    "horizon": "data.horizon",
    "window": "data.window",
    "known_ahead": "data.known_ahead",
    "sequence": "data.sequence",
    "weight": "data.weight",
    "task": "data.task",
    "positive": "data.positive",
    "metric": "metric",
    "threshold": "threshold",
    "seed": "seed",
    "trials": "search.trials",
    "method": "search.method",
}
_ADDING = ("data.drop", "data.missing")


def as_keys(options: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := options.keys() - SHORTHANDS.keys():
        name = min(unknown)
        raise InputError(f"There is no option {name!r}. {nearest_hint(name, SHORTHANDS)}")
    return {SHORTHANDS[name]: value for name, value in options.items() if value is not None}


def with_shorthands(values: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """Options override a recipe's keys, but --drop and --missing add to the recipe's lists."""
    keys = as_keys(options)
    for key in _ADDING:
        if key in keys and values.get(key) is not None:
            before = _listed(values[key])
            keys[key] = before + [it for it in _listed(keys[key]) if it not in before]
    return {**values, **keys}


def _listed(names: object) -> list[object]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
