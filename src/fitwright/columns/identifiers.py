"""Telling a column that names its rows from one that measures them."""

import re

import numpy as np
import polars as pl

_SURE_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]"
    r"|^(row|record|case|customer|user|account|order|serial|invoice)[\W_]?(id|num|number|code)$)"
    r"|[a-z]I[Dd]$"
)
_ROW_NUMBER_NAME = re.compile(r"(?i)^(#|no\.?|nr\.?|index|idx|row|unnamed: 0)$")
_LIKELY_NAME = re.compile(r"(?i)(^|[\W_])(key|no\.?|nr\.?|serial)$")
_MEASURE_NAME = re.compile(
    r"(?i)year|month|week|day|hour|time|(^|[\W_])(age|[txyz]\d*|price|cost|amount|income|salary"
    r"|weight|mass|height|length|width|depth|size|area|volume|distance|speed|dose|temp|temperature"
    r"|pressure|duration|minutes?|seconds?|count|quantity|score)($|[\W_])"
)


def is_named_as_key(name: str) -> bool:
    return any(pattern.search(name) for pattern in (_SURE_NAME, _ROW_NUMBER_NAME, _LIKELY_NAME))


def is_key(cells: pl.Series, values: np.ndarray) -> bool:
    """Whole numbers that hardly repeat, and are named as a key or simply count the rows."""
    name, start = cells.name, values[:100]
    is_array = name.isdecimal() and cells.dtype != pl.String
    if is_array or cells.dtype.is_float() or (start != start.round()).any():
        return False
    if is_named_as_key(name):
        share = 0.9
    elif _counts_rows(values) and not _MEASURE_NAME.search(name):
        share = 0.99
    else:
        return False
    return bool((values == values.round()).all()) and len(np.unique(values)) >= share * len(values)


def is_surely_key(name: str, values: np.ndarray) -> bool:
    """Whether an identifier cannot be a measurement. `values` are the numbers in its cells."""
    return bool(_SURE_NAME.search(name) or (_ROW_NUMBER_NAME.search(name) and _counts_rows(values)))


def _counts_rows(values: np.ndarray) -> bool:
    """Whether the values nearly fill their range, as row numbers do with the test rows removed."""
    return bool(len(values) >= 30 and 0.9 < (np.ptp(values) + 1) / len(values) < 2)
