"""What can be searched: each recipe key with its choices or range."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, prod
from typing import Any, Literal

import numpy as np

from fitwright.errors import InputError, nearest_hint
from fitwright.recipe.keys import KEYS, Values, build, flatten, given, require_key

RANGES = ("int", "linear", "log")
GRID_POINTS = 5  # Taken from a linear or log range.
_FIXED = (
    "data.",
    "validation.",
    "search.",
    "seed",
    "metric",
    "blend",
    "bounded",
    "ensemble",
    "final",
    "refits",
    "preset",
)


@dataclass(frozen=True)
class Dimension:
    scale: Literal["choice", "int", "linear", "log"]
    values: tuple[Any, ...]  # The choices, or the low and high ends.
    whole: bool = False

    def at(self, share: float) -> Any:
        """The value this far along, from 0 up to 1."""
        if self.scale == "choice":
            return self.values[min(int(share * len(self.values)), len(self.values) - 1)]
        low, high = self.values
        if self.scale == "int":
            return min(low + int(share * (high - low + 1)), high)
        value = low * (high / low) ** share if self.scale == "log" else low + share * (high - low)
        return self.rounded(value)

    def rounded(self, value: float) -> float:
        """Short enough to read and to paste, and still within the range."""
        low, high = self.values
        return round(value) if self.whole else min(max(float(f"{value:.4g}"), low), high)

    @property
    def size(self) -> float:
        """How many values it can take."""
        if self.scale == "choice":
            return len(self.values)
        return self.values[1] - self.values[0] + 1 if self.whole else inf

    def grid(self, points: int = GRID_POINTS) -> Any:
        if self.scale == "choice":
            return self.values
        if self.scale == "int":
            return range(self.values[0], self.values[1] + 1)
        return list(dict.fromkeys(self.at(share) for share in np.linspace(0, 1, points).tolist()))


Space = dict[str, Dimension]


def parse_space(written: Mapping[str, Any]) -> Space:
    return {key: _dimension(key, form) for key, form in flatten(written).items()}


def size(space: Space) -> float:
    return prod(dimension.size for dimension in space.values())


def coarse(space: Space, most: int) -> Space:
    """A grid of at most this many points, over as many of the first keys as that allows."""
    axes: Space = {}
    for key, dimension in space.items():
        if (points := min(3, int(most // size(axes)))) > 1 or not axes:
            axes[key] = Dimension("choice", tuple(dimension.grid(points)[:points]))
    return axes


def draw(space: Space, seed: int, trial: int) -> Values:
    rng = np.random.default_rng([seed, trial, 2])
    return {key: dimension.at(rng.random()) for key, dimension in space.items()}


def _dimension(key: str, form: Any) -> Dimension:
    require_key(key)
    if key.startswith(_FIXED):
        raise InputError(
            f"{key} cannot be searched: trials are compared on the same rows, folds and metric, "
            "before the final fit. Make one run for each value, and use `fitwright compare`."
        )
    scale: Any = "choice"
    if isinstance(form, Mapping) and len(form) == 1:
        ((scale, form),) = form.items()
        scale = {"choices": "choice", "integer": "int", "uniform": "linear"}.get(scale, scale)
    if scale not in ("choice", *RANGES):
        hint = nearest_hint(str(scale), ("choice", *RANGES))
        raise InputError(f"search.space has no kind of range {scale!r}, given for {key}. {hint}")
    if not isinstance(form, list | tuple) or not form:
        raise InputError(
            f"search.space gives {key} a list of choices, or a range such as {{log: [0.001, 0.1]}}."
        )
    values = tuple(given(build({key: value}))[key] for value in form)
    if scale == "choice":
        return Dimension(scale, values)
    numeric = all(type(value) in (int, float) for value in values)
    if not numeric or len(values) != 2 or not values[0] < values[1]:
        raise InputError(f"The {scale} range of {key} takes two numbers, the lower one first.")
    if scale == "log" and values[0] <= 0:
        raise InputError(f"The log range of {key} must start above 0.")
    if scale == "int":
        if any(value != int(value) for value in values):
            raise InputError(f"The int range of {key} takes whole numbers.")
        return Dimension(scale, tuple(map(int, values)), whole=True)
    return Dimension(scale, values, whole=KEYS[key].annotation in (int, int | None))
