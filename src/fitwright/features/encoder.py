"""From parsed columns to a network's features, with statistics from training rows alone.

The arithmetic takes `xp`, NumPy or `jax.numpy`, so that export traces the very same code. It runs
in float64, so that a signal riding on a large offset is centred before any cast.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from fitwright.columns.inputs import Inputs, TableInputs
from fitwright.columns.schema import Schema
from fitwright.features.block import Features, Slots
from fitwright.features.calendar import WAVES, calendar_waves
from fitwright.features.ranks import Ranks
from fitwright.features.tensor import Tensor
from fitwright.io.memory import aligned
from fitwright.recipe.options import ModelOptions

SAMPLE_ROWS = 100_000  # Enough for any quantile that is used here.
CHUNK_CELLS = 50_000  # Few enough to stay in the processor's cache.
MOST_LEVELS = 4096
LARGEST_CELL, LARGEST_SCALED = 1e150, 1e6  # So that no square overflows.
SQUASH = 3.0
SPIKY_REPEATS = 8
# Columns of dates of which only the place in these periods of the calendar is read.
CalendarOnly = Mapping[int, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class FeatureLayout:
    """Which features there are. All folds share it, so they share one compiled program."""

    missing_codes: np.ndarray  # [numbers], NaN where a column has none.
    blank_flags: np.ndarray  # The numbers that get a flag for blanks.
    dates: np.ndarray  # The numbers that are dates.
    waves: np.ndarray  # The calendar waves that vary.
    curved: np.ndarray  # The numbers and waves that get a curve: those of over two values.
    spiky: np.ndarray  # [curves]
    level_counts: np.ndarray  # [categories]

    @classmethod
    def of(
        cls, schema: Schema, inputs: TableInputs, embedding: str, calendar_only: CalendarOnly
    ) -> "FeatureLayout":
        columns = schema.numbers
        sample = inputs.numbers[:: len(inputs) // SAMPLE_ROWS + 1]
        dates = np.flatnonzero([column.kind == "date" for column in columns])
        waves = calendar_waves(sample[:, dates], np)
        wanted = np.ones((WAVES, len(dates)), bool)
        for column, periods in calendar_only.items():
            wanted[:, dates == column] = np.isin(np.arange(WAVES) // 2, periods)[:, None]
        varying = np.flatnonzero((np.fmax.reduce(waves) > np.fmin.reduce(waves)) & wanted.ravel())
        wide = np.hstack([sample, waves[:, varying]])
        wide[:, list(calendar_only)] = 0
        between = (wide > np.fmin.reduce(wide)) & (wide < np.fmax.reduce(wide))
        curved = np.flatnonzero(between.any(0) & (embedding != "none"))
        return cls(
            missing_codes=np.array([column.missing_code for column in columns], float),
            blank_flags=np.flatnonzero([column.missing for column in columns]),
            dates=dates,
            waves=varying,
            curved=curved,
            spiky=np.array([_is_spiky(wide[:, column]) for column in curved], bool),
            level_counts=np.array(
                [min(len(c.levels), MOST_LEVELS) for c in schema.categories], int
            ),
        )

    @cached_property
    def _coded(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.missing_codes))

    @cached_property
    def slots(self) -> Slots:
        """Columns are counted as in `TableInputs`: the numbers, then the categories."""
        numbers = len(self.missing_codes)
        wide = np.concatenate([np.arange(numbers), np.tile(self.dates, WAVES)[self.waves]])
        return Slots(
            value_columns=tuple(np.concatenate([wide, self.blank_flags, self._coded]).tolist()),
            rank_columns=tuple(wide[self.curved].tolist()),
            spiky=tuple(self.spiky.tolist()),
            level_columns=tuple(range(numbers, numbers + len(self.level_counts))),
            level_counts=tuple(self.level_counts.tolist()),
        )

    def expand(self, numbers: Tensor, xp: ModuleType) -> tuple[Any, list[Any]]:
        """The numbers with their calendar waves, NaN for any missing value; and the flags."""
        flags = [xp.isnan(numbers[:, self.blank_flags])] if len(self.blank_flags) else []
        if len(self._coded):
            coded = numbers == self.missing_codes[None]
            numbers = xp.where(coded, np.nan, numbers)
            flags.append(coded[:, self._coded])
        if len(self.waves):
            waves = calendar_waves(numbers[:, self.dates], xp)[:, self.waves]
            numbers = xp.concatenate([numbers, waves], axis=1)
        return numbers, flags


@dataclass(frozen=True, eq=False)
class Encoder:
    layout: FeatureLayout
    squashed: bool
    fill: np.ndarray  # What stands in for a missing number.
    centre: np.ndarray
    factor: np.ndarray  # 0 for a column that was constant, which makes it inert.
    knots: np.ndarray  # [curves, bins + 1], the values at evenly spaced ranks.
    level_slots: np.ndarray  # Each category's map from code to slot, end to end.
    level_starts: np.ndarray
    target_centre: np.ndarray
    target_scale: np.ndarray

    @classmethod
    def fit(
        cls,
        layout: FeatureLayout,
        schema: Schema,
        inputs: Inputs,
        y: np.ndarray,
        rows: np.ndarray,
        options: ModelOptions,
        calendar_only: CalendarOnly,
    ) -> "Encoder":
        targets = y[rows] if y.ndim == 2 else np.zeros((1, 0))
        inputs, rows = inputs.cells_of(rows)
        sample = rows[:: len(rows) // SAMPLE_ROWS + 1]
        wide = layout.expand(inputs.numbers[sample], np)[0]
        wide[:, list(calendar_only)] = 0  # Made constant, the date itself is inert.
        ordered = np.sort(wide.T.clip(-LARGEST_CELL, LARGEST_CELL))  # Blanks come last.
        known = [column[: len(column) - np.isnan(column).sum()] for column in ordered]
        spread = np.array([_spread(column, options.scaling) for column in known]).reshape(-1, 3)
        knots = [_knots(known[column], options.bins) for column in layout.curved]
        slots = [
            _level_slots(inputs.codes[rows, index], len(column.levels))
            for index, column in enumerate(schema.categories)
        ]
        return cls(
            layout=layout,
            squashed=options.scaling == "robust",
            fill=spread[:, 0].copy(),
            centre=spread[:, 1].copy(),
            factor=spread[:, 2].copy(),
            knots=np.array(knots).reshape(-1, options.bins + 1),
            level_slots=np.concatenate([np.zeros(0, np.int32), *slots]),
            level_starts=np.cumsum([0, *map(len, slots)])[:-1],
            target_centre=targets.mean(0),
            target_scale=np.where(targets.std(0) > 0, targets.std(0), 1.0),
        )

    @classmethod
    def abreast(cls, encoders: Sequence["Encoder"], rows: int) -> "Encoder":
        """One encoder for `rows` rows of each of these in turn. They differ only in statistics."""
        names = ("fill", "centre", "factor", "knots", "level_starts")
        own = {it: np.repeat([getattr(one, it) for one in encoders], rows, 0) for it in names}
        slots = np.stack([encoder.level_slots for encoder in encoders])
        own["level_starts"] += np.repeat(np.arange(len(slots)), rows)[:, None] * slots.shape[1]
        return replace(encoders[0], level_slots=slots.ravel(), **own)  # type: ignore[arg-type]

    @cached_property
    def _ranks(self) -> Ranks:
        return Ranks(self.knots)

    @cached_property
    def _as_rows(self) -> tuple[np.ndarray, ...]:
        return np.atleast_2d(self.fill, self.centre, self.factor, self.level_starts)

    def features(self, numbers: Tensor, codes: Tensor, xp: ModuleType = np) -> Features:
        wide, flags = self.layout.expand(numbers, xp)
        fill, centre, factor, level_starts = self._as_rows
        wide = xp.where(xp.isnan(wide), fill, xp.clip(wide, -LARGEST_CELL, LARGEST_CELL))
        scaled = xp.clip((wide - centre) * factor, -LARGEST_SCALED, LARGEST_SCALED)
        if self.squashed:
            scaled = scaled / xp.sqrt(1 + scaled * scaled / SQUASH**2)
        return Features(
            values=xp.concatenate([part.astype(np.float32) for part in (scaled, *flags)], axis=1),
            ranks=self._ranks(wide[:, self.layout.curved], xp).astype(np.float32),
            levels=xp.asarray(self.level_slots)[codes + level_starts],
        )

    def all_features(self, inputs: TableInputs) -> Features:
        """The same for any number of rows, with no float64 copy of the whole table."""
        rows = max(1, CHUNK_CELLS // max(1, inputs.numbers.shape[1]))
        empty = self.features(inputs.numbers[:0], inputs.codes[:0])
        whole = Features(*(aligned((len(inputs), it.shape[1]), it.dtype) for it in empty))
        for start in range(0, len(inputs), rows):
            part = slice(start, start + rows)
            chunk = self.features(inputs.numbers[part], inputs.codes[part])
            for array, values in zip(whole, chunk, strict=True):
                array[part] = values
        return whole

    @property
    def target_mean(self) -> np.ndarray:
        """In standard deviations, and above zero: what a Poisson or Tweedie head works from."""
        return np.maximum(self.target_centre / self.target_scale, 1e-6)

    def targets(self, y: np.ndarray) -> np.ndarray:
        """Class numbers as they are; numbers standardised."""
        if y.ndim == 1:
            return y
        return ((y - self.target_centre[None]) / self.target_scale[None]).astype(np.float32)


def _is_spiky(values: np.ndarray) -> bool:
    """Whether values recur so often that each could have an effect of its own."""
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    others = np.sort(counts)[:-1]
    return others.sum() >= SPIKY_REPEATS * len(others) > 0


def _spread(ordered: np.ndarray, scaling: str) -> tuple[float, float, float]:
    """A column's stand-in for blanks, its centre, and the factor that scales it."""
    if not len(ordered) or ordered[0] == ordered[-1]:
        value = ordered[0] if len(ordered) else 0.0
        return value, value, 0.0
    if scaling == "robust":
        low, median, high = ordered[(len(ordered) - 1) * np.arange(1, 4) // 4]
        # A normal's quartiles lie 1.35 deviations apart. A mostly-zero column's lie together.
        return median, median, 1 / max(high - low or 1.35 * ordered.std(), 1 / LARGEST_CELL)
    mean = ordered.mean()
    if scaling == "none":
        return mean, 0.0, 1.0
    return mean, mean, 1 / max(ordered.std(), 1 / LARGEST_CELL)


def _knots(ordered: np.ndarray, bins: int) -> np.ndarray:
    """Quantiles, with a repeated value counted by the root of its count.

    Plain quantiles would spend nearly every bin of a mostly-zero column on zero.
    """
    if not len(ordered):
        return np.zeros(bins + 1)
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    room = np.sqrt(np.diff(firsts, append=len(ordered)))
    places = np.cumsum(room) - room / 2
    return np.interp(np.linspace(places[0], places[-1], bins + 1), places, ordered[firsts])


def _level_slots(codes: np.ndarray, levels: int) -> np.ndarray:
    """Slots from 1 for the commonest levels among these rows, and 0 for all others."""
    counts = np.bincount(codes, minlength=levels + 1)
    counts[0] = 0
    kept = np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))]
    slots = np.zeros(levels + 1, np.int32)
    slots[np.sort(kept)] = np.arange(1, len(kept) + 1)
    return slots
