"""Saying whether a finding about the network matters to a model that is a blend."""

from dataclasses import replace

from fitwright.findings import Finding
from fitwright.recipe.keys import given
from fitwright.recipe.options import NETWORK_SECTIONS, Recipe

_ABOUT_THE_NETWORK = (
    "batch-mixing",
    "cannot-overfit",
    "dead-units",
    "diverged",
    "exploding-gradients",
    "initial-loss",
    "not-learning",
    "overfitting",
    "symmetric-init",
    "underfitting",
    "vanishing-gradients",
)
_SMALL_SHARE = 0.25


def in_the_blend(finding: Finding, share: float, asked: Recipe) -> Finding:
    """`share` is that of the recipe's network. Whoever has set it up still gets its warnings."""
    if finding.code not in _ABOUT_THE_NETWORK or share == 1:
        return finding
    if share >= _SMALL_SHARE:
        said = f"It matters, since this network is {share:.0%} of the blend."
        return replace(finding, message=f"{finding.message} {said}")
    said = "This network has no share in the blend, so predictions are not affected."
    if share:
        said = f"This network is only {share:.0%} of the blend, so predictions suffer little."
    is_studied = any(key.startswith(NETWORK_SECTIONS) for key in given(asked))
    severity = finding.severity if is_studied else "note"
    return replace(finding, severity=severity, message=f"{finding.message} {said}")
