"""Checks of the test rows against the training rows, once the test is open."""

import numpy as np

from fitwright.data.dataset import Dataset
from fitwright.data.profile import Profile
from fitwright.data.repeats import find_repeats, fingerprints
from fitwright.data.schema import Inputs
from fitwright.findings import Finding

_TELLING_SHARE = 0.01


def check_drift(train: Dataset, test: Dataset) -> list[Finding]:
    """`drift`, and `duplicate-rows` where a test file repeats training records."""
    profile = Profile.of(train.schema, train.inputs, train.group_count)
    return profile.drift(train.schema, test.inputs, test.group_count) + _overlap(train, test)


def _overlap(train: Dataset, test: Dataset) -> list[Finding]:
    known, new = (
        fingerprints([*rows.inputs.numbers.T, *rows.inputs.codes.T], len(rows))
        for rows in (train, test)
    )
    if not np.isin(new, known).any():
        return []
    numbers = np.concatenate([train.inputs.numbers, test.inputs.numbers])
    codes = np.concatenate([train.inputs.codes, test.inputs.codes])
    originals = find_repeats(Inputs(numbers, codes, {}), np.concatenate([train.y, test.y]))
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
