"""Sizes past which input is refused. docs/limits.md states them."""

import os
from contextlib import suppress
from pathlib import Path

MAX_RECIPE_BYTES = 1_000_000
MAX_RECIPE_DEPTH = 12
MAX_LAYERS = 200
MAX_WEIGHTS = 200_000_000
MAX_GRID = 10_000
MAX_COLUMNS = 50_000
MAX_CLASSES = 2_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 20_000_000
MAX_TABLE_BYTES = 4_000_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_FOLDS = 1_000
MAX_STEPS = 100_000  # In one sequence.
MAX_WINDOW = 10_000  # For the horizon too.
MAX_IMAGE_SIDE = 512
MAX_ONNX_WEIGHTS = 450_000_000  # Protocol buffers end at 2 GB.
BYTES_PER_WEIGHT = 32  # With its gradient, two moments and best value, before and after an epoch.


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
