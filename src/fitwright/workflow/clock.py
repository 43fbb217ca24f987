"""Time limits."""

import re
import time
from math import inf

from fitwright.errors import InputError

_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def deadline_after(limit: str | float | None, began: float | None = None) -> float:
    """The `time.monotonic` reading at which a limit such as 90, "90s" or "5m" runs out."""
    if limit is None:
        return inf
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", str(limit).lower())
    if not found or found[2] not in _UNITS or not float(found[1]):
        raise InputError(f"A time limit is written like 90s, 5m or 1h, not {limit!r}.")
    return (time.monotonic() if began is None else began) + float(found[1]) * _UNITS[found[2]]
