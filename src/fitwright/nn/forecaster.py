"""What turns a network into a forecaster: which steps it may read, and at what level it answers."""

from dataclasses import dataclass

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from fitwright.form import Outlook
from fitwright.nn.embedding import Embedding, Features, Signal, Slots, input_columns
from fitwright.recipe.options import ModelOptions

SMALLEST_SPREAD = 1e-4  # In the target's standard deviations, for a window that never moves.


@dataclass(frozen=True)
class Part:
    """Some of the columns: their own slots, and where those lie among all the features."""

    slots: Slots
    places: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, slots: Slots, columns: set[int]) -> "Part":
        def among(owners: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(at for at, column in enumerate(owners) if column in columns)

        values, ranks, levels = map(among, slots.owners)
        own = Slots(
            value_columns=tuple(slots.value_columns[at] for at in values),
            rank_columns=tuple(slots.rank_columns[at] for at in ranks),
            spiky=tuple(slots.spiky[at] for at in ranks),
            level_columns=tuple(slots.level_columns[at] for at in levels),
            level_counts=tuple(slots.level_counts[at] for at in levels),
        )
        return cls(own, (values, ranks, levels))

    def read(self, cells: Features, steps: slice) -> Features:
        """A kind of feature that it has none of is None."""
        pairs = zip(cells, self.places, strict=True)
        return Features(*(it[:, steps][..., np.array(at)] if at else None for it, at in pairs))


def parts_of(slots: Slots, outlook: Outlook) -> tuple[Part, Part, Part]:
    """What is read over the window, once, and over the horizon."""
    every = set().union(*slots.owners)
    past, context, ahead = every - {*outlook.context}, {*outlook.context}, {*outlook.ahead}
    return Part.of(slots, past), Part.of(slots, context), Part.of(slots, ahead)


def window_columns(slots: Slots, outlook: Outlook, options: ModelOptions) -> np.ndarray:
    """For each input of a step in the window, the column that it came from."""
    embedded = input_columns(parts_of(slots, outlook)[0].slots, options)
    return np.concatenate([embedded, outlook.targets, outlook.targets])


def known_width(slots: Slots, outlook: Outlook, options: ModelOptions) -> int:
    _, context, ahead = (len(input_columns(it.slots, options)) for it in parts_of(slots, outlook))
    return context + ahead * outlook.horizon


class Forecaster(eqx.Module):
    """Of the steps after the window, only the columns that are known ahead are ever indexed."""

    embeddings: tuple[Embedding | None, ...]  # For the context, and for what is known ahead.
    skip: np.ndarray  # A linear path from the target's window, which can follow any trend.
    parts: tuple[Part, ...] = eqx.field(static=True)
    window: int = eqx.field(static=True)
    outlook: Outlook = eqx.field(static=True)
    relative: str = eqx.field(static=True)

    def __init__(self, slots: Slots, outputs: int, options: ModelOptions, rng: Generator) -> None:
        assert slots.form and slots.form.outlook
        self.window, self.outlook = slots.form.size[0], slots.form.outlook
        self.parts, self.relative = parts_of(slots, self.outlook), options.relative
        self.embeddings = tuple(
            Embedding(part.slots, options, rng) if any(part.places) else None
            for part in self.parts[1:]
        )
        shape = (self.window * len(self.outlook.targets), self.outlook.horizon * outputs)
        self.skip = np.zeros(shape, np.float32)

    def past(self, signal: Signal, embedding: Embedding) -> Array:
        """[rows, window, inputs]. Each step ends with its relative targets and their blanks."""
        embedded = embedding(self.parts[0].read(signal.cells, slice(self.window)))
        blank = jnp.isnan(signal.history).astype(jnp.float32)
        return jnp.concatenate([embedded, self._relative(signal)[0], blank], axis=-1)

    def known(self, signal: Signal) -> list[Array]:
        steps = (slice(self.window, self.window + 1), slice(self.window, None))
        return [
            embedding(part.read(signal.cells, own)).reshape(signal.history.shape[0], -1)
            for embedding, part, own in zip(self.embeddings, self.parts[1:], steps, strict=True)
            if embedding is not None
        ]

    def __call__(self, outputs: Array, signal: Signal) -> Array:
        """[rows, horizon, outputs], on the scale of the standardised target."""
        relative, level, spread = self._relative(signal)
        rows, targets = outputs.shape[0], len(self.outlook.targets)
        # Scaled so that a step of the optimiser moves the answer alike for any window.
        outputs = outputs + relative.reshape(rows, -1) @ self.skip * self.window**-0.5
        outputs = outputs.reshape(rows, self.outlook.horizon, -1)
        if outputs.shape[-1] == targets:
            return level + spread * outputs
        mixture = outputs.reshape(rows, self.outlook.horizon, -1, 1 + 2 * targets)
        shares, means, spreads = jnp.split(mixture, [1, 1 + targets], axis=-1)
        level, spread = level[:, None], spread[:, None]
        parts = [shares, level + spread * means, spreads + jnp.log(spread)]
        return jnp.concatenate(parts, axis=-1).reshape(outputs.shape)

    def _relative(self, signal: Signal) -> tuple[Array, Array, Array]:
        """The window's targets against their level and spread; and those, [rows, 1, targets]."""
        blank = jnp.isnan(signal.history)
        count = jnp.maximum((1 - blank.astype(jnp.float32)).sum(1, keepdims=True), 1)

        def mean(values: Array) -> Array:
            return jnp.where(blank, 0, values).sum(1, keepdims=True) / count

        level = mean(signal.history) * (self.relative != "none")
        centred = jnp.where(blank, 0, signal.history - level)
        if self.relative != "spread":
            return centred, level, jnp.ones_like(level)
        spread = jnp.sqrt(mean(centred * centred) + SMALLEST_SPREAD**2)
        return centred / spread, level, spread
