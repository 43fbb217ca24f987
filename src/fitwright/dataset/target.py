"""What is to be predicted: the task, the classes, and each row's value."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any, Literal

import numpy as np
import polars as pl

from fitwright import limits
from fitwright.columns.cells import CellReader, each_value, word
from fitwright.columns.levels import Lookup
from fitwright.columns.missing_codes import extreme_code, missing_code
from fitwright.columns.spelling import Spelling, is_filled, trim, trimmed
from fitwright.dataset.labels import find_tags, usual_spellings, yes_or_no
from fitwright.dataset.task_guess import guess_task
from fitwright.errors import InputError, nearest_hint
from fitwright.io.names import find_column
from fitwright.phrases import counted, figure, kind_option, listed, missing_options, setting
from fitwright.recipe.data import DataOptions
from fitwright.record import Record

Label = str | bool | int | float
Bounds = tuple[float | None, float | None]

BLANK, UNKNOWN = -1, -2
_MOST_FLAG_SPELLINGS = 50
_LARGEST = 1e100  # Far beyond this, sums of squared errors overflow.
_LABEL_COLUMNS = (
    "For a probability of each tag, give each a column of 0 and 1, and name each with --target."
)


class Target(Record):
    names: tuple[str, ...]
    task: Literal["binary", "multiclass", "multilabel", "regression"]
    classes: tuple[Label, ...] = ()  # As spelt, sorted. A multi-label target has none.
    positive: int | None = None  # Index into `classes`. Only a binary task has one.
    guessed: bool = False  # The values would also suit another task.
    spellings: tuple[Spelling, ...] = ()  # One for each name.
    merged: tuple[tuple[str, str], ...] = ()  # Other spellings of a class, each with the class.
    bounds: tuple[Bounds, ...] = ()  # For each name, the least and greatest possible prediction.
    blank_is_no: tuple[str, ...] = ()  # Labels that training wrote as yes or blank.

    def values(self, frame: pl.DataFrame) -> np.ndarray:
        """int32 class indices (or BLANK, UNKNOWN), or float64 [rows, targets] with NaN if blank."""
        found = [find_column(frame, name, self.names) for name in self.names]
        reader = CellReader(frame, dict(zip(found, self.spellings, strict=True)))
        if self.task == "multilabel":
            flags = np.column_stack([_required_flags(name, reader) for name in found])
            return np.where(np.isnan(flags) & np.isin(self.names, self.blank_is_no), 0, flags)
        if self.task == "regression":
            return np.column_stack([_required_numbers(name, reader) for name in found])
        cells, spelling = frame[found[0]], self.spellings[0]
        if self.merged:
            cells = trimmed(cells.cast(pl.String)).replace(dict(self.merged))
        indices = Lookup(self.classes, spelling).positions(cells, UNKNOWN)
        if len(rest := np.flatnonzero(indices == UNKNOWN)):
            indices = indices.copy()
            indices[rest[_is_blank(cells.gather(rest), spelling)]] = BLANK
        return indices

    def spelt(self, value: np.ndarray) -> str:
        """One row of `values`, for a reader."""
        if not self.classes:
            return ", ".join(map(figure, value))
        return str(self.classes[int(value)]) if value >= 0 else "(unseen class)"

    def bounded_by(self, y: np.ndarray) -> "Target":
        """With the bounds that these training values show: their sign, and 1 for a share."""
        if self.task != "regression":
            return self
        bounds = map(_bounds, y.min(0).tolist(), y.max(0).tolist())
        return self.model_copy(update={"bounds": tuple(bounds)})

    def clipped(self, values: Any, xp: ModuleType = np) -> Any:
        """Values [rows, targets, ...] within their bounds. `xp` is NumPy or `jax.numpy`."""
        shape = (1, -1, *[1] * (values.ndim - 2))
        if any(low is not None for low, _ in self.bounds):
            lows = [-np.inf if low is None else low for low, _ in self.bounds]
            values = xp.maximum(values, np.reshape(lows, shape))
        if any(high is not None for _, high in self.bounds):
            highs = [np.inf if high is None else high for _, high in self.bounds]
            values = xp.minimum(values, np.reshape(highs, shape))
        return values


def _bounds(low: float, high: float) -> Bounds:
    if high <= 0:
        return None, 0.0
    if low >= 0:
        return 0.0, (1.0 if high == 1 else None)
    return None, None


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
    if len(names) > 1:
        task = _task_of_several(task, names, reader)
    elif task is None and own[0].kind == "number":
        task, guessed = guess_task(names[0], reader.numbers(names[0]))
    if task != "regression" and len(names) == 1:
        return _target_of_classes(frame, own[0], options, task, guessed)
    if options.positive is not None:
        raise InputError(f"--positive needs one target of two classes, and this task is {task}.")
    if task == "multilabel":
        blank_is_no = _yes_or_blank(names, reader)
        return Target(names=names, task="multilabel", spellings=own, blank_is_no=blank_is_no)
    for name in names:
        _check_numbers(name, reader, options, implied_task)
    return Target(names=names, task="regression", guessed=guessed, spellings=own)


def _task_of_several(
    task: str | None, names: tuple[str, ...], reader: CellReader
) -> Literal["multilabel", "regression"]:
    if task == "regression":
        return "regression"
    others = [name for name in names if _flags(name, reader) is None]
    if not others and task != "multiclass":
        return "multilabel"
    if task is None and all(reader.spellings[name].kind == "number" for name in names):
        return "regression"
    cause = f"{others[0]!r} holds other values" if others else f"the task is {task}"
    raise InputError(
        f"Several targets must all be numbers to regress, or all be 0/1 or yes/no, but {cause}. "
        "Train a model for each, with one --target."
    )


def _flags(name: str, reader: CellReader) -> np.ndarray | None:
    """A column of 0/1, true/false or yes/no as 0, 1 and NaN. None if it holds anything else."""
    spelling = reader.spellings[name]

    def flag(cell: object) -> float:
        text = word(cell, spelling)
        value = float(text) if text in ("0", "1") else yes_or_no(text)
        return float(UNKNOWN if value is None else value)

    cells = reader.frame[name]
    if cells.dtype.is_nested() or cells.n_unique() > _MOST_FLAG_SPELLINGS:
        return None
    values = np.array(each_value(cells, flag), np.float64)
    values[_is_blank(cells, spelling)] = np.nan
    return None if (values == UNKNOWN).any() else values


def _required_flags(name: str, reader: CellReader) -> np.ndarray:
    if (values := _flags(name, reader)) is None:
        raise InputError(f"The target {name!r} must hold only 0 and 1, or yes and no.")
    return values


def _yes_or_blank(names: tuple[str, ...], reader: CellReader) -> tuple[str, ...]:
    """The labels with only yes and blanks. One with many blanks and few noes is refused."""
    flags = np.column_stack([_required_flags(name, reader) for name in names])
    labelled = flags[~np.isnan(flags).all(1)]
    found = []
    for name, own, in_labelled in zip(names, flags.T, labelled.T, strict=True):
        noes, blanks = int((own == 0).sum()), int(np.isnan(in_labelled).sum())
        if not noes and np.isnan(own).any() and (own == 1).any():
            found.append(name)
        elif blanks > max(noes, len(labelled) / 5):
            raise InputError(
                f"The target {name!r} is blank in {counted(blanks, 'row')} and no in only "
                f"{noes:,}. If a blank means no, write 0 there. If it means unknown, remove those "
                "rows or train this label on its own."
            )
    return tuple(found)


def _required_numbers(name: str, reader: CellReader) -> np.ndarray:
    values = reader.numbers(name)
    if count := reader.unreadable.get(name):
        raise InputError(f"The target {name!r} has {count} cells that are not numbers.")
    if len(huge := np.flatnonzero(np.abs(values) > _LARGEST)):
        raise InputError(
            f"The target {name!r} is {values[huge[0]]:g} in data row {huge[0] + 1:,}, too large to "
            "compute with. If that is a mistake, correct it or leave it blank. If it is real, "
            "predict its logarithm."
        )
    return values


def _target_of_classes(
    frame: pl.DataFrame, spelling: Spelling, options: DataOptions, task: str | None, guessed: bool
) -> Target:
    (name,) = options.target
    if task == "multilabel":
        raise InputError(f"A multi-label task needs several targets. {_LABEL_COLUMNS}")
    if task is None and spelling.kind == "date":
        raise InputError(f"The target {name!r} holds dates. Predict a number, such as days to go.")
    cells, merged = frame[name], {}
    if spelling.kind == "text" and cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        cells = trimmed(cells.cast(pl.String))
        counts = dict(
            cells.filter(~_is_blank(cells, spelling)).alias("label").value_counts().rows()
        )
        if options.task == "auto" and (tags := find_tags(list(counts))):
            raise InputError(
                f"The target {name!r} holds lists of tags, separated by {tags.separator!r}: "
                f"{listed(map(repr, tags.names), 4)}. {_LABEL_COLUMNS} In pandas, "
                f"`df[{name!r}]{tags.in_pandas}` makes such columns. If each combination is a "
                "class, give --task classification."
            )
        merged = usual_spellings(counts) if options.merge_labels else {}
        cells = cells.replace(merged)
    classes = _classes(cells, spelling)
    if options.task == "binary" and len(classes) > 2:
        raise InputError(f"The task is binary, but {name!r} has {len(classes)} classes.")
    if options.positive is not None and len(classes) > 2:
        raise InputError(f"--positive needs two classes, but {name!r} has {len(classes)}.")
    target = Target(
        names=(name,),
        task="multiclass",
        classes=classes,
        guessed=guessed,
        spellings=(spelling,),
        merged=tuple(sorted(merged.items())),
    )
    if len(classes) > 2:
        return target
    return target.model_copy(
        update={"task": "binary", "positive": _positive(target, frame, options)}
    )


def _check_numbers(
    name: str, reader: CellReader, options: DataOptions, implied_task: str | None
) -> None:
    if reader.spellings[name].kind != "number":
        raise _not_numbers(name, reader, options, implied_task)
    values = reader.numbers(name)
    values = values[~np.isnan(values)]
    if not len(values) or values.min() == values.max():
        raise _nothing_to_learn(name, values[:1].tolist())
    if (code := missing_code(values, options) or extreme_code(values, options)) is not None:
        rows = counted(int(np.sum(values == code)), "row")
        spelt = f"{code:.12g}"
        fix = f"give --missing {spelt}"
        if shared := [
            repr(other)
            for other in reader.frame.columns
            if other not in options.target
            and reader.spellings[other].kind == "number"
            and (reader.numbers(other) == code).any()
        ]:
            fix += f", which also blanks that value in {listed(shared, 3)}"
        real = setting("data.not_missing", [*options.not_missing, spelt])
        raise InputError(
            f"The target {name!r} is {spelt} in {rows}, far from all its other values. If that "
            f"means 'missing', {fix}. If it is real, give {real}."
        )


def _not_numbers(
    name: str, reader: CellReader, options: DataOptions, implied_task: str | None
) -> InputError:
    cells = trimmed(reader.frame[name].cast(pl.String, strict=False)).drop_nulls()
    filled = is_filled(cells, options.missing)
    words = cells.filter(cells.cast(pl.Float64, strict=False).is_null() & filled)
    if words.is_empty():
        cause = "is read as codes"
        fix = f"To read them as numbers, give {kind_option(name, 'numeric')}."
    else:
        cause = f"holds words or dates, such as {words[0]!r:.60}"
        fix = "Mend those cells."
        if len(words) < filled.sum():  # Or else no value would be left.
            fix = f"Mend those cells, or read them as blank with {missing_options(words)}."
        if not options.horizon and len(options.target) == 1:
            asking = ["--task"] if options.task == "regression" else []
            if implied_task == "regression":
                asking.append("the metric or loss for regression")
            fix += f" For classes, leave out {' and '.join(asking)}."
    return InputError(f"Regression needs numbers, but the target {name!r} {cause}. {fix}")


def _nothing_to_learn(name: str, values: list[Label]) -> InputError:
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
        raise InputError(
            f"The target {name!r} holds lists or objects. {_LABEL_COLUMNS} In pandas, "
            f"`df[{name!r}].str.join('|').str.get_dummies()` makes such columns from lists."
        )
    cells = column.unique()
    cells = cells.filter(~_is_blank(cells, spelling))
    if not (cells.dtype.is_integer() or cells.dtype.is_float() or cells.dtype == pl.Boolean):
        cells = cells.cast(pl.String)
    if len(cells) > limits.MAX_CLASSES or len(cells) > max(50, 0.8 * len(column)):
        fix = "Merge rare classes."
        if spelling.kind == "number":
            fix = (
                "Merge rare classes. If the values are continuous, give --task regression, and no "
                "metric, loss or other option for classes."
            )
        raise InputError(
            f"The target {name!r} has {len(cells):,} different values in {len(column):,} rows. "
            f"Classes must repeat, and the limit is {limits.MAX_CLASSES:,}. {fix}"
        )
    labels = [trim(cell) if isinstance(cell, str) else cell for cell in cells.to_list()]
    keys = labels
    if spelling.kind != "number":
        keys = [word(label, spelling) for label in labels]
    elif not cells.dtype.is_integer():  # Long integers would collide as floats.
        keys = CellReader(cells.to_frame(), {name: spelling}).numbers(name).tolist()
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
        (index,) = target.values(pl.DataFrame({target.names[0]: [options.positive]}))
        if index < 0:
            hint = nearest_hint(options.positive, labels)
            raise InputError(
                f"--positive {options.positive!r} is not a class of the target. {hint}"
            )
        return int(index)
    if spelling.kind == "number":
        return 1
    first, second = (0.5 if (flag := yes_or_no(label)) is None else flag for label in labels)
    if first != second:
        return int(second > first)
    cells, counts = frame[target.names[0]].alias("cell").value_counts()
    indices = target.values(cells.to_frame(target.names[0]))
    return int(counts.filter(indices == 1).sum() <= counts.filter(indices == 0).sum())
