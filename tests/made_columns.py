"""Preparing a table of a few columns, and following a finding's advice, for tests."""

import re
import shlex

import polars as pl
from made_files import typed

from fitwright.columns.schema import Schema
from fitwright.modalities.table.prepare import prepare
from fitwright.recipe.data import DataOptions
from fitwright.recipe.text import read_assignments
from fitwright.recipe.validation import ValidationOptions

_NEWER_IN_COLUMN = {"rare": True, "usual": True}
_NEWER_IN_SPELLING = {"units", "limits", "duration", "short_clocks", "minutes_first", "legacy"}


def prepared(columns, seal=False, **options):
    data = DataOptions(**{"target": "y"} | options)
    return prepare(pl.DataFrame(columns), data, ValidationOptions(), None, 0, seal=seal)


def found(columns, code, **options):
    return [it for it in prepared(columns, **options).findings if it.code == code]


def advice(finding):
    """The data options of each sentence of a fix that holds any, as a shell would read them."""
    ways = []
    for options in re.findall(r"give (--.*?)\.(?: |$)", finding.fix):
        words = shlex.split(options.replace("--drop=", "--drop "))
        if words[0] == "--set":
            ways.append({"kinds": read_assignments(words[1::2])["data.kinds"]})
        else:
            ways.append({"drop": words[1::2]})
    return ways


def numbers(cells, **options):
    return typed({"x": cells}, **options).inputs.numbers[:, 0].tolist()


def later(trained, cells, stored_by_0_2=False):
    """The inputs of new cells, under a schema from the trained ones."""
    schema = typed({"x": trained}).schema
    if stored_by_0_2:
        newer = _NEWER_IN_COLUMN | {"spelling": _NEWER_IN_SPELLING}
        schema = Schema.model_validate(schema.model_dump(exclude={"columns": {"__all__": newer}}))
    return schema.inputs(pl.DataFrame({"x": cells}))
