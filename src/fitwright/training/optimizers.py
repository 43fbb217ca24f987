"""Optimisers by name, as Optax chains that give a direction. The loop applies the rate."""

from collections.abc import Sequence

import optax

from fitwright.nn.embedding import X
from fitwright.nn.network import Role
from fitwright.training.settings import Settings

MUON_ITERATIONS = 3  # Five cost a third more and learn no better at these widths.
MUON_RMS = 0.2  # The size of Adam's typical step, so that one rate serves both.
DECAYED: tuple[Role, ...] = ("matrix", "table", "output")


def direction(
    name: str, nesterov: bool, roles: Sequence[Role], settings: Settings
) -> optax.GradientTransformation:
    return optax.chain(
        optax.identity() if settings.clip is None else optax.clip_by_global_norm(settings.clip),
        _rule(name, nesterov, roles, settings),
        optax.add_decayed_weights(settings.weight_decay, [role in DECAYED for role in roles]),
        optax.stateless(lambda u, p: [m * X.get(r, 1) for m, r in zip(u, roles)]),
    )


def _rule(
    name: str, nesterov: bool, roles: Sequence[Role], settings: Settings
) -> optax.GradientTransformation:
    if name == "gd":
        return optax.identity()
    if name == "sgd":
        return optax.trace(settings.momentum, nesterov)
    if name == "rmsprop":
        return optax.scale_by_rms(settings.beta2, eps_in_sqrt=False)
    if name in ("adam", "adamw"):
        return optax.scale_by_adam(b2=settings.beta2)
    muon = optax.contrib.muon(
        learning_rate=-1.0,  # Undoes Optax's change of sign.
        ns_steps=MUON_ITERATIONS,
        beta=settings.momentum,
        consistent_rms=MUON_RMS,
    )
    rules = {"matrix": muon, "other": optax.scale_by_adam(b2=settings.beta2)}
    return optax.partition(rules, [role if role == "matrix" else "other" for role in roles])
