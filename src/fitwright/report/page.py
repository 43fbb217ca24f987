"""The report's page, and the card that a notebook shows. Neither holds a script or a link out."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader

from fitwright.phrases import counted, figure
from fitwright.record import Json
from fitwright.report import outcome_plots, search_plots, signal_plots, training_plots
from fitwright.report.plot import Axis, histogram
from fitwright.report.summary import STEP_NAMES
from fitwright.report.text import duration, printable, spelt_value
from fitwright.report.verdict import baseline_name, in_words, span

# An option, and its value if the next word is one: a word as a shell reads it, less punctuation.
OPTION = re.compile(
    r"""(--[a-z][a-z-]*(?: (?!(?:and|or|if|to|for|with|so)\b|--)"""
    r"""(?:'[^']*'|"[^"]*"|[^\s'"])+(?<![,.;:)]))?)"""
)


def render_page(summary: Json, evidence: Json, recipe_text: str) -> str:
    return _render("page.html", summary, evidence=evidence, recipe=recipe_text.splitlines())


def render_card(summary: Json) -> str:
    return _render("card.html", summary)


def _render(template: str, summary: Json, **more: object) -> str:
    page = _environment().get_template(template)
    return page.render(summary=summary, words=in_words(summary), **more)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        # Spells out what would be invisible, or would turn the direction of the text.
        finalize=lambda it: printable(it) if type(it) is str else it,
    )
    for function in (figure, duration, spelt_value, baseline_name, counted, span, signed, amount):
        environment.filters[function.__name__] = function
    environment.filters["split_options"] = OPTION.split
    environment.globals.update(
        Axis=Axis,
        histogram=histogram,
        training=training_plots,
        outcome=outcome_plots,
        signals=signal_plots,
        search=search_plots.search,
        STEP_NAMES=STEP_NAMES,
    )
    return environment


def signed(value: float | None) -> str:
    """A difference, to the two or three digits that it deserves."""
    if value is None:
        return "undefined"
    text = f"{value:+,.0f}" if abs(value) >= 9.95 else f"{value:+#.2g}" if value else "0"
    return text.replace("-", "−")


def amount(value: float) -> str:
    """A count of rows, which weights can make fractional."""
    return f"{value:,.0f}" if value >= 100 or value == round(value) else f"{value:.3g}"
