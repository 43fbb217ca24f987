"""Drawing a run's page from its files, with no training."""

from pathlib import Path

from fitwright.errors import InputError
from fitwright.files import write_text
from fitwright.report.page import render_page
from fitwright.report.summary import Json
from fitwright.workflow.folder import EVIDENCE, RECIPE, REPORT, SUMMARY, read_json


def write_report(folder: Path, summary: Json | None = None, out: Path | None = None) -> Path:
    summary, evidence = summary or read_json(folder, SUMMARY), read_json(folder, EVIDENCE)
    try:
        recipe = (folder / RECIPE).read_text(encoding="utf-8")
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {folder / RECIPE}: {error}.") from None
    path = out or folder / REPORT
    write_text(path, render_page(summary, evidence, recipe))
    return path
