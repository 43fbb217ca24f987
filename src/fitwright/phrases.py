"""Writing numbers and names in a message."""

import json
import shlex
from collections.abc import Iterable
from math import isfinite

import numpy as np

from fitwright.recipe.text import as_typed

_MOST_MISSING, _LONGEST_MISSING = 5, 60


def figure(value: float | None) -> str:
    """A number as people read it."""
    if value is None or not isfinite(value):
        return "undefined"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.4g}"


def moment(time: float, dated: bool = True) -> str:
    """Seconds since 1970 as a date, with its time of day if it has one."""
    if not dated:
        return f"{time:.10g}"
    return str(np.datetime64(int(time), "s")).replace("T", " ").removesuffix(" 00:00:00")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: Iterable[str], most: int = 6) -> str:
    items = list(items)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def option(name: str, value: str) -> str:
    """An option with its value, safe to paste whatever the value is."""
    return f"{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def setting(key: str, value: object) -> str:
    return option("--set", f"{key}={as_typed(value)}")


def missing_options(cells: Iterable[str]) -> str:
    """The options that read these cells as blank. If they are many, only the option's name."""
    different = list(dict.fromkeys(cells))
    if len(different) > _MOST_MISSING or max(map(len, different)) > _LONGEST_MISSING:
        return "one --missing for each such value"
    return " ".join(option("--missing", cell) for cell in different)


def kind_option(column: str, kind: str) -> str:
    """The option that sets a column's kind, safe to paste whatever the column is called."""
    return option("--set", f"data.kinds={{{json.dumps(column, ensure_ascii=False)}: {kind}}}")
