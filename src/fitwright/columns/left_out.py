"""Naming the columns that no model sees, and warning of those that it needed."""

from collections.abc import Collection, Sequence

from fitwright.columns.kinds import FREE_TEXT, IDENTIFIER, OWN_REASONS
from fitwright.columns.schema import Column, Schema
from fitwright.findings import Finding
from fitwright.phrases import counted, kind_option, listed, option

_MOSTLY_RARE = 0.8
_MOST_NAMED = 12  # For each reason.
_TEXT_ADVICE = "Put what matters in the text into columns of numbers or categories."


def left_out_findings(schema: Schema, predictive: Collection[str]) -> list[Finding]:
    """Each column that is left out, wholly or mostly, is in exactly one finding."""
    findings = [_lost(column) for column in schema.columns if column.name in predictive]
    rest = [column for column in schema.columns if column.name not in predictive]
    texts = [column for column in rest if column.reason == FREE_TEXT]
    if len(texts) > len(schema.used):
        findings.append(_mostly_text(texts, len(schema.used)))
        rest = [column for column in rest if column.reason != FREE_TEXT]
    if keys := [column for column in rest if column.reason == IDENTIFIER]:
        findings.append(_identifiers(keys))
    if names := tuple(it.name for it in rest if it.used and it.rare >= _MOSTLY_RARE):
        message = (
            f"Most values of {_quoted(names)} are too rare to learn from. The model tells the "
            "frequent ones apart, and treats all the others as one."
        )
        findings.append(Finding("unused-column", "note", message, "", names))
    by_reason: dict[str, list[str]] = {}
    for column in rest:
        if column.reason in OWN_REASONS and column.reason != IDENTIFIER:
            by_reason.setdefault(column.reason, []).append(column.name)
    if by_reason:
        parts = (f"{_quoted(names)} ({reason})" for reason, names in by_reason.items())
        names = tuple(name for names in by_reason.values() for name in names)
        findings.append(
            Finding("unused-column", "note", f"Left out: {'; '.join(parts)}.", "", names)
        )
    return findings


def _lost(column: Column) -> Finding:
    name, evidence = column.name, "it predicts the target beyond what the model's inputs do"
    if column.reason == IDENTIFIER:
        message = f"{name!r} is left out as an identifier, since it hardly repeats, but {evidence}."
        if column.spelling.kind == "number":
            use = f"If it is a measurement, give {kind_option(name, 'numeric')}."
        else:
            use = "If it holds a measurement or a category, put that in a column of its own."
        fix = f"{use} If it only names the rows, give {kind_option(name, 'id')}."
        return Finding("identifier", "warning", message, fix, (name,))
    if column.used:
        message = (
            f"Only the frequent values of {name!r} are used. The text of the other "
            f"{column.rare:.0%} is left out, but {evidence}."
        )
    else:
        message = f"{name!r} is left out as free text, but {evidence}."
    fix = f"{_TEXT_ADVICE} To go on without it, give {option('--drop', name)}."
    return Finding("unused-column", "warning", message, fix, (name,))


def _mostly_text(texts: Sequence[Column], used: int) -> Finding:
    names = tuple(column.name for column in texts)
    message = (
        f"Most of the data is free text, which is left out: {_quoted(names)}. The model learns "
        f"from {counted(used, 'column')} alone."
    )
    drops = " ".join(option("--drop", name) for name in names)
    fix = f"{_TEXT_ADVICE} To go on without it, give {drops}."
    return Finding("unused-column", "warning", message, fix, names)


def _identifiers(keys: Sequence[Column]) -> Finding:
    names = tuple(column.name for column in keys)
    message = f"Left out as identifiers, which a model could only memorise: {_quoted(names)}."
    kind = "numeric" if keys[0].spelling.kind == "number" else "category"
    fix = f"To use one, give {kind_option(names[0], kind)}."
    return Finding("identifier", "note", message, fix, names)


def _quoted(names: Sequence[str]) -> str:
    return listed(map(repr, names), _MOST_NAMED)
