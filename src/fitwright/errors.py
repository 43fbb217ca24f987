"""The two ways in which a job can fail, each with a message meant for the user."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The user's data, recipe or options cannot be used. The command exits with 2."""


class TrainingError(RuntimeError):
    """The input was fine, but training gave no usable model. The command exits with 1."""


def nearest_hint(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the known name nearest to `name`, or lists some if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if matches := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[matches[0]]!r}?"
    shown = ", ".join(map(repr, list(by_folded.values())[:12]))
    return f"Choose from {shown}{', ...' if len(by_folded) > 12 else '.'}"
