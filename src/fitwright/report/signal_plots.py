"""Plots of sequences and forecasts."""

import numpy as np

from fitwright.record import Json
from fitwright.report.plot import Axis, Plot, Series, Tone, numbers

TONES: tuple[Tone, ...] = ("main", "second", "faint")
FAINTEST = 1e-12  # Of the largest gradient. A zero has no place on a log scale.


def lines(item: Json) -> Plot:
    series = [
        Series("line", it["steps"], it["values"], tone, it["name"])
        for it, tone in zip(item["lines"], TONES, strict=False)
    ]
    steps, values = (np.concatenate([numbers(getattr(it, key)) for it in series]) for key in "xy")
    label = "steps ahead" if steps.min() <= 0 else "step"
    x, y = Axis.over(label, steps, whole=True), Axis.over("", values)
    return Plot(item.get("caption", ""), x, y, series, item.get("name", ""))


def gradient_along_time(evidence: Json) -> list[Plot]:
    if not (found := evidence.get("by_step")):
        return []
    sizes = numbers(found["values"])
    sizes = np.maximum(sizes, FAINTEST * np.fmax.reduce(sizes))
    x, y = (
        Axis.over("steps before the last", found["steps"], whole=True),
        Axis.over("", sizes, log=True),
    )
    note = (
        "After the first steps of training. Steps with next to no gradient cannot be learnt from."
    )
    return [Plot("Gradient size along time", x, y, [Series("line", found["steps"], sizes)], note)]


def by_step_ahead(summary: Json) -> list[Plot]:
    """The model beside the best baseline and the last value."""
    test = summary["test"]
    if len(test.get("by_step", ())) < 2:
        return []
    baselines = dict.fromkeys([test["versus"]["baseline"], "last_value"])
    named = {"this model": test["by_step"]} | {
        it: test["baselines_by_step"][it] for it in baselines
    }
    steps = np.arange(len(test["by_step"])) + 1
    series = [
        Series("line", steps, scores, tone, name.replace("_", " "))
        for (name, scores), tone in zip(named.items(), TONES, strict=False)
    ]
    x, y = Axis.over("steps ahead", steps, whole=True), Axis.over("", list(named.values()))
    return [Plot(f"The test {summary['metric_label']} of each step ahead", x, y, series)]
