"""Sizes past which input is refused. docs/limits.md states them."""

MAX_RECIPE_BYTES = 1_000_000
MAX_RECIPE_DEPTH = 12
MAX_LAYERS = 200
MAX_WEIGHTS = 200_000_000
MAX_GRID = 10_000
