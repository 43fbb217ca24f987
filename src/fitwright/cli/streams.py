"""Standard output and error may be full, closed, or in an encoding that lacks a user's letters."""

import io
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TextIO

from fitwright.errors import InputError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class ReaderLeft(Exception):
    """The reader, such as `head`, has all it wants. On a BrokenPipeError, rich would exit."""


def guard() -> None:
    """Results that cannot be written end the command. Progress that cannot be is only lost."""
    sys.stdout = _guarded(sys.stdout, 1, _end_command)
    sys.stderr = _guarded(sys.stderr, 2, lambda error: None)


def _end_command(error: OSError) -> None:
    if isinstance(error, BrokenPipeError):
        raise ReaderLeft from None
    raise InputError(f"Cannot write to standard output: {error.strerror}.") from None


class _Output(io.FileIO):
    """Drops all that follows a failure, so that Python's flush at exit does not fail again."""

    def __init__(self, descriptor: int, on_failure: Callable[[OSError], None]) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._on_failure, self._failed = on_failure, False

    def write(self, content: "ReadableBuffer") -> int:
        if not self._failed:
            try:
                return super().write(content)
            except OSError as error:
                self._failed = True
                self._on_failure(error)
        return memoryview(content).nbytes


def _guarded(
    stream: TextIO | None, descriptor: int, on_failure: Callable[[OSError], None]
) -> TextIO:
    if stream is None:
        # Closed. The next file to be opened would get its number, and libraries' messages with it.
        os.dup2(os.open(os.devnull, os.O_RDONLY), descriptor)
        return io.TextIOWrapper(io.BufferedWriter(_Output(descriptor, on_failure)), "utf-8")
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    stream.reconfigure(errors="backslashreplace")
    if stream.isatty():  # A Windows console is not written to as a file is.
        return stream
    output = io.BufferedWriter(_Output(stream.fileno(), on_failure))
    return io.TextIOWrapper(output, stream.encoding, stream.errors, None, stream.line_buffering)
