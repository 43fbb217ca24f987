"""Writing a file so that a kill or a full disk leaves the previous one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fitwright.errors import InputError


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and rename it into place if the block succeeds."""
    place = Path(os.path.realpath(path))  # A link stays a link.
    scratch = place.parent / f".{os.getpid()}.part.{place.name[-100:]}"
    try:
        if path.is_char_device() or path.is_fifo():  # Renaming would put a file in its place.
            yield path
            return
        place.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(place)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with written_aside(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
