"""What a run has to say, as plain data. The terminal, the page and `--json` all render this."""

import json
from dataclasses import dataclass, field
from math import isfinite
from typing import Any, Literal

import numpy as np

from fitwright.findings import Finding, worst_first
from fitwright.record import Json

FORMAT = 1  # Of a run folder.

Verdict = Literal["pass", "warning", "fail", "skipped"]

STEP_NAMES = (
    "data",
    "network",
    "baselines",
    "first-epochs",
    "overfit",
    "regularize",
    "search",
    "final-fit",
    "test",
)
# These come after the findings about the data, which may be their cause.
_SYMPTOMS = (
    "no-signal",
    "extrapolation",
    "overfitting",
    "underfitting",
    "baseline-wins",
    "selection-gap",
    "no-interval",
)


@dataclass(frozen=True)
class Step:
    name: str
    headline: str  # What the step found, in a sentence.
    findings: list[Finding] = field(default_factory=list)
    evidence: Json = field(default_factory=dict)  # For the page: goes to evidence.json.
    facts: Json = field(default_factory=dict)  # Top-level keys of summary.json.
    skipped: bool = False

    @property
    def verdict(self) -> Verdict:
        severities = {finding.severity for finding in self.findings}
        if "error" in severities:
            return "fail"
        return "warning" if "warning" in severities else "skipped" if self.skipped else "pass"


def summarise(head: Json, steps: list[Step], seconds: dict[str, float]) -> Json:
    summary = {"format": FORMAT, **head}
    for step in steps:
        summary |= step.facts
    summary["steps"] = [
        {
            "name": step.name,
            "verdict": step.verdict,
            "headline": step.headline,
            "seconds": round(seconds[step.name], 2),
        }
        for step in steps
    ]
    found_in = {finding: step.name for step in reversed(steps) for finding in step.findings}
    findings = list(dict.fromkeys(it for step in steps for it in step.findings))
    findings = worst_first(sorted(findings, key=lambda finding: finding.code in _SYMPTOMS))
    summary["findings"] = [vars(it) | {"step": found_in[it]} for it in findings]
    return plain(summary)


def plain(value: Any) -> Any:
    """Strict JSON values: no NumPy types, and null for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value


def to_json(value: Any) -> str:
    return json.dumps(plain(value), indent=2)
