"""Sequences, windows and images as a table's rows, for the models that take nothing else."""

import numpy as np

from fitwright.data.calendar import calendar_waves
from fitwright.data.inputs import Images, Inputs, Sequences

COLUMNS = 200  # About as many as a summary has.
_COUNTED_LEVELS = 8
_POSITIONS_AT_ONCE = 500_000
_NEIGHBOURS = np.array([0, -1, 1, -2, 2, -4, 4, -8, 8, -16, 16])
_RECENT = np.array([0, 1, 3, 7])  # Steps before a window's last, at which other columns are read.


def summarise(inputs: Inputs) -> Inputs:
    """The categories stay those of the schema."""
    signals = inputs.signals
    if signals is None:
        return inputs
    cells = 0 if inputs.examples is not None else signals.form.positions * len(inputs)
    if cells > _POSITIONS_AT_ONCE and (half := len(inputs) // 2):
        return Inputs.joined(
            [summarise(inputs.take(it)) for it in (slice(half), slice(half, None))]
        )
    if isinstance(signals, Images):
        return Inputs(_coarse(signals), inputs.codes, {})
    if signals.form.outlook:
        return _of_forecasts(signals)
    numbers = _of_sequences(signals) if signals.place is None else _of_steps(signals)
    return Inputs(numbers, signals.steps.codes[signals.answered], {})


def _coarse(images: Images) -> np.ndarray:
    """The mean of each square of pixels."""
    pixels = images.pixels[images.example]
    side = int(np.ceil(np.sqrt(pixels[0].size / COLUMNS)))
    for axis in (1, 2):
        pixels = np.add.reduceat(pixels, np.arange(0, pixels.shape[axis], side), axis, np.float32)
    return pixels.reshape(len(pixels), -1).astype(np.float64)


def _of_sequences(sequences: Sequences) -> np.ndarray:
    """Each channel's mean over equal stretches, and its spread, range and pace; and the length."""
    starts, lengths = sequences.starts[sequences.example], sequences.lengths[sequences.example]
    firsts = np.cumsum(lengths) - lengths
    steps = sequences.steps.take(np.repeat(starts - firsts, lengths) + np.arange(lengths.sum()))
    levels = steps.codes[..., None] == np.arange(1, _COUNTED_LEVELS + 1)
    values = np.hstack([steps.numbers, levels.reshape(len(steps), -1)])
    count = int(np.clip(COLUMNS // values.shape[1] - 5, 1, sequences.form.size[0]))

    def means(cells: np.ndarray, edges: np.ndarray) -> np.ndarray:
        known = np.add.reduceat(~np.isnan(cells), edges, dtype=np.float64)
        return np.add.reduceat(np.nan_to_num(cells), edges) / np.where(known, known, np.nan)

    edges = firsts[:, None] + lengths[:, None] * np.arange(count) // count
    mean, moves = means(values, firsts), np.abs(np.diff(values, axis=0, prepend=np.nan))
    moves[firsts] = np.nan
    parts = [
        means(values, edges.ravel()).reshape(len(starts), -1),
        mean,
        np.sqrt(means(np.square(values - np.repeat(mean, lengths, 0)), firsts)),
        np.fmin.reduceat(values, firsts),
        np.fmax.reduceat(values, firsts),
        means(moves, firsts),
        lengths[:, None],
    ]
    return np.hstack(parts)


def _of_steps(sequences: Sequences) -> np.ndarray:
    """Each step with its neighbours on both sides, and its place."""
    assert sequences.place is not None
    starts, lengths = sequences.starts[sequences.example], sequences.lengths[sequences.example]
    numbers = sequences.steps.numbers
    offsets = _NEIGHBOURS[: max(1, COLUMNS // max(1, numbers.shape[1]))]
    near = starts[:, None] + np.clip(sequences.place[:, None] + offsets, 0, lengths[:, None] - 1)
    return np.column_stack([numbers[near].reshape(len(near), -1), sequences.place])


def target_windows(sequences: Sequences) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows' windows: their numbers, their targets [windows, steps, targets], and each row's.

    A blank takes the last value before it, or else the first after it.
    """
    assert sequences.form.outlook
    used, own = np.unique(sequences.example, return_inverse=True)
    places = sequences.starts[used, None] + np.arange(sequences.form.size[0])
    values = sequences.steps.numbers[places[..., None], sequences.form.outlook.targets]
    known = ~np.isnan(values)
    steps = np.where(known, np.arange(places.shape[1])[:, None], known.argmax(1)[:, None])
    return used, np.take_along_axis(values, np.maximum.accumulate(steps, 1), 1), own


def seasonal(windows: np.ndarray, own: np.ndarray, ahead: np.ndarray, season: int) -> np.ndarray:
    """For each row, the latest value at the same point of the season."""
    return windows[own, ahead % season - season]


def of_windows(sequences: Sequences, used: np.ndarray, windows: np.ndarray) -> Inputs:
    """A row for each window: its targets, the other columns lately, and all that is known ahead."""
    assert sequences.form.outlook
    outlook, steps, (window,) = sequences.form.outlook, sequences.steps, sequences.form.size
    last = sequences.starts[used] + window - 1
    coming = last[:, None] + np.arange(1, outlook.horizon + 1)
    known = [column for column in outlook.ahead if column < steps.numbers.shape[1]]
    named = [column - steps.numbers.shape[1] for column in outlook.ahead if column not in known]
    levels = steps.codes[coming[..., None], named][..., None] == np.arange(1, _COUNTED_LEVELS + 1)
    parts = [windows, _lately(sequences, last), steps.numbers[coming[..., None], known], levels]
    numbers = [part.reshape(len(used), -1) for part in parts] + _calendar(sequences, last + 1)
    return Inputs(np.hstack(numbers), steps.codes[last], {})


def _of_forecasts(sequences: Sequences) -> Inputs:
    assert sequences.form.outlook and sequences.place is not None
    outlook, steps, due = sequences.form.outlook, sequences.steps, sequences.answered
    used, windows, own = target_windows(sequences)
    window, width = windows.shape[1], steps.numbers.shape[1]
    last = sequences.starts[used] + window - 1
    lags = np.unique(np.geomspace(1, window, 8).round().astype(int))
    shared = [windows[:, -lags], windows.mean(1), windows.std(1), _lately(sequences, last)[:, ::2]]
    parts = [
        np.hstack([part.reshape(len(used), -1) for part in shared])[own],
        seasonal(windows, own, sequences.place, min(outlook.season or 1, window)),
        steps.numbers[due[:, None], [column for column in outlook.ahead if column < width]],
        sequences.place[:, None],
    ]
    is_ahead = np.isin(width + np.arange(steps.codes.shape[1]), outlook.ahead)
    codes = np.where(is_ahead, steps.codes[due], steps.codes[last[own]])
    return Inputs(np.hstack(parts + _calendar(sequences, due)), codes, {})


def _lately(sequences: Sequences, last: np.ndarray) -> np.ndarray:
    assert sequences.form.outlook
    outlook, numbers = sequences.form.outlook, sequences.steps.numbers
    others = [at for at in range(numbers.shape[1]) if at not in (*outlook.targets, outlook.clock)]
    return numbers[last[:, None] - _RECENT[sequences.form.size[0] > _RECENT]][..., others]


def _calendar(sequences: Sequences, steps: np.ndarray) -> list[np.ndarray]:
    assert sequences.form.outlook
    outlook = sequences.form.outlook
    if outlook.clock is None:
        return []
    waves = calendar_waves(sequences.steps.numbers[steps, outlook.clock, None], np)
    return [waves[:, np.isin(np.arange(waves.shape[1]) // 2, outlook.periods)]]
