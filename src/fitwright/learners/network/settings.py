"""A recipe's numbers as traced values, so that changing one compiles nothing."""

from typing import NamedTuple

import numpy as np

from fitwright.errors import InputError
from fitwright.features.tensor import Tensor
from fitwright.learners.network.losses import LossSettings
from fitwright.recipe.options import Recipe


class Settings(NamedTuple):
    """None leaves a technique out of the compiled program altogether."""

    momentum: Tensor
    beta2: Tensor
    weight_decay: Tensor
    gate_sparsity: Tensor
    clip: Tensor | None
    l1: Tensor | None  # One for each weight matrix.
    l2: Tensor | None
    dropout: Tensor
    input_dropout: Tensor | None
    dropconnect: Tensor | None
    noise: Tensor | None
    swap: Tensor | None
    scaling: Tensor | None
    shift: Tensor | None
    flip: Tensor | None  # The share of images.
    cutout: Tensor | None
    loss: LossSettings

    @classmethod
    def of(cls, recipe: Recipe, matrices: int, target_mean: np.ndarray | float = 1.0) -> "Settings":
        train, regularize = recipe.train, recipe.regularize

        def optional(value: float | np.ndarray | None) -> np.ndarray | None:
            return np.asarray(value, np.float32) if value is not None and np.any(value) else None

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
            momentum=np.asarray(train.momentum, np.float32),
            beta2=np.asarray(train.beta2, np.float32),
            weight_decay=np.asarray(regularize.weight_decay, np.float32),
            gate_sparsity=np.asarray(regularize.gate_sparsity, np.float32),
            clip=optional(train.clip),
            l1=optional(by_layer("l1") + elastic * regularize.l1_ratio),
            l2=optional(by_layer("l2") + elastic * (1 - regularize.l1_ratio)),
            dropout=np.asarray(regularize.dropout, np.float32),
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
