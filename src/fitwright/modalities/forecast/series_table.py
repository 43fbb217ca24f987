"""A table of series, with the columns that place its rows in time."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fitwright.columns.cells import parse_times
from fitwright.columns.input_spec import Spacing
from fitwright.columns.schema import Schema
from fitwright.columns.spelling import Spelling, infer_spellings
from fitwright.dataset.roles import numbered
from fitwright.dataset.target import Target
from fitwright.errors import InputError
from fitwright.features.calendar import DAY
from fitwright.modalities.forecast.spacing import seconds_in
from fitwright.modalities.forecast.timeline import Timeline
from fitwright.recipe.data import DataOptions

_ZONE = r"(:\d\d(?:[.,]\d+)?) ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)\s*$"
_NEARLY_A_DAY = 0.95 * DAY


@dataclass(frozen=True)
class SeriesTable:
    frame: pl.DataFrame
    spellings: Mapping[str, Spelling]
    target: Target
    data: DataOptions
    times: np.ndarray
    series: np.ndarray  # From 0.
    y: np.ndarray
    zoned: bool  # Its times came with a zone, and are now in UTC.

    @classmethod
    def of(
        cls,
        frame: pl.DataFrame,
        spellings: Mapping[str, Spelling],
        target: Target,
        data: DataOptions,
        step: float | None = None,
    ) -> "SeriesTable":
        """With a `step` of a day or more, in seconds, zoned times are read on their own clock."""
        times, series = parse_times(frame, spellings, data.time_column), np.zeros(frame.height, int)
        if np.isnan(times).all():
            raise InputError(f"No row has a time in {data.time_column[0]!r}.")
        if data.group is not None:
            series = np.unique(numbered(frame, spellings, data.group), return_inverse=True)[1]
        if (local := _on_local_clock(frame[data.time_column[0]])) is not None:
            gaps = np.diff(times[np.lexsort((times, series))])
            if (step or np.median(np.append(gaps[gaps > 0], DAY))) > _NEARLY_A_DAY:
                return cls.of(frame.with_columns(local), spellings, target, data)
        y = target.values(frame)
        return cls(frame, spellings, target, data, times, series, y, local is not None)

    @classmethod
    def under(
        cls, frame: pl.DataFrame, schema: Schema, target: Target, data: DataOptions
    ) -> "SeriesTable":
        """New rows, read as the training rows were."""
        data = schema.resolved(data, frame.columns)
        frame = schema.matched(
            frame, [*data.time_column, *filter(None, [data.group]), *target.names]
        )
        weight = data.weight if data.weight in frame.columns else None
        spellings = dict(schema.spellings)
        if weight and weight not in spellings:  # Training did not have it.
            spellings |= infer_spellings(frame[[weight]], DataOptions(weight=weight))
        step = seconds_in(schema.spec.forecast.spacing) if schema.spec.forecast else None
        return cls.of(frame, spellings, target, data.model_copy(update={"weight": weight}), step)

    def timeline(self, spacing: Spacing, window: int, horizon: int) -> Timeline:
        column = self.data.time_column[0]
        return Timeline.of(self.times, self.series, self.y[:, 0], spacing, window, horizon, column)

    @cached_property
    def names(self) -> np.ndarray:
        """Of each series."""
        if self.data.group is None:
            return np.array([""])
        firsts = np.unique(self.series, return_index=True)[1]
        return self.frame[self.data.group].gather(firsts).cast(pl.String).to_numpy()

    def called(self, series: int) -> str:
        return "the data" if self.data.group is None else f"the series {self.names[series]!r}"


def _on_local_clock(cells: pl.Series) -> pl.Series | None:
    """Zoned times as their own clocks read. None if they have no zone."""
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        return cells.dt.replace_time_zone(None)
    if cells.dtype == pl.String and cells.str.contains(_ZONE).any():
        return cells.str.replace(_ZONE, "$1")
    return None
