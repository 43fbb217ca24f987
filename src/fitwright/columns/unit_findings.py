"""Findings about numbers that are written on several scales, or that were converted."""

from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from fitwright.columns.cells import Writing
from fitwright.columns.number_spelling import odd_cells
from fitwright.columns.spelling import Spelling, is_filled, trimmed
from fitwright.columns.units import BARE, FAR, PERCENT, in_rarer_units
from fitwright.findings import Finding
from fitwright.phrases import figure, listed, option


def unit_findings(
    frame: pl.DataFrame,
    spellings: Mapping[str, Spelling],
    targets: Sequence[str],
    optional: Container[str],
) -> list[Finding]:
    """Findings about the training file. --drop can remove the `optional` columns."""
    findings = []
    for name, spelling in spellings.items():
        if len(spelling.units) > 1:
            way_out = f", or give {option('--drop', name)}" if name in optional else ""
            fix = f"Write the whole column in one unit{way_out}."
            cells = trimmed(frame[name].cast(pl.String))
            cells = cells.set(~is_filled(cells, spelling.missing), None)
            where = odd_cells(cells, in_rarer_units(cells, spelling.units))
            message = f"{_mixed(name, spelling.units, spelling)} {where}"
            findings.append(Finding("mixed-units", "warning", message, fix, (name,)))
    if names := [name for name, spelling in spellings.items() if spelling.limits]:
        findings.append(_limits(names))
    for name in targets:
        if PERCENT in spellings[name].units:
            reading = "percentages. Predictions and errors are fractions: 0.12 means 12%"
        elif spellings[name].duration:
            reading = "durations. Predictions and errors are in seconds"
        else:
            continue
        message = f"The target {name!r} holds {reading}."
        findings.append(Finding("converted-values", "note", message, columns=(name,)))
    return findings


def changed_writing(
    name: str,
    trained: Spelling,
    usual: tuple[float, float] | None,
    writing: Writing | None,
    values: np.ndarray,
) -> list[Finding]:
    """Findings about new rows. They quote no cell, so all batches of a file give the same ones."""
    if writing is None and not trained.units and not trained.duration:
        return []
    writing, known = writing or Writing(), set(trained.units) - {BARE}
    findings = [_limits([name])] if writing.limits and not trained.limits else []
    was, now = _scales(trained, writing)
    if len(writing.units) > 1:
        message = _mixed(name, writing.units, trained)
    elif known and not known.issuperset(writing.units):
        message = (
            f"Column {name!r} was in {_named(trained.units)} in training, and is now in "
            f"{_named(writing.units)}. Units are not converted."
        )
    elif was != now and usual and _is_far(values, usual):
        message = (
            f"Column {name!r} held {was} in training, and now holds {now}. As read, they are far "
            f"from the usual {figure(usual[0])} to {figure(usual[1])}, so the scale may differ."
        )
    else:
        return findings
    fix = "Write the whole column as in training, in one unit."
    return [*findings, Finding("mixed-units", "warning", message, fix, (name,))]


def _scales(trained: Spelling, now: Writing) -> tuple[str, str]:
    if trained.short_clocks and not trained.minutes_first:
        was = "cells such as 9:12 (read as hours and minutes)"
        return was, was if now.short_clocks else _scale(now)
    return _scale(Writing(duration=True) if trained.time_of_day else trained), _scale(now)


def _scale(written: Spelling | Writing) -> str:
    if written.duration:
        return "durations (read as seconds)"
    if PERCENT in written.units:
        return "percentages (12% is read as 0.12)"
    return f"numbers in {written.units[-1]}" if written.units else "plain numbers"


def _is_far(values: np.ndarray, usual: tuple[float, float]) -> bool:
    """Whether the median size is far from `usual`. Two sets of fractions below 1 never are."""
    if not len(sizes := np.abs(values[np.abs(values) > 0])):
        return False
    size, (low, high) = float(np.median(sizes)), usual
    return max(size, high) > 1 and not low / FAR <= size <= high * FAR


def _mixed(name: str, units: tuple[str, ...], spelling: Spelling) -> str:
    if units == (BARE, PERCENT):
        percent = "12" if spelling.legacy else "0.12"
        return (
            f"Column {name!r} mixes percentages with plain numbers. 12% is read as {percent}, and "
            "a plain number as it stands, so the two may be on different scales."
        )
    if len(units) == 2 and BARE in units:
        return f"Column {name!r} mixes numbers in {units[1]} with plain ones of another size."
    if spelling.kind == "text":
        return f"Column {name!r} mixes units ({_named(units)}), so it is not read as numbers."
    return (
        f"Column {name!r} mixes units ({_named(units)}). They are not converted, so its numbers "
        "cannot be compared."
    )


def _limits(names: Sequence[str]) -> Finding:
    message = (
        f"Cells such as <1 or 5+ in {listed(map(repr, names))} are read as numbers: <1 as 0.5 and "
        ">100 as 100.5, just past the limit; ≤5 and 5+ as 5."
    )
    return Finding("converted-values", "note", message, columns=tuple(names))


def _named(units: Iterable[str]) -> str:
    return listed(unit or "none" for unit in units)
