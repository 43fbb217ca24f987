"""A trained model, as users hold it."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fitwright.data.frames import as_frame
from fitwright.data.profile import Profile
from fitwright.data.read import read_table, stream_table
from fitwright.data.schema import Inputs, Schema
from fitwright.data.target import Target
from fitwright.errors import InputError
from fitwright.evaluation.scores import decide
from fitwright.findings import Finding
from fitwright.model.member import BLOCKS, Member, blend, blend_mixtures, block_outputs
from fitwright.nn.losses import Mixture
from fitwright.recipe.data import DataOptions
from fitwright.recipe.options import Recipe

FILE_LAYOUT = ("header", "separator", "encoding", "sheet")


@dataclass(frozen=True, eq=False, repr=False)
class Predictor:
    """Each method takes a data frame, an array or the path of a file, and gives a row a row."""

    schema: Schema
    target: Target
    recipe: Recipe
    members: tuple[Member, ...]
    threshold: float | None
    profile: Profile  # What the training columns looked like, to tell drift.
    file_layout: DataOptions | None = None  # For files to come, where detecting it is not enough.

    def __repr__(self) -> str:
        names = ", ".join(map(repr, self.target.names))
        return f"<Predictor of {names}: {self.target.task}, {len(self.members)} networks>"

    @cached_property
    def classes_(self) -> np.ndarray:
        return np.array(self.target.classes)

    def predict(self, data: Any) -> np.ndarray:
        """Labels as they were spelt, or numbers: [rows], or [rows, targets] for several."""
        predictions = self.predictions(self.inputs(data))
        if self.target.classes:
            return self.classes_[self.decisions(predictions)]
        return self._by_target(predictions)

    def predict_proba(self, data: Any) -> np.ndarray:
        """[rows, classes], in the order of `classes_`."""
        if not self.target.classes:
            raise InputError("A regression model has no probabilities. Use predict.")
        return self.predictions(self.inputs(data))

    def predict_quantiles(self, data: Any, quantiles: Sequence[float]) -> np.ndarray:
        """[rows, quantiles], or [rows, targets, quantiles]. Needs the mixture loss."""
        return self._by_target(self.quantiles(self.inputs(data), quantiles))

    def predict_interval(self, data: Any, coverage: float = 0.9) -> np.ndarray:
        """The low and high ends of the central interval, in the last axis."""
        return self.predict_quantiles(data, interval_ends(coverage))

    def sample(self, data: Any, count: int, seed: int = 0) -> np.ndarray:
        """Draws from each row's mixture: [rows, count], or [rows, targets, count]."""
        from fitwright.model.mixture import samples

        rng = np.random.default_rng(seed)
        drawn = self._of_mixture(self.inputs(data), lambda it, rows: samples(it, count, rng))
        return self._by_target(drawn)

    def log_likelihood(self, data: Any, y: Any) -> np.ndarray:
        """The log density of each row's target under its mixture, in the target's units."""
        inputs = self.inputs(data)
        values = np.asarray(y, np.float64).reshape(len(inputs), len(self.target.names))
        return self._of_mixture(inputs, lambda it, rows: it.log_likelihood(values[rows], np))

    def save(self, path: str | PathLike[str]) -> None:
        from fitwright.model.file import save

        save(self, Path(path))

    def batches(self, path: Path) -> Iterator[pl.DataFrame]:
        """A file to predict for, with a row for each of its rows."""
        return stream_table(path, *self._reading)

    def table(self, path: Path) -> pl.DataFrame:
        """A file to score, read as a training file is."""
        return read_table(path, *self._reading)

    @property
    def _reading(self) -> tuple[DataOptions, list[str]]:
        """How the training file was laid out says nothing of another, but its names do."""
        layout = {key: getattr(self.file_layout, key, None) for key in FILE_LAYOUT}
        return self.recipe.data.model_copy(update=layout), [it.name for it in self.schema.columns]

    def inputs(self, data: Any) -> Inputs:
        if isinstance(data, str | PathLike):
            data = pl.concat(self.batches(Path(data)), how="diagonal_relaxed")
        inputs = self.schema.inputs(as_frame(data))
        for finding in unfamiliar_findings(inputs.unfamiliar):
            warnings.warn(finding.message, stacklevel=3)
        return inputs

    def predictions(self, inputs: Inputs) -> np.ndarray:
        """Probabilities [rows, classes], or values [rows, targets]."""
        return self._in_blocks(inputs, lambda outputs, rows: blend(self.members, outputs))

    def decisions(self, probabilities: np.ndarray) -> np.ndarray:
        return decide(probabilities, self.target.positive, self.threshold)

    def quantiles(self, inputs: Inputs, levels: Sequence[float]) -> np.ndarray:
        from fitwright.model.mixture import quantiles  # SciPy is slow to import.

        return self._of_mixture(inputs, lambda mixture, rows: quantiles(mixture, levels))

    @property
    def has_mixture(self) -> bool:
        return all(member.head.components for member in self.members)

    def _of_mixture(
        self, inputs: Inputs, function: Callable[[Mixture, slice], np.ndarray]
    ) -> np.ndarray:
        if not self.has_mixture:
            raise InputError(
                "Quantiles, intervals and samples need a regression model that was trained with "
                "--set train.loss=mixture."
            )
        return self._in_blocks(
            inputs, lambda outputs, rows: function(blend_mixtures(self.members, outputs), rows)
        )

    def _in_blocks(
        self, inputs: Inputs, function: Callable[[list[np.ndarray], slice], np.ndarray]
    ) -> np.ndarray:
        blocks = [slice(at, at + BLOCKS[-1]) for at in range(0, len(inputs) or 1, BLOCKS[-1])]
        return np.concatenate(
            [function(block_outputs(self.members, inputs.take(rows)), rows) for rows in blocks]
        )

    def _by_target(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0] if len(self.target.names) == 1 else values


def interval_ends(coverage: float) -> list[float]:
    if not 0 < coverage < 1:
        raise InputError(
            f"An interval covers a share between 0 and 1, such as 0.9, not {coverage}."
        )
    return [(1 - coverage) / 2, (1 + coverage) / 2]


def unfamiliar_findings(counts: dict[str, int]) -> list[Finding]:
    listed = ", ".join(f"{count:,} in {name!r}" for name, count in list(counts.items())[:8])
    more = f" and {len(counts) - 8} more columns" if len(counts) > 8 else ""
    message = (
        f"Cells unlike any in training (new, blank or unreadable) count as unknown: {listed}{more}."
    )
    return [Finding("unfamiliar-cells", "note", message, columns=tuple(counts))] if counts else []
