"""Drawing a run's page from its files, with no training."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from jinja2 import UndefinedError

from fitwright.errors import InputError
from fitwright.io.files import write_text
from fitwright.record import Json
from fitwright.report.page import render_page
from fitwright.workflow.folder import EVIDENCE, RECIPE, REPORT, SUMMARY, read_json


def write_report(folder: Path, summary: Json | None = None, out: Path | None = None) -> Path:
    """A run in progress gives its `summary`, which is not yet in the folder."""
    path = out or folder / REPORT
    if path.is_file() and path.resolve().suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} exists and is not a page. Give --out a new name ending in .html.")
    with nullcontext() if summary else readable(folder):
        summary, evidence = summary or read_json(folder, SUMMARY), read_json(folder, EVIDENCE)
        try:
            recipe = (folder / RECIPE).read_text(encoding="utf-8")
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {folder / RECIPE}: {error}.") from None
        page = render_page(summary, evidence, recipe)
    write_text(path, page)
    return path


@contextmanager
def readable(*folders: Path) -> Iterator[None]:
    """Files that are JSON, but not of the shape that a run writes, get a message too."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, UndefinedError) as error:
        names = " or ".join(map(str, folders))
        raise InputError(f"The files of {names} are damaged ({error!r:.80}).") from None
