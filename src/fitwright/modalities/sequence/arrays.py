"""Reading sequences, and labels for their steps, from arrays and lists."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fitwright.errors import InputError
from fitwright.io.frames import as_frame
from fitwright.io.memory import check_cells_fit
from fitwright.modalities.sequence.inputs import places_in
from fitwright.modalities.sequence.source import SequenceSet


def from_arrays(X: Any, lengths: Any = None) -> SequenceSet:
    """`X` is [n, time, channels], or a list of [time, channels]. It has no labels yet."""
    names = getattr(X[0], "columns", None) if isinstance(X, list | tuple) and X else None
    try:
        X = X if names is None else [frame[list(names)] for frame in X]
        parts = X if isinstance(X, np.ndarray) and X.ndim == 3 else list(map(_as_steps, X))
        padded = np.array([len(part) for part in parts])
        check_cells_fit("The data", int(padded.sum()) * parts[0].shape[1])
        steps = parts.reshape(-1, parts.shape[2]) if parts is X else np.concatenate(parts)
        if steps.dtype != np.float32:
            steps = steps.astype(
                np.float64, casting="unsafe" if steps.dtype == object else "same_kind"
            )
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, pl.exceptions.PolarsError) as error:
        raise InputError(
            "Sequences are numbers, [n, time, channels] or a list of [time, channels] with the "
            f"same channels in each ({error!s:.100})."
        ) from None
    if not steps.size or not padded.all():
        raise InputError("Each sequence needs at least one step and one channel.")
    places = places_in(padded)
    if lengths is None:  # Steps at the end that are NaN throughout are padding.
        filled = np.where(np.isnan(steps).all(1), 0, places + 1)
        lengths = np.maximum.reduceat(filled, np.cumsum(padded) - padded).clip(1)
    lengths = _checked_lengths(np.asarray(lengths), padded)
    if (lengths < padded).any():
        steps = steps[places < np.repeat(lengths, padded)]
    frame = pl.DataFrame({"sequence": np.arange(len(lengths)) + 1})
    table = as_frame(steps)
    table.columns = table.columns if names is None else as_frame(X[0]).columns
    return SequenceSet(frame, table, lengths, None)


def _as_steps(sequence: Any) -> np.ndarray:
    steps = np.asarray(sequence)
    if steps.ndim not in (1, 2):
        raise ValueError(f"one has shape {steps.shape}")
    return steps[:, None] if steps.ndim == 1 else steps


def _checked_lengths(lengths: np.ndarray, padded: np.ndarray) -> np.ndarray:
    whole = lengths.dtype.kind in "iuf" and lengths.size == len(padded) and (lengths % 1 == 0).all()
    if not whole or ((lengths.ravel() < 1) | (lengths.ravel() > padded)).any():
        raise InputError(
            f"`lengths` holds a whole number from 1 to {padded.max():,} for each of the "
            f"{len(padded):,} sequences."
        )
    return lengths.ravel().astype(np.intp)


def by_step(sequences: SequenceSet) -> SequenceSet:
    """The same arrays, with a row for each step."""
    lengths = sequences.lengths
    frame = sequences.frame[np.repeat(np.arange(len(lengths)), lengths)]
    frame = frame.with_columns(step=places_in(lengths) + 1)
    return replace(
        sequences, frame=frame, step_of_row=np.arange(frame.height), ids=("sequence", "step")
    )


def step_labels(y: Any, lengths: np.ndarray, X: Any) -> np.ndarray | None:
    """The labels of all steps in turn, if `y` has one for each. They may be padded as `X` is."""
    try:
        counts = np.array([len(own) for own in y if not isinstance(own, str | bytes)])
    except TypeError:
        return None
    if len(counts) != len(lengths) or lengths.max() == 1:
        return None
    if not any((counts == it).all() for it in (lengths, list(map(len, X)), lengths.max())):
        return None
    return np.concatenate(
        [np.asarray(own)[:length] for own, length in zip(y, lengths, strict=True)]
    )
