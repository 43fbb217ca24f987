"""A network as a forecaster: which steps it may read, and on what scale it predicts."""

from collections.abc import Container
from dataclasses import dataclass

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from fitwright.columns.input_spec import ForecastSpec
from fitwright.features.block import Features, Slots
from fitwright.learners.network.layers.custom import Factory
from fitwright.learners.network.layers.embedding import Batch, Embedding, input_columns
from fitwright.learners.network.layers.initialisers import after_start
from fitwright.learners.network.layers.mlp import MLP
from fitwright.learners.network.layers.trunk import (
    Grid,
    LayerSize,
    Trunk,
    pooled_width,
    trunk_sizes,
)
from fitwright.learners.network.network import Body, TrunkNetwork, body_sizes, new_body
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


def parts_of(slots: Slots, forecast: ForecastSpec) -> tuple[Part, Part, Part]:
    """What is read over the window, once, and over the horizon."""
    past = set().union(*slots.owners) - {*forecast.context}
    ahead = {*forecast.ahead, *([] if forecast.clock is None else [forecast.clock])}
    return Part.of(slots, past), Part.of(slots, forecast.context), Part.of(slots, ahead)


def window_columns(past: Slots, forecast: ForecastSpec, options: ModelOptions) -> np.ndarray:
    """For each input of a step in the window, the column that it came from."""
    return np.concatenate([input_columns(past, options), forecast.targets, forecast.targets])


def known_width(slots: Slots, window: int, forecast: ForecastSpec, options: ModelOptions) -> int:
    _, context, ahead = (len(input_columns(it.slots, options)) for it in parts_of(slots, forecast))
    lags = window * len(forecast.targets)
    return context + lags + (0 if options.decoder else ahead * forecast.horizon)


class Forecaster(eqx.Module):
    """Of the steps after the window, only the columns that are known ahead are ever indexed."""

    embeddings: tuple[Embedding | None, ...]  # For the context, and for what is known ahead.
    skip: np.ndarray  # A linear path from the target's window, which can follow any trend.
    decoder: MLP | None  # One for all steps ahead, so an hour or a promotion is learnt only once.
    parts: tuple[Part, ...] = eqx.field(static=True)
    window: int = eqx.field(static=True)
    forecast: ForecastSpec = eqx.field(static=True)
    relative: str = eqx.field(static=True)

    def __init__(
        self,
        window: int,
        forecast: ForecastSpec,
        slots: Slots,
        outputs: int,
        options: ModelOptions,
        rng: Generator,
    ) -> None:
        self.window, self.forecast = window, forecast
        self.parts, self.relative = parts_of(slots, self.forecast), options.relative
        self.embeddings = tuple(
            Embedding(part.slots, options, rng) if any(part.places) else None
            for part in self.parts[1:]
        )
        targets = len(self.forecast.targets)
        self.skip = np.zeros((self.window * targets, self.forecast.horizon * outputs), np.float32)
        self.decoder = None
        if options.decoder:
            inputs = len(input_columns(self.parts[2].slots, options)) + 4 * targets + 1
            plain = ModelOptions(layers=options.decoder)
            self.decoder = MLP(inputs, np.zeros(outputs, np.float32), plain, rng)

    def past(self, batch: Batch, embedding: Embedding) -> Array:
        """[rows, window, inputs]. Each step ends with its relative targets and their blanks."""
        embedded = embedding(self.parts[0].read(batch.cells, slice(self.window)))
        blank = jnp.isnan(batch.history).astype(jnp.float32)
        return jnp.concatenate([embedded, self._relative(batch)[0], blank], axis=-1)

    def known(self, batch: Batch) -> list[Array]:
        """What the fully connected layers get beside the pooled window."""
        parts = [self._relative(batch)[0], *self._read(0, batch, self.window + 1)]
        parts += [] if self.decoder else self._read(1, batch, None)
        return [part.reshape(part.shape[0], part.shape[1] * part.shape[2]) for part in parts]

    def __call__(self, outputs: Array, batch: Batch) -> Array:
        """[rows, horizon, outputs], on the scale of the standardised target."""
        relative, level, std = self._relative(batch)
        rows, targets = outputs.shape[0], len(self.forecast.targets)
        # Scaled so that a step of the optimiser moves the prediction alike for any window.
        outputs = outputs + relative.reshape(rows, -1) @ self.skip * self.window**-0.5
        outputs = outputs.reshape(rows, self.forecast.horizon, -1)
        if self.decoder is not None:
            outputs = outputs + self.decoder(self._by_step(batch, relative, level)).outputs
        if outputs.shape[-1] == targets:
            return level + std * outputs
        mixture = outputs.reshape(rows, self.forecast.horizon, -1, 1 + 2 * targets)
        shares, means, log_stds = jnp.split(mixture, [1, 1 + targets], axis=-1)
        level, std = level[:, None], std[:, None]
        parts = [shares, level + std * means, log_stds + jnp.log(std)]
        return jnp.concatenate(parts, axis=-1).reshape(outputs.shape)

    def _read(self, which: int, batch: Batch, stop: int | None) -> list[Array]:
        embedding, part = self.embeddings[which], self.parts[which + 1]
        return [embedding(part.read(batch.cells, slice(self.window, stop)))] if embedding else []

    def _by_step(self, batch: Batch, relative: Array, level: Array) -> Array:
        """For each step ahead: what is known of it, how far off it is, and telling past values."""
        horizon, season = self.forecast.horizon, min(self.forecast.season or 1, self.window)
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
        distance = (2 * np.log1p(ahead) / np.log1p(horizon) - 1).astype(np.float32)
        far = zeros[..., :1] + distance[None, :, None]
        squashed = zeros + jnp.tanh(level / 2)
        return jnp.concatenate([*parts, squashed, far, *self._read(1, batch, None)], axis=-1)

    def _relative(self, batch: Batch) -> tuple[Array, Array, Array]:
        """The window's targets against their mean and deviation; and those, [rows, 1, targets]."""
        blank = jnp.isnan(batch.history)
        count = jnp.maximum((1 - blank.astype(jnp.float32)).sum(1, keepdims=True), 1)

        def mean(values: Array) -> Array:
            return jnp.where(blank, 0, values).sum(1, keepdims=True) / count

        level = mean(batch.history) * (self.relative != "none")
        centred = jnp.where(blank, 0, batch.history - level)
        if self.relative != "spread":
            return centred, level, jnp.ones_like(level)
        floor = np.square(self.forecast.calm, dtype=np.float32).reshape(1, 1, -1)
        std = jnp.sqrt(mean(centred * centred) + floor)
        return centred / std, level, std


