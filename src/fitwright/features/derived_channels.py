"""Channels that a network gets beside a sequence's own: its shape, its size, each step's place."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from fitwright.features.block import Slots
from fitwright.features.encoder import FeatureLayout
from fitwright.features.sequences import OwnScale, Padded, Sequences, blocks_by_length, log_scale
from fitwright.recipe.options import ModelOptions

_BLOCK_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class DerivedLayout(FeatureLayout):
    """The derived channels follow the encoder's values. The modality adds them to a batch."""

    own_scale: bool
    position: bool

    @cached_property
    def _derived_from(self) -> tuple[int, ...]:
        """A step's place belongs to no column, and is counted with the first."""
        scaled = 2 * tuple(range(len(self.missing_codes))) if self.own_scale else ()
        return (*scaled, 0) if self.position else scaled

    @cached_property
    def slots(self) -> Slots:
        plain = super().slots
        return replace(plain, value_columns=plain.value_columns + self._derived_from)

    def derived(self, padded: Padded, factor: np.ndarray, xp: ModuleType = np) -> Any:
        """float32 [sequences, steps, channels]. `factor` is the encoder's."""
        parts = []
        if self.own_scale:
            own = OwnScale.of(padded.without_codes(self.missing_codes, xp), xp)
            size = log_scale(own.deviation * factor[None, None, : len(self.missing_codes)], xp)
            parts += [own.shape, size + xp.zeros_like(own.shape)]
        if self.position:
            share = (padded.places(xp) + 0.5) / padded.lengths[:, None]
            parts.append((share[..., None] - 0.5) * 12**0.5)
        return xp.concatenate([part.astype(np.float32) for part in parts], axis=2)

    def all_derived(self, sequences: Sequences, factor: np.ndarray) -> np.ndarray:
        """[steps, channels], for every step of every sequence."""
        result = np.zeros((len(sequences.steps), len(self._derived_from)), np.float32)
        for block in blocks_by_length(sequences.lengths, _BLOCK_CELLS // result.shape[1]):
            padded = Padded.of(sequences, block)
            steps, is_step = (
                sequences.starts[block][:, None] + padded.places(np),
                padded.is_step(np),
            )
            result[steps[is_step]] = self.derived(padded, factor)[is_step]
        return result


def with_derived_channels(layout: FeatureLayout, options: ModelOptions) -> FeatureLayout:
    own_scale = options.own_scale and len(layout.missing_codes) > 0
    if not own_scale and not options.position:
        return layout
    plain = {field.name: getattr(layout, field.name) for field in fields(FeatureLayout)}
    return DerivedLayout(**plain, own_scale=own_scale, position=options.position)
