"""What the trained model's results say about it."""

from collections.abc import Sequence

from fitwright.findings import Finding
from fitwright.training.crossfit import CrossFit


def divergence_findings(fits: Sequence[CrossFit]) -> list[Finding]:
    for fit in fits:
        if epochs := [len(state.history) for state in fit.states if state.ending == "diverged"]:
            message = (
                f"The loss stopped being finite in epoch {min(epochs)}, in {len(epochs)} of "
                f"{len(fit.states)} folds. The best weights from before that were kept."
            )
            fix = f"Lower the rate with --set train.lr={fit.recipe.train.lr / 10:g}."
            return [Finding("diverged", "error", message, fix)]
    return []
