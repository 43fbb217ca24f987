"""Whether the network can learn a few rows by heart, as any sound one can."""

from dataclasses import dataclass

import numpy as np

from fitwright.checks.advice import advise
from fitwright.checks.layers import auto_init
from fitwright.evaluation.calibration import softmax
from fitwright.findings import Finding
from fitwright.learners.member import as_predictions
from fitwright.learners.network.losses import Head, all_logits
from fitwright.learners.network.probe import Probe

ROWS, CANDIDATES = 16, 256
STEPS, WARMUP, READINGS = 300, 10, 30
PATIENT_STEPS = 3_000  # For a network that was getting there, as sigmoids under SGD do.
GOAL, HOPELESS = 0.03, 0.5  # Shares of a constant prediction's error.
# The learning rate is step 4's concern, so a failure here is tried again at others.
RATE_FACTORS = np.array([1, 0.2, 10])


@dataclass(frozen=True)
class Attempt:
    rows: int
    measure: str
    constant: float  # The error of the best constant prediction.
    steps: list[int]
    errors: list[float]

    @property
    def goal(self) -> float:
        return GOAL * self.constant

    @property
    def best(self) -> float:
        return float(np.fmin.reduce([*self.errors, np.inf]))

    @property
    def succeeded(self) -> bool:
        return self.best <= self.goal

    @property
    def hopeless(self) -> bool:
        return self.best > HOPELESS * self.constant


def memorise(probe: Probe) -> Attempt | None:
    """None if there are no two rows that differ in both inputs and target."""
    y = probe.take(batch := _distinct_rows(probe)).y
    if (y == y[0]).all():
        return None
    attempts = {}
    for rate in probe.recipe.train.lr * RATE_FACTORS:
        attempts[rate] = attempt = _attempt(probe, batch, rate, STEPS)
        if attempt.succeeded:
            return attempt
    rate, attempt = min(attempts.items(), key=lambda pair: pair[1].best)
    if attempt.hopeless:
        return attempt
    return min(attempt, _attempt(probe, batch, rate, PATIENT_STEPS), key=lambda it: it.best)


def _attempt(probe: Probe, batch: np.ndarray, rate: float, count: int) -> Attempt:
    head, index = probe.trainer.blueprint.head, np.arange(count)
    y = np.asarray(probe.take(batch).y)
    steps = probe.steps(rate * np.minimum((index + 1) / WARMUP, 1) * (1 - index / count), batch)
    carry, settings = probe.start, probe.unregularised()
    reading = probe.predict(carry, batch)
    attempt = Attempt(
        len(batch), *_constant_error(head, y), [0], [_error(probe, reading.outputs, y)]
    )
    for first in range(0, count, count // READINGS):
        span = range(first, first + count // READINGS)
        carry, reading = probe.follow(carry, steps, span, batch, settings)
        attempt.steps.append(span.stop)
        attempt.errors.append(_error(probe, reading.outputs, y))
        if attempt.succeeded or not np.isfinite(reading.outputs).all():
            break
    return attempt


def check_capacity(attempt: Attempt, probe: Probe) -> list[Finding]:
    if attempt.succeeded:
        return []
    problem, model = probe.problem, probe.recipe.model
    if problem.factory or problem.custom_loss:
        cause = "Your own code may squash the outputs, cut the gradient or reward the wrong thing."
        fix = "Return raw logits or values from a module, and a value to minimise from a loss."
    else:
        wider = {"model.layers": [64, 64]} if min(model.layers) < ROWS else {}
        if model.init != "auto":
            cause, fix = "Its starting weights are the likely cause.", auto_init(probe, wider)
        elif wider:
            cause, fix = "The network is too narrow.", advise(problem, probe.recipe, wider)
        else:
            cause = "The learning rate, the inputs' scale or the depth keeps it from learning."
            norm = advise(problem, probe.recipe, {"model.norm": "layer"})
            fix = f"Fix what step 4 found first. {norm}".strip()
    message = (
        f"With no regularisation, {attempt.steps[-1]} steps on {attempt.rows} rows leave a "
        f"{attempt.measure} of {attempt.best:.3g}, where a constant has {attempt.constant:.3g} and "
        f"a sound network gets below {attempt.goal:.2g}. {cause}"
    )
    return [Finding("cannot-overfit", "error" if attempt.hopeless else "warning", message, fix)]


def _distinct_rows(probe: Probe) -> np.ndarray:
    """Rows far apart, since no network can give two equal rows different predictions."""
    rows, y = probe.rows[:CANDIDATES], np.asarray(probe.trainer.data.y)
    # Include a row unlike the first, however rare its class is.
    differs = (y[probe.rows] != y[rows[0]]).reshape(len(probe.rows), -1).any(axis=1)
    rows = np.append(rows, probe.rows[differs.argmax()])
    batch = probe.take(rows).batch
    values, _, levels = (
        np.zeros((len(rows), 0)) if it is None else it.reshape(len(rows), -1) for it in batch.cells
    )
    chosen, nearest = [len(rows) - 1], np.full(len(rows), np.inf)
    while len(chosen) < min(ROWS, probe.batch_size, len(probe.watched)):
        last = chosen[-1]
        gaps = np.square(values - values[last], dtype=float).sum(1)
        nearest = np.minimum(nearest, gaps + (levels != levels[last]).sum(1))
        if not nearest.any():
            break
        chosen.append(0 if len(chosen) == 1 and nearest[0] else int(nearest.argmax()))
    return rows[chosen]


def _gives_probabilities(head: Head) -> bool:
    return {name for name, _ in head.terms} <= {"logistic", "cross_entropy"}


def _constant_error(head: Head, y: np.ndarray) -> tuple[str, float]:
    if not head.classes:
        return "squared error", float(y.var(axis=0).mean())
    shares = np.unique(y, return_counts=True)[1] / len(y)
    if _gives_probabilities(head):
        return "log loss", float(-shares @ np.log(shares))
    return "share of wrong rows", float(1 - shares.max())


def _error(probe: Probe, outputs: np.ndarray, y: np.ndarray) -> float:
    """Zero for a perfect fit, which a mixture's loss or a user's own need not be."""
    if not np.isfinite(outputs := outputs.astype(float)).all():
        return np.nan
    head, target = probe.trainer.blueprint.head, probe.problem.dataset.target
    if not head.classes:
        values = head.values(outputs, probe.trainer.encoder.target_mean, np)
        if target.task == "multilabel":
            values = as_predictions(target, values)
        return float(np.square(values - y).mean())
    logits = all_logits(outputs, np)
    if not _gives_probabilities(head):
        return float((logits.argmax(axis=1) != y).mean())
    return float(-np.log(softmax(logits)[np.arange(len(y)), y] + 1e-30).mean())
