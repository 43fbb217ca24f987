"""Whether signal goes up through every layer, and gradient comes down."""

from dataclasses import dataclass

import numpy as np

from fitwright.checks.advice import advise
from fitwright.findings import Finding, Severity
from fitwright.learners.network.inspection import Inspection
from fitwright.learners.network.layers.activations import ACTIVATIONS
from fitwright.learners.network.probe import Probe
from fitwright.learners.network.skeleton import Weights
from fitwright.recipe.keys import Values

UNEVEN = 1e3  # Between the gradients of two hidden layers.
FAINT_GRADIENT, HUGE_GRADIENT = 1e-7, 30.0  # A sound start has 0.001 to 0.1.
DEAD_SHARE, SATURATED_SHARE = 0.8, 0.5
FEWEST_ROWS = 30  # On fewer, a unit can be silent by chance.
_NEAR_LIMIT = 0.02  # Of the activation's range.
_TWIN_DEVIATION = 1e-3


@dataclass(frozen=True)
class LayerReading:
    name: str
    gradients: np.ndarray
    activations: np.ndarray | None  # [rows, units], for a hidden layer of our own.
    limits: tuple[float, float] | None

    @property
    def gradient_rms(self) -> float:
        return _rms(self.gradients)

    @property
    def dead(self) -> float | None:
        """The share of units that give every row the same value."""
        if self.activations is None:
            return None
        with np.errstate(invalid="ignore"):
            return float((np.ptp(self.activations, axis=0) == 0).mean())

    @property
    def saturated(self) -> float | None:
        """The share of activations that lie where the curve is flat."""
        if self.activations is None:
            return None
        if self.limits is None:
            return 0.0
        low, high = self.limits
        margin = _NEAR_LIMIT * (high - low)
        return float(
            ((self.activations < low + margin) | (self.activations > high - margin)).mean()
        )


def layers_of(inspection: Inspection, probe: Probe) -> list[LayerReading]:
    limits, hidden = ACTIVATIONS[probe.recipe.model.activation].limits, inspection.activations
    if probe.problem.factory:
        return [
            LayerReading(name.removeprefix("body.module."), gradients, None, None)
            for name, gradients in inspection.gradients.items()
        ]
    names = [*(f"layer {depth + 1}" for depth in range(len(hidden))), "output"]
    parts = zip(names, inspection.gradients.values(), [*hidden, None], strict=True)
    return [LayerReading(*part, limits) for part in parts]


def with_open_output(probe: Probe) -> Weights:
    """The starting weights, with an output layer of zeros drawn, since zeros pass no gradient."""
    rng, weights = np.random.default_rng(0), list(probe.start.weights)
    names = probe.trainer.blueprint.skeleton.names
    for name, matrix in list(probe.matrices(weights).items())[-1:]:
        if not matrix.any():
            drawn = rng.standard_normal(matrix.shape, np.float32) / max(matrix.shape) ** 0.5
            weights[names.index(name)] = drawn
    return weights


def check_symmetry(probe: Probe, trained: Weights, layers: list[LayerReading]) -> list[Finding]:
    custom = probe.problem.factory is not None
    before, after = (list(probe.matrices(it).values()) for it in (probe.start.weights, trained))
    # Equinox keeps a unit's weights in a row, and other code may keep them in a column.
    axes = (0, 1) if custom else (1,)
    twins = {
        layer.name: any(_has_twins(now, axis) for axis in axes)
        for layer, then, now in zip(layers[:-1], before, after, strict=False)
        if any(_has_twins(then, axis) for axis in axes)
    }
    lasting = [name for name, still in twins.items() if still]
    if not (names := lasting if custom else lasting or list(twins)):
        return []
    sequel = (
        "They get the same gradients and stay equal, so the layer is in effect one unit wide."
        if lasting
        else "Only noise, such as dropout's, can set them apart, and it does so slowly."
    )
    message = f"All units of {names[0]} start with the same weights. {sequel}"
    fix = "Draw your module's weights at random." if custom else auto_init(probe)
    return [Finding("symmetric-init", "error" if lasting else "warning", message, fix)]


