"""The report's page, and the card that a notebook shows."""

from html import escape

from fitwright.report.summary import Json
from fitwright.report.terminal import summary_text


def render_page(summary: Json, evidence: Json, recipe_text: str) -> str:
    return (
        f"<!doctype html><meta charset=utf-8>{render_card(summary)}<pre>{escape(recipe_text)}</pre>"
    )


def render_card(summary: Json) -> str:
    return f"<pre>{escape(summary_text(summary))}</pre>"
