"""Step 4: does the loss start where it should and fall, and does gradient reach every layer?"""

import numpy as np

from fitwright.checks import learning
from fitwright.checks.layers import (
    LayerReading,
    check_gradients,
    check_symmetry,
    check_units,
    layers_of,
    with_open_output,
)
from fitwright.findings import Severity
from fitwright.learners.network.probe import Probe
from fitwright.modalities.gallery import as_lines
from fitwright.phrases import figure
from fitwright.recipe.options import Recipe
from fitwright.record import Json
from fitwright.report.summary import Step
from fitwright.workflow.context import RunContext

BINS = 30


def first_epochs(context: RunContext) -> Step:
    probe, custom = Probe(context.problem, context.default), context.problem.factory is not None
    inspection = probe.inspect(with_open_output(probe))
    first = learning.take_first_steps(probe, inspection)
    start = layers_of(inspection, probe)
    later = layers_of(moved := probe.inspect(first.carry.weights), probe)

    descent = learning.check_descent(first, probe, start)
    severity: Severity = "error" if descent else "warning"
    findings = [
        *learning.check_initial_loss(first, probe),
        *(learning.check_batch_mixing(probe, first.carry) if custom else []),
        *(
            check_symmetry(probe, first.carry.weights, start)
            or check_gradients(start, later, inspection.inputs, probe, severity)
        ),
        *descent,
        *check_units(start, later, probe, first.suggested_rate, severity),
    ]
    steps = [learning.STRIDE * reading for reading in range(len(first.losses))]
    headline = (
        f"The loss starts at {figure(first.losses[0])} (expected {figure(first.expected)}) and is "
        f"{figure(first.losses[-1])} after {steps[-1]} steps."
    )
    if not findings and all(layer.gradient_rms > 0 for layer in later):
        headline += " Gradients reach every layer."
    evidence = {
        "initial_loss": first.losses[0],
        "expected_loss": first.expected,
        "steps": steps,
        "losses": first.losses,
        "layers": [_describe(layer) for layer in later],
        "by_step": None if moved.by_step is None else _along_time(moved.by_step, moved.lengths),
        **(context.modality.augmented(inspection) if _augments(context.default) else {}),
        "range_test": {
            "rates": learning.RANGE_RATES,
            "losses": first.range_losses,
            "chosen": context.default.train.lr,
            "suggested": first.suggested_rate,
        },
    }
    return Step("first-epochs", headline, findings, evidence)


def _augments(recipe: Recipe) -> bool:
    keys = ("noise", "swap", "mixup", "scaling", "shift", "flip", "cutout")
    return any(getattr(recipe.regularize, key) for key in keys)


def _along_time(sizes: np.ndarray, lengths: np.ndarray | None) -> Json:
    """The mean over sequences, counted back from the last step of each."""
    lengths = np.full(len(sizes), sizes.shape[1]) if lengths is None else lengths
    back = lengths[:, None] - 1 - np.arange(sizes.shape[1])
    means = np.bincount(back[back >= 0], sizes[back >= 0]) / np.bincount(back[back >= 0])
    return as_lines({"": means}, 0)[0]


def _describe(layer: LayerReading) -> Json:
    """The output layer, and the layers of a user's module, have gradients only."""
    active = layer.activations
    with np.errstate(invalid="ignore"):
        return {
            "name": layer.name,
            "activations": None if active is None else _histogram(active),
            "gradients": _histogram(layer.gradients),
            "activation_std": None if active is None else active.std(dtype=float),
            "gradient_rms": layer.gradient_rms,
            "dead": layer.dead,
            "saturated": layer.saturated,
        }


def _histogram(values: np.ndarray) -> Json:
    finite = values[np.isfinite(values)].astype(float)
    reach = max(np.abs(finite).max(initial=0) * 1e-6, 1e-30)  # So that equal values have a range.
    span = (finite.min() - reach, finite.max() + reach) if len(finite) else (0, 1)
    counts, edges = np.histogram(finite, BINS, span)
    return {"edges": edges, "counts": counts}
