"""What a user should know of how the target was read."""

from fitwright.data.target import Target
from fitwright.findings import Finding


def target_findings(target: Target) -> list[Finding]:
    if not target.guessed:
        return []
    amount = target.task == "regression"
    reading = "an amount" if amount else f"{len(target.classes)} classes"
    message = f"The target {target.names[0]!r} holds a few whole numbers, read as {reading}."
    fix = f"If that is wrong, give --task {'classification' if amount else 'regression'}."
    return [Finding("guessed-task", "note", message, fix, target.names)]
