"""Cutting series into windows. A row is one forecast: a window, and a step ahead of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fitwright.data.cells import parse_times
from fitwright.data.dataset import Dataset
from fitwright.data.inputs import Inputs, Sequences
from fitwright.data.roles import Roles, numbered, read_roles
from fitwright.data.schema import Schema
from fitwright.data.signals.spacing import spoken
from fitwright.data.signals.timeline import Timeline
from fitwright.data.spelling import Spelling
from fitwright.data.target import Target
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.form import Outlook, Spacing
from fitwright.recipe.data import DataOptions

MOST_FORECASTS = 1_200_000  # Neighbouring windows are near-copies, so past this a share is enough.
KNOWN_SHARE = 0.25  # Of a window's targets, for it to be learnt from or scored.


@dataclass(frozen=True)
class Table:
    """A table of series, with the columns that place its rows."""

    frame: pl.DataFrame
    spellings: Mapping[str, Spelling]
    target: Target
    data: DataOptions
    times: np.ndarray
    series: np.ndarray  # From 0.
    y: np.ndarray

    @classmethod
    def of(
        cls,
        frame: pl.DataFrame,
        spellings: Mapping[str, Spelling],
        target: Target,
        data: DataOptions,
    ) -> "Table":
        times, series = parse_times(frame, spellings, data.time_column), np.zeros(frame.height, int)
        if np.isnan(times).all():
            raise InputError(f"No row has a time in {data.time_column[0]!r}.")
        if data.group is not None:
            series = np.unique(numbered(frame, spellings, data.group), return_inverse=True)[1]
        return cls(frame, spellings, target, data, times, series, target.values(frame))

    @classmethod
    def under(
        cls, frame: pl.DataFrame, schema: Schema, target: Target, data: DataOptions
    ) -> "Table":
        """New rows, read as the training rows were."""
        data = schema.resolved(data)
        frame = schema.matched(
            frame, [*data.time_column, *filter(None, [data.group]), *target.names]
        )
        weight = data.weight if data.weight in frame.columns else None
        spellings = {column.name: column.spelling for column in schema.columns}
        return cls.of(frame, spellings, target, data.model_copy(update={"weight": weight}))

    def timeline(self, spacing: Spacing, window: int, horizon: int) -> Timeline:
        column = self.data.time_column[0]
        return Timeline.of(
            self.times, self.series, self.y[:, 0], spacing, (window, horizon), column
        )

    def names(self, timeline: Timeline) -> np.ndarray | None:
        """Of each series."""
        if self.data.group is None:
            return None
        return self.frame[self.data.group].gather(timeline.last_rows).cast(pl.String).to_numpy()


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
        sequences = _spans(self.table, self.timeline, schema, self.origins[used], until)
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
    dataset = windows.dataset(schema, np.flatnonzero(windows.roles.times >= since))
    return replace(dataset, findings=tuple(windows.findings))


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
        names = table.names(timeline)
        which = "The data" if names is None else f"The series {names[origins.argmin()]!r}"
        raise InputError(f"{which} has no value of {target.names[0]!r} to go on from.")
    example, ahead = np.divmod(np.arange(len(origins) * outlook.horizon), outlook.horizon)
    due = origins[example] + 1 + ahead
    _require_known_ahead(timeline.source[due] >= 0, schema, outlook)
    sequences = replace(_spans(table, timeline, schema, origins), example=example, place=ahead)
    columns = [
        _as_written(timeline.times[due], table, outlook),
        pl.Series("steps_ahead", ahead + 1),
    ]
    if (group := table.data.group) is not None:
        columns.insert(0, table.frame[group].gather(timeline.last_rows[example]))
    return pl.DataFrame(columns), Inputs.of(sequences)


def _spans(
    table: Table, timeline: Timeline, schema: Schema, origins: np.ndarray, until: float = np.inf
) -> Sequences:
    assert schema.form and schema.form.outlook
    (window,), outlook = schema.form.size, schema.form.outlook
    steps = timeline.steps(schema.inputs(table.frame), outlook, until)
    # Blank targets and new dates are what a forecast is about, and no news.
    expected = {*table.target.names, *table.data.time_column}
    odd = {name: count for name, count in steps.unfamiliar.items() if name not in expected}
    names = table.names(timeline)
    return Sequences(
        form=schema.form,
        steps=replace(steps, unfamiliar=odd),
        starts=origins + 1 - window,
        lengths=np.full(len(origins), window),
        names=None if names is None else names[timeline.series[origins]],
        example=np.arange(len(origins)),
    )


def _require_known_ahead(present: np.ndarray, schema: Schema, outlook: Outlook) -> None:
    if outlook.ahead and not present.all():
        names = ", ".join(repr(schema.used[column].name) for column in outlook.ahead)
        raise InputError(
            f"The model needs {names} for the next {spoken(outlook.spacing, outlook.horizon)}. "
            "Add a row for each of those steps, with the target left blank."
        )


def _as_written(times: np.ndarray, table: Table, outlook: Outlook) -> pl.Series:
    """Dates with or without a time of day, or numbers, under the time column's name."""
    name = table.data.time_column[0]
    if outlook.spacing.unit == "number":
        return pl.Series(name, times.round(9) if (times % 1).any() else times.astype(np.int64))
    dates = pl.Series(name, np.rint(times * 1e6).astype(np.int64)).cast(pl.Datetime("us"))
    daily = outlook.spacing.unit != "second" or not outlook.spacing.count % 86_400
    return dates.cast(pl.Date) if daily and not (times % 86_400).any() else dates
