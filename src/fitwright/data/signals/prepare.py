"""From sequences or images to labelled inputs, with the test examples sealed first."""

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from fitwright.data.dataset import Dataset, Prepared, SealedTest
from fitwright.data.inputs import Inputs, Sequences
from fitwright.data.names import resolve_columns
from fitwright.data.repeats import merge_groups
from fitwright.data.roles import Roles, read_roles, roles_of_new_rows
from fitwright.data.schema import Schema
from fitwright.data.signals.collections import Collection
from fitwright.data.signals.recordings import Recordings, find_recordings
from fitwright.data.signals.sequences import SequenceSet
from fitwright.data.signals.window_splits import as_evidence, separate_windows, shared_with_training
from fitwright.data.spelling import infer_spellings
from fitwright.data.split import describe_folds, hold_out, resolve_scheme
from fitwright.data.structure import keep_together
from fitwright.data.target import Target, infer_target
from fitwright.data.time_order import add_times
from fitwright.data.usable import (
    fewest_rows,
    reading_findings,
    require_inputs,
    require_rows,
    require_variety,
)
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.recipe.data import DataOptions
from fitwright.recipe.defaults import with_preset
from fitwright.recipe.options import Recipe
from fitwright.recipe.signal_defaults import needs_one_network
from fitwright.recipe.validation import ValidationOptions


def prepare_signals(
    collection: Collection,
    data: DataOptions,
    recipe: Recipe,
    implied_task: Literal["classification", "regression"] | None,
    *,
    seal: bool,
    own_test: Collection | None,
    bagged: bool,
) -> Prepared:
    """Unless `bagged`, much data gets one hold-out."""
    frame, splits_off = collection.frame, seal and own_test is None
    if not data.target and data.sequence is None:
        raise InputError(
            "The data has no labels. Put images in a folder for each class, or add `y` to `X`."
        )
    # The time column orders the steps within a sequence, and says nothing of splits.
    data = resolve_columns(frame, data).model_copy(update={"time_column": ()})
    spellings = infer_spellings(frame, data)
    target = infer_target(frame, spellings, data, implied_task)
    roles, findings = read_roles(frame, spellings, target, data)
    require_variety(roles.y, target)
    require_rows(len(np.unique(collection.example[roles.rows])), fewest_rows(splits_off))
    validation, prints = with_preset(recipe).validation, collection.fingerprints()
    roles, more = _structured(roles, collection, prints, validation)
    findings += more
    resolve_scheme(roles, validation)

    sealed = None
    if splits_off:
        split = hold_out(roles, validation.test_share, np.random.default_rng([recipe.seed, 0]))
        roles, sealed = roles.take(split.train), roles.take(split.valid)
        require_variety(roles.y, target)
    require_inputs(schema := collection.schema(roles.rows))
    test = None
    if sealed is not None:
        opening = partial(_assemble, collection, schema, target, sealed)
        test = SealedTest(_identifying(frame, prints, data)[sealed.rows], lambda _: opening())
    elif seal and own_test is not None:
        own_test.inputs(schema, np.arange(1))  # A wrong shape is refused now, not after training.
        if isinstance(own_test, SequenceSet) and schema.form:
            ragged = schema.form.ragged or (own_test.lengths != schema.form.positions).any()
            schema = schema.of_form(schema.form.model_copy(update={"ragged": bool(ragged)}))
        opening = partial(labelled_signals, own_test, schema, target, data)
        rows = _identifying(own_test.frame, own_test.fingerprints(), data)
        test = SealedTest(rows, lambda _: opening())
    train = _assemble(collection, schema, target, roles)
    if seal and own_test is not None and isinstance(train.inputs.signals, Sequences):
        tested = own_test.inputs(schema, np.arange(own_test.frame.height)).signals
        assert isinstance(tested, Sequences)
        findings += shared_with_training(train.inputs.signals, tested)
    count = len(np.unique(collection.example[roles.rows]))
    one_network = not bagged and needs_one_network(schema.form, count)
    assert schema.form is not None
    noun, validation = schema.form.noun, with_preset(recipe, one_network).validation
    sentence = f"{count:,} {noun}s are split into {describe_folds(train, validation)}."
    if sealed is not None:
        held = len(np.unique(collection.example[sealed.rows]))
        which = f"{held:,} random" if roles.times is None else f"The last {held:,}"
        sentence = f"{which} {noun}s are sealed for the test, and the other {sentence}"
    else:
        sentence = f"{'The test set is sealed, and all' if test else 'All'} {sentence}"
    if train.ends is not None:
        sentence += " At each cut, windows that share steps with the later side are left out."
    findings += [*collection.findings, *reading_findings(schema, target)]
    return Prepared(train, test, findings, sentence, one_network)


def labelled_signals(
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
    dataset = Dataset(schema, target, inputs, **vars(roles))
    return replace(dataset, findings=(*findings, *collection.findings))


def _structured(
    roles: Roles, collection: Collection, prints: np.ndarray, validation: ValidationOptions
) -> tuple[Roles, list[Finding]]:
    """Windows that share steps stay on one side of every split, and so do copies."""
    recordings, findings = None, list[Finding]()
    if isinstance(collection, SequenceSet):
        # A window with no label still shows how its neighbours join. Only the split sees this.
        every = np.arange(collection.frame.height)
        recordings = _recordings(collection.inputs(collection.schema(every), every))
    if recordings:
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
    if not isinstance(sequences := inputs.signals, Sequences):
        return None
    recordings = find_recordings(sequences.steps, sequences.lengths)
    return recordings and recordings.take(sequences.example)


def _with_copies(
    roles: Roles, collection: Collection, prints: np.ndarray, validation: ValidationOptions
) -> tuple[Roles, list[Finding]]:
    _, firsts, copies = np.unique(prints[roles.rows], return_index=True, return_inverse=True)
    whole, examples = _whole_sequences(roles, collection), collection.example[roles.rows]
    return keep_together(whole, firsts[copies], validation, examples)


def _whole_sequences(roles: Roles, collection: Collection) -> Roles:
    """The steps of a sequence stay on one side of every split, and are resampled together."""
    if not collection.per_step:
        return roles
    examples = collection.example[roles.rows]
    groups = examples if roles.groups is None else merge_groups(examples, roles.groups)
    return replace(roles, groups=groups)


def _assemble(collection: Collection, schema: Schema, target: Target, roles: Roles) -> Dataset:
    return Dataset(schema, target, collection.inputs(schema, roles.rows), **vars(roles))


def _identifying(frame: pl.DataFrame, prints: np.ndarray, data: DataOptions) -> pl.DataFrame:
    if missing := [name for name in data.target if name not in frame.columns]:
        raise InputError(f"The test set has no labels: {missing[0]!r} is not in it.")
    return frame[list(data.target)].with_columns(pl.Series("", prints))
