"""Losses by name, each one value a row, and the head that they sit on.

A new loss is one entry in `LOSSES`. Classification losses take logits; a single logit z stands
for the pair (0, z), which makes cross-entropy the logistic loss and the hinge max(0, 1 − y·z).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from fitwright.errors import InputError, nearest_hint
from fitwright.features.tensor import Tensor
from fitwright.recipe.options import Recipe

SMALLEST_STD = 1e-3  # Of a mixture's Gaussian, which could otherwise collapse onto one value.

_LARGEST_LOG, _SMALLEST_MEAN = 30.0, 1e-8  # Of a prediction over the target's mean.
_SOFTPLUS_SHARPNESS = 4.0
# loss(outputs, y) for a batch: logits and class numbers, or standardised values and targets.
CustomLoss = Callable[[Array, Array], Array]


class LossSettings(NamedTuple):
    label_smoothing: Tensor | float
    huber_delta: Tensor | float
    tweedie_power: Tensor | float = 1.5
    mean: Tensor | float = 1.0  # [1, targets], in standard deviations, so that zero is at -mean.

    @classmethod
    def of(cls, recipe: Recipe, mean: np.ndarray | float = 1.0) -> "LossSettings":
        train = recipe.train
        values = recipe.regularize.label_smoothing, train.huber_delta, train.tweedie_power
        smoothing, delta, power = (np.asarray(value, np.float32) for value in values)
        return cls(smoothing, delta, power, np.array(mean, np.float32, ndmin=2))


class Mixture(NamedTuple):
    log_shares: Any  # [rows, components]
    means: Any  # [rows, components, targets]
    stds: Any  # [rows, components, targets]

    @classmethod
    def of(cls, outputs: Tensor, targets: int, xp: ModuleType = jnp) -> "Mixture":
        parts = outputs.reshape(outputs.shape[0], -1, 1 + 2 * targets)
        log_shares = parts[..., 0] - _log_sum_exp(parts[..., 0], xp)
        stds = xp.logaddexp(parts[..., 1 + targets :], 0) + SMALLEST_STD
        return cls(log_shares, parts[..., 1 : 1 + targets], stds)

    def mean(self, xp: ModuleType = jnp) -> Any:
        return (xp.exp(self.log_shares)[..., None] * self.means).sum(1)

    def log_likelihood(self, y: Tensor, xp: ModuleType = jnp) -> Any:
        z = (y[:, None] - self.means) / self.stds
        each = self.log_shares - (z * z / 2 + xp.log(self.stds * (2 * np.pi) ** 0.5)).sum(-1)
        return _log_sum_exp(each, xp)[:, 0]


def _log_sum_exp(x: Tensor, xp: ModuleType) -> Any:
    top = x.max(-1, keepdims=True)
    if xp is jnp:  # The shift cancels, and the gradient of a maximum is slow.
        top = jax.lax.stop_gradient(top)
    return top + xp.log(xp.exp(x - top).sum(-1, keepdims=True))


def all_logits(outputs: Tensor, xp: ModuleType = jnp) -> Any:
    """One logit a class."""
    return outputs if outputs.shape[1] > 1 else xp.concatenate([xp.zeros_like(outputs), outputs], 1)


def _cross_entropy(outputs: Array, y: Array, settings: LossSettings) -> Array:
    classes, smoothing = max(outputs.shape[1], 2), settings.label_smoothing
    shares = jax.nn.one_hot(y, classes, dtype=jnp.float32) * (1 - smoothing) + smoothing / classes
    if outputs.shape[1] == 1:
        return jax.nn.softplus(outputs[:, 0]) - shares[:, 1] * outputs[:, 0]
    return -(shares * jax.nn.log_softmax(outputs)).sum(1)


def _logistic(outputs: Array, y: Array, settings: LossSettings) -> Array:
    """`y` is a class number for each row, or 0 or 1 for each of several labels."""
    if y.ndim == 1:
        return _cross_entropy(outputs, y, settings)
    shares = y * (1 - settings.label_smoothing) + settings.label_smoothing / 2
    return (jax.nn.softplus(outputs) - shares * outputs).mean(1)


def _poisson(values: Array, y: Array, settings: LossSettings) -> Array:
    """The deviance, scaled like the squared error near the mean, so that one learning rate fits."""
    predicted, actual = _over_mean(values, settings) + _SMALLEST_MEAN, _over_mean(y, settings)
    halves = jax.scipy.special.xlogy(actual, actual) - actual * jnp.log(predicted)
    return (2 * (halves - actual + predicted) * settings.mean**2).mean(1)


def _tweedie(values: Array, y: Array, settings: LossSettings) -> Array:
    """The deviance, scaled as Poisson's is."""
    predicted, actual = _over_mean(values, settings) + _SMALLEST_MEAN, _over_mean(y, settings)
    a, b = 1 - settings.tweedie_power, 2 - settings.tweedie_power
    halves = actual**b / (a * b) - actual * predicted**a / a + predicted**b / b
    return (2 * halves * settings.mean**2).mean(1)


def _over_mean(standardised: Array, settings: LossSettings) -> Array:
    return jnp.maximum(1 + standardised / settings.mean, 0)


def _hinge(outputs: Array, y: Array, settings: LossSettings) -> Array:
    """Crammer and Singer's: the true class must beat the best of the others by 1."""
    logits = all_logits(outputs)
    true = jax.nn.one_hot(y, logits.shape[1], dtype=jnp.float32)
    return (logits + 1 - true).max(1) - (logits * true).sum(1)


