"""Dataclasses of arrays as the named tensors of a model file, and back."""

from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np

Arrays = dict[str, np.ndarray]
Fitted = TypeVar("Fitted")


def under(arrays: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): it for name, it in arrays.items() if name.startswith(prefix)}


def prefixed(arrays: Arrays, prefix: str) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def flatten(record: Any) -> Arrays:
    """Fields are arrays, numbers or such dataclasses. Their names must all differ."""
    arrays: Arrays = {}
    for field in fields(record):
        value = getattr(record, field.name)
        if is_dataclass(value):
            arrays |= flatten(value)
        else:  # In the order of a file, since that of the cells changes how sums round.
            arrays[field.name] = np.asarray(value, order="C")
    return arrays


def unflatten(kind: type[Fitted], arrays: Arrays) -> Fitted:
    def value(name: str, of: Any) -> Any:
        if is_dataclass(of) and isinstance(of, type):
            return unflatten(of, arrays)
        return arrays[name] if of is np.ndarray else of(arrays[name].item())

    return kind(**{it.name: value(it.name, it.type) for it in fields(kind)})  # type: ignore[arg-type]
