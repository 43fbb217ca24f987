"""Recognising a table whose rows are windows of a series, with a column for each step."""

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.modalities.sequence.recordings import Recordings, find_recordings

_FEWEST_STEPS = 5
_SAMPLE_ROWS, _FEWEST_VALUES = 200, 25
_ALIKE = 0.5  # The most that two steps' quantiles differ, as a share of their spread.
_IN_ORDER, _CLEARLY_NEARER = 0.6, 0.9
_ROWS_TRIED, _MOST_MISSES, _OPENING = 8, 3, 4


def recordings_of_rows(numbers: np.ndarray, y: np.ndarray) -> Recordings | None:
    """None unless most rows overlap another. An ordinary table is ruled out by a sample."""
    if numbers.shape[1] < _FEWEST_STEPS:
        return None
    sample = numbers[np.random.default_rng(0).choice(len(numbers), _SAMPLE_ROWS)]
    columns = _step_columns(np.nan_to_num(sample))
    windows = numbers[:, columns]
    if windows.shape[1] < _FEWEST_STEPS or not _openings_recur(windows, sample[:, columns]):
        return None
    found = _recordings(windows)
    if found is None or 2 * found.recording.max() >= len(windows):
        return None
    return _recordings(windows[:, ::-1]) if _newest_first(found, windows, y) else found


def _recordings(windows: np.ndarray) -> Recordings | None:
    steps = TableInputs.of_numbers(windows.reshape(-1, 1))
    return find_recordings(steps, np.full(len(windows), windows.shape[1]))


def _newest_first(found: Recordings, windows: np.ndarray, y: np.ndarray) -> bool:
    """As in `lag1, lag2, ...`. The order of the rows tells, or else a target near the first."""
    moves = np.sign(np.diff(found.first))
    if abs(moves.mean()) > _IN_ORDER:
        return bool(moves.mean() < 0)
    if y.dtype.kind != "f":
        return False
    from_first, from_last = (np.std(y[:, 0] - np.nan_to_num(windows[:, it])) for it in (0, -1))
    return bool(from_first < _CLEARLY_NEARER * from_last)


def _step_columns(sample: np.ndarray) -> slice:
    """The longest run of neighbouring columns that have many values, and are spread alike."""
    ordered = np.sort(sample, axis=0)
    quantiles = ordered[[len(sample) // 10, len(sample) // 2, -len(sample) // 10]]
    is_varied = np.count_nonzero(ordered[1:] != ordered[:-1], axis=0) >= _FEWEST_VALUES
    is_alike = np.abs(np.diff(quantiles)).max(0) <= _ALIKE * np.ptp(quantiles, axis=0)[1:]
    breaks = 1 + np.flatnonzero(~(is_alike & is_varied[1:] & is_varied[:-1]))
    edges = np.concatenate([[0], breaks, [sample.shape[1]]])
    longest = np.diff(edges).argmax()
    return slice(edges[longest], edges[longest + 1])


def _openings_recur(windows: np.ndarray, sample: np.ndarray) -> bool:
    """Whether most of a few rows begin with steps that another row holds further on."""
    misses = 0
    for opening in sample[:_ROWS_TRIED, :_OPENING]:
        rows, places = np.nonzero(windows[:, 1 : 1 - _OPENING] == opening[0])
        met = windows[rows[:, None], 1 + places[:, None] + np.arange(_OPENING)]
        misses += int(np.ptp(opening) == 0 or not (met == opening).all(1).any())
        if misses > _MOST_MISSES:
            return False
    return True