def _huber(values: Array, y: Array, settings: LossSettings) -> Array:
    miss, delta = jnp.abs(values - y), settings.huber_delta
    return jnp.where(miss <= delta, miss * miss / 2, delta * (miss - delta / 2)).mean(1)


@dataclass(frozen=True)
class Loss:
    per_row: Callable[[Any, Array, LossSettings], Array]
    tasks: tuple[str, ...]


_CLASSES, _NUMBERS = ("binary", "multiclass"), ("regression",)
LOSSES = {
    "squared": Loss(lambda values, y, _: jnp.square(values - y).mean(1), _NUMBERS),
    "absolute": Loss(lambda values, y, _: jnp.abs(values - y).mean(1), _NUMBERS),
    "huber": Loss(_huber, _NUMBERS),
    "mixture": Loss(lambda mixture, y, _: -mixture.log_likelihood(y), _NUMBERS),
    "poisson": Loss(_poisson, _NUMBERS),
    "tweedie": Loss(_tweedie, _NUMBERS),
    "logistic": Loss(_logistic, ("binary", "multilabel")),
    "cross_entropy": Loss(_cross_entropy, _CLASSES),
    "hinge": Loss(_hinge, _CLASSES),
}


@dataclass(frozen=True)
class Head:
    """What the network's outputs mean, and how they are scored."""

    classes: int  # 0 for regression, and for several labels.
    targets: int
    components: int  # 0 without a mixture.
    terms: tuple[tuple[str, float], ...]
    # What one output for each target stands for. `log` and `softplus` keep a value above zero.
    link: Literal["identity", "log", "softplus", "logit"] = "identity"

    @classmethod
    def of(cls, recipe: Recipe, task: str, classes: int, targets: int) -> "Head":
        terms = recipe.train.loss_terms
        for name in terms.keys() - {"custom"}:
            _require_suitable(name, task)
        components = recipe.model.components if "mixture" in terms else 0
        head = cls(classes, targets, components, tuple(terms.items()))
        if task == "multilabel":
            return replace(head, link="logit")
        if terms.keys() & {"poisson", "tweedie"}:
            # A forecaster adds the window's level to its outputs, which a logarithm would distort.
            return replace(head, link="softplus" if recipe.data.horizon else "log")
        return head

    @property
    def is_positive(self) -> bool:
        return self.link in ("log", "softplus")

    def values(self, outputs: Tensor, mean: Tensor | float, xp: ModuleType = jnp) -> Any:
        """Outputs as standardised predictions, or as logits. `mean` is as in `LossSettings`."""
        if self.components:
            return Mixture.of(outputs, self.targets, xp).mean(xp)
        if self.link == "log":  # Scaled to be the identity for small outputs and a large mean.
            return mean * (xp.exp(xp.minimum(outputs / xp.maximum(mean, 1), _LARGEST_LOG)) - 1)
        if self.link == "softplus":
            above_zero = _SOFTPLUS_SHARPNESS * (outputs + mean)
            return xp.logaddexp(above_zero, 0) / _SOFTPLUS_SHARPNESS - mean
        return outputs

    @property
    def width(self) -> int:
        if self.components:
            return self.components * (1 + 2 * self.targets)
        softmax = self.classes > 2 or "cross_entropy" in dict(self.terms)
        return self.classes if softmax else self.targets

    def starting_bias(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Outputs that give every row the class shares, or the target's mean or quantiles."""
        if self.classes:
            totals = np.bincount(y, weights, self.classes)
            totals = np.where(totals > 0, totals, weights.mean() / 2)
            bias = np.log(totals / totals.sum())
            return (bias if self.width > 1 else np.diff(bias)).astype(np.float32)
        if self.link == "logit":
            shares = (weights @ y + weights.mean() / 2) / (weights.sum() + weights.mean())
            return np.log(shares / (1 - shares)).astype(np.float32)
        if not self.components:
            return np.average(y, axis=0, weights=weights).astype(np.float32)
        # Equal components would stay equal, so each starts at another quantile.
        means = np.quantile(y, (np.arange(self.components) + 0.5) / self.components, axis=0)
        parts = [np.zeros((self.components, 1)), means, np.zeros_like(means)]
        return np.hstack(parts).ravel().astype(np.float32)

    def loss(
        self, outputs: Array, y: Array, settings: LossSettings, custom: CustomLoss | None
    ) -> Array:
        mixture = Mixture.of(outputs, self.targets) if self.components else None
        point = self.values(outputs, settings.mean) if mixture is None else mixture.mean()
        total = jnp.zeros(len(y), jnp.float32)
        for name, weight in self.terms:
            if name == "custom" and custom:
                rows = custom(all_logits(point) if self.classes else point, y)
                if rows.shape[:1] != y.shape[:1]:
                    raise InputError(f"Your loss must give a value a row, not shape {rows.shape}.")
                rows = rows.reshape(len(y), -1).mean(1)
            else:
                rows = LOSSES[name].per_row(mixture if name == "mixture" else point, y, settings)
            total += weight * rows
        return total


def _require_suitable(name: str, task: str) -> None:
    if name not in LOSSES:
        raise InputError(f"There is no loss {name!r}. {nearest_hint(name, LOSSES)}")
    if task in LOSSES[name].tasks:
        return
    suitable = ", ".join(other for other, loss in LOSSES.items() if task in loss.tasks)
    message = f"train.loss {name} does not suit a {task} task."
    if name == "squared":
        message += (
            " On a sigmoid or softmax its gradient vanishes where a prediction is most wrong."
        )
    raise InputError(f"{message} Choose from {suitable}.")
