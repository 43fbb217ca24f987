"""Reading .npz and IDX files. Sizes are checked before anything is unpacked."""

import zipfile
from math import prod
from pathlib import Path

import numpy as np

from fitwright.errors import InputError
from fitwright.io.memory import check_bytes_fit
from fitwright.io.source import open_bytes
from fitwright.phrases import listed

Arrays = dict[str, np.ndarray]

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


def is_npz(path: Path) -> bool:
    """Whether a zip file holds only NumPy arrays."""
    with zipfile.ZipFile(path) as archive:
        return all(name.endswith(".npy") for name in archive.namelist())


def read_npz(path: Path) -> Arrays:
    with zipfile.ZipFile(path) as archive:
        check_bytes_fit(path, sum(part.file_size for part in archive.infolist()))
    try:
        with np.load(path, allow_pickle=False) as file:
            return dict(file)
    except (ValueError, MemoryError, RuntimeError) as error:
        raise InputError(
            f"Cannot read {path} ({error!s:.80}). Arrays of Python objects are pickles, which are "
            "never opened: save words with .astype(str), and pad sequences and save `lengths`."
        ) from None


def split_by_name(arrays: Arrays, source: object) -> list[Arrays]:
    """`X`, `y` and `lengths`; or, where each has `_train` and `_test`, those of both parts."""
    by_name = {str(name).lower(): array for name, array in arrays.items()}
    suffixes = [it for it in ("_train", "_test") if f"x{it}" in by_name] or [""]
    if f"x{suffixes[0]}" not in by_name or (suffixes[0] and "x" in by_name):
        raise InputError(
            f"{source} holds {listed(map(repr, arrays)) or 'nothing'}. It needs `X`, `y` and "
            "perhaps `lengths`; or each of them with `_train` and `_test`."
        )
    names = ("x", "y", "lengths")
    return [{k: by_name[k + it] for k in names if k + it in by_name} for it in suffixes]


def is_idx(start: bytes) -> bool:
    return len(start) > 4 and start[:2] == b"\0\0" and start[2] in _IDX_TYPES and 0 < start[3] < 5


def read_idx(path: Path) -> Arrays:
    """The images, with the labels of the file beside them whose name says `labels`."""
    arrays = {"x": _idx_array(path)}
    if arrays["x"].ndim < 3:
        raise InputError(f"{path} holds labels. Give the file of images; its labels are found.")
    labels = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
    if labels != path and labels.is_file():
        arrays["y"] = _idx_array(labels)
    return arrays


def _idx_array(path: Path) -> np.ndarray:
    with open_bytes(path) as file:
        if not is_idx((start := file.read(4)) + b" "):
            raise InputError(f"{path} is not an IDX file.")
        dtype, sizes = np.dtype(_IDX_TYPES[start[2]]), file.read(4 * start[3])
        shape = [int.from_bytes(sizes[at : at + 4]) for at in range(0, 4 * start[3], 4)]
        check_bytes_fit(path, size := prod(shape) * dtype.itemsize)
        if len(content := file.read(size)) < size or not size:
            raise InputError(f"{path} is cut short: it should hold an array of shape {shape}.")
    return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
