"""Text for a terminal: users' words made safe to show, and our own marks."""

import json

MARKS = {"pass": "ok", "warning": "warn", "fail": "FAIL", "skipped": "skip"}
STYLES = {
    "pass": "green",
    "warning": "yellow",
    "fail": "red",
    "error": "red",
    "skipped": "cyan",
    "note": "cyan",
}


def printable(text: str) -> str:
    """Control characters spelt out, so that a name cannot move the cursor or retitle a window."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 99.95 else f"{seconds / 60:.{seconds < 570:d}f} min"


def spelt_value(value: object) -> str:
    """A recipe's value, as YAML would spell it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
