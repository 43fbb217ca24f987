"""Giving arrays their labels, whether they hold a table, sequences or images."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fitwright.columns.input_spec import InputSpec
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.io.frames import LISTS, as_frame
from fitwright.modalities.image import source as images
from fitwright.modalities.image.source import ImageSet
from fitwright.modalities.sequence import arrays as sequence_arrays
from fitwright.modalities.sequence.source import SequenceSet
from fitwright.recipe.data import DataOptions

Collection = SequenceSet | ImageSet

LABEL = "y"
SMALLEST_IMAGE = 8


def axes_of(X: Any) -> int:
    """Of an array, or of a list of arrays that may differ in length."""
    is_list = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.dtype == object)
    if not is_list:
        return len(getattr(X, "shape", ()))
    is_nested = len(X) and (isinstance(X[0], LISTS) or hasattr(X[0], "columns"))
    return 1 + axes_of(X[0]) if is_nested else 1


def collect(
    arrays: Mapping[str, Any], data: DataOptions, spec: InputSpec | None, may_be_images: bool
) -> Collection | pl.DataFrame:
    """From `x`, and perhaps `y` and `lengths`. `spec` is a model's, if there is one already."""
    X, y, axes = arrays["x"], arrays.get("y"), axes_of(arrays["x"])
    kind = spec.kind if spec else data.kind
    guessed = kind == "auto" and axes == 3 and "lengths" not in arrays and hasattr(X, "shape")
    if kind == "auto":
        looks_so = guessed and may_be_images and _looks_like_images(X)
        kind = "images" if axes > 3 or looks_so else "sequences" if axes == 3 else "table"
    if kind == "images":
        found: Collection = images.from_array(X)
    elif kind == "sequences":
        if spec and spec.positions > 1 and getattr(X, "shape", ())[1:] == (1,):
            raise InputError("This could be one sequence or many of one step. Give [X], a list.")
        found = replace(sequence_arrays.from_arrays(X, arrays.get("lengths")), missing=data.missing)
        each = None if y is None else sequence_arrays.step_labels(y, found.lengths, X)
        if spec.per_step if spec else each is not None:
            if y is not None and each is None:
                raise InputError("The model predicts for each step, so `y` needs a label for each.")
            found, y = sequence_arrays.by_step(found), each
    else:
        return with_labels(as_frame(X), y, data)
    if data.drop and spec is None:
        raise InputError("--drop takes a table's columns. Leave the channel out of the array.")
    notes = _guessed_kind(X.shape, kind) if guessed and len(X.shape) == 3 else ()
    return replace(found, frame=with_labels(found.frame, y, data), findings=notes)


def with_labels(frame: pl.DataFrame, y: Any, data: DataOptions) -> pl.DataFrame:
    """The labels take the names of the targets, or else `y`."""
    if y is None:
        return frame
    if not hasattr(y, "columns"):
        try:
            y = np.asarray(y, None if hasattr(y, "dtype") else object)
            y = y.reshape(len(y), -1)
            y = y.argmax(1)[:, None] if _is_one_hot(y, data) else y
        except (ValueError, TypeError):
            raise InputError("`y` holds a label for each example, or for each step.") from None
    labels = as_frame(y)
    if labels.height != frame.height:
        raise InputError(f"There are {frame.height:,} examples, but {labels.height:,} labels.")
    names = label_names(data, labels.width)
    labels = labels.rename(dict(zip(labels.columns, names, strict=True)))
    return frame.drop(names, strict=False).hstack(labels)


def _is_one_hot(y: np.ndarray, data: DataOptions) -> bool:
    if y.shape[1] < 2 or y.dtype.kind not in "biuf" or data.task in ("regression", "multilabel"):
        return False
    return len(data.target) < 2 and bool(np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all())


def label_names(data: DataOptions, count: int) -> list[str]:
    if len(data.target) == count:
        return list(data.target)
    return [LABEL] if count == 1 else [f"{LABEL}_{number + 1}" for number in range(count)]


def _looks_like_images(X: np.ndarray) -> bool:
    is_square = X.ndim == 3 and X.shape[1] == X.shape[2]
    return min(X.shape[1:], default=0) >= SMALLEST_IMAGE and (X.dtype == np.uint8 or is_square)


def _guessed_kind(shape: tuple[int, ...], kind: str) -> tuple[Finding, ...]:
    count, a, b = shape
    message = f"X is read as {count:,} sequences of {a:,} steps, with {b:,} channels a step."
    fix = "If they are grey images, give --set data.kind=images."
    if kind == "images":
        message = f"X is read as {count:,} grey images of {a} × {b} pixels."
        fix = "If not, give --set data.kind=sequences."
    elif b > 4 * a and b > 2 * SMALLEST_IMAGE:
        fix = "If the steps are the last axis, give X.transpose(0, 2, 1)."
        return (Finding("guessed-kind", "warning", message, fix),)
    return (Finding("guessed-kind", "note", message, fix),) if min(a, b) >= SMALLEST_IMAGE else ()
