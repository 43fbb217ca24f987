"""A trained model, as users hold it."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from fitwright.columns.inputs import Inputs, TableInputs
from fitwright.columns.schema import Schema
from fitwright.dataset.drift import Profile
from fitwright.dataset.seen import SeenRows
from fitwright.dataset.target import Target
from fitwright.errors import InputError
from fitwright.evaluation.calibration import Calibration
from fitwright.evaluation.scores import decide
from fitwright.findings import Finding
from fitwright.forks import refuse_broken_fork
from fitwright.io.notes import ReadingNotes
from fitwright.io.read import stream_table
from fitwright.learners.arrays import flatten, prefixed, under, unflatten
from fitwright.learners.learner import learner_named
from fitwright.learners.member import Member, Stored, as_predictions
from fitwright.learners.network.layers.custom import Factory
from fitwright.learners.network.learner import Networks
from fitwright.learners.network.losses import Mixture
from fitwright.modalities.base import Modality, Questions
from fitwright.modalities.opening import Source, holds_a_table, open_source
from fitwright.modalities.registry import modality_of
from fitwright.model.file import opened_model, write_model
from fitwright.phrases import listed
from fitwright.recipe.data import DataOptions
from fitwright.recipe.keys import build, in_effect
from fitwright.recipe.options import Recipe
from fitwright.record import Json

FILE_LAYOUT = ("header", "separator", "encoding", "sheet")
USUAL_COVERAGE = 0.9

Levels = dict[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class Predictor:
    """Each method takes a data frame, an array or a path, and gives a row for each thing asked.

    Where each step of a sequence has an answer, arrays give [sequences, steps], or a list of
    arrays if their lengths differ.
    """

    schema: Schema
    target: Target
    recipe: Recipe
    members: dict[Member, float]  # With their shares, which sum to 1.
    threshold: float | None
    profile: Profile  # What the training columns looked like, to tell drift.
    seen: SeenRows | None = None  # Models of formats 1 and 2 have none.
    file_layout: DataOptions | None = None  # For files to come, where detecting it is not enough.
    calibrations: dict[str, Calibration] = field(default_factory=dict)  # By learner.

    def __repr__(self) -> str:
        names = ", ".join(map(repr, self.target.names))
        learners = ", ".join(member.learner for member in self.members)
        return f"<Predictor of {names}: {self.target.task}, by {learners}>"

    @cached_property
    def classes_(self) -> np.ndarray:
        return np.array(self.target.classes)

    def predict(self, data: object) -> Any:
        """Labels as they were spelt, or numbers: [rows], or [rows, targets] for several."""
        predictions = self.predictions(inputs := self.inputs(data))
        if self.target.task == "multilabel":
            return self.modality.as_given(self.decisions(predictions), inputs)
        if self.target.classes:
            return self.modality.as_given(self.classes_[self.decisions(predictions)], inputs)
        return self.modality.as_given(self._by_target(predictions), inputs)

    def predict_proba(self, data: object) -> Any:
        """[rows, classes], in the order of `classes_`; or [rows, targets] for several labels."""
        if self.target.task == "regression":
            raise InputError("A regression model has no probabilities. Use predict.")
        return self.modality.as_given(self.predictions(inputs := self.inputs(data)), inputs)

    def predict_quantiles(self, data: object, quantiles: Sequence[float]) -> Any:
        """[rows, quantiles], or [rows, targets, quantiles]. Needs the mixture loss."""
        inputs = self.inputs(data)
        return self.modality.as_given(self._by_target(self.quantiles(inputs, quantiles)), inputs)

    def predict_interval(self, data: object, coverage: float = USUAL_COVERAGE) -> np.ndarray:
        """The low and high ends of the central interval, in the last axis."""
        return self.predict_quantiles(data, interval_ends(coverage))

    def sample(self, data: object, count: int, seed: int = 0) -> np.ndarray:
        """Draws from each row's mixture: [rows, count], or [rows, targets, count]."""
        from fitwright.learners.network.mixture import samples

        rng, inputs = np.random.default_rng(seed), self.inputs(data)
        drawn = self._of_mixture(inputs, lambda it, rows: samples(it, count, rng))
        return self.modality.as_given(self._by_target(self.target.clipped(drawn)), inputs)

    def log_likelihood(self, data: object, y: ArrayLike) -> np.ndarray:
        """The log density of each row's target under its mixture, in the target's units."""
        inputs = self.inputs(data)
        values = np.asarray(y, np.float64).reshape(len(inputs), len(self.target.names))
        return self._of_mixture(inputs, lambda it, rows: it.log_likelihood(values[rows], np))

    def save(self, path: str | PathLike[str]) -> None:
        description: Json = {
            "schema": self.schema.model_dump(mode="json"),
            "target": self.target.model_dump(mode="json"),
            "recipe": in_effect(self.recipe),
            "threshold": self.threshold,
            "profile": self.profile.model_dump(mode="json"),
            "learners": {},
        }
        arrays = {} if self.seen is None else prefixed(flatten(self.seen), "seen.")
        for member, share in self.members.items():
            stored = member.stored()
            in_blend = {"share": share, "calibration": self._calibration(member)._asdict()}
            description["learners"][member.learner] = stored.description | in_blend
            arrays |= prefixed(stored.arrays, f"{member.learner}.")
        write_model(Stored(description, arrays), Path(path))

    @classmethod
    def restored(cls, stored: Stored, factory: Factory | None) -> Self:
        description, arrays = stored
        schema = Schema.model_validate(description["schema"])
        target, members = Target.model_validate(description["target"]), {}
        for name, saved in description["learners"].items():
            own = Stored(saved, under(arrays, f"{name}."))
            member = learner_named(name).restore(own, modality_of(schema), target, factory)
            members[member] = saved["share"]
        if not members:
            raise InputError("It is damaged: it holds no model.")
        seen = under(arrays, "seen.")
        return cls(
            schema=schema,
            target=target,
            recipe=build({"blend": "none"} | description["recipe"]),
            members=members,
            threshold=description["threshold"],
            profile=Profile.model_validate(description["profile"]),
            seen=unflatten(SeenRows, seen) if seen else None,
            calibrations={
                name: Calibration(**saved.get("calibration", {}))
                for name, saved in description["learners"].items()
            },
        )

    @property
    def networks(self) -> Networks:
        for member in self.members:
            if isinstance(member, Networks):
                return member
        raise InputError("This model holds no network. Train it with --set blend=none.")

    @property
    def shares(self) -> dict[str, float]:
        """Each learner's share of the model, the largest first."""
        ranked = sorted(self.members.items(), key=lambda it: -it[1])
        return {member.learner: share for member, share in ranked}

    def forecast(self, data: object) -> pl.DataFrame:
        """A row for each series and step ahead of its last known target, as `predict` writes."""
        if self.schema.spec.forecast is None:
            raise InputError("Only a model that was trained with --horizon can forecast.")
        names, inputs = self._asked(data)
        return names.hstack(self.results(inputs, self.levels()))

    def source(self, data: object, notes: ReadingNotes | None = None) -> Source:
        """All of a file or an object, read as training data is."""
        opened = open_source(data, self._reading, self.schema)
        if notes:
            for finding in opened.findings:
                notes.add(finding)
        return opened.newest

    def questions(self, data: object, notes: ReadingNotes) -> Iterator[Questions]:
        """What to predict for. A file of records comes in batches."""
        refuse_broken_fork()
        path = Path(data) if isinstance(data, str | PathLike) else None
        if path and self.modality.has_records and holds_a_table(path):
            known = [column.name for column in self.schema.columns]
            sources: Iterable[Source] = stream_table(path, self._reading, known, notes)
        else:
            sources = [self.source(data, notes)]
        for source in sources:
            yield self.modality.questions(source, self.target, self.recipe.data)

    @cached_property
    def modality(self) -> Modality:
        return modality_of(self.schema)

    @cached_property
    def _reading(self) -> DataOptions:
        """How the training file was laid out says nothing of another, but its names do."""
        layout = {key: getattr(self.file_layout, key, None) for key in FILE_LAYOUT}
        return self.recipe.data.model_copy(update=layout | {"target": self.target.names})

    def inputs(self, data: object) -> Inputs:
        return self._asked(data)[1]

    def _asked(self, data: object) -> tuple[pl.DataFrame, Inputs]:
        notes = ReadingNotes()
        frames, _, parts = zip(*self.questions(data, notes), strict=True)
        inputs = parts[0] if len(parts) == 1 else TableInputs.joined(parts)  # Only records stream.
        late = [
            it for it in self.profile.extrapolation(self.schema, inputs) if it.severity != "note"
        ]
        skipped = [it for it in notes.findings if it.code == "skipped-rows"]
        for finding in (*skipped, *unfamiliar_findings(inputs.unfamiliar), *inputs.findings, *late):
            warnings.warn(finding.message, stacklevel=4)
        return frames[0], inputs

    def levels(self, quantiles: Sequence[float] = (), coverage: float | None = None) -> Levels:
        """The quantiles to write, by the name of their column."""
        levels = {f"q_{level:g}": level for level in quantiles}
        if coverage is None and not self.has_mixture:
            return levels
        ends = interval_ends(USUAL_COVERAGE if coverage is None else coverage)
        return dict(zip(("low", "high"), ends, strict=True)) | levels

    def results(self, inputs: Inputs, levels: Levels) -> pl.DataFrame:
        target, predictions = self.target, self.predictions(inputs)
        quantiles = self.quantiles(inputs, list(levels.values())) if levels else None
        if target.classes:
            labels = pl.Series(target.classes).gather(self.decisions(predictions))
            shares = zip((f"p_{label}" for label in target.classes), predictions.T, strict=True)
            return pl.DataFrame({"prediction": labels, **dict(shares)})
        if target.task == "multilabel":
            names = [f"{kind}_{name}" for kind in ("prediction", "p") for name in target.names]
            values = [*self.decisions(predictions).T, *predictions.T]
            return pl.DataFrame(dict(zip(names, values, strict=True)))
        columns = {}
        for index, name in enumerate(target.names):
            suffix = f"_{name}" if len(target.names) > 1 else ""
            columns[f"prediction{suffix}"] = predictions[:, index]
            if quantiles is not None:
                columns |= {key + suffix: quantiles[:, index, k] for k, key in enumerate(levels)}
        return pl.DataFrame(columns)

    def predictions(self, inputs: Inputs) -> np.ndarray:
        """Probabilities [rows, classes], or values [rows, targets]."""
        return self.blended([member.scores(inputs) for member in self.members])

    def blended(self, scores: Sequence[Any], xp: ModuleType = np) -> Any:
        """Predictions from each member's scores."""
        parts = zip(self.members.items(), scores, strict=True)
        total = sum(share * self._calibration(member)(own) for (member, share), own in parts)
        return as_predictions(self.target, total, xp)

    def _calibration(self, member: Member) -> Calibration:
        return self.calibrations.get(member.learner, Calibration())

    def decisions(self, probabilities: Any, xp: ModuleType = np) -> Any:
        """Each row's class number, or 0 or 1 for each of its labels."""
        if self.target.task == "multilabel":
            threshold = 0.5 if self.threshold is None else self.threshold
            return (probabilities >= threshold).astype(np.int64)
        return decide(probabilities, self.target.positive, self.threshold, xp)

    def quantiles(self, inputs: Inputs, levels: Sequence[float]) -> np.ndarray:
        from fitwright.learners.network.mixture import quantiles  # SciPy is slow to import.

        found = self._of_mixture(inputs, lambda mixture, rows: quantiles(mixture, levels))
        return self.target.clipped(found)

    @property
    def has_mixture(self) -> bool:
        return all(isinstance(it, Networks) and it.has_mixture for it in self.members)

    def _of_mixture(
        self, inputs: Inputs, function: Callable[[Mixture, slice], np.ndarray]
    ) -> np.ndarray:
        if not self.has_mixture:
            raise InputError(
                "Quantiles, intervals and samples need a regression model that was trained with "
                "--set train.loss=mixture."
            )
        return self.networks.of_mixture(inputs, function)

    def _by_target(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0] if len(self.target.names) == 1 else values


def load(path: str | PathLike[str], factory: Factory | None = None) -> Predictor:
    """Open a model file or a run folder. `factory` is the one that it was trained with, if any."""
    with opened_model(Path(path)) as stored:
        return Predictor.restored(stored, factory)


def interval_ends(coverage: float) -> list[float]:
    if not 0 < coverage < 1:
        raise InputError(
            f"An interval covers a share between 0 and 1, such as 0.9, not {coverage}."
        )
    return [(1 - coverage) / 2, (1 + coverage) / 2]


def unfamiliar_findings(counts: dict[str, int]) -> list[Finding]:
    cells = listed((f"{count:,} in {name!r}" for name, count in counts.items()), most=8)
    message = f"Cells unlike any in training (new, blank or unreadable) count as unknown: {cells}."
    return [Finding("unfamiliar-cells", "note", message, columns=tuple(counts))] if counts else []