def check_gradients(
    start: list[LayerReading],
    later: list[LayerReading],
    inputs: np.ndarray,
    probe: Probe,
    severity: Severity,
) -> list[Finding]:
    model, custom = probe.recipe.model, probe.problem.factory is not None
    if not (hidden := start[:-1] or start):
        return []
    first, last = hidden[0], hidden[-1]
    course = f"At the start, gradients have a size of {first.gradient_rms:.1e} in {first.name}"
    course += f" and {last.gradient_rms:.1e} in {last.name}." if last is not first else "."
    sizes = np.array([layer.gradient_rms for layer in start])
    if not sizes.max() < HUGE_GRADIENT or first.gradient_rms > UNEVEN * last.gradient_rms > 0:
        if _rms(inputs) > 10 and model.scaling == "none":
            cause, fix = "The inputs are unscaled", "Give --set model.scaling=standard."
        else:
            cause, fix = "Each layer amplifies them", _steadier(probe, {"train.clip": 1})
        message = f"{course} {cause}, so a learning rate that suits one step wrecks the next."
        return [Finding("exploding-gradients", severity, message, fix)]
    # A branch that starts at zero on purpose passes gradient after a few steps.
    faint = later[0].gradient_rms if custom and not first.gradient_rms else first.gradient_rms
    if faint < FAINT_GRADIENT or faint * UNEVEN < last.gradient_rms:
        cause = "Each layer shrinks them" if faint else "Nothing reaches the first layer"
        message = f"{course} {cause}, so the early layers hardly learn."
        fix = _steadier(probe, {"model.norm": "layer"})
        return [Finding("vanishing-gradients", severity, message, fix)]
    return []


def check_units(
    start: list[LayerReading],
    later: list[LayerReading],
    probe: Probe,
    rate: float,
    severity: Severity,
) -> list[Finding]:
    """`rate` is one that the range test found safe."""
    pairs = [
        (then, now)
        for then, now in zip(start, later, strict=True)
        if now.activations is not None and len(now.activations) >= FEWEST_ROWS
    ]
    if not pairs:
        return []
    model, saturates = probe.recipe.model, later[0].limits is not None
    shares = np.array([[(it.saturated if saturates else it.dead) for it in pair] for pair in pairs])
    depth = int(shares[:, 1].argmax())
    (before, after), name = shares[depth], pairs[depth][1].name
    limit = SATURATED_SHARE if saturates else DEAD_SHARE
    if after < limit:
        return []
    if before < limit:
        cause = f"It was {before:.0%} at the start, so steps that were too large drove them there."
        fix = f"Give --set train.lr={min(rate, probe.recipe.train.lr / 3):.2g}."
    elif model.scaling == "none":
        cause, fix = "The inputs are unscaled.", "Give --set model.scaling=standard."
    else:
        cause = "They start so, because of the size of the starting weights."
        fix = _steadier(probe, {"model.norm": "layer"})
    if saturates:
        evidence = f"{after:.0%} of {name}'s activations lie where {model.activation} is flat"
    else:
        evidence = f"{after:.0%} of {name}'s units give every row the same value"
    message = f"After the first steps, {evidence}, and pass no gradient. {cause}"
    return [Finding("saturated-units" if saturates else "dead-units", severity, message, fix)]


def auto_init(probe: Probe, more: Values | None = None) -> str:
    remedy, afresh = {"model.init": "auto"} | (more or {}), "Start again from the default network."
    return advise(probe.problem, probe.recipe, remedy, otherwise=afresh)


def _steadier(probe: Probe, last_resort: Values) -> str:
    model = probe.recipe.model
    if probe.problem.factory:
        return "Scale your module's starting weights by 1/√fan-in, or add norm layers or skips."
    if model.init != "auto":
        return auto_init(probe)
    relu = {"model.activation": "relu"} if ACTIVATIONS[model.activation].limits else {}
    return advise(probe.problem, probe.recipe, relu, last_resort, otherwise="Use fewer layers.")


def _has_twins(matrix: np.ndarray, axis: int) -> bool:
    if matrix.shape[axis] < 2:
        return False
    return bool(matrix.astype(float).std(axis).max() <= _TWIN_DEVIATION * np.abs(matrix).max())


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.square(values, dtype=float).mean()))
