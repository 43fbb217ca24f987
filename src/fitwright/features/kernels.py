"""Random convolution kernels: features of a sequence that need no training, and see no labels.

As in MiniRocket, a kernel has random weights, a dilation, and a threshold drawn from its own
outputs; it fires at the steps where it passes that. As in Hydra, a feature counts a pattern of
several kernels: it is the share of steps at which two fire together. All pairs from two groups are
counted by one matrix product, so thousands of features take only several hundred convolutions.

Counts do not say where a pattern lies, so the sequence's profile is among the features too.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np

from fitwright.columns.schema import Schema
from fitwright.features.channels import Channels
from fitwright.features.sequences import Padded, Sequences, blocks_by_length, stretch

TAPS = 5
MOST_MIXTURES = 12  # Of the channels, that one group reads.
MOST_MIXED = 4
LEVEL_SHARE = 0.25  # Of the kernels, whose weights do not sum to zero.
# A kernel goes from off to on over this share of its outputs' spread. A sharp step would let
# rounding change a prediction.
RAMP = 0.02
# Of each eight groups, those that read the change from step to step, as in MultiRocket.
_READS_CHANGES = np.array([0, 0, 1, 0, 0, 0, 0, 1])
_LEAST_RAMP = 1e-4  # Of the size of what it sums.
_MOST_PROFILE_STEPS, _MOST_PROFILE = 128, 512
_SAMPLED_SEQUENCES, _SAMPLED_STEPS = 64, 256
_BLOCK_STEPS, _BLOCK_SEQUENCES = 8_000, 100  # Few enough to stay in the processor's cache.
_SOFTENING = 1e-3  # Under the square root, which is too steep at zero.


class KernelCount(NamedTuple):
    pairs: int  # Of groups.
    group: int  # The kernels in each.

    @property
    def features(self) -> int:
        return self.pairs * self.group**2


@dataclass(frozen=True, eq=False)
class Kernels:
    """Each even group is paired with the next."""

    channels: Channels
    mixtures: np.ndarray  # [groups, mixtures, the channels and then their changes]
    dilations: np.ndarray  # [groups]
    filters: np.ndarray  # [groups, kernels, taps × mixtures + 1]. The last weight is the bias.
    profile_steps: int

    @classmethod
    def drawn(
        cls, schema: Schema, sequences: Sequences, count: KernelCount, rng: np.random.Generator
    ) -> Self:
        channels, groups = Channels.of(schema, sequences), 2 * count.pairs
        used = rng.permutation(np.unique(sequences.example))
        widest = max(1, (np.quantile(sequences.lengths[used], 0.75) - 1) / (TAPS - 1))
        dilations = ((widest + 1) ** ((np.arange(groups) + 0.5) / groups)).astype(np.int32)
        own, shared = channels.views  # On the shared scale, a quiet sequence shows only its size.
        views = cycle([own, shared, own, own] if channels.has_quiet_sequences else [own, shared])
        firsts = cycle(channels.width * _READS_CHANGES)
        mixtures = [
            _mixtures(next(firsts) + next(views), 2 * channels.width, rng) for _ in range(groups)
        ]
        order = rng.permutation(groups)
        mixed, dilations = np.array(mixtures, np.float32)[order], dilations[order]
        patches = _sampled_patches(
            channels, sequences, used[:_SAMPLED_SEQUENCES], mixed, dilations, rng
        )
        usual = int(np.median(sequences.lengths[used]))
        profile_steps = max(1, min(usual, _MOST_PROFILE_STEPS, _MOST_PROFILE // channels.width))
        return cls(channels, mixed, dilations, _filters(patches, count.group, rng), profile_steps)

    @property
    def profile_width(self) -> int:
        """The profile is the last of the features."""
        return self.channels.width * self.profile_steps

    @property
    def width(self) -> int:
        groups, kernels, _ = self.filters.shape
        return KernelCount(groups // 2, kernels).features + self.profile_width

    def in_blocks(self, sequences: Sequences) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some of the rows at a time, with their features."""
        steps = _BLOCK_STEPS // (1 + self.channels.width // 100)
        for rows in blocks_by_length(sequences.lengths[sequences.example], steps, _BLOCK_SEQUENCES):
            yield rows, self(Padded.of(sequences, sequences.example[rows]))

    def __call__(self, padded: Padded, xp: ModuleType = np) -> Any:
        """float32 [sequences, features]"""
        x = self.channels(padded, xp)
        parts = *self._co_firing(x, padded, xp), self._profile(x, padded, xp)
        return xp.concatenate([part.reshape(part.shape[0], -1) for part in parts], axis=1)

    def _profile(self, x: Any, padded: Padded, xp: ModuleType) -> Any:
        """Each channel's local means, at even shares of the sequence's length."""
        if xp is np and not np.ptp(padded.lengths):  # They all have the same weights.
            padded = Padded(*(part[:1] for part in padded))
        step = (self.profile_steps / padded.lengths.astype(np.float32))[:, None, None]
        places = (padded.places(xp).astype(np.float32)[..., None] + 0.5) * step
        distance = xp.abs(places - np.arange(0.5, self.profile_steps, dtype=np.float32)[None, None])
        weights = xp.maximum(xp.maximum(step, 1) - distance, 0) * padded.is_step(xp)[..., None]
        return (x @ weights) / weights.sum(1, keepdims=True)

    def _co_firing(self, x: Any, padded: Padded, xp: ModuleType) -> Iterator[Any]:
        """For each pair of groups, [sequences, kernels, kernels]."""
        is_step = padded.is_step(xp).astype(np.float32)[:, None]
        is_padded = xp is not np or not is_step.all()
        reach = TAPS // 2 * int(self.dilations.max())
        x = xp.pad(_with_changes(x, is_step, xp), [(0, 0), (0, 0), (reach, reach)])

        def firing(group: int) -> Any:
            mixed, dilation = self.mixtures[group][None] @ x, int(self.dilations[group])
            starts = (reach + (tap - TAPS // 2) * dilation for tap in range(TAPS))
            taps = [stretch(mixed, start, is_step.shape[2], 2) for start in starts]
            patches = xp.concatenate([*taps, is_step], axis=1)
            outputs = self.filters[group][None] @ (patches * is_step if is_padded else patches)
            return outputs.clip(0, 1, out=outputs) if xp is np else xp.clip(outputs, 0, 1)

        each_step = 1 / is_step.sum(2, keepdims=True)
        for group in range(0, len(self.filters), 2):
            counts = firing(group) @ firing(group + 1).transpose(0, 2, 1)
            yield xp.sqrt(counts * each_step + np.float32(_SOFTENING))


def _with_changes(x: Any, is_step: Any, xp: ModuleType) -> Any:
    """The channels, and then the change in each since the step before."""
    before = stretch(xp.concatenate([stretch(x, 0, 1, 2), x], axis=2), 0, x.shape[2], 2)
    return xp.concatenate([x, (x - before) * is_step], axis=1)


def _mixtures(view: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
    """Each channel of the view by itself or, of many, random sums of a few."""
    mixtures = np.zeros((min(len(view), MOST_MIXTURES), width))
    most = min(MOST_MIXED, -(-len(view) // MOST_MIXTURES))
    parts = np.array_split(rng.permutation(view), len(mixtures))
    for mixture, own in zip(mixtures, parts, strict=True):
        chosen = own[: rng.integers(1, most + 1)]
        mixture[chosen] = rng.choice([-1, 1], len(chosen)) / len(chosen) ** 0.5
    return mixtures


def _sampled_patches(
    channels: Channels,
    sequences: Sequences,
    chosen: np.ndarray,
    mixtures: np.ndarray,
    dilations: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """What each group sees at random steps: [groups, steps, taps × mixtures]."""
    offsets = dilations[:, None] * (np.arange(TAPS)[None] - TAPS // 2)
    found = []
    for block in blocks_by_length(sequences.lengths[chosen], _BLOCK_STEPS):
        padded = Padded.of(sequences, chosen[block])
        x = _with_changes(channels(padded), padded.is_step(np)[:, None], np)
        x = np.pad(x, [(0, 0), (0, 0), (0, 1)])  # Zeros, for taps past either end.
        rows = np.repeat(np.arange(len(block)), _SAMPLED_STEPS // len(chosen))
        steps = rng.integers(padded.lengths[rows])[None, :, None] + offsets[:, None]
        seen = x[rows[None, :, None], :, steps.clip(-1, x.shape[2] - 1)]
        found.append(seen @ mixtures.transpose(0, 2, 1)[:, None])
    patches = np.concatenate(found, axis=1)
    return patches.reshape(*patches.shape[:2], -1)


def _filters(patches: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    groups, steps, inputs = patches.shape
    weights = rng.standard_normal((groups, count, TAPS, inputs // TAPS))
    weights -= weights.mean(2, keepdims=True) * (rng.random((groups, count, 1, 1)) >= LEVEL_SHARE)
    # Many kernels read few of the mixtures, so that noisy channels cannot drown a telling one.
    read = (weights.shape[3] + 1) ** rng.random((groups, count, 1, 1))
    weights *= rng.random(weights[:, :, :1].shape).argsort() + 1 <= read
    weights = weights.reshape(groups, count, inputs)
    outputs = np.sort(weights @ patches.transpose(0, 2, 1))
    threshold = np.take_along_axis(outputs, rng.integers(steps, size=(groups, count, 1)), 2)
    spread = outputs[..., [steps * 5 // 6]] - outputs[..., [steps // 6]]
    size = np.abs(weights) @ np.abs(patches).mean(1)[..., None]
    ramp = np.maximum(RAMP * spread, _LEAST_RAMP * size + 1e-9)
    # The ramp starts above the threshold, since flat stretches would all lie on that very value.
    return np.concatenate([weights / ramp, -threshold / ramp - 0.5], axis=2).astype(np.float32)
