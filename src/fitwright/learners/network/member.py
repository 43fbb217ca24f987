"""One trained network with all that it needs to predict, and how members are blended."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitwright.dataset.target import Target
from fitwright.evaluation.calibration import Calibration, softmax
from fitwright.features.encoder import Encoder
from fitwright.learners.network.losses import Head, Mixture, all_logits
from fitwright.learners.network.skeleton import Skeleton, Weights
from fitwright.recipe.options import ModelOptions


@dataclass(frozen=True, eq=False)
class Member:
    encoder: Encoder
    options: ModelOptions
    skeleton: Skeleton
    weights: Weights
    head: Head
    calibration: Calibration
    share: float


def raw_scores(head: Head, encoder: Encoder, outputs: Any, xp: Any = np) -> Any:
    """A network's outputs as one logit a class or label, or as values in the target's units."""
    outputs = outputs.astype(np.float64)
    if head.classes:
        return all_logits(outputs, xp)
    values = head.values(outputs, encoder.target_mean[None], xp)
    return values * encoder.target_scale[None] + encoder.target_centre[None]


def as_predictions(target: Target, scores: Any, xp: Any = np) -> Any:
    """Logits as probabilities, and values within their bounds."""
    if target.classes:
        return softmax(scores, xp)
    if target.task == "multilabel":
        return 1 / (1 + xp.exp(xp.minimum(-scores, 700)))
    return target.clipped(scores, xp)


def blend(members: Sequence[Member], target: Target, outputs: Sequence[Any], xp: Any = np) -> Any:
    """Probabilities or values. Logits are averaged: that keeps the sharpness that was fitted."""
    total = sum(
        member.share * member.calibration(raw_scores(member.head, member.encoder, own, xp))
        for member, own in zip(members, outputs, strict=True)
    )
    return as_predictions(target, total, xp)


def blend_mixtures(members: Sequence[Member], outputs: Sequence[np.ndarray]) -> Mixture:
    """All the members' Gaussians as one mixture, in the target's units."""
    parts = []
    for member, own in zip(members, outputs, strict=True):
        log_shares, means, spreads = Mixture.of(own.astype(np.float64), member.head.targets, np)
        centre, scale = member.encoder.target_centre, member.encoder.target_scale
        parts.append((log_shares + np.log(member.share), means * scale + centre, spreads * scale))
    return Mixture(*(np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)))
