"""The steps that follow each series, as questions for a model."""

from dataclasses import replace

import numpy as np
import polars as pl

from fitwright.data.inputs import Inputs
from fitwright.data.phrases import listed, moment
from fitwright.data.schema import Schema
from fitwright.data.signals.series_table import Table
from fitwright.data.signals.spacing import spoken
from fitwright.data.signals.timeline import Timeline
from fitwright.data.signals.windows import KNOWN_SHARE, spans_of
from fitwright.data.target import Target
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.form import Outlook
from fitwright.recipe.data import DataOptions


def continuation(
    frame: pl.DataFrame, schema: Schema, target: Target, data: DataOptions
) -> tuple[pl.DataFrame, Inputs]:
    """The steps after each series' last known target: their series and times, and their inputs."""
    assert schema.form and schema.form.outlook
    outlook, table = schema.form.outlook, Table.under(frame, schema, target, data)
    timeline = table.timeline(outlook.spacing, schema.form.size[0], outlook.horizon)
    origins = np.full(len(timeline.last_rows), -1)
    known = np.flatnonzero(~np.isnan(timeline.spread(table.y, np.nan)).all(1))
    origins[timeline.series[known]] = known
    if (origins < 0).any():
        which = table.called(int(origins.argmin()))
        raise InputError(f"There is no value of {target.names[0]!r} to go on from in {which}.")
    example, ahead = np.divmod(np.arange(len(origins) * outlook.horizon), outlook.horizon)
    due = origins[example] + 1 + ahead
    if outlook.ahead and (absent := timeline.source[due] < 0).any():
        raise _not_known_ahead(table, timeline, schema, due[absent.argmax()])
    sequences = spans_of(table, timeline, schema, origins)
    if sequences.steps.unfamiliar:  # Blanks in the rows to come are no news.
        odd = schema.inputs(table.frame.filter(~np.isnan(table.y).all(1))).unfamiliar
        odd = {name: odd[name] for name in sequences.steps.unfamiliar if name in odd}
        sequences = replace(sequences, steps=replace(sequences.steps, unfamiliar=odd))
    counts = np.searchsorted(known, origins, "right") - np.searchsorted(known, sequences.starts)
    findings = _findings(table, np.flatnonzero(counts < KNOWN_SHARE * schema.form.positions))
    findings += [it for it in timeline.findings if it.code == "repeated-time"]
    sequences = replace(sequences, example=example, place=ahead, findings=tuple(findings))
    columns = [
        _as_written(timeline.times[due], table, outlook),
        pl.Series("steps_ahead", ahead + 1),
    ]
    if (group := table.data.group) is not None:
        columns.insert(0, table.frame[group].gather(timeline.last_rows[example]))
    return pl.DataFrame(columns), Inputs.of(sequences)


def _findings(table: Table, short: np.ndarray) -> list[Finding]:
    findings, columns = [], table.data.time_column
    if count := int(np.isnan(table.times).sum()):
        message = (
            f"Left out for a blank or unreadable time: {count:,} of {len(table.times):,} rows."
        )
        findings.append(Finding("blank-time", "warning", message, columns=columns))
    if len(short):
        message = (
            f"The last window is mostly blank in {listed(map(table.called, short), 3)}. The model "
            "was not tested on so little of a past."
        )
        fix = "Give more of the latest rows, and look for a mistyped time."
        findings.append(Finding("short-past", "warning", message, fix, columns))
    return findings


def _not_known_ahead(table: Table, timeline: Timeline, schema: Schema, step: int) -> InputError:
    assert schema.form and schema.form.outlook
    outlook = schema.form.outlook
    names = ", ".join(repr(schema.used[column].name) for column in outlook.ahead)
    when = moment(timeline.times[step], outlook.spacing.unit != "number")
    return InputError(
        f"The model needs {names} for the next {spoken(outlook.spacing, outlook.horizon)}, and "
        f"{table.called(timeline.series[step])} has no row for {when}. Add a row for each of "
        "those steps, with the target left blank."
    )


def _as_written(times: np.ndarray, table: Table, outlook: Outlook) -> pl.Series:
    """Dates with or without a time of day, or numbers, under the time column's name."""
    name = table.data.time_column[0]
    if outlook.spacing.unit == "number":
        return pl.Series(name, times.round(9) if (times % 1).any() else times.astype(np.int64))
    dates = pl.Series(name, np.rint(times * 1e6).astype(np.int64)).cast(pl.Datetime("us"))
    if table.zoned:
        return dates.dt.replace_time_zone("UTC")
    daily = outlook.spacing.unit != "second" or not outlook.spacing.count % 86_400
    return dates.cast(pl.Date) if daily and not (times % 86_400).any() else dates