class ForecastNetwork(TrunkNetwork):
    embedding: Embedding
    trunk: Trunk
    forecaster: Forecaster
    body: Body

    def __init__(
        self,
        grid: Grid,
        forecast: ForecastSpec,
        slots: Slots,
        bias: np.ndarray,
        options: ModelOptions,
        factory: Factory | None,
        rng: Generator,
    ) -> None:
        channels, inputs = _widths(grid, forecast, slots, options)
        self.forecaster = Forecaster(
            grid.positions, forecast, slots, len(bias), after_start(options), rng
        )
        self.embedding = Embedding(self.forecaster.parts[0].slots, after_start(options), rng)
        self.trunk = Trunk(channels, grid, options, rng)
        self.body = new_body(inputs, np.tile(bias, forecast.horizon), options, factory, rng)

    @staticmethod
    def layer_sizes(
        grid: Grid, forecast: ForecastSpec, slots: Slots, outputs: int, options: ModelOptions
    ) -> list[LayerSize]:
        channels, inputs = _widths(grid, forecast, slots, options)
        return [
            *trunk_sizes(channels, grid, options),
            *body_sizes(inputs, outputs * forecast.horizon, options),
        ]

    @property
    def columns(self) -> np.ndarray:
        return window_columns(
            self.embedding.slots, self.forecaster.forecast, self.embedding.options
        )

    def inputs(self, batch: Batch) -> Array:
        return self.forecaster.past(batch, self.embedding)

    def body_inputs(self, pooled: Array, batch: Batch) -> Array:
        return jnp.concatenate([pooled, *self.forecaster.known(batch)], axis=-1)

    def final_outputs(self, outputs: Array, batch: Batch) -> Array:
        return self.forecaster(outputs, batch)


def _widths(
    grid: Grid, forecast: ForecastSpec, slots: Slots, options: ModelOptions
) -> tuple[int, int]:
    """The inputs of the trunk, and of the body."""
    channels = len(window_columns(parts_of(slots, forecast)[0].slots, forecast, options))
    known = known_width(slots, grid.positions, forecast, options)
    return channels, pooled_width(channels, grid, options) + known
