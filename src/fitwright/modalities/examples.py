"""What sequences and images share: labelling, splitting and showing separate examples."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar, TypeVar, cast

import numpy as np
import polars as pl

from fitwright.columns.inputs import Inputs
from fitwright.columns.schema import Schema
from fitwright.dataset.dataset import Dataset, Prepared, SealedTest
from fitwright.dataset.repeats import merge_groups
from fitwright.dataset.roles import Roles, read_target_and_roles, roles_of_new_rows
from fitwright.dataset.target import Target
from fitwright.dataset.time_order import add_times
from fitwright.dataset.usable import fewest_rows, reading_findings, require_inputs, require_rows
from fitwright.errors import InputError
from fitwright.evaluation.metrics import task_of
from fitwright.findings import Finding
from fitwright.io.names import resolve_columns
from fitwright.modalities.arrays import Collection
from fitwright.modalities.base import Parsed, Questions, Reading
from fitwright.modalities.gallery import varied_rows
from fitwright.modalities.grid import GridModality
from fitwright.modalities.preparation import describe_split, split_off_test
from fitwright.modalities.sequence.inputs import SequenceInputs
from fitwright.modalities.sequence.recordings import Recordings, find_recordings
from fitwright.modalities.sequence.source import SequenceSet
from fitwright.modalities.sequence.window_splits import (
    as_evidence,
    separate_windows,
    shared_with_training,
)
from fitwright.modalities.table.structure import keep_together
from fitwright.recipe.data import DataOptions
from fitwright.recipe.defaults import with_preset
from fitwright.recipe.options import Recipe
from fitwright.recipe.validation import ValidationOptions
from fitwright.record import Json

_MOST_POSITIONS_FOR_FOLDS, _FEWEST_FOR_A_HOLD_OUT = 10_000_000, 5_000
Examples = TypeVar("Examples", bound=Collection)


class ExampleModality(GridModality[Examples, Parsed]):
    """Sequences and images come as separate examples, with their labels in a frame beside them."""

    noun: ClassVar[str]
    shown: ClassVar[int]  # How many a gallery holds.

    @classmethod
    def prepare(
        cls, source: Examples, test: Examples | None, recipe: Recipe, *, seal: bool, nested: bool
    ) -> Prepared:
        data, frame, splits_off = recipe.data, source.frame, seal and test is None
        if not data.target and data.sequence is None:
            raise InputError(
                "The data has no labels. Put images in a folder for each class, or add `y` to `X`."
            )
        # The time column orders the steps within a sequence, and says nothing of splits.
        data = resolve_columns(frame, data).model_copy(update={"time_column": ()})
        _, target, roles, findings = read_target_and_roles(frame, data, task_of(recipe))
        require_rows(_count(source, roles), fewest_rows(splits_off))
        validation, prints = with_preset(recipe).validation, source.fingerprints()
        roles, structure = _structured(roles, source, prints, validation)

        split = split_off_test(roles, target, validation, recipe.seed, splits_off)
        trained = roles.take(split.train) if split else roles
        require_inputs(schema := source.schema(trained.rows))
        sealed, split_off = None, 0
        if split:
            held = roles.take(split.valid)
            rows, split_off = _identifying(frame, prints, data)[held.rows], _count(source, held)
            sealed = SealedTest(rows, lambda _: _assemble(source, schema, target, held))
        elif test is not None:
            test.inputs(schema, np.arange(1))  # A wrong shape is refused now, not after training.
            if isinstance(test, SequenceSet) and (test.lengths != schema.spec.positions).any():
                schema = schema.with_spec(schema.spec.model_copy(update={"ragged": True}))
            rows = _identifying(test.frame, test.fingerprints(), data)
            sealed = SealedTest(rows, lambda _: labelled_examples(test, schema, target, data))
        train, count = _assemble(source, schema, target, trained), _count(source, trained)
        if isinstance(test, SequenceSet):
            tested = test.inputs(schema, np.arange(test.frame.height))
            structure += shared_with_training(cast(SequenceInputs, train.inputs), tested)

        one_network = not nested and cls(schema).needs_one_network(count)
        validation = with_preset(recipe, one_network).validation
        sentence = f"{describe_split(train, sealed, validation, cls.noun, (count, split_off))}."
        if train.ends is not None:
            sentence += " At each cut, windows that share steps with the later side are left out."
        findings += [*structure, *source.findings, *reading_findings(source.table, schema, target)]
        return Prepared(train, sealed, findings, sentence, one_network)

    @classmethod
    def inspect(cls, source: Examples, recipe: Recipe) -> Reading:
        schema = source.schema(np.arange(source.frame.height))
        facts = {
            "kind": schema.spec.kind,
            "reading": f"{source.example.max() + 1:,} {cls(schema).describe()}",
            "findings": [vars(finding) for finding in source.findings],
        }
        return Reading(
            schema, source.steps if isinstance(source, SequenceSet) else pl.DataFrame(), facts
        )

    def labelled(self, source: Examples, target: Target, data: DataOptions) -> Dataset[Parsed]:
        if not self.spec.named:  # An estimator's weights and groups came beside its arrays.
            data = data.model_copy(update={"weight": None, "group": None})
        data = self.schema.resolved(data, [*target.names, *source.frame.columns])
        return cast("Dataset[Parsed]", labelled_examples(source, self.schema, target, data))

    def questions(self, source: Examples, target: Target, data: DataOptions) -> Questions:
        inputs = source.inputs(self.schema, np.arange(source.frame.height))
        return Questions(source.frame, source.ids, inputs)

    def needs_one_network(self, examples: int) -> bool:
        is_large = examples * self.usual_positions > _MOST_POSITIONS_FOR_FOLDS
        return is_large and examples >= _FEWEST_FOR_A_HOLD_OUT

    @abstractmethod
    def item(self, inputs: Parsed, row: int) -> Json:
        """For a gallery."""

    def examples(self, dataset: Dataset[Parsed], seed: int) -> Json:
        return self._gallery(dataset.inputs, varied_rows(dataset, seed)) | {
            "arrays": not self.spec.named
        }

    def mistakes(
        self, dataset: Dataset[Parsed], predictions: np.ndarray, worst: Mapping[int, str]
    ) -> Json:
        return self._gallery(dataset.inputs, worst)

    def _gallery(self, inputs: Parsed, captions: Mapping[int, str]) -> Json:
        rows = list(captions)[: self.shown]
        return {"gallery": [{"caption": captions[row], **self.item(inputs, row)} for row in rows]}


def labelled_examples(
    collection: Collection, schema: Schema, target: Target, data: DataOptions
) -> Dataset:
    """New examples under a saved schema."""
    data = data.model_copy(update={"time_column": ()})
    roles, findings = roles_of_new_rows(collection.frame, schema, target, data)
    inputs = collection.inputs(schema, roles.rows)
    # Intervals must not count overlapping windows, or copies, as independent evidence.
    if recordings := _recordings(inputs):
        roles = as_evidence(roles, recordings)
    if roles.times is None:
        roles, _ = _with_copies(roles, collection, collection.fingerprints(), ValidationOptions())
    return Dataset(
        schema, target, inputs, **vars(roles), findings=(*findings, *collection.findings)
    )


def _structured(
    roles: Roles, collection: Collection, prints: np.ndarray, validation: ValidationOptions
) -> tuple[Roles, list[Finding]]:
    """Windows that share steps stay on one side of every split, and so do copies."""
    findings: list[Finding] = []
    if isinstance(collection, SequenceSet):
        # A window with no label still shows how its neighbours join. Only the split sees this.
        every = np.arange(collection.frame.height)
        if recordings := _recordings(collection.inputs(collection.schema(every), every)):
            roles, findings = separate_windows(roles, recordings.take(roles.rows), validation)
    if roles.times is None and roles.given_folds is None:
        order = collection.example[roles.rows].astype(np.float64)
        roles, more = add_times(roles, None, order, validation)
        findings += more
    if roles.times is not None:
        return roles, findings
    roles, more = _with_copies(roles, collection, prints, validation)
    return roles, findings + more


def _recordings(inputs: Inputs) -> Recordings | None:
    """For each row, if any sequences overlap."""
    if not isinstance(inputs, SequenceInputs):
        return None
    recordings = find_recordings(inputs.steps, inputs.lengths)
    return recordings and recordings.take(inputs.example)


def _with_copies(
    roles: Roles, collection: Collection, prints: np.ndarray, validation: ValidationOptions
) -> tuple[Roles, list[Finding]]:
    _, firsts, copies = np.unique(prints[roles.rows], return_index=True, return_inverse=True)
    examples = collection.example[roles.rows]
    if collection.per_step:  # The steps of a sequence stay together, in splits and in resampling.
        groups = examples if roles.groups is None else merge_groups(examples, roles.groups)
        roles = replace(roles, groups=groups)
    return keep_together(roles, firsts[copies], validation, examples)


def _count(collection: Collection, roles: Roles) -> int:
    return len(np.unique(collection.example[roles.rows]))


def _assemble(collection: Collection, schema: Schema, target: Target, roles: Roles) -> Dataset:
    return Dataset(schema, target, collection.inputs(schema, roles.rows), **vars(roles))


def _identifying(frame: pl.DataFrame, prints: np.ndarray, data: DataOptions) -> pl.DataFrame:
    if missing := [name for name in data.target if name not in frame.columns]:
        raise InputError(f"The test set has no labels: {missing[0]!r} is not in it.")
    return frame[list(data.target)].with_columns(pl.Series("", prints))
