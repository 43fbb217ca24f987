"""Finding the left-out columns that predict the target beyond what the inputs do."""

import re

import numpy as np
import polars as pl

from fitwright.columns.cells import CellReader
from fitwright.columns.identifiers import is_surely_key
from fitwright.columns.inputs import TableInputs
from fitwright.columns.kinds import FREE_TEXT, IDENTIFIER
from fitwright.columns.schema import Column, Schema
from fitwright.dataset.roles import Roles
from fitwright.recipe.data import DataOptions

_FEWEST_ROWS, _MOST_ROWS = 30, 3000
_MOST_CLASSES = 20
_MOST_CHARACTERS = 2000  # Of one cell.
_CLEAR_GAIN = 0.1  # Of the squared error that the inputs leave.
_CLEAR_ERRORS = 3  # Standard errors.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]+")  # Chinese and Japanese have no spaces.


def lost_signal(
    frame: pl.DataFrame, schema: Schema, inputs: TableInputs, roles: Roles, data: DataOptions
) -> list[str]:
    """Among free text, long tails and unclear identifiers. The rows are training rows."""
    suspects = [it for it in schema.columns if _is_suspect(it, frame, roles, data)]
    if not suspects or len(inputs) < _FEWEST_ROWS:
        return []
    rows = np.random.default_rng(0).permutation(len(inputs))[:_MOST_ROWS]
    residuals = _residuals(inputs.take(rows), _as_numbers(roles.y[rows]))
    groups = rows if roles.groups is None else roles.groups[rows]
    return [it.name for it in suspects if _explains(frame[it.name][rows], it, residuals, groups)]


def _is_suspect(column: Column, frame: pl.DataFrame, roles: Roles, data: DataOptions) -> bool:
    if frame[column.name].dtype == pl.Binary:
        return False
    if column.reason == FREE_TEXT or (column.used and column.rare):
        return True
    if column.reason != IDENTIFIER or column.name in data.kinds:
        return False
    # A glance at the name spares a million keys their parsing.
    if is_surely_key(column.name, np.zeros(0)):
        return False
    order = np.argsort(roles.rows)
    values = _numbers_in(frame[column.name], column)[order]
    values = values[~np.isnan(values)]
    if is_surely_key(column.name, values):
        return False
    # In a file that is sorted by its target, the row numbers predict it and mean nothing.
    return not (_is_sorted(values) and _is_sorted_target(roles.y[order]))


def _is_sorted(values: np.ndarray) -> bool:
    """Nearly so, since sorted files are often joined end to end."""
    steps = np.diff(values)
    return len(steps) > 0 and min((steps > 0).sum(), (steps < 0).sum()) <= 2


def _is_sorted_target(y: np.ndarray) -> bool:
    if y.ndim == 1:
        return int(np.count_nonzero(np.diff(y))) < 3 * len(np.unique(y))
    return any(map(_is_sorted, y.T))


def _numbers_in(cells: pl.Series, column: Column) -> np.ndarray:
    """Each cell's number, or the first one in its text."""
    if column.spelling.kind == "number":
        return CellReader(cells.to_frame(), {cells.name: column.spelling}).numbers(cells.name)
    digits = cells.cast(pl.String).str.extract(r"([0-9]+(?:\.[0-9]+)?)")
    return digits.cast(pl.Float64).to_numpy()


def _as_numbers(y: np.ndarray) -> np.ndarray:
    """[rows, outputs]: flags of the commonest classes, or ranks, which no outlier can sway."""
    if y.ndim == 1:
        commonest = np.argsort(-np.bincount(y), kind="stable")[:_MOST_CLASSES]
        return (y[:, None] == commonest).astype(float)
    return pl.DataFrame(y, orient="row").select(pl.all().rank()).to_numpy() / len(y)


def _residuals(inputs: TableInputs, y: np.ndarray) -> np.ndarray:
    """What a small forest on the model's inputs gets wrong, on rows that its trees did not see."""
    from sklearn.ensemble import RandomForestRegressor  # Imported late: few tables need it.

    table = pl.DataFrame(np.hstack([inputs.numbers, inputs.codes]), orient="row")
    ranks = table.fill_nan(None).select(pl.all().rank().fill_null(0)).to_numpy()
    forest = RandomForestRegressor(
        40, min_samples_leaf=5, max_features=min(table.width, 10), oob_score=True, random_state=0
    )
    forest.fit(ranks, y.squeeze())
    return y - forest.oob_prediction_.reshape(y.shape)


def _explains(cells: pl.Series, column: Column, residuals: np.ndarray, groups: np.ndarray) -> bool:
    """Whether a linear model of the words, and of the size of a number, clearly cuts the error."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GroupKFold, cross_val_predict

    # Each text counts once, so that remembering a repeated one gains nothing.
    texts = cells.cast(pl.String).str.head(_MOST_CHARACTERS)
    rows = (texts.is_first_distinct() & texts.is_not_null()).arg_true().to_numpy()
    if len(rows) < _FEWEST_ROWS or len(np.unique(groups[rows])) < 5:
        return False
    sizes = pl.Series(_numbers_in(cells[rows], column), nan_to_null=True).rank() / len(rows)
    tokens = [
        _WORD.findall(text.casefold()) + _size_tokens(size)
        for text, size in zip(texts[rows], sizes, strict=True)
    ]
    features, y = TfidfVectorizer(analyzer=list).fit_transform(tokens), residuals[rows]
    predicted = cross_val_predict(Ridge(), features, y, groups=groups[rows], cv=GroupKFold(5))
    errors = np.square(y - y.mean(0)).sum(1)
    gains = errors - np.square(y - predicted.reshape(y.shape)).sum(1)
    is_certain = gains.mean() > _CLEAR_ERRORS * gains.std() / np.sqrt(len(gains))
    return bool(is_certain and gains.sum() > _CLEAR_GAIN * np.square(residuals).sum())


def _size_tokens(rank: float | None) -> list[str]:
    """The third and the tenth of the column that a number is in."""
    if rank is None:
        return ["no number"]
    return [f"{np.ceil(rank * parts)} of {parts}" for parts in (3, 10)]
