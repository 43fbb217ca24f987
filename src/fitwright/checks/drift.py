"""Checks of the test rows against the training rows, once the test is open."""

from dataclasses import replace

import numpy as np

from fitwright.checks.trend import time_slot
from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.dataset.drift import Profile
from fitwright.dataset.repeats import find_repeats, fingerprints
from fitwright.findings import Finding
from fitwright.modalities.registry import modality_of
from fitwright.recipe.data import DataOptions

_TELLING_SHARE = 0.01
_LATER = "These are the test rows, so the score includes this change. It may only be the season."


def check_drift(train: Dataset, test: Dataset) -> list[Finding]:
    """`drift`, and `duplicate-rows` where a test file repeats training records."""
    profile = Profile.of(train.schema, train.inputs, train.independent)
    drift = profile.drift(train.schema, test.inputs, test.independent)
    if train.times is not None:  # Later rows are expected to differ, and were scored as they are.
        drift = [replace(it, severity="note", fix=_LATER) for it in drift if it.code == "drift"]
    return drift + (_overlap(train, test) if train.inputs.places is None else [])


def _overlap(train: Dataset, test: Dataset) -> list[Finding]:
    both = [rows.inputs.as_table() for rows in (train, test)]
    known, new = (fingerprints(it.columns, len(it)) for it in both)
    if not np.isin(new, known).any():
        return []
    originals = find_repeats(TableInputs.joined(both), np.concatenate([train.y, test.y]))
    if originals is None or not (copies := int((originals[len(train) :] < len(train)).sum())):
        return []
    message = (
        f"{copies:,} of {len(test):,} test rows repeat the inputs of a training row, so the test "
        "score partly rewards memorising."
    )
    fix = (
        "Remove them from the test file, or give all rows in one file so that copies stay together."
    )
    telling = copies >= _TELLING_SHARE * len(test)
    return [Finding("duplicate-rows", "warning" if telling else "note", message, fix)]


def check_test_period(train: Dataset, test: Dataset, data: DataOptions) -> list[Finding]:
    """`time-order`: a test file that does not come after the training rows."""
    if train.times is None or not modality_of(train.schema).has_records:
        return []
    names = data.time_column
    if (slot := time_slot(train)) is not None:
        times, names = test.inputs.cells().numbers[:, slot], (train.schema.numbers[slot].name,)
    elif data.time_column and test.times is not None and (test.times != test.rows).any():
        times = test.times
    else:  # The order of the rows stands for time, which says nothing of another file.
        return []
    if not (early := int((times < train.times.max()).sum())):
        return []
    message = (
        f"{early:,} of {len(test):,} test rows are earlier than the last training row. The model "
        "has learnt from their future, so later rows will likely do worse than this score."
    )
    fix = "Test on rows from after the training rows, or give all rows in one file."
    telling = early >= _TELLING_SHARE * len(test)
    return [Finding("time-order", "warning" if telling else "note", message, fix, names)]
