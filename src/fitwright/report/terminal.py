"""Results on standard output. Every string goes through `_text`, so none is read as markup."""

import shlex
from collections.abc import Sized
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fitwright.phrases import counted, figure
from fitwright.record import Json
from fitwright.report.text import STYLES, duration, printable, spelt_value
from fitwright.report.verdict import (
    in_words,
    leak_warning,
    model_phrase,
    on_rows,
    sentence,
    span,
    worries,
)

WIDTH, HEIGHT = 80, 23  # One screen, less a line for the prompt.
MARGIN = 11
LEFT_OUT = ("unused-column", "identifier")
MOST_FOLDS, MOST_ABREAST = 20, 3


def summary_text(summary: Json) -> str:
    return "\n".join(line.plain for line in _summary_lines(summary))


def show_summary(summary: Json) -> None:
    _print([Text(), *_summary_lines(summary)])


def show_scores(result: Json) -> None:
    """The result of `evaluate` or `cv`."""
    score = f"{result['metric_label']} {figure(result['score'])}"
    rows = f" {on_rows(result)}"
    lines = _entry(
        "Score",
        _text(score, "bold") + _text(rows),
        _text(leak_warning(result["findings"]), STYLES["warning"]),
        _text(sentence(result["meaning"])),
    )
    lines += _entry("Split", _text(result.get("split", "")))
    if 0 < len(folds := result.get("folds", [])) <= MOST_FOLDS:
        lines += _entry("Folds", _text(", ".join(figure(fold["score"]) for fold in folds)))
    if len(result.get("model", {}).get("members", [])) > 1:
        lines += _entry("Blend", _text(f"{model_phrase(result['model'])}, on average."))
    lines += _breakdown(result)
    others = {name: it for name, it in result["metrics"].items() if name != result["metric"]}
    lines += _entry("Also", *(_text(f"{name:<20} {figure(it)}") for name, it in others.items()))
    _print(lines + [line for it in result["findings"] for line in _finding(it)])


def show_inspection(description: Json) -> None:
    table = _table("column", "kind", "missing", "use", "examples")
    table.columns[2].justify = "right"
    for column in description["columns"]:
        kind = column["kind"] + (f" ({column['levels']:,})" if column["levels"] else "")
        missing = f"{column['missing']:,}" if column["missing"] else ""
        cells = [column["name"], kind, missing, column["reason"] or "input"]
        examples = _text(", ".join(column["examples"]), "dim")
        examples.truncate(24, overflow="ellipsis")
        style = "bold" if column["reason"] == "target" else "" if column["used"] else "dim"
        table.add_row(*map(_text, cells), examples, style=style)
    used = sum(column["used"] for column in description["columns"])
    head = f"{counted(description['rows'], 'row')}, {counted(table.row_count, 'column')}"
    head += f", {used:,} of them inputs."
    head = f"{description['reading']}." if "reading" in description else head
    if "predicting" in description:
        head += f" Predicting {description['predicting']}."
    codes = [
        _text(f"{it['name']!r} holds {code:.12g}, far from its other values.", STYLES["warning"])
        + _text(f" If that means 'missing', give --missing {code:.12g}.")
        for it in description["columns"]
        if it["used"] and (code := it["missing_code"]) is not None
    ]
    _console().print(_text(head), table, *codes, sep="\n")
    _print([line for it in description.get("findings", []) for line in _finding(it)])


def show_comparison(comparison: Json) -> None:
    console, runs = _console(), comparison["runs"]
    for number, run in enumerate(runs, 1):
        _print([_label(f"Run {number}") + _text(run["folder"])])
        _print(_entry("", _text(run["leak"], STYLES["warning"])))
    for start in range(0, len(runs), MOST_ABREAST):
        shown = slice(start, start + MOST_ABREAST)
        table = _table("", *[f"Run {index + 1}" for index in range(len(runs))][shown])
        table.columns[0].no_wrap = True
        results = [_results(run) for run in runs[shown]]
        for name in results[0]:
            if any(cells := [own[name] for own in results]):
                table.add_row(_text(name, "dim"), *cells)
        table.add_section()
        for key, values in comparison["differences"].items():
            table.add_row(_text(key, "dim"), *(_text(_differing(key, it)) for it in values[shown]))
        console.print(Text(), table, sep="\n")
    if len(runs) > 1 and not comparison["differences"]:
        console.print(_text("The recipes are the same."))
    for caution in comparison["cautions"]:
        console.print(_text(caution, STYLES["warning"]))


def _results(run: Json) -> dict[str, Text]:
    test, leak = run["test"], _text(" (leak?)" if run["leak"] else "", STYLES["warning"])
    return {
        "command": _text(f"{run['command']}, {duration(run['seconds'])}"),
        "metric": _text(run["metric_label"]),
        "validation score": _text(figure(run["selection_score"])) + leak,
        "test score": _text(figure(test["score"]), "bold") + leak if test else Text(),
        "95% interval": _text(span(test) if test else ""),
        "warnings": _text(", ".join(run["worries"]), STYLES["warning"]),
    }


