"""A recipe's numbers as traced values, so that changing one compiles nothing."""

from typing import Any, NamedTuple

import numpy as np

from fitwright.errors import InputError
from fitwright.learners.network.losses import LossSettings
from fitwright.recipe.options import Recipe


class Settings(NamedTuple):
    """None leaves a technique out of the compiled program altogether."""

    momentum: Any
    beta2: Any
    weight_decay: Any
    gate_sparsity: Any
    clip: Any
    l1: Any  # One for each weight matrix.
    l2: Any
    dropout: Any
    input_dropout: Any
    dropconnect: Any
    noise: Any
    swap: Any
    scaling: Any
    shift: Any
    flip: Any  # The share of images.
    cutout: Any
    loss: LossSettings

    @classmethod
    def of(cls, recipe: Recipe, matrices: int, target_mean: np.ndarray | float = 1.0) -> "Settings":
        train, regularize = recipe.train, recipe.regularize

        def optional(value: Any) -> np.ndarray | None:
            return np.asarray(value, np.float32) if np.any(value) else None

        def by_layer(key: str) -> np.ndarray:
            value = getattr(regularize, key)
            if isinstance(value, tuple) and len(value) != matrices:
                raise InputError(
                    f"regularize.{key} lists {len(value)} values, but the network has {matrices} "
                    "layers of weights, the output layer included."
                )
            return np.broadcast_to(value, matrices)

        elastic = by_layer("elastic_net")
        return cls(
            momentum=np.float32(train.momentum),
            beta2=np.float32(train.beta2),
            weight_decay=np.float32(regularize.weight_decay),
            gate_sparsity=np.float32(regularize.gate_sparsity),
            clip=optional(train.clip),
            l1=optional(by_layer("l1") + elastic * regularize.l1_ratio),
            l2=optional(by_layer("l2") + elastic * (1 - regularize.l1_ratio)),
            dropout=np.float32(regularize.dropout),
            input_dropout=optional(regularize.input_dropout),
            dropconnect=optional(regularize.dropconnect),
            noise=optional(regularize.noise),
            swap=optional(regularize.swap),
            scaling=optional(regularize.scaling),
            shift=optional(regularize.shift),
            flip=optional(regularize.flip / 2),
            cutout=optional(regularize.cutout),
            loss=LossSettings.of(recipe, target_mean),
        )
