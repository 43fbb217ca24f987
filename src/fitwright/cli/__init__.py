"""The command line: parse, call, show."""

import sys
import time
from collections.abc import Sequence

from fitwright.cli import streams
from fitwright.cli.arguments import parser, with_values_attached
from fitwright.errors import InputError, TrainingError


def main(argv: Sequence[str] | None = None) -> int:
    """With `argv`, it leaves the calling process's streams and settings as they are."""
    if argv is None:
        streams.guard()
    try:
        return _run(argv)
    except InputError as error:
        return _fail(str(error), 2)
    except TrainingError as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt:
        return _fail("Stopped. For a run, the same command goes on from here.", 130)
    except streams.ReaderLeft:
        return 0


def _run(argv: Sequence[str] | None) -> int:
    began = time.monotonic()
    try:
        arguments = parser().parse_args(
            with_values_attached(sys.argv[1:] if argv is None else argv)
        )
        arguments.began = began
        from fitwright.cli import commands, process

        if argv is None:
            process.prepare(arguments.command)
        return getattr(commands, arguments.command)(arguments) or 0
    finally:
        sys.stdout.flush()  # At exit, it would be too late to report a failure.


def _fail(message: str, status: int) -> int:
    from fitwright.report.text import printable

    print(f"fitwright: {printable(message)}", file=sys.stderr)
    return status
