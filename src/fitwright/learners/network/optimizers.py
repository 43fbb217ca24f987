"""Optimisers by name, as Optax chains that give a direction. The loop scales it."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import optax
from jax import Array

from fitwright.features.tensor import Tensor
from fitwright.learners.network.settings import Settings
from fitwright.learners.network.skeleton import Role

MUON_QUINTIC = (3.4445, -4.775, 2.0315)  # Jordan et al.'s coefficients.
MUON_RMS = 0.2  # The size of Adam's typical step, so that one learning rate serves both.
# The gates' L1 strength, their step's speed-up, and the size below which the penalty levels off.
GATE_L1, GATE_SPEED_UP, GATE_CLOSED = 0.4, 6.0, 0.05
DECAYED: tuple[Role, ...] = ("matrix", "table", "output")


def direction(
    name: str, nesterov: bool, roles: Sequence[Role], settings: Settings, iterations: int
) -> optax.GradientTransformation:
    """Every state starts as zeros, so that starting a job compiles nothing."""
    return optax.chain(
        optax.identity() if settings.clip is None else optax.clip_by_global_norm(settings.clip),
        _muon(roles, settings, iterations) if name == "muon" else _rule(name, nesterov, settings),
        optax.add_decayed_weights(settings.weight_decay, [role in DECAYED for role in roles]),
        _sparse_gates(roles, settings.gate_sparsity),
    )


def _sparse_gates(roles: Sequence[Role], sparsity: Tensor) -> optax.GradientTransformation:
    """Decoupled L1. An adaptive step is near 1 in size only while the gradient keeps its sign."""

    def pulled(move: Array, gate: Array) -> Array:
        pull = GATE_L1 * sparsity * jnp.tanh(gate / GATE_CLOSED)
        return (move + pull) * (1 + GATE_SPEED_UP * sparsity)

    return optax.stateless(
        lambda moves, weights: [
            pulled(move, weight) if role == "gate" else move
            for move, weight, role in zip(moves, weights, roles, strict=True)
        ]
    )


def _rule(name: str, nesterov: bool, settings: Settings) -> optax.GradientTransformation:
    if name == "gd":
        return optax.identity()
    if name == "sgd":
        return optax.trace(settings.momentum, nesterov)
    if name == "rmsprop":
        return optax.scale_by_rms(settings.beta2, eps_in_sqrt=False)
    return optax.scale_by_adam(b2=settings.beta2)


def _muon(
    roles: Sequence[Role], settings: Settings, iterations: int
) -> optax.GradientTransformation:
    orthogonalise = optax.stateless_with_tree_map(lambda move, _: _orthogonalised(move, iterations))
    muon = optax.chain(optax.trace(settings.momentum, True), orthogonalise)
    rules = {"matrix": muon, "other": optax.scale_by_adam(b2=settings.beta2)}
    return optax.partition(rules, [role if role == "matrix" else "other" for role in roles])


def _orthogonalised(matrix: Array, iterations: int) -> Array:
    """Newton-Schulz steps, which are a third of a training step's arithmetic.

    Optax's Muon is slower: it adds a loop and transposes, and multiplies by the whole matrix.
    """
    rows, columns = matrix.shape
    a, b, c = MUON_QUINTIC

    def gram_of(x: Array) -> Array:
        return x.T @ x if rows > columns else x @ x.T

    def applied(factor: Array, x: Array) -> Array:
        return x @ factor if rows > columns else factor @ x

    matrix = matrix / (jnp.abs(matrix).max() + 1e-30)  # Fourth powers must stay within float32.
    gram, identity = gram_of(matrix), jnp.eye(min(rows, columns), dtype=jnp.float32)
    # The Schatten 4-norm bounds the largest singular value more tightly than Frobenius's does.
    scale = jax.lax.rsqrt(jnp.linalg.norm(gram) + 1e-30)
    gram, total = gram * scale**2, identity * scale
    is_long = max(rows, columns) > 2 * min(rows, columns)
    for step in range(iterations):
        factor = a * identity + b * gram + c * (gram @ gram)
        if is_long:  # The factors commute, so only two products have the long side.
            total = factor @ total if step else factor * scale
            gram = factor @ gram @ factor
        else:
            matrix = applied(factor if step else factor * scale, matrix)
            gram = gram_of(matrix)
    return (applied(total, matrix) if is_long else matrix) * (MUON_RMS * max(rows, columns) ** 0.5)
