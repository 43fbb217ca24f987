"""Plots of the model's predictions on the test rows."""

import numpy as np

from fitwright.phrases import figure
from fitwright.record import Json
from fitwright.report.plot import Axis, Plot, Series, histogram, numbers

MOST_TARGETS, MOST_CONFUSIONS, FULL_BIN = 6, 6, 10
DIAGONAL = ([0, 1], [0, 1])


def curves(evidence: Json, summary: Json) -> list[Plot]:
    if "calibration" not in evidence:
        return []
    binary, metrics, plots = summary["task"] == "binary", summary["test"]["metrics"], []

    def add(title: str, x: str, y: str, note: str, *series: Series) -> None:
        across, up = (Axis.over(label, [0, 1], pad=0) for label in (x, y))
        plots.append(Plot(title, across, up, series, note))

    if "roc" in evidence:
        roc, both, cut = (evidence[key] for key in ("roc", "precision_recall", "by_threshold"))
        pooled = "Each class against the rest, pooled."
        add(
            "ROC",
            "false-positive rate",
            "recall",
            f"The area under it is {figure(metrics.get('roc_auc'))}." if binary else pooled,
            Series("guide", *DIAGONAL, "faint", "chance"),
            Series("line", roc["false_positive_rate"], roc["recall"]),
        )
        add(
            "Precision and recall",
            "recall",
            "precision",
            f"Average precision is {figure(metrics.get('average_precision'))}."
            if binary
            else pooled,
            Series("guide", [0, 1], both["precision"][-1:] * 2, "faint", "chance"),
            Series("line", both["recall"], both["precision"]),
        )
        threshold = 0.5 if summary["threshold"] is None else summary["threshold"]
        in_use = [Series("guide", [threshold] * 2, [0, 1], "faint", "in use")] if binary else []
        add(
            "By threshold",
            "threshold" if binary else "least confidence to predict",
            "",
            f"Rows whose probability is over the threshold are called {summary['positive']!r}."
            if binary
            else "The effect of predicting only where the model is confident.",
            *in_use,
            Series("line", cut["threshold"], cut["precision"], name="precision"),
            Series("line", cut["threshold"], cut["recall"], "second", "recall"),
        )
    bins = evidence["calibration"]
    points, full = numbers([bins["predicted"], bins["observed"]]), numbers(bins["rows"]) >= FULL_BIN
    few = f"under {FULL_BIN} rows" if not full.all() else ""
    add(
        "Calibration",
        "predicted probability" if binary else "confidence",
        "share that came true",
        "On the diagonal, probabilities mean what they say.",
        Series("guide", *DIAGONAL, "faint"),
        *([Series("line", *points)] if full.all() else []),
        Series("dots", *points[:, full]),
        Series("dots", points[0, ~full], points[1, ~full], "faint", few),
    )
    return plots


def residuals(evidence: Json) -> list[Plot]:
    plots, targets = [], evidence.get("residuals", [])
    for own in targets[:MOST_TARGETS]:
        actual, predicted = numbers(own["actual"]), numbers(own["predicted"])
        of = f": {own['target']}" if len(targets) > 1 else ""
        x, y = (Axis.over(label, [actual, predicted]) for label in ("predicted", "actual"))
        ends, misses = [x.low, x.high], actual - predicted
        plots += [
            Plot(
                f"Actual against predicted{of}",
                x,
                y,
                [Series("guide", ends, ends, "faint"), Series("cloud", predicted, actual)],
                f"{len(actual):,} test rows. Perfect predictions lie on the line.",
            ),
            Plot(
                f"Residuals{of}",
                x,
                Axis.over("actual − predicted", [*misses, 0]),
                [Series("guide", ends, [0, 0], "faint"), Series("cloud", predicted, misses)],
                "A curve or a funnel here is a pattern that the model missed.",
            ),
            histogram(
                f"Distribution of residuals{of}", "actual − predicted", own, "All test rows."
            ),
        ]
    return plots


def confusion(evidence: Json) -> Json | None:
    """Each cell with its share of the true class, and the commonest mix-ups."""
    if not (matrix := evidence.get("confusion")):
        return None
    labels, counts = matrix["labels"], numbers(matrix["counts"])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    wrong = counts * (1 - np.eye(len(labels)))
    worst = np.argsort(-wrong, axis=None, kind="stable")[:MOST_CONFUSIONS]
    return {
        "labels": labels,
        "rows": np.stack([counts, shares], axis=-1).tolist(),
        "mix_ups": [
            (labels[actual], labels[predicted], wrong[actual, predicted])
            for actual, predicted in (divmod(cell, len(labels)) for cell in worst)
            if wrong[actual, predicted]
        ],
    }
