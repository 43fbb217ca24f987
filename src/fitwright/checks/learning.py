"""Whether the first steps of training go as they should: the loss, and the rate."""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from fitwright.checks.layers import Layer, auto_init
from fitwright.findings import Finding, Severity
from fitwright.recipe.options import Recipe
from fitwright.training.loop import Carry
from fitwright.training.probe import Probe

STEPS, READINGS = 60, 10
MOST_WARMUP_STEPS = 20
RANGE_STEPS = 10
RANGE_RATES = (1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
# Changes of loss are in units of a constant answer's loss.
RAISED_START, HIGH_START, ABSURD_START = 1.0, 5.0, 20.0  # He's own start can reach 3.
CLEAR_FALL, CLEAR_RISE, BLOWN_UP = 0.05, 0.15, 100.0


@dataclass(frozen=True)
class FirstSteps:
    expected: float  # The loss of the best constant answer.
    losses: list[float]  # On fixed training rows: at the start, then every few steps.
    carry: Carry  # The last one with a finite loss.
    range_losses: np.ndarray  # After a few steps from the start at each of RANGE_RATES.

    @property
    def unit(self) -> float:
        return max(abs(self.expected), 1e-9)

    @property
    def fall(self) -> float:
        """To the lowest of the later readings, since at the peak rate the loss is noisy."""
        return (self.losses[0] - min(self.losses[len(self.losses) // 2 :])) / self.unit

    @property
    def best_fall(self) -> float:
        return float(self.losses[0] - self.range_losses.min()) / self.unit

    @property
    def suggested_rate(self) -> float:
        """Below the range test's best, which is right for ten steps and too bold for many."""
        return RANGE_RATES[max(int(self.range_losses.argmin()) - 1, 0)]


def take_first_steps(probe: Probe, expected: float) -> FirstSteps:
    train = probe.recipe.train
    warmup = np.clip(train.warmup * probe.planned_steps, 1, MOST_WARMUP_STEPS)
    steps = probe.steps(train.lr * np.minimum(np.arange(1, STEPS + 1) / warmup, 1))
    carry, losses, stride = probe.start, [probe.predict(probe.start).loss], STEPS // READINGS
    for first in range(0, STEPS, stride):
        reading = probe.follow(carry, steps, range(first, first + stride))
        losses.append(reading.loss)
        if not isfinite(reading.loss):
            break
        carry = reading.carry
    swept = [
        probe.follow(probe.start, probe.steps(np.full(RANGE_STEPS, rate)), range(RANGE_STEPS)).loss
        for rate in RANGE_RATES
    ]
    return FirstSteps(expected, losses, carry, np.where(np.isfinite(swept), swept, np.inf))


def check_initial_loss(first: FirstSteps, recipe: Recipe, custom: bool) -> list[Finding]:
    excess = (first.losses[0] - first.expected) / first.unit
    if excess < RAISED_START:
        return []
    evidence = (
        f"The loss starts at {first.losses[0]:.4g}, where a network that knows nothing has "
        f"{first.expected:.4g}."
    )
    if not isfinite(first.expected):
        cause = "Your loss is not finite even for a constant answer."
        fix = "Guard its logarithms, roots and divisions. It is given logits, not probabilities."
    elif custom:
        cause = "Your module's outputs start far from zero."
        fix = "Scale down its last layer, and put no activation or offset after it."
    elif recipe.model.scaling == "none":
        cause = "Unscaled inputs make its first answers confident and wrong."
        fix = "Give --set model.scaling=standard."
    else:
        cause = "Large starting weights make its first answers confident and wrong."
        fix = auto_init(recipe.model, "--set model.output_init=zero")
    severity: Severity = (
        "note" if excess < HIGH_START else "warning" if excess < ABSURD_START else "error"
    )
    return [Finding("initial-loss", severity, f"{evidence} {cause}", fix)]


def check_descent(first: FirstSteps, probe: Probe, layers: list[Layer]) -> list[Finding]:
    """`diverged` or `not-learning`. Data with nothing to learn is left to `no-signal`."""
    rate, (start, *_, end) = probe.recipe.train.lr, first.losses
    if not isfinite(start):
        return []
    own_code = probe.trainer.problem.factory or probe.trainer.problem.custom_loss
    lower = f"Give --set train.lr={min(first.suggested_rate, rate / 10):g}."
    taken = (len(first.losses) - 1) * STEPS // READINGS
    course = f"In {taken} steps at a rate of {rate:g}, the loss went from {start:.4g} to {end:.4g}."
    if not np.isfinite(first.range_losses).any():
        message = f"{course} It does so at every rate, so the gradients are not finite."
        fix = auto_init(probe.recipe.model, "--set model.scaling=robust")
        if own_code:
            fix = "Look in your own code for a logarithm, root or division at or below zero."
        return [Finding("diverged", "error", message, fix)]
    if not isfinite(end) or -first.fall > BLOWN_UP:
        message = f"{course} The rate is so high that each step overshoots further."
        return [Finding("diverged", "error", message, lower)]
    if layers and not any(layer.gradient_rms for layer in layers) and first.fall < CLEAR_FALL:
        message = f"{course} Every layer's gradient is exactly zero, so no rate can help."
        fix = auto_init(probe.recipe.model)
        if own_code:
            fix = "Look for a stop_gradient, rounding or argmax in your module or loss."
        return [Finding("not-learning", "error", message, fix)]
    if -first.fall > CLEAR_RISE:
        message = f"{course} The rate is too high for it to settle."
        return [Finding("not-learning", "error", message, lower)]
    # A slow start is no fault if the run is long enough to make up for it.
    reach = first.fall * max(probe.planned_steps / STEPS, 3)
    if first.best_fall > CLEAR_FALL and first.fall < CLEAR_FALL and reach < first.best_fall:
        best = RANGE_RATES[first.range_losses.argmin()]
        message = (
            f"{course} At {best:g} it reaches {first.range_losses.min():.4g} in {RANGE_STEPS} "
            f"steps, so the rate is too {'low' if rate < best else 'high'}."
        )
        fix = f"Give --set train.lr={first.suggested_rate:g}."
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
