"""Checks of the test rows against the training rows, once the test is open."""

from dataclasses import replace

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.dataset.drift import Profile
from fitwright.dataset.repeats import find_repeats, fingerprints
from fitwright.findings import Finding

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
