"""Predicting for a file of any size, a batch at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from fitwright.columns.inputs import Inputs, TableInputs
from fitwright.columns.schema import Schema
from fitwright.errors import InputError, nearest_hint
from fitwright.findings import Finding
from fitwright.io.names import match_column, parts_of
from fitwright.io.notes import ReadingNotes
from fitwright.io.write import write_batches
from fitwright.model.predictor import FILE_LAYOUT, Predictor, unfamiliar_findings
from fitwright.recipe.keys import Values, build, given
from fitwright.workflow.overwriting import require_place_for_predictions

_LAYOUT = tuple(f"data.{key}" for key in FILE_LAYOUT)
_CHANGEABLE = ("threshold", "metric", "seed", "data.weight", "data.group", *_LAYOUT)
_OUTPUT_CELLS = _SAMPLE_CELLS = 2_000_000


def with_settings(predictor: Predictor, values: Values) -> Predictor:
    """The same model with another threshold, metric, or way of reading files."""
    if fixed := [key for key in values if key not in _CHANGEABLE]:
        raise InputError(f"{fixed[0]} was settled in training, and cannot be changed now.")
    layout = build({key: value for key, value in values.items() if key in _LAYOUT}).data
    recipe = build(given(predictor.recipe) | values)
    predictor = replace(predictor, recipe=recipe, file_layout=layout)
    if "threshold" not in values:
        return predictor
    if predictor.target.task not in ("binary", "multilabel"):
        raise InputError(
            f"A threshold needs two classes, and this task is {predictor.target.task}."
        )
    return replace(predictor, threshold=recipe.threshold)


def predict_file(
    predictor: Predictor,
    path: Path,
    out: Path | None,
    keep: Sequence[str],
    quantiles: Sequence[float],
    coverage: float | None,
) -> tuple[int, list[Finding]]:
    """Write a row for each row of `path`. Gives their number, and what was odd about them."""
    levels, schema, seen = predictor.levels(quantiles, coverage), predictor.schema, _InputSummary()
    target, notes = predictor.target, ReadingNotes()
    most_rows = _OUTPUT_CELLS // max(len(target.classes), len(target.names) * (1 + len(levels)))

    def batches() -> Iterator[pl.DataFrame]:
        kept = None
        for batch, ids, inputs in predictor.questions(path, notes):
            kept = _kept_columns(schema, batch, ids, keep) if kept is None else kept
            seen.add(inputs)
            for first in range(0, len(inputs), most_rows):
                rows = slice(first, first + most_rows)
                results = predictor.results(inputs.take(rows), levels)
                clashes = {name: f"input_{name}" for name in kept if name in results.columns}
                yield batch[rows, kept].rename(clashes).hstack(results) if kept else results

    results = batches()
    first = next(results)
    if out:
        require_place_for_predictions(out, path, predictor, first.columns)
    write_batches(chain([first], results), out)
    drift = predictor.profile.drift(schema, seen.sample(), seen.examples)
    findings = [*notes.findings, *drift, *unfamiliar_findings(seen.unfamiliar), *seen.findings]
    return seen.rows, list(dict.fromkeys(findings))


def _kept_columns(
    schema: Schema, batch: pl.DataFrame, ids: Sequence[str], keep: Sequence[str]
) -> list[str]:
    names = [column.name for column in schema.columns]
    keep = [part for name in keep for part in _with_parts(name, batch, names)]
    found = {name: match_column(batch, name, names) for name in (*ids, *keep)}
    if absent := [name for name in keep if found[name] is None]:
        raise InputError(
            f"There is no column {absent[0]!r} to keep. {nearest_hint(absent[0], batch.columns)}"
        )
    return list(dict.fromkeys(filter(None, found.values())))


def _with_parts(name: str, batch: pl.DataFrame, trained: Sequence[str]) -> list[str]:
    """The name of a list or an object stands for the columns that it was spread into."""
    return [name] if match_column(batch, name, trained) else parts_of(name, batch.columns) or [name]


class _InputSummary:
    """Counts, and a uniform sample of all rows. One batch of a sorted file would seem to drift."""

    def __init__(self) -> None:
        self.rows, self.unfamiliar, self.findings = 0, Counter[str](), list[Finding]()
        self.examples = 0  # The steps of one sequence are no separate evidence.
        self._share, self._parts, self._rng = 1.0, list[TableInputs](), np.random.default_rng(0)

    def add(self, inputs: Inputs) -> None:
        self.rows += len(inputs)
        self.findings += inputs.findings
        self.unfamiliar.update(inputs.unfamiliar)
        self.examples += inputs.example_count
        self._parts.append(self._thinned(inputs.cells(), self._share))
        while sum(it.size for it in self._parts) > _SAMPLE_CELLS:
            self._share, self._parts = self._share / 2, [self._thinned(self.sample(), 0.5)]

    def sample(self) -> TableInputs:
        return TableInputs.joined(self._parts)

    def _thinned(self, inputs: TableInputs, share: float) -> TableInputs:
        return inputs.take(self._rng.random(len(inputs)) < share)
