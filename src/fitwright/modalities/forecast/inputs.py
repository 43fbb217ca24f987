"""Parsed windows of a series, and their summary as a table."""

from dataclasses import dataclass

import numpy as np

from fitwright.columns.input_spec import ForecastSpec
from fitwright.columns.inputs import Places, TableInputs
from fitwright.columns.schema import Schema
from fitwright.features.calendar import calendar_waves
from fitwright.modalities.steps import COUNTED_LEVELS, StepInputs

_RECENT = np.array([0, 1, 3, 7])  # Steps before a window's last, at which other columns are read.


def forecast_of(schema: Schema) -> ForecastSpec:
    assert schema.spec.forecast is not None
    return schema.spec.forecast


@dataclass(frozen=True, kw_only=True)
class ForecastInputs(StepInputs):
    """A row is one forecast: a window, and as its place a step ahead of it."""

    forecast: ForecastSpec
    window: int

    @property
    def own_step(self) -> np.ndarray:
        return self.starts[self.example] + self.window + self.place

    @property
    def places(self) -> Places | None:
        shape = len(self.starts), self.forecast.horizon
        return None if self.is_row_by_row else Places(self.example, self.place, shape)

    @property
    def independent_count(self) -> int:
        return self.example_count // self.window

    def as_table(self) -> TableInputs:
        forecast, steps, own_step = self.forecast, self.steps, self.own_step
        used, windows, own = target_windows(self)
        window, width = self.window, steps.numbers.shape[1]
        last = self.starts[used] + window - 1
        lags = np.unique(np.geomspace(1, window, 8).round().astype(int))
        shared = [windows[:, -lags], windows.mean(1), windows.std(1), _lately(self, last)[:, ::2]]
        parts = [
            np.hstack([part.reshape(len(used), -1) for part in shared])[own],
            same_season(windows, own, self.place, min(forecast.season or 1, window)),
            steps.numbers[own_step[:, None], [it for it in forecast.ahead if it < width]],
            self.place[:, None],
        ]
        is_ahead = np.isin(width + np.arange(steps.codes.shape[1]), forecast.ahead)
        codes = np.where(is_ahead, steps.codes[own_step], steps.codes[last[own]])
        return TableInputs(np.hstack(parts + _calendar(self, own_step)), codes)

    def identity(self) -> list[np.ndarray]:
        """The categories of the step that is forecast. With its time and value they identify it."""
        return list(self.steps.codes[self.own_step].T)


def target_windows(inputs: ForecastInputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The windows that the rows use, their targets [windows, steps, targets], and each row's one.

    A blank takes the last value before it, or else the first after it.
    """
    used, own = np.unique(inputs.example, return_inverse=True)
    places = inputs.starts[used, None] + np.arange(inputs.window)
    values = inputs.steps.numbers[places[..., None], inputs.forecast.targets]
    known = ~np.isnan(values)
    steps = np.where(known, np.arange(places.shape[1])[:, None], known.argmax(1)[:, None])
    return used, np.take_along_axis(values, np.maximum.accumulate(steps, 1), 1), own


def same_season(windows: np.ndarray, own: np.ndarray, ahead: np.ndarray, season: int) -> np.ndarray:
    """For each row, the latest value at the same point of the season."""
    return windows[own, ahead % season - season]


def of_windows(inputs: ForecastInputs, used: np.ndarray, windows: np.ndarray) -> TableInputs:
    """A row for each window: its targets, the other columns lately, and all that is known ahead."""
    forecast, steps, window = inputs.forecast, inputs.steps, inputs.window
    last = inputs.starts[used] + window - 1
    coming = last[:, None] + np.arange(1, forecast.horizon + 1)
    known = [column for column in forecast.ahead if column < steps.numbers.shape[1]]
    named = [column - steps.numbers.shape[1] for column in forecast.ahead if column not in known]
    levels = steps.codes[coming[..., None], named][..., None] == np.arange(1, COUNTED_LEVELS + 1)
    parts = [windows, _lately(inputs, last), steps.numbers[coming[..., None], known], levels]
    numbers = [part.reshape(len(used), -1) for part in parts] + _calendar(inputs, last + 1)
    return TableInputs(np.hstack(numbers), steps.codes[last])


def _lately(inputs: ForecastInputs, last: np.ndarray) -> np.ndarray:
    forecast, numbers = inputs.forecast, inputs.steps.numbers
    others = [at for at in range(numbers.shape[1]) if at not in (*forecast.targets, forecast.clock)]
    return numbers[last[:, None] - _RECENT[inputs.window > _RECENT]][..., others]


def _calendar(inputs: ForecastInputs, steps: np.ndarray) -> list[np.ndarray]:
    forecast = inputs.forecast
    if forecast.clock is None:
        return []
    waves = calendar_waves(inputs.steps.numbers[steps, forecast.clock, None], np)
    return [waves[:, np.isin(np.arange(waves.shape[1]) // 2, forecast.periods)]]
