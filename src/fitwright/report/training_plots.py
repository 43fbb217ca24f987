"""Plots of how training went: the first epochs, one batch, and the final networks."""

from math import inf

import numpy as np

from fitwright.record import Json
from fitwright.report.plot import Axis, Plot, Series, Tone, histogram, numbers

MOST_LAYERS = 12
HISTOGRAMS: dict[str, Tone] = {"activations": "main", "gradients": "second"}
RATES: dict[str, tuple[str, Tone]] = {
    "chosen": ("in use", "second"),
    "suggested": ("suggested", "faint"),
}


def first_epochs(evidence: Json) -> list[Plot]:
    plots = []
    if losses := evidence.get("losses"):
        expected, steps = evidence.get("expected_loss"), evidence["steps"]
        series = [Series("line", steps, losses, name="loss")]
        if expected is not None:
            series.append(_level(steps, expected, "expected at the start"))
        x, y = Axis.over("step", steps, whole=True), Axis.over("", [*losses, expected], log=True)
        note = "It should start near the line, and fall from there."
        plots.append(Plot("Training loss at the start", x, y, series, note))
    if (test := evidence.get("range_test")) and test["rates"]:
        losses = numbers(test["losses"])
        # The loss explodes at the high rates, which would flatten all that comes before.
        y = Axis.over("", np.minimum(losses, 1.5 * abs(losses[0])))
        series = [Series("line", test["rates"], losses)] + [
            Series("guide", [test[key]] * 2, [y.low, y.high], tone, name)
            for key, (name, tone) in RATES.items()
            if test.get(key)
        ]
        x = Axis.over("learning rate", [*test["rates"], test.get("chosen")], log=True)
        note = "A good learning rate lies where the loss falls, well before it turns upward."
        plots.append(Plot("Loss as the learning rate rises", x, y, series, note))
    return plots


def layers(evidence: Json) -> list[tuple[Json, list[Plot]]]:
    """Each layer with its histograms. Of a deep network, evenly spaced ones."""
    found = evidence.get("layers") or []
    shown = np.unique(np.linspace(0, len(found) - 1, min(len(found), MOST_LAYERS)).round())
    return [
        (
            found[at],
            [
                histogram(kind.capitalize(), "", found[at][kind], tone=tone)
                for kind, tone in HISTOGRAMS.items()
                if found[at].get(kind) and found[at][kind]["counts"]
            ],
        )
        for at in shown.astype(int)
    ]


def one_batch(evidence: Json) -> list[Plot]:
    if not (losses := evidence.get("losses")):
        return []
    steps, goal = evidence["steps"], evidence["goal"]
    floor = goal / 100 if goal and goal > 0 else -inf  # An exact 0 has no place on a log scale.
    y = Axis.over("", np.maximum(numbers([*losses, goal]), floor), log=True)
    series = [Series("line", steps, losses), _level(steps, goal, "goal")]
    title = f"The {evidence['measure']} on {evidence['rows']:,} rows"
    return [Plot(title, Axis.over("step", steps, whole=True), y, series)]


def learning_curves(evidence: Json) -> list[Plot]:
    curves = evidence["curves"]
    x = Axis.over("epoch", [epoch for it in curves for epoch in it["epoch"]], whole=True)

    def kept(key: str) -> Series:
        epochs = [curve["best_epoch"] for curve in curves]
        values = [np.interp(it["best_epoch"], it["epoch"], numbers(it[key])) for it in curves]
        return Series("dots", epochs, values, name="best")

    def plot(title: str, note: str, *lines: list[Series], floor: float = -inf) -> Plot:
        series = [line for own in lines for line in own]
        values = np.concatenate([numbers(line.y) for line in series])
        return Plot(title, x, Axis.over("", np.maximum(values, floor), log=True), series, note)

    train = [Series("line", it["epoch"], it["train_loss"], "second", "training") for it in curves]
    valid = [Series("line", it["epoch"], it["valid_loss"], name="validation") for it in curves]
    note = "A line a fold. Training loss has dropout and augmentation on."
    # A training loss that falls toward 0 would squeeze the validation curves into one line.
    best = kept("valid_loss")
    floor = lowest / 30 if (lowest := numbers(best.y).min()) > 0 else -inf
    plots = [plot("Learning curves: loss", note, train, valid, [best], floor=floor)]
    if (metric := evidence["stop_on"]) != "loss":
        errors = [Series("line", curve["epoch"], curve["error"]) for curve in curves]
        note = f"By {metric}, which picks the best epoch."
        plots.append(plot("Validation error", note, errors, [kept("error")]))
    rates = [Series("line", curve["epoch"], curve["rate"]) for curve in curves]
    y = Axis.over("", [0, *(rate for curve in curves for rate in curve["rate"])])
    return [*plots, Plot("Learning rate", x, y, rates, "At each epoch's first step.")]


def _level(x: list[int], y: float, name: str) -> Series:
    return Series("guide", numbers(x)[[0, -1]], [y, y], "faint", name)