def _differing(key: str, value: object) -> str:
    if key == "ensemble":  # Spelt out, its members would fill the screen.
        return f"an average of {len(value)}" if isinstance(value, Sized) and value else "–"
    return "–" if value is None else spelt_value(value)


def _summary_lines(summary: Json) -> list[Text]:
    words, findings = in_words(summary), summary["findings"]
    title = _text(f"{words.title}.", f"bold {STYLES[words.verdict]}")
    head = [title, *_entry("Task", _text(f"{words.task}."), most=2)]
    if "folder" not in summary:  # With no page to send the reader to, nothing is cut.
        return head + [line for finding in findings for line in _finding(finding)]
    head += _entry(words.source, _text(words.score, "bold") + _text(f" {words.interval}."))
    head += _entry("", _text(words.leak, f"bold {STYLES['warning']}"), most=2)
    head += _entry("", _text(words.meaning), _text(words.looks, "dim"), most=2)
    head += _breakdown(summary.get("test", {}), most=2)
    head += _entry("Blend", _text(words.model))
    head += _entry("Baseline", _text(words.versus))
    head += _entry("Refit", _text(words.refitted))
    folder, new = Path(summary["folder"]), "NEW" if "unit" in summary else "NEW.csv"
    # Paths are never wrapped, so that they can be copied.
    foot = [
        _label("Report") + _text(str(folder / "report.html")),
        _label("Model") + _text(str(folder / "model.safetensors")),
        _label("Use") + _text(f"fitwright predict {shlex.quote(str(folder))} {new} --out OUT.csv"),
    ]
    left_out = [it for it in findings if it["code"] in LEFT_OUT]  # Shown even on a full screen.
    foot = [line for it in left_out for line in _finding(it)] + foot
    room = HEIGHT - 1 - sum(-(-line.cell_len // WIDTH) for line in head + foot)
    return head + _findings_within([it for it in findings if it not in left_out], room) + foot


def _breakdown(result: Json, most: int | None = None) -> list[Text]:
    by_label = (f"{name} {figure(score)}" for name, score in result.get("by_label", {}).items())
    lines = _entry("By step", _text(_by_step(result.get("by_step", []))))
    return lines + _entry("By label", _text("; ".join(by_label)), most=most)


def _by_step(scores: list[float]) -> str:
    """A few of a forecast's steps ahead, from the first to the last."""
    steps = [step for step, score in enumerate(scores) if score is not None]
    shown = dict.fromkeys(steps[round(part * (len(steps) - 1) / 3)] for part in range(4) if steps)
    return "; ".join(f"{figure(scores[step])} at {step + 1:,}" for step in shown)


def _findings_within(findings: list[Json], room: int) -> list[Text]:
    """The worst in full while they fit, and the rest by name."""
    lines: list[Text] = []
    shown = 0
    for finding in findings:
        own = _finding(finding)
        if len(lines) + len(own) > room - 2:
            if shown or finding["severity"] == "note":
                break
            own = _finding(finding, most=max(1, (room - 2) // 2))
        lines, shown = lines + own, shown + 1
    if rest := dict.fromkeys(finding["code"] for finding in findings[shown:]):
        name = "More" if shown < len(worries(findings)) else "Notes"
        lines += _entry(name, _text(f"In the report: {', '.join(rest)}."), most=2)
    return lines


def _finding(finding: Json, most: int | None = None) -> list[Text]:
    style = STYLES[finding["severity"]]
    said = _text(finding["code"], f"bold {style}") + _text(f": {finding['message']}")
    fix = _text(finding["fix"], "italic")
    return _entry(finding["severity"].capitalize(), said, fix, most=most, style=style)


def _entry(name: str, *paragraphs: Text, most: int | None = None, style: str = "dim") -> list[Text]:
    """Paragraphs, each of `most` lines at most, wrapped beside a name."""
    console, lines = Console(width=WIDTH), []
    for paragraph in filter(None, paragraphs):
        wrapped = list(paragraph.wrap(console, WIDTH - MARGIN, overflow="fold"))
        if most and len(wrapped) > most:
            wrapped[most - 1].truncate(WIDTH - MARGIN - 1)
            wrapped[most - 1].append("…")
        lines += wrapped[:most]
    for line in lines:
        line.rstrip()
    return [_label("" if at else name, style) + line for at, line in enumerate(lines)]


def _label(name: str, style: str = "dim") -> Text:
    return _text(name.ljust(MARGIN), style)


def _text(words: str, style: str = "") -> Text:
    return Text.assemble((printable(words), style))


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(header, overflow="fold")
    return table


def _console() -> Console:
    return Console(force_jupyter=False, highlight=False)


def _print(lines: list[Text]) -> None:
    if lines:
        _console().print(*lines, sep="\n", soft_wrap=True)
