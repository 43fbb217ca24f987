"""Keeping windows that share steps on one side of every split."""

from dataclasses import replace

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.repeats import leaves_enough, merge_groups
from fitwright.dataset.roles import Roles
from fitwright.dataset.series import DetectedSeries
from fitwright.dataset.split import crosses_folds, hold_out, make_folds
from fitwright.dataset.time_order import add_times, allows_forward
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.modalities.sequence.inputs import SequenceInputs
from fitwright.modalities.sequence.recordings import Recordings, find_recordings
from fitwright.recipe.validation import ValidationOptions

_FEWEST_RECORDINGS = 3  # One to test on, and two folds.
_LARGEST_SHARE = 1 / 3


def separate_windows(
    roles: Roles, recordings: Recordings, validation: ValidationOptions
) -> tuple[Roles, list[Finding]]:
    """Many recordings each stay whole, and a few are split forward in time."""
    recording, count = recordings.recording, len(np.unique(recordings.recording))
    source = "one recording" if count == 1 else f"{count:,} recordings"
    evidence = f"sequences share steps, as windows cut from {source} do"
    if roles.groups is not None and not crosses_folds(recording, roles.groups):
        return roles, []
    groups = recording if roles.groups is None else merge_groups(roles.groups, recording)
    if roles.given_folds is not None:
        if crosses_folds(recording, roles.given_folds):
            fix = "Remove data.fold_column, or give all the windows of a recording one fold."
            return roles, [_leak(evidence, "in your own folds", fix)]
        return _as_groups(roles, groups, evidence, validation)
    may_group = validation.scheme != "time" and _can_be_dealt(groups, roles.y)
    if may_group and (_suits_groups(groups, roles.y) or not allows_forward(validation)):
        return _as_groups(roles, groups, evidence, validation)

    side_by_side = _labelled_whole(recording, roles.y)  # Or a class could fall in one period alone.
    times, ends = recordings.side_by_side() if side_by_side else recordings.end_to_end()
    if not _can_go_forward(replace(roles, times=times, ends=ends), validation):
        if may_group:
            return _as_groups(roles, groups, evidence, validation)
        fix = "Give longer recordings or more of them, or cut shorter windows."
        leak = _leak(evidence, "since the recordings are too short to keep them apart", fix)
        return replace(roles, times=times if validation.scheme == "time" else None), [leak]
    roles, findings = add_times(roles, DetectedSeries(times, None, evidence), times, validation)
    if roles.times is None:
        return roles, findings
    if side_by_side:
        message = (
            "Each recording has one label, and there are too few to set any aside. A model can "
            "score well by recognising the recordings, and fail on new ones."
        )
        fix = f"Give at least {_FEWEST_RECORDINGS} recordings, and as many for each class."
        findings.append(Finding("group-leak", "warning", message, fix))
    return replace(roles, ends=ends), findings


def as_evidence(roles: Roles, recordings: Recordings) -> Roles:
    """For rows that are only scored: an interval then resamples recordings, or stretches of one."""
    recording = recordings.recording
    if roles.groups is not None:
        return replace(roles, groups=merge_groups(roles.groups, recording))
    if _suits_groups(recording, roles.y):
        return replace(roles, groups=recording)
    times, ends = recordings.end_to_end()
    return replace(roles, times=times, ends=ends)


def shared_with_training(train: SequenceInputs, test: SequenceInputs) -> list[Finding]:
    """For a test set that the user gave."""
    lengths = np.concatenate([train.lengths, test.lengths])
    recordings = find_recordings(TableInputs.joined([train.steps, test.steps]), lengths)
    if recordings is None:
        return []
    (first, last), known = recordings.end_to_end(), len(train.lengths)
    begun = np.searchsorted(np.sort(first[:known]), last[known:], "right")
    ended = np.searchsorted(np.sort(last[:known]), first[known:], "left")
    if not (sharing := np.count_nonzero(begun > ended)):
        return []
    message = (
        f"{sharing:,} of {len(test.lengths):,} test sequences share steps with a training "
        "sequence, as windows of one recording do, so the test score partly rewards memorising."
    )
    fix = "Give all the windows as one data set with no test part, so that they are kept apart."
    return [Finding("duplicate-rows", "warning", message, fix)]


def _leak(evidence: str, cause: str, fix: str) -> Finding:
    message = (
        f"The {evidence}. They fall on both sides of a split, {cause}, so a model is rewarded for "
        "memorising them."
    )
    return Finding("duplicate-rows", "warning", message, fix)


def _as_groups(
    roles: Roles, groups: np.ndarray, evidence: str, validation: ValidationOptions
) -> tuple[Roles, list[Finding]]:
    if not validation.group_duplicates:
        return roles, [_leak(evidence, "as asked", "Give --set validation.group_duplicates=true.")]
    message = f"The {evidence}. Each recording stays on one side of every split."
    fix = "If they are separate cases, give --set validation.group_duplicates=false."
    return replace(roles, groups=groups), [Finding("duplicate-rows", "note", message, fix)]


def _suits_groups(groups: np.ndarray, y: np.ndarray) -> bool:
    is_even = np.bincount(groups).max() <= _LARGEST_SHARE * len(groups)
    return (is_even and leaves_enough(groups)) or _labelled_whole(groups, y)


def _can_be_dealt(groups: np.ndarray, y: np.ndarray) -> bool:
    """Whether whole groups can be set aside, with every class left to learn from."""
    if leaves_enough(groups) and _suits_groups(groups, y):
        return True
    classes = y if y.dtype.kind == "i" else np.zeros(len(y), int)
    pairs = np.unique(classes * (groups.max() + 1) + groups)
    groups_of_class = np.unique(pairs // (groups.max() + 1), return_counts=True)[1]
    return bool(groups_of_class.min() >= _FEWEST_RECORDINGS)


def _labelled_whole(groups: np.ndarray, y: np.ndarray) -> bool:
    """Whether there are several groups, each with one label."""
    _, firsts, group = np.unique(groups, return_index=True, return_inverse=True)
    return len(firsts) > 1 and np.array_equal(y, y[firsts[group]])


def _can_go_forward(roles: Roles, validation: ValidationOptions) -> bool:
    """Whether a test and folds leave windows to train on, once those at the cuts are left out."""
    try:
        rest = hold_out(roles, validation.test_share, np.random.default_rng(0)).train
        make_folds(roles.take(rest), ValidationOptions(folds=validation.folds), 0)
    except InputError:
        return False
    return True
