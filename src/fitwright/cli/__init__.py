"""The command line: parse, call, show."""

import os
import sys
import time
from collections.abc import Sequence

from fitwright.cli.arguments import parser
from fitwright.errors import InputError, TrainingError


def main(argv: Sequence[str] | None = None) -> int:
    """With `argv`, it runs as a guest in the caller's process, and changes none of its settings."""
    began = time.monotonic()
    arguments = parser().parse_args(argv)
    arguments.began = began
    try:
        from fitwright.cli import commands, process

        if argv is None:
            process.prepare(arguments.command)
        return getattr(commands, arguments.command)(arguments) or 0
    except InputError as error:
        return _fail(str(error), 2)
    except TrainingError as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt:
        return _fail("Stopped. For a run, the same command goes on from here.", 130)
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _fail(message: str, status: int) -> int:
    from fitwright.report.text import printable

    print(f"fitwright: {printable(message)}", file=sys.stderr)
    return status
