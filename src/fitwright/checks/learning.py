"""Whether the first steps of training go as they should: the loss, and the rate."""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from fitwright.checks.advice import advise
from fitwright.checks.layers import LayerReading, auto_init
from fitwright.findings import Finding, Severity
from fitwright.learners.network.inspection import Inspection
from fitwright.learners.network.loop import Carry
from fitwright.learners.network.probe import Probe, Reading
from fitwright.phrases import figure

STEPS, STRIDE = 60, 6
MOST_WARMUP_STEPS = 20
RANGE_STEPS = 10
RANGE_RATES = (1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
# Changes of loss are in units of a constant prediction's loss.
RAISED_START, HIGH_START, ABSURD_START = 1.0, 5.0, 20.0  # He's own start can reach 3.
CLEAR_FALL, CLEAR_RISE, BLOWN_UP = 0.05, 0.15, 100.0
STILL = 0.01
STANDARD_ERRORS = 3
SLOWING = 2  # A fall does not keep up its first pace.


@dataclass(frozen=True)
class FirstSteps:
    expected: float  # The loss of the best constant prediction.
    unit: float
    carry: Carry  # The last one with a finite loss.
    readings: list[Reading]  # On fixed training rows: at the start, then every few steps.
    swept: list[Reading]  # After a few steps from the start at each of RANGE_RATES.

    @property
    def losses(self) -> list[float]:
        return [reading.loss for reading in self.readings]

    @property
    def range_losses(self) -> np.ndarray:
        return np.array([it.loss if isfinite(it.loss) else np.inf for it in self.swept])

    @property
    def settled(self) -> Reading:
        """The lowest of the later readings, since at the peak rate the loss is noisy."""
        return min(self.readings[len(self.readings) // 2 :], key=lambda reading: reading.loss)

    @property
    def suggested_rate(self) -> float:
        """Below the range test's best, which is right for ten steps and too bold for many."""
        return RANGE_RATES[max(int(self.range_losses.argmin()) - 1, 0)]

    @property
    def is_still(self) -> bool:
        """Whether each row's loss is nearly where it began."""
        return bool(
            np.abs(self.settled.losses - self.readings[0].losses).mean() < STILL * self.unit
        )

    def fall(self, reading: Reading) -> float:
        return (self.readings[0].loss - reading.loss) / self.unit

    def differs(self, reading: Reading) -> bool:
        """Whether the change from the start rests on more than a few of the rows."""
        change = reading.losses - self.readings[0].losses
        return bool(abs(change.mean()) > STANDARD_ERRORS * change.std() / np.sqrt(len(change)))


def take_first_steps(probe: Probe, inspection: Inspection) -> FirstSteps:
    train = probe.recipe.train
    warmup = np.clip(train.warmup * probe.planned_steps, 1, MOST_WARMUP_STEPS)
    steps = probe.steps(train.lr * np.minimum(np.arange(1, STEPS + 1) / warmup, 1))
    carry, readings = probe.start, [probe.predict(probe.start)]
    for first in range(0, STEPS, STRIDE):
        moved, reading = probe.follow(carry, steps, range(first, first + STRIDE))
        readings.append(reading)
        if not isfinite(reading.loss):
            break
        carry = moved
    swept = [
        probe.follow(probe.start, probe.steps(np.full(RANGE_STEPS, rate)), range(RANGE_STEPS))[1]
        for rate in RANGE_RATES
    ]
    unit = max(abs(inspection.constant_loss), abs(inspection.usual_loss), 1e-9)
    return FirstSteps(inspection.constant_loss, unit, carry, readings, swept)


def check_initial_loss(first: FirstSteps, probe: Probe) -> list[Finding]:
    excess = (first.losses[0] - first.expected) / first.unit
    # With zero output weights, only a forecast starts elsewhere: at its window's mean.
    starts_flat = probe.recipe.model.output_init == "zero" and not probe.problem.factory
    if excess < RAISED_START or (starts_flat and isfinite(excess)):
        return []
    evidence = (
        f"The loss starts at {figure(first.losses[0])}, where a network that knows nothing has "
        f"{figure(first.expected)}."
    )
    if not isfinite(first.expected):
        cause = "Your loss is not finite even for a constant prediction."
        fix = "Guard its logarithms, roots and divisions. It is given logits, not probabilities."
    elif probe.problem.factory:
        cause = "Your module's outputs start far from zero."
        fix = "Scale down its last layer, and put no activation or offset after it."
    elif probe.recipe.model.scaling == "none":
        cause = "Unscaled inputs make its first predictions confident and wrong."
        fix = "Give --set model.scaling=standard."
    else:
        cause = "Large starting weights make its first predictions confident and wrong."
        fix = auto_init(probe, {"model.output_init": "zero"})
    severity: Severity = (
        "note" if excess < HIGH_START else "warning" if excess < ABSURD_START else "error"
    )
    return [Finding("initial-loss", severity, f"{evidence} {cause}", fix)]


def check_descent(first: FirstSteps, probe: Probe, layers: list[LayerReading]) -> list[Finding]:
    """`diverged` or `not-learning`. Data with nothing to learn is left to `no-signal`."""
    rate, (start, *_, end) = probe.recipe.train.lr, first.losses
    if not isfinite(start):
        return []
    fall, best = first.fall(first.settled), int(first.range_losses.argmin())
    own_code = probe.problem.factory or probe.problem.custom_loss
    lower = f"Give --set train.lr={min(first.suggested_rate, rate / 10):g}."
    taken = (len(first.losses) - 1) * STRIDE
    course = (
        f"In {taken} steps at a learning rate of {rate:g}, "
        f"the loss went from {figure(start)} to {figure(end)}."
    )
    if not np.isfinite(first.range_losses).any():
        message = f"{course} It does so at every rate, so the rate is not the cause."
        fix = auto_init(
            probe, {"model.scaling": "robust"} if probe.recipe.model.scaling == "none" else {}
        )
        if own_code:
            fix = "Look in your own code for a logarithm, root or division at or below zero."
        return [Finding("diverged", "error", message, fix)]
    if not isfinite(end) or -fall > BLOWN_UP:
        message = f"{course} The learning rate is so high that each step overshoots further."
        return [Finding("diverged", "error", message, lower)]
    if layers and not any(layer.gradient_rms for layer in layers):
        message = f"{course} Every layer's gradient is exactly zero, so no rate can help."
        fix = auto_init(probe)
        if own_code:
            fix = "Look for a stop_gradient, rounding or argmax in your module or loss."
        return [Finding("not-learning", "error", message, fix)]
    if -fall > CLEAR_RISE and first.differs(first.settled):
        message = f"{course} The learning rate is too high for it to settle."
        return [Finding("not-learning", "error", message, lower)]
    # A slow start is no fault if the run is long enough to make up for it.
    reach, possible = fall * max(probe.planned_steps / STEPS, 3), first.fall(first.swept[best])
    plain = first.is_still or first.differs(first.swept[best])
    if fall < CLEAR_FALL < possible and reach < SLOWING * possible and plain:
        side = "low" if rate < RANGE_RATES[best] else "high"
        message = (
            f"{course} At {RANGE_RATES[best]:g} it reaches {figure(first.range_losses[best])} in "
            f"{RANGE_STEPS} steps, so the learning rate is too {side}."
        )
        better = RANGE_RATES[best] if first.suggested_rate == rate else first.suggested_rate
        fix = advise(probe.problem, probe.recipe, {"train.lr": better})
        return [Finding("not-learning", "error", message, fix)]
    return []


def check_batch_mixing(probe: Probe, carry: Carry) -> list[Finding]:
    """Predict some rows twice, in the same places but among other neighbours."""
    rows = probe.watched
    others = rows.copy()
    others[1::2] = rows[0]
    first, second = (probe.predict(carry, it).outputs[::2] for it in (rows, others))
    moved = np.abs(first - second).max()
    if not moved > 1e-5 * max(np.abs(first).max(), 1):
        return []
    message = (
        f"A row's output moves by up to {moved:.3g} when only the other rows of its batch change. "
        "Your module mixes rows, so a prediction depends on what is predicted beside it."
    )
    fix = (
        "Look for a mean, softmax, reshape or transpose over axis 0, or write the module for one "
        "row, which fitwright then maps over the batch."
    )
    return [Finding("batch-mixing", "error", message, fix)]
