"""Recognising rows that plainly form one series in time."""

from dataclasses import dataclass

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.columns.schema import Schema

FEWEST_ROWS = 30
_STRETCH = 5_000  # Rows enough to show how a column moves.
_PERSISTENT = 0.7  # Correlation between neighbouring rows.


@dataclass(frozen=True)
class DetectedSeries:
    times: np.ndarray
    column: str | None  # None where only the order of the rows tells the time.
    evidence: str


def find_series(schema: Schema, inputs: TableInputs, y: np.ndarray) -> DetectedSeries | None:
    if len(y) < FEWEST_ROWS:
        return None
    dates = date_columns(schema, inputs)
    for name, times in dates.items():
        if _is_evenly_spaced(times):
            return DetectedSeries(times, name, f"there is one row for each evenly spaced {name!r}")
    for name, times in dates.items():
        order = np.argsort(times, kind="stable")[:_STRETCH]
        alone = len(np.unique(times[order])) > 0.9 * len(order)
        if target_drifts(y[order]) and (alone or _inputs_wander(schema, inputs, order)):
            return DetectedSeries(
                times, name, f"in the order of {name!r}, each row follows from the last"
            )
    start = np.arange(min(len(y), _STRETCH))
    if target_drifts(y[start]) and _inputs_wander(schema, inputs, start):
        evidence = "the target and most inputs move only a little from each row to the next"
        return DetectedSeries(np.arange(len(y), dtype=np.float64), None, evidence)
    return None


def date_columns(schema: Schema, inputs: TableInputs) -> dict[str, np.ndarray]:
    """The used columns that give every row a date."""
    return {
        column.name: inputs.numbers[:, slot]
        for slot, column in schema.dates.items()
        if not np.isnan(inputs.numbers[:, slot]).any()
    }


def target_drifts(y: np.ndarray) -> bool:
    """Whether each target is near the last, and not because the rows are sorted by it."""
    if y.dtype.kind == "f":
        return any(wanders(column) for column in y.T)
    shares = np.unique(y, return_counts=True)[1] / len(y)
    changes = np.count_nonzero(np.diff(y))
    by_chance = len(y) * (1 - shares @ shares)
    # Files that are sorted by class and then joined pass through the classes once each.
    return bool(3 * len(shares) <= changes < (1 - _PERSISTENT) * by_chance)


def wanders(values: np.ndarray) -> bool:
    """Whether values move as a series does: in small steps, up and down, that add up.

    A sorted column never steps back. Noise about a sorted column's trend does not add up over two
    steps. Blocks of near-copies stand still and then leap.
    """
    values = values[~np.isnan(values)]
    if len(values) < FEWEST_ROWS:
        return False
    low, high = np.sort(values)[[len(values) // 50, -1 - len(values) // 50]]
    if not low < high:
        return False
    values = (np.clip(values, low, high) - low) / (high - low)
    steps = np.diff(values)
    mean_square = np.square(steps).mean()
    if mean_square > 2 * (1 - _PERSISTENT) * values.var():
        return False
    usual, over_two = _usual_size(steps), _usual_size(values[2:] - values[:-2])
    return bool(
        min((steps > 0).mean(), (steps < 0).mean()) > 0.15
        and over_two > 1.22 * usual
        and usual > 0.12 * np.sqrt(mean_square)
    )


def _usual_size(steps: np.ndarray) -> float:
    return float(np.sort(np.abs(steps))[: int(0.7 * len(steps))].mean())


def _inputs_wander(schema: Schema, inputs: TableInputs, rows: np.ndarray) -> bool:
    """Whether at least half of the measurements wander. Flags and counters have no say."""
    votes = []
    for slot, column in enumerate(schema.numbers[:100]):
        values = inputs.numbers[rows, slot]
        values = values[~np.isnan(values) & (values != column.missing_code)]
        steps = np.diff(values)
        is_counter = min((steps > 0).sum(), (steps < 0).sum()) < 0.05 * len(rows)
        if column.kind != "date" and not is_counter and len(np.unique(values)) > 10:
            votes.append(wanders(values))
    return bool(votes) and 2 * sum(votes) >= len(votes)


def _is_evenly_spaced(times: np.ndarray) -> bool:
    """Allows for months of unequal length, weekends, a few gaps and a repeated hour."""
    gaps = np.diff(np.sort(times))
    usual = np.median(gaps)
    even = np.abs(gaps - usual) <= 0.12 * usual
    return bool(usual > 0 and even.mean() >= 0.75 and (gaps == 0).mean() <= 0.02)
