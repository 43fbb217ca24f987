"""Losses by name, each one value a row, and the head that they sit on.

A new loss is one entry in `LOSSES`. Classification losses take logits; a single logit z stands
for the pair (0, z), which makes cross-entropy the logistic loss and the hinge max(0, 1 − y·z).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from fitwright.errors import InputError, nearest_hint
from fitwright.recipe.options import Recipe

SMALLEST_SPREAD = 1e-3  # Of a mixture's Gaussian, which could otherwise collapse onto one value.

# loss(outputs, y) for a batch: logits and class numbers, or standardised values and targets.
CustomLoss = Callable[[Array, Array], Array]


class LossSettings(NamedTuple):
    label_smoothing: Any
    huber_delta: Any

    @classmethod
    def of(cls, recipe: Recipe) -> "LossSettings":
        smoothing, delta = recipe.regularize.label_smoothing, recipe.train.huber_delta
        return cls(np.float32(smoothing), np.float32(delta))


class Mixture(NamedTuple):
    log_shares: Any  # [rows, components]
    means: Any  # [rows, components, targets]
    spreads: Any  # [rows, components, targets]

    @classmethod
    def of(cls, outputs: Any, targets: int, xp: Any = jnp) -> "Mixture":
        parts = outputs.reshape(outputs.shape[0], -1, 1 + 2 * targets)
        log_shares = parts[..., 0] - _log_sum_exp(parts[..., 0], xp)
        spreads = xp.logaddexp(parts[..., 1 + targets :], 0) + SMALLEST_SPREAD
        return cls(log_shares, parts[..., 1 : 1 + targets], spreads)

    def mean(self, xp: Any = jnp) -> Any:
        return (xp.exp(self.log_shares)[..., None] * self.means).sum(1)

    def log_likelihood(self, y: Any, xp: Any = jnp) -> Any:
        z = (y[:, None] - self.means) / self.spreads
        each = self.log_shares - (z * z / 2 + xp.log(self.spreads * (2 * np.pi) ** 0.5)).sum(-1)
        return _log_sum_exp(each, xp)[:, 0]


def _log_sum_exp(x: Any, xp: Any) -> Any:
    top = x.max(-1, keepdims=True)
    if xp is jnp:  # The shift cancels, and the gradient of a maximum is dear.
        top = jax.lax.stop_gradient(top)
    return top + xp.log(xp.exp(x - top).sum(-1, keepdims=True))


def all_logits(outputs: Any, xp: Any = jnp) -> Any:
    """One logit a class."""
    return outputs if outputs.shape[1] > 1 else xp.concatenate([xp.zeros_like(outputs), outputs], 1)


def _cross_entropy(outputs: Array, y: Array, settings: LossSettings) -> Array:
    classes, smoothing = max(outputs.shape[1], 2), settings.label_smoothing
    shares = jax.nn.one_hot(y, classes, dtype=jnp.float32) * (1 - smoothing) + smoothing / classes
    if outputs.shape[1] == 1:
        return jax.nn.softplus(outputs[:, 0]) - shares[:, 1] * outputs[:, 0]
    return -(shares * jax.nn.log_softmax(outputs)).sum(1)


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
    "logistic": Loss(_cross_entropy, ("binary",)),
    "cross_entropy": Loss(_cross_entropy, _CLASSES),
    "hinge": Loss(_hinge, _CLASSES),
}


def loss_terms(recipe: Recipe) -> dict[str, float]:
    loss = recipe.train.loss
    return {loss: 1.0} if isinstance(loss, str) else loss


@dataclass(frozen=True)
class Head:
    """What the network's outputs mean, and how they are scored."""

    classes: int  # 0 for regression.
    targets: int
    components: int  # 0 without a mixture.
    terms: tuple[tuple[str, float], ...]

    @classmethod
    def of(cls, recipe: Recipe, task: str, classes: int, targets: int) -> "Head":
        terms = loss_terms(recipe)
        for name in terms.keys() - {"custom"}:
            _require_suitable(name, task)
        components = recipe.model.components if "mixture" in terms else 0
        return cls(classes, targets, components, tuple(terms.items()))

    @property
    def width(self) -> int:
        if self.components:
            return self.components * (1 + 2 * self.targets)
        softmax = self.classes > 2 or "cross_entropy" in dict(self.terms)
        return self.classes if softmax else self.targets

    def starting_bias(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Outputs that give every row the class shares, or the standardised target's spread."""
        if self.classes:
            totals = np.bincount(y, weights, self.classes)
            totals = np.where(totals > 0, totals, weights.mean() / 2)
            bias = np.log(totals / totals.sum())
            return (bias if self.width > 1 else np.diff(bias)).astype(np.float32)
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
        point = outputs if mixture is None else mixture.mean()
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
    reason = (
        " On a sigmoid or softmax output its gradient vanishes just where the answer is most wrong."
        if name == "squared"
        else ""
    )
    raise InputError(
        f"train.loss {name} does not suit a {task} task.{reason} "
        f"Choose from {suitable}, or change --task."
    )
