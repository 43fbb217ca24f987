"""Cutting series into windows. A row is one forecast: a window, and a step ahead of it."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fitwright.data.dataset import Dataset
from fitwright.data.inputs import Inputs, Sequences
from fitwright.data.roles import Roles, read_roles
from fitwright.data.schema import Schema
from fitwright.data.signals.series_table import Table
from fitwright.data.signals.spacing import seconds_in
from fitwright.data.signals.timeline import Timeline
from fitwright.data.target import Target
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.form import Spacing
from fitwright.recipe.data import DataOptions

MOST_FORECASTS = 1_200_000  # Neighbouring windows are near-copies, so past this a share is enough.
KNOWN_SHARE = 0.25  # Of a window's targets, for it to be learnt from or scored.


@dataclass(frozen=True)
class Windows:
    table: Table
    timeline: Timeline
    window: int
    origins: np.ndarray  # The last step of each window.
    example: np.ndarray  # For each row.
    ahead: np.ndarray  # From 0.
    roles: Roles
    findings: list[Finding]

    @classmethod
    def of(cls, table: Table, spacing: Spacing, window: int, horizon: int) -> "Windows":
        """Every window with enough of a past, and each step ahead of it that has its target."""
        timeline, plain = table.timeline(spacing, window, horizon), {"group": None}
        usable, findings = read_roles(
            table.frame, table.spellings, table.target, table.data.model_copy(update=plain)
        )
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
        due = origins[example] + 1 + ahead
        times = {"times": timeline.times[origins[example]], "due": timeline.times[due]}
        roles = replace(usable.take(place[due]), **times)
        return cls(table, timeline, window, origins, example, ahead, roles, findings)

    def dataset(self, schema: Schema, rows: np.ndarray, until: float = np.inf) -> Dataset:
        """Of these rows. Steps later than `until` are not in it."""
        used, example = np.unique(self.example[rows], return_inverse=True)
        sequences = spans_of(self.table, self.timeline, schema, self.origins[used], until)
        sequences = replace(sequences, example=example, place=self.ahead[rows])
        return Dataset(
            schema, self.table.target, Inputs.of(sequences), **vars(self.roles.take(rows))
        )


def labelled_windows(
    frame: pl.DataFrame, schema: Schema, target: Target, data: DataOptions, since: float = -np.inf
) -> Dataset:
    """Every forecast that new rows can score, from the time `since` on."""
    assert schema.form and schema.form.outlook
    outlook, table = schema.form.outlook, Table.under(frame, schema, target, data)
    windows = Windows.of(table, outlook.spacing, schema.form.size[0], outlook.horizon)
    assert windows.roles.times is not None
    since -= (seconds_in(outlook.spacing) or outlook.spacing.count) / 2  # Real times may jitter.
    if not len(rows := np.flatnonzero(windows.roles.times >= since)):
        raise InputError("No test row has enough of a past to be forecast.")
    dataset = windows.dataset(schema, rows)
    return replace(dataset, findings=tuple(windows.findings))


def spans_of(
    table: Table, timeline: Timeline, schema: Schema, origins: np.ndarray, until: float = np.inf
) -> Sequences:
    assert schema.form and schema.form.outlook
    (window,), outlook = schema.form.size, schema.form.outlook
    steps = timeline.steps(schema.inputs(table.frame), outlook, until)
    # Blank targets and new dates are what a forecast is about, and no news.
    expected = {*table.target.names, *table.data.time_column}
    odd = {name: count for name, count in steps.unfamiliar.items() if name not in expected}
    names = table.names
    return Sequences(
        form=schema.form,
        steps=replace(steps, unfamiliar=odd),
        starts=origins + 1 - window,
        lengths=np.full(len(origins), window),
        names=None if names is None else names[timeline.series[origins]],
        example=np.arange(len(origins)),
    )
