"""What is to be predicted: the task, the classes, and each row's answer."""

import re
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from fitwright import limits
from fitwright.data.cells import CellReader, each_value, word
from fitwright.data.codes import missing_code
from fitwright.data.levels import Lookup
from fitwright.data.names import find_column
from fitwright.data.phrases import kind_option
from fitwright.data.spelling import Spelling, is_filled, trim, trimmed
from fitwright.errors import InputError, nearest_hint
from fitwright.recipe.data import DataOptions

Label = str | bool | int | float

BLANK, UNKNOWN = -1, -2
_MOST_GUESSED_CLASSES = 30
_YES = re.compile(r"yes|y|true|t|positive|pos|ja|oui|s[ií]|>.*", re.IGNORECASE)
_NO = re.compile(r"(no|n|false|f|negative|neg|nein|non|not|none)([\W_].*)?", re.IGNORECASE)


class Target(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    names: tuple[str, ...]
    task: Literal["binary", "multiclass", "regression"]
    classes: tuple[Label, ...] = ()  # As spelt, sorted.
    positive: int | None = None  # Index into `classes`.
    guessed: bool = False  # The values would also suit another task.
    spellings: tuple[Spelling, ...] = ()  # One for each name.

    def values(self, frame: pl.DataFrame) -> np.ndarray:
        """int32 class indices (or BLANK, UNKNOWN), or float64 [rows, targets] with NaN if blank."""
        found = [find_column(frame, name, self.names) for name in self.names]
        reader = CellReader(frame, dict(zip(found, self.spellings, strict=True)))
        if self.task == "regression":
            values = np.column_stack([reader.numbers(name) for name in found])
            for name, count in reader.unreadable.items():
                raise InputError(f"The target {name!r} has {count} cells that are not numbers.")
            return values
        cells, spelling = frame[found[0]], self.spellings[0]
        indices = Lookup(self.classes, spelling).positions(cells, UNKNOWN)
        if len(rest := np.flatnonzero(indices == UNKNOWN)):
            indices = indices.copy()
            indices[rest[_is_blank(cells.gather(rest), spelling)]] = BLANK
        return indices


def infer_target(
    frame: pl.DataFrame,
    spellings: Mapping[str, Spelling],
    options: DataOptions,
    implied_task: Literal["classification", "regression"] | None,
) -> Target:
    """`implied_task` comes from the metric or the loss, and yields to `options.task`."""
    names = options.target
    if not names:
        hint = nearest_hint("", frame.columns)
        raise InputError(f"Name the column to predict with --target. {hint}")
    task = implied_task if options.task == "auto" else options.task
    own = tuple(spellings[name] for name in names)
    reader, guessed = CellReader(frame, spellings), False
    if len(names) > 1 and task not in (None, "regression"):
        raise InputError("Several targets can only be numbers to regress. Give one --target.")
    if task is None and len(names) == 1 and own[0].kind == "number":
        task, guessed = _guess_task(reader.numbers(names[0]))
    if task == "regression" or len(names) > 1:
        for name in names:
            _check_amounts(name, reader, options)
        if options.positive is not None:
            raise InputError(
                f"--positive needs two classes, but {names[0]!r} is a regression target."
            )
        return Target(names=names, task="regression", guessed=guessed, spellings=own)
    name = names[0]
    if task is None and own[0].kind == "date":
        raise InputError(f"The target {name!r} holds dates. Predict a number, such as days to go.")
    classes = _classes(frame[name], own[0])
    if options.task == "binary" and len(classes) > 2:
        raise InputError(f"The task is binary, but {name!r} has {len(classes)} classes.")
    if options.positive is not None and len(classes) > 2:
        raise InputError(f"--positive needs two classes, but {name!r} has {len(classes)}.")
    target = Target(names=names, task="multiclass", classes=classes, guessed=guessed, spellings=own)
    if len(classes) > 2:
        return target
    return target.model_copy(
        update={"task": "binary", "positive": _positive(target, frame, options)}
    )


def _guess_task(values: np.ndarray) -> tuple[Literal["classification", "regression"], bool]:
    """Two values are classes, and so are a few whole numbers that repeat and leave few gaps."""
    values = values[~np.isnan(values)]
    different, counts = np.unique(values, return_counts=True)
    if len(different) <= 2:
        return "classification", False
    if len(different) > _MOST_GUESSED_CLASSES or (different != different.round()).any():
        return "regression", False
    if len(different) <= 10:
        return ("classification" if len(values) >= 3 * len(different) else "regression"), True
    # Many classes are numbered in a row and are of like size, whereas counts have a thin tail.
    numbered = different[0] in (0, 1) and np.ptp(different) < len(different)
    even = counts.min() >= max(10, counts.max() / 4)
    return ("classification" if numbered and even else "regression"), True


def _check_amounts(name: str, reader: CellReader, options: DataOptions) -> None:
    if reader.spellings[name].kind != "number":
        raise InputError(
            f"Regression needs numbers, but the target {name!r} holds words, codes or dates. Give "
            f"--task classification, or {kind_option(name, 'numeric')}."
        )
    values = reader.numbers(name)
    values = values[~np.isnan(values)]
    if not len(values) or values.min() == values.max():
        raise _nothing_to_learn(name, values[:1].tolist())
    if (code := missing_code(values, options)) is not None:
        raise InputError(
            f"The target {name!r} is {code:.12g} in {np.sum(values == code):,} rows, far from all "
            f"its other values. If that means 'missing', give --missing {code:.12g}. If it is "
            f"real, keep it with --set data.not_missing={code:.12g}."
        )


def _nothing_to_learn(name: str, values: list[Any]) -> InputError:
    holds = f"only one value, {values[0]!r} (one class)" if values else "no values"
    return InputError(f"The target {name!r} has {holds}, so there is nothing to learn.")


def _is_blank(cells: pl.Series, spelling: Spelling) -> np.ndarray:
    if spelling.kind == "text":
        return np.asarray(each_value(cells, lambda cell: not word(cell, spelling)), dtype=bool)
    reader = CellReader(cells.to_frame(), {cells.name: spelling})
    blank = np.isnan(reader.numbers(cells.name))
    if reader.unreadable:
        blank &= ~is_filled(trimmed(cells.cast(pl.String)), spelling.missing).to_numpy()
    return blank


def _classes(column: pl.Series, spelling: Spelling) -> tuple[Label, ...]:
    name = column.name
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(f"The target {name!r} holds lists or objects. Give each row one label.")
    cells = column.unique()
    cells = cells.filter(~_is_blank(cells, spelling))
    if not (cells.dtype.is_integer() or cells.dtype.is_float() or cells.dtype == pl.Boolean):
        cells = cells.cast(pl.String)
    if len(cells) > limits.MAX_CLASSES or len(cells) > max(50, 0.8 * len(column)):
        raise InputError(
            f"The target {name!r} has {len(cells):,} different values in {len(column):,} rows. "
            f"Classes must repeat, and the limit is {limits.MAX_CLASSES:,}. Merge rare classes, or "
            "give --task regression if the values are continuous."
        )
    labels = [trim(cell) if isinstance(cell, str) else cell for cell in cells.to_list()]
    keys: list[Any] = [word(label, spelling) for label in labels]
    if spelling.kind == "number":
        keys = CellReader(cells.to_frame(), {name: spelling}).numbers(name).tolist()
        keys = labels if cells.dtype.is_integer() else keys
    # Of the spellings of one value, such as 1 and 1.0, the shortest stands for it.
    pairs = sorted(zip(keys, labels, strict=True), key=lambda pair: (len(str(pair[1])), pair[1]))
    by_key = dict(reversed(pairs))
    if len(by_key) < 2:
        raise _nothing_to_learn(name, list(by_key.values()))
    if spelling.kind == "number":
        return tuple(by_key[key] for key in sorted(by_key))
    if all(str(label).isdecimal() for label in by_key.values()):
        return tuple(sorted(by_key.values(), key=lambda label: (int(label), label)))
    return tuple(sorted(by_key.values()))


def _positive(target: Target, frame: pl.DataFrame, options: DataOptions) -> int:
    """The user's choice, the larger number, the word for yes, or else the rarer class."""
    labels, spelling = [str(label) for label in target.classes], target.spellings[0]
    if options.positive is not None:
        index = Lookup(target.classes, spelling).positions(pl.Series([options.positive]), UNKNOWN)[
            0
        ]
        if index == UNKNOWN:
            hint = nearest_hint(options.positive, labels)
            raise InputError(
                f"--positive {options.positive!r} is not a class of the target. {hint}"
            )
        return int(index)
    if spelling.kind == "number":
        return 1
    first, second = (bool(_YES.fullmatch(label)) - bool(_NO.fullmatch(label)) for label in labels)
    if first != second:
        return int(second > first)
    cells, counts = frame[target.names[0]].alias("cell").value_counts()
    indices = target.values(cells.to_frame(target.names[0]))
    return int(counts.filter(indices == 1).sum() <= counts.filter(indices == 0).sum())
