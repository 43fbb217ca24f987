"""The options that stand for recipe keys, the same on the command line and in Python."""

from collections.abc import Mapping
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


def as_keys(options: Mapping[str, Any]) -> dict[str, Any]:
    for name in options.keys() - SHORTHANDS.keys():
        raise InputError(f"There is no option {name!r}. {nearest_hint(name, SHORTHANDS)}")
    return {SHORTHANDS[name]: value for name, value in options.items() if value is not None}
