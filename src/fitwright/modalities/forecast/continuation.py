"""The steps that follow each series, for a model to forecast."""

from dataclasses import replace

import numpy as np
import polars as pl

from fitwright.columns.input_spec import ForecastSpec
from fitwright.columns.schema import Schema
from fitwright.dataset.target import Target
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.modalities.forecast.inputs import ForecastInputs, forecast_of
from fitwright.modalities.forecast.series_table import SeriesTable
from fitwright.modalities.forecast.spacing import spoken
from fitwright.modalities.forecast.timeline import Timeline
from fitwright.modalities.forecast.windows import KNOWN_SHARE, forecast_inputs
from fitwright.phrases import listed, moment
from fitwright.recipe.data import DataOptions


def continuation(
    frame: pl.DataFrame, schema: Schema, target: Target, data: DataOptions
) -> tuple[pl.DataFrame, ForecastInputs]:
    """The steps after each series' last known target: their series and times, and their inputs."""
    forecast, table = forecast_of(schema), SeriesTable.under(frame, schema, target, data)
    timeline = table.timeline(forecast.spacing, schema.spec.size[0], forecast.horizon)
    origins = np.full(len(timeline.last_rows), -1)
    known = np.flatnonzero(~np.isnan(timeline.spread(table.y, np.nan)).all(1))
    origins[timeline.series[known]] = known
    if (origins < 0).any():
        which = table.called(int(origins.argmin()))
        raise InputError(f"There is no value of {target.names[0]!r} to go on from in {which}.")
    example, ahead = np.divmod(np.arange(len(origins) * forecast.horizon), forecast.horizon)
    steps = origins[example] + 1 + ahead
    if forecast.ahead and (absent := timeline.source[steps] < 0).any():
        raise _not_known_ahead(table, timeline, schema, steps[absent.argmax()])
    inputs = forecast_inputs(table, timeline, schema, origins, example, ahead)
    if inputs.unfamiliar:  # Blanks in the rows to come are expected.
        odd = schema.inputs(table.frame.filter(~np.isnan(table.y).all(1))).unfamiliar
        inputs = replace(inputs, unfamiliar={it: odd[it] for it in inputs.unfamiliar if it in odd})
    counts = np.searchsorted(known, origins, "right") - np.searchsorted(known, inputs.starts)
    findings = _findings(table, np.flatnonzero(counts < KNOWN_SHARE * inputs.window))
    findings += [it for it in timeline.findings if it.code == "repeated-time"]
    columns = [
        _as_written(timeline.times[steps], table, forecast),
        pl.Series("steps_ahead", ahead + 1),
    ]
    if (group := table.data.group) is not None:
        columns.insert(0, table.frame[group].gather(timeline.last_rows[example]))
    return pl.DataFrame(columns), replace(inputs, findings=(*findings, *inputs.findings))


def _findings(table: SeriesTable, short: np.ndarray) -> list[Finding]:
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


def _not_known_ahead(
    table: SeriesTable, timeline: Timeline, schema: Schema, step: int
) -> InputError:
    forecast = forecast_of(schema)
    names = ", ".join(repr(schema.used[column].name) for column in forecast.ahead)
    when = moment(timeline.times[step], forecast.spacing.unit != "number")
    return InputError(
        f"The model needs {names} for the next {spoken(forecast.spacing, forecast.horizon)}, and "
        f"{table.called(timeline.series[step])} has no row for {when}. Add a row for each of "
        "those steps, with the target left blank."
    )


def _as_written(times: np.ndarray, table: SeriesTable, forecast: ForecastSpec) -> pl.Series:
    """Dates with or without a time of day, or numbers, under the time column's name."""
    name = table.data.time_column[0]
    if forecast.spacing.unit == "number":
        return pl.Series(name, times.round(9) if (times % 1).any() else times.astype(np.int64))
    dates = pl.Series(name, np.rint(times * 1e6).astype(np.int64)).cast(pl.Datetime("us"))
    if table.zoned:
        return dates.dt.replace_time_zone("UTC")
    daily = forecast.spacing.unit != "second" or not forecast.spacing.count % 86_400
    return dates.cast(pl.Date) if daily and not (times % 86_400).any() else dates
