"""What turns a network into a forecaster: which steps it may read, and at what level it answers."""

from collections.abc import Container
from dataclasses import dataclass

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from fitwright.form import Outlook
from fitwright.nn.embedding import Embedding, Features, Signal, Slots, input_columns
from fitwright.nn.mlp import MLP
from fitwright.recipe.options import ModelOptions


@dataclass(frozen=True)
class Part:
    """Some of the columns: their own slots, and where those lie among all the features."""

    slots: Slots
    places: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, slots: Slots, columns: Container[int]) -> "Part":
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
    past = set().union(*slots.owners) - {*outlook.context}
    ahead = {*outlook.ahead, *([] if outlook.clock is None else [outlook.clock])}
    return Part.of(slots, past), Part.of(slots, outlook.context), Part.of(slots, ahead)


def window_columns(slots: Slots, outlook: Outlook, options: ModelOptions) -> np.ndarray:
    """For each input of a step in the window, the column that it came from."""
    embedded = input_columns(parts_of(slots, outlook)[0].slots, options)
    return np.concatenate([embedded, outlook.targets, outlook.targets])


def known_width(slots: Slots, outlook: Outlook, options: ModelOptions) -> int:
    assert slots.form
    _, context, ahead = (len(input_columns(it.slots, options)) for it in parts_of(slots, outlook))
    lags = slots.form.positions * len(outlook.targets)
    return context + lags + (0 if options.decoder else ahead * outlook.horizon)


class Forecaster(eqx.Module):
    """Of the steps after the window, only the columns that are known ahead are ever indexed."""

    embeddings: tuple[Embedding | None, ...]  # For the context, and for what is known ahead.
    skip: np.ndarray  # A linear path from the target's window, which can follow any trend.
    decoder: MLP | None  # One for all steps ahead, so an hour or a promotion is learnt only once.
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
        targets = len(self.outlook.targets)
        self.skip = np.zeros((self.window * targets, self.outlook.horizon * outputs), np.float32)
        self.decoder = None
        if options.decoder:
            inputs = len(input_columns(self.parts[2].slots, options)) + 4 * targets + 1
            plain = ModelOptions(layers=options.decoder)
            self.decoder = MLP(inputs, np.zeros(outputs, np.float32), plain, rng)

    def past(self, signal: Signal, embedding: Embedding) -> Array:
        """[rows, window, inputs]. Each step ends with its relative targets and their blanks."""
        embedded = embedding(self.parts[0].read(signal.cells, slice(self.window)))
        blank = jnp.isnan(signal.history).astype(jnp.float32)
        return jnp.concatenate([embedded, self._relative(signal)[0], blank], axis=-1)

    def known(self, signal: Signal) -> list[Array]:
        """What the fully connected layers get beside the pooled window."""
        parts = [self._relative(signal)[0], *self._read(0, signal, self.window + 1)]
        parts += [] if self.decoder else self._read(1, signal, None)
        return [part.reshape(part.shape[0], part.shape[1] * part.shape[2]) for part in parts]

    def __call__(self, outputs: Array, signal: Signal) -> Array:
        """[rows, horizon, outputs], on the scale of the standardised target."""
        relative, level, spread = self._relative(signal)
        rows, targets = outputs.shape[0], len(self.outlook.targets)
        # Scaled so that a step of the optimiser moves the answer alike for any window.
        outputs = outputs + relative.reshape(rows, -1) @ self.skip * self.window**-0.5
        outputs = outputs.reshape(rows, self.outlook.horizon, -1)
        if self.decoder is not None:
            outputs = outputs + self.decoder(self._by_step(signal, relative, level)).outputs
        if outputs.shape[-1] == targets:
            return level + spread * outputs
        mixture = outputs.reshape(rows, self.outlook.horizon, -1, 1 + 2 * targets)
        shares, means, spreads = jnp.split(mixture, [1, 1 + targets], axis=-1)
        level, spread = level[:, None], spread[:, None]
        parts = [shares, level + spread * means, spreads + jnp.log(spread)]
        return jnp.concatenate(parts, axis=-1).reshape(outputs.shape)

    def _read(self, which: int, signal: Signal, stop: int | None) -> list[Array]:
        embedding, part = self.embeddings[which], self.parts[which + 1]
        return [embedding(part.read(signal.cells, slice(self.window, stop)))] if embedding else []

    def _by_step(self, signal: Signal, relative: Array, level: Array) -> Array:
        """For each step ahead: what is known of it, how far off it is, and telling past values."""
        horizon, season = self.outlook.horizon, min(self.outlook.season or 1, self.window)
        ahead, past = np.arange(horizon), np.arange(self.window)
        in_phase = (past - self.window - ahead[:, None]) % season == 0
        latest = in_phase & (past >= self.window - season)
        picks = [
            latest,
            in_phase / in_phase.sum(1, keepdims=True),
            np.tile(past == past[-1], (horizon, 1)),
        ]
        parts = [jnp.einsum("hw,rwt->rht", it.astype(np.float32), relative) for it in picks]
        zeros = jnp.zeros_like(parts[0])
        far = (
            zeros[..., :1]
            + (2 * np.log1p(ahead) / np.log1p(horizon) - 1).astype(np.float32)[:, None]
        )
        squashed = zeros + jnp.tanh(level / 2)
        return jnp.concatenate([*parts, squashed, far, *self._read(1, signal, None)], axis=-1)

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
        spread = jnp.sqrt(mean(centred * centred) + np.square(self.outlook.calm, dtype=np.float32))
        return centred / spread, level, spread
