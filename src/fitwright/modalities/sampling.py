"""Working on a bounded part of many steps or pixels."""

from collections.abc import Callable
from typing import TypeVar

from fitwright.columns.inputs import Inputs, TableInputs

MOST_CELLS = 200_000  # Steps or pixels enough for any statistic.
_POSITIONS_AT_ONCE = 500_000
Parsed = TypeVar("Parsed", bound=Inputs)


def in_blocks(
    summarise: Callable[[Parsed], TableInputs], inputs: Parsed, positions: int
) -> TableInputs:
    size = max(1, _POSITIONS_AT_ONCE // positions)
    blocks = (inputs.take(slice(first, first + size)) for first in range(0, len(inputs), size))
    return TableInputs.joined(list(map(summarise, blocks)))
