"""Naming a few things in a message."""

from collections.abc import Iterable


def listed(items: Iterable[str], most: int = 6) -> str:
    items = list(items)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
