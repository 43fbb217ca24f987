"""One trained network with all that it needs to predict, and how networks are blended."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from fitwright.evaluation.calibration import Calibration
from fitwright.features.encoder import Encoder
from fitwright.features.tensor import Tensor
from fitwright.learners.network.losses import Head, Mixture, all_logits
from fitwright.learners.network.skeleton import Skeleton, Weights
from fitwright.recipe.options import ModelOptions


@dataclass(frozen=True, eq=False)
class TrainedNetwork:
    encoder: Encoder
    options: ModelOptions
    skeleton: Skeleton
    weights: Weights
    head: Head
    calibration: Calibration
    share: float


def raw_scores(head: Head, encoder: Encoder, outputs: Tensor, xp: ModuleType = np) -> Any:
    """A network's outputs as one logit a class or label, or as values in the target's units."""
    outputs = outputs.astype(np.float64)
    if head.classes:
        return all_logits(outputs, xp)
    values = head.values(outputs, encoder.target_mean[None], xp)
    return values * encoder.target_scale[None] + encoder.target_centre[None]


def blend(networks: Sequence[TrainedNetwork], outputs: Sequence[Any], xp: ModuleType = np) -> Any:
    """Logits are averaged, not probabilities: that keeps the sharpness that was fitted."""
    return sum(
        it.share * it.calibration(raw_scores(it.head, it.encoder, own, xp))
        for it, own in zip(networks, outputs, strict=True)
    )


def blend_mixtures(networks: Sequence[TrainedNetwork], outputs: Sequence[np.ndarray]) -> Mixture:
    """All the networks' Gaussians as one mixture, in the target's units."""
    parts = []
    for network, own in zip(networks, outputs, strict=True):
        log_shares, means, stds = Mixture.of(own.astype(np.float64), network.head.targets, np)
        centre, scale = network.encoder.target_centre, network.encoder.target_scale
        parts.append((log_shares + np.log(network.share), means * scale + centre, stds * scale))
    return Mixture(*(np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)))
