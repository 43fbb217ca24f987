"""What a user should know of how the target was read."""

from fitwright.dataset.labels import lookalikes
from fitwright.dataset.target import Target
from fitwright.findings import Finding
from fitwright.phrases import listed


def target_findings(target: Target) -> list[Finding]:
    checks = (_guessed_task, _blank_labels, _merged_labels, _similar_labels)
    return [finding for check in checks for finding in check(target)]


def _blank_labels(target: Target) -> list[Finding]:
    if not (names := target.blank_is_no):
        return []
    message = f"Blank cells are read as no in {listed(map(repr, names))}, where no cell says no."
    fix = "If a blank means unknown, write 0 in the rows where the answer is no."
    return [Finding("converted-values", "note", message, fix, names)]


def _guessed_task(target: Target) -> list[Finding]:
    if not target.guessed:
        return []
    numeric = target.task == "regression"
    reading = "numbers to regress" if numeric else f"{len(target.classes)} classes"
    message = f"The target {target.names[0]!r} holds a few whole numbers, read as {reading}."
    fix = f"If that is wrong, give --task {'classification' if numeric else 'regression'}."
    return [Finding("guessed-task", "note", message, fix, target.names)]


def _merged_labels(target: Target) -> list[Finding]:
    if not target.merged:
        return []
    pairs = listed(f"{other!r} as {usual!r}" for other, usual in target.merged)
    message = f"Labels that differ only in letter case or spaces are read as one class: {pairs}."
    fix = "If they are different classes, give --set data.merge_labels=false."
    return [Finding("similar-labels", "note", message, fix, target.names)]


def _similar_labels(target: Target) -> list[Finding]:
    if not (sets := lookalikes(label for label in target.classes if isinstance(label, str))):
        return []
    named = listed((" and ".join(map(repr, spellings)) for spellings in sets), 3)
    message = f"Labels that differ only in letter case or spaces are separate classes: {named}."
    fix = "If they mean the same, spell them alike."
    return [Finding("similar-labels", "note", message, fix, target.names)]
