"""Room for data: refusing what plainly cannot fit, and arrays that JAX need not copy."""

from math import prod

import numpy as np

from fitwright.errors import InputError
from fitwright.limits import memory_bytes

_BYTES_PER_CELL = 32  # As read (16), as a float64, and as float32 inputs in two copies.


def check_cells_fit(source: object, cells: int) -> None:
    if cells * _BYTES_PER_CELL > (memory := memory_bytes()):
        raise InputError(
            f"{source} has at least {cells:,} cells, too many for the {memory / 1e9:.1f} GB of "
            "memory here. Train on a sample of its rows, or on fewer columns."
        )


def check_bytes_fit(source: object, size: int) -> None:
    """For arrays, which are held as read and once more when they are split."""
    if 2 * size > (memory := memory_bytes()):
        raise InputError(
            f"{source} unpacks to {size / 1e9:,.1f} GB, too much for the {memory / 1e9:.1f} GB of "
            "memory here. Train on a sample, or on smaller images."
        )


def aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array on a 64-byte boundary, which JAX can use without a copy."""
    size = prod(shape) * dtype.itemsize
    buffer = np.empty(size + 64, np.uint8)
    start = -buffer.ctypes.data % 64
    return buffer[start : start + size].view(dtype).reshape(shape)
