"""What every modality needs to be traced for export, by the very code that predicts."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import jaxpr_as_fun

from fitwright.columns.cells import missing_dates, missing_numbers
from fitwright.columns.schema import Column, Schema
from fitwright.features.tensor import Tensor


def mapped(function: Callable[..., Any], arrays: Sequence[Array]) -> Any:
    """Traced for one row and then mapped, so that none of it meets an axis of open size."""

    def of_one_row(*cells: Array) -> Any:
        return jax.tree.map(lambda it: it[0], function(*(it[None] for it in cells)))

    row = [np.zeros(it.shape[-1], it.dtype) for it in arrays]
    program, shapes = jax.make_jaxpr(of_one_row, return_shape=True)(*row)
    of_all = jaxpr_as_fun(program)
    for _ in range(arrays[0].ndim - 1):
        of_all = jax.vmap(of_all)
    return jax.tree.unflatten(jax.tree.structure(shapes), of_all(*arrays))


def with_blanks(schema: Schema, numbers: Tensor) -> Any:
    """Infinities and the user's own missing values as NaN, as reading a file makes them."""
    blank = jnp.abs(numbers) == np.inf
    own = [missing_values(column) for column in schema.numbers]
    for value in sorted(set().union(*own)):
        blank |= numbers == np.array([[value if value in values else np.nan for values in own]])
    return jnp.where(blank, np.nan, numbers)


def missing_values(column: Column) -> list[float]:
    """What `--missing` named, as the graph's input would hold it."""
    if column.kind == "date" and column.spelling.missing:
        return (missing_dates(column.spelling).dt.epoch("us") / 1e6).to_list()
    return missing_numbers(column.spelling.missing)
