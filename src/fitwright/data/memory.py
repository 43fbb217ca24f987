"""Refusing a table that plainly cannot fit in memory."""

import os
from contextlib import suppress
from pathlib import Path

from fitwright.errors import InputError

_BYTES_PER_CELL = 32  # As read (16), as a float64, and as float32 inputs in two copies.


def memory_bytes() -> float:
    """The machine's memory, or the container's or the process's allowance if that is less."""
    allowances = [float("inf")]
    with suppress(ImportError, OSError, ValueError):  # Windows has none of these.
        import resource

        allowances.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
        allowances += [
            resource.getrlimit(cap)[0] for cap in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
        ]
        allowances.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(allowance for allowance in allowances if allowance > 0)


def check_cells_fit(source: object, cells: int) -> None:
    if cells * _BYTES_PER_CELL > (memory := memory_bytes()):
        raise InputError(
            f"{source} has at least {cells:,} cells, too many for the {memory / 1e9:.1f} GB of "
            "memory here. Train on a sample of its rows, or on fewer columns."
        )
