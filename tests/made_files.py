"""Running a file through the whole reading layer, for tests."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fitwright.columns.kinds import infer_schema
from fitwright.columns.schema import Schema
from fitwright.columns.spelling import infer_spellings
from fitwright.dataset.target import infer_target
from fitwright.io.names import resolve_columns
from fitwright.io.read import read_table, stream_table
from fitwright.recipe.data import DataOptions


@dataclass
class Typed:
    frame: pl.DataFrame
    options: DataOptions
    spellings: dict
    schema: Schema

    @property
    def kinds(self):
        return {column.name: column.kind for column in self.schema.columns}

    @property
    def inputs(self):
        return self.schema.inputs(self.frame)

    def target(self, implied=None):
        return infer_target(self.frame, self.spellings, self.options, implied)

    def predict(self, path):
        batches = list(stream_table(path, self.options, self.frame.columns))
        return self.schema.inputs(pl.concat(batches))


def typed(source, **options):
    """Type a path, a frame or a dict of columns. The schema goes through JSON, as in a model."""
    options = DataOptions(**options)
    frame = pl.DataFrame(source) if isinstance(source, dict | pl.DataFrame) else None
    frame = read_table(source, options) if frame is None else frame
    options = resolve_columns(frame, options)
    spellings = infer_spellings(frame, options)
    saved = infer_schema(frame, spellings, options).model_dump_json()
    return Typed(frame, options, spellings, Schema.model_validate_json(saved))


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def assert_same_inputs(found, expected):
    np.testing.assert_array_equal(found.numbers, expected.numbers)
    np.testing.assert_array_equal(found.codes, expected.codes)
