"""Cutting series into windows. A row is one forecast: a window, and a step ahead of it."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fitwright.columns.input_spec import Spacing
from fitwright.columns.schema import Schema
from fitwright.dataset.dataset import Dataset
from fitwright.dataset.roles import Roles, read_roles
from fitwright.dataset.target import Target
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.modalities.forecast.inputs import ForecastInputs, forecast_of
from fitwright.modalities.forecast.series_table import SeriesTable
from fitwright.modalities.forecast.spacing import seconds_in
from fitwright.modalities.forecast.timeline import Timeline
from fitwright.recipe.data import DataOptions

MOST_FORECASTS = 1_200_000  # Neighbouring windows are near-copies, so past this a share is enough.
KNOWN_SHARE = 0.25  # Of a window's targets, for it to be learnt from or scored.


@dataclass(frozen=True)
class Windows:
    table: SeriesTable
    timeline: Timeline
    origins: np.ndarray  # The last step of each window.
    example: np.ndarray  # For each row.
    ahead: np.ndarray  # From 0.
    roles: Roles
    origin_times: np.ndarray  # For each row, when the forecast is made,
    target_times: np.ndarray  # and the time that it is for.
    findings: list[Finding]

    @classmethod
    def of(cls, table: SeriesTable, spacing: Spacing, window: int, horizon: int) -> "Windows":
        """Every window with enough of a past, and each step ahead of it that has its target."""
        timeline = table.timeline(spacing, window, horizon)
        ungrouped = table.data.model_copy(update={"group": None})
        usable, findings = read_roles(table.frame, table.spellings, table.target, ungrouped)
        place = np.full(table.frame.height, -1)
        place[usable.rows] = np.arange(len(usable.rows))
        place = timeline.spread(place, -1)
        known = np.cumsum(np.append(0, ~np.isnan(timeline.spread(table.y, np.nan)).any(1)))
        origins = np.flatnonzero(timeline.within)
        origins = origins[known[origins + 1] - known[origins + 1 - window] >= KNOWN_SHARE * window]
        findings += timeline.findings
        if (share := MOST_FORECASTS / max(len(origins) * horizon, 1)) < 1:
            origins = origins[np.random.default_rng(0).random(len(origins)) < share]
            message = (
                f"Windows that overlap are much alike, so a random {share:.0%} of them is used."
            )
            findings.append(Finding("sampled-windows", "note", message))
        example, ahead = np.nonzero(place[origins[:, None] + np.arange(1, horizon + 1)] >= 0)
        if not len(example):
            raise InputError(f"No series is long enough to fill a window of {window:,} steps.")
        steps = origins[example] + 1 + ahead
        start, end = timeline.times[origins[example]], timeline.times[steps]
        roles = replace(usable.take(place[steps]), times=start, target_time=end)
        return cls(table, timeline, origins, example, ahead, roles, start, end, findings)

    def dataset(
        self, schema: Schema, rows: np.ndarray, until: float = np.inf
    ) -> Dataset[ForecastInputs]:
        """Of these rows. Steps later than `until` are not in it."""
        used, example = np.unique(self.example[rows], return_inverse=True)
        inputs = forecast_inputs(
            self.table, self.timeline, schema, self.origins[used], example, self.ahead[rows], until
        )
        return Dataset(schema, self.table.target, inputs, **vars(self.roles.take(rows)))


def labelled_windows(
    frame: pl.DataFrame, schema: Schema, target: Target, data: DataOptions, since: float = -np.inf
) -> Dataset[ForecastInputs]:
    """Every forecast that new rows can score, from the time `since` on."""
    forecast, table = forecast_of(schema), SeriesTable.under(frame, schema, target, data)
    windows = Windows.of(table, forecast.spacing, schema.spec.size[0], forecast.horizon)
    since -= (seconds_in(forecast.spacing) or forecast.spacing.count) / 2  # Real times may jitter.
    if not len(rows := np.flatnonzero(windows.origin_times >= since)):
        raise InputError("No test row has enough of a past to be forecast.")
    return replace(windows.dataset(schema, rows), findings=tuple(windows.findings))


def forecast_inputs(
    table: SeriesTable,
    timeline: Timeline,
    schema: Schema,
    origins: np.ndarray,
    example: np.ndarray,
    ahead: np.ndarray,
    until: float = np.inf,
) -> ForecastInputs:
    window, forecast = schema.spec.positions, forecast_of(schema)
    steps = timeline.steps(schema.inputs(table.frame), forecast, until)
    # Blank targets and new dates are expected in a forecast, so they are not reported.
    expected = {*table.target.names, *table.data.time_column}
    return ForecastInputs(
        steps=steps,
        starts=origins + 1 - window,
        lengths=np.full(len(origins), window),
        names=table.names[timeline.series[origins]],
        example=example,
        place=ahead,
        forecast=forecast,
        window=window,
        unfamiliar={name: it for name, it in steps.unfamiliar.items() if name not in expected},
        findings=steps.findings,
    )
