"""Reading the .ts files of the UCR and UEA archives."""

import re
from pathlib import Path

import numpy as np

from fitwright import limits
from fitwright.errors import InputError
from fitwright.io.source import open_text

_NAME = re.compile(r"\.ts(\.(gz|bz2|xz))?$", re.I)
_HEADER = re.compile(rb"^\W{0,4}@(problemname|classlabel|targetlabel|univariate)\b", re.I | re.M)


def is_ts(path: Path, start: bytes) -> bool:
    return bool(_NAME.search(path.name) or _HEADER.search(start))


def read_ts(path: Path, encoding: str | None) -> tuple[dict[str, object], str | None]:
    """`x`, and `y` if there are labels; and the task that the header names."""
    header: dict[str, str] = {}
    cases, labels = list[np.ndarray](), []
    with open_text(path, encoding, limits.MAX_TABLE_BYTES) as text:
        for number, line in enumerate(text, 1):
            if not (line := line.strip("\ufeff \t\n")) or line.startswith(("#", "%")):
                continue
            if "data" not in header:
                if not line.startswith("@"):
                    raise InputError(
                        f"Line {number} of {path} comes before @data, and is no header."
                    )
                key, value, *_ = *line[1:].lower().split(), "", ""
                header[key] = value
                continue
            if header.get("timestamps") == "true":
                raise InputError(
                    f"{path} has timestamps. Give it as a long table, with --sequence."
                )
            channels = line.split(":")
            if _task(header):
                labels.append(channels.pop().strip())
            cases.append(_case(channels, cases[0].shape[1] if cases else None, number))
    if not cases:
        raise InputError(f"{path} has no sequences after an @data line.")
    return {"x": cases, "y": np.array(labels)} if labels else {"x": cases}, _task(header)


def _task(header: dict[str, str]) -> str | None:
    if header.get("classlabel") == "true":
        return "classification"
    return "regression" if header.get("targetlabel") == "true" else None


def _case(channels: list[str], expected: int | None, number: int) -> np.ndarray:
    if not channels or expected not in (None, len(channels)):
        raise InputError(f"Line {number} has {len(channels)} channels, not {expected or 1}.")
    try:
        columns = [np.array(it.replace("?", "nan").split(","), np.float64) for it in channels]
    except ValueError as error:
        raise InputError(f"Line {number} holds what is not a number: {error!s:.80}.") from None
    steps = np.full((max(map(len, columns)), len(columns)), np.nan)
    for at, column in enumerate(columns):
        steps[: len(column), at] = column
    return steps
