"""Forecasts beside what happened, for the page."""

import numpy as np

from fitwright.dataset.dataset import Dataset
from fitwright.modalities.forecast.inputs import ForecastInputs
from fitwright.modalities.gallery import PLOTS, as_lines
from fitwright.phrases import moment
from fitwright.record import Json


def spread_in_time(inputs: ForecastInputs) -> np.ndarray:
    rows = (np.arange(PLOTS) + 0.5) * len(inputs) // PLOTS
    return np.unique(inputs.example[rows.astype(int)])


def worst_windows(dataset: Dataset[ForecastInputs], predictions: np.ndarray) -> np.ndarray:
    """A few that do not overlap."""
    inputs, worst = dataset.inputs, list[int]()
    misses = np.bincount(
        inputs.example, np.square(dataset.y - predictions).sum(1), len(inputs.starts)
    )
    while len(worst) < PLOTS // 2 and misses.max() > 0:
        worst.append(int(misses.argmax()))
        misses[np.abs(inputs.starts - inputs.starts[worst[-1]]) < 2 * inputs.forecast.horizon] = 0
    return np.array(worst)


def plots(
    dataset: Dataset[ForecastInputs], windows: np.ndarray, predictions: np.ndarray | None = None
) -> list[Json]:
    """Of the first target. Step 0 is the last that the forecast saw."""
    inputs, forecast, items = dataset.inputs, dataset.inputs.forecast, []
    assert dataset.times is not None
    for example in windows:
        rows, start = np.flatnonzero(inputs.example == example), inputs.starts[example]
        actual = inputs.steps.numbers[
            start : start + inputs.window + forecast.horizon, forecast.targets[0]
        ]
        lines = as_lines({"actual": actual}, 1 - inputs.window)
        if predictions is not None:
            ahead = np.full(forecast.horizon, np.nan)
            ahead[inputs.place[rows]] = predictions[rows, 0]
            lines += as_lines({"forecast": ahead})
        caption = f"After {moment(dataset.times[rows[0]], forecast.spacing.unit != 'number')}"
        name = f"series {inputs.names[example]}" if inputs.names[example] else ""
        items.append({"caption": caption, "name": name, "lines": lines})
    return items
