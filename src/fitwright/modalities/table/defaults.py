"""A table's default recipe, and the moves of its default search."""

from math import ceil

from fitwright.features.encoder import FeatureLayout
from fitwright.recipe.defaults import LONG_TABLE
from fitwright.recipe.keys import Values
from fitwright.recipe.moves import (
    EMBEDDING_KEYS,
    HIDDEN_LAYER_KEYS,
    Move,
    finer,
    longer,
    scaled,
    switched,
    together,
    wider,
)
from fitwright.recipe.options import Recipe
from fitwright.recipe.shape import ProblemShape

_MOST_ONE_HOT_LEVELS = 1000  # Over all columns, for a trial without embeddings.

# The two lists are taken in turn, so a short search tries only the head of each.
_TRACED: list[Move] = [
    longer(2.5),
    scaled("regularize.input_dropout", 2, 0.1, 0.5),
    together(scaled("train.lr", 2, 0, 10), scaled("regularize.weight_decay", 2, 0.01, 1)),
    together(longer(2), scaled("regularize.dropout", 2, 0.1, 0.5)),
    switched("regularize.gate_sparsity", 0.0, 0.7),
    scaled("train.lr", 0.4, 0, 10),
    scaled("regularize.dropout", 0, 0, 0),
    scaled("regularize.input_dropout", 0, 0, 0),
    scaled("regularize.weight_decay", 4, 0.01, 1),
]
_RESHAPING: list[Move] = [
    switched("model.embedding", "none", "bins"),
    finer(3),
    wider(2),
    switched("model.activation", "gelu", "relu"),
    lambda at: {"model.layers": (at["model.layers"] + at["model.layers"][-1:])[:6]},
    finer(0.25),
    switched("model.embedding_size", 8, 2),
    switched("model.norm", "layer", "none"),
    switched("regularize.mixup", 0.3, 0.0),
]
MOVES = [move for pair in zip(_TRACED, _RESHAPING, strict=True) for move in pair]
_INPUT_KEYS = (
    *EMBEDDING_KEYS,
    "regularize.input_dropout",
    "regularize.gate_sparsity",
    "regularize.mixup",
)
SEARCHED_KEYS = (
    "train.lr",
    "train.epochs",
    "regularize.weight_decay",
    *HIDDEN_LAYER_KEYS,
    *_INPUT_KEYS,
)


def by_size(own: Values, shape: ProblemShape) -> Values:
    """Rules chosen by measurement, which docs/architecture.md lists with their reasons."""
    rows, columns = shape.rows, shape.columns
    is_long = rows >= 8_000
    most_rows = 1024 if rows >= 200_000 else 512 if is_long else 256
    batch_size = min(rows, 8 * ceil(rows / ceil(rows / most_rows) / 8))
    steps_an_epoch = ceil(rows / own.get("train.batch_size", batch_size))
    epochs = max(
        _within(round(3e6 / rows), 4, 10),
        min(24, ceil(400_000 / rows)),
        min(100, ceil(300 / steps_an_epoch)),
    )
    # Dropping cells and shutting gates pay where columns are many and rows are few.
    spare_columns = _within((columns - 8) / 16, 0, 1) * min(1, 100 * columns / rows)
    values: Values = {
        "model.layers": [128] * (3 if shape.task == "multiclass" or rows > 50_000 else 2),
        "model.bins": 128 if is_long else 48,
        "model.embedding_size": 4 if columns <= 100 else 2 if columns <= 300 else 1,
        "regularize.dropout_fades": True,
        "regularize.input_dropout": round(4 * spare_columns) / 20,
        "regularize.gate_sparsity": max(round(spare_columns, 1), 0.3 * is_long),
        "train.batch_size": batch_size,
        "train.epochs": epochs,
    }
    if columns > 1000 and "model.bins" not in own and "model.embedding_size" not in own:
        values["model.embedding"] = "none"
    if own["blend"] != "none" and rows <= LONG_TABLE:
        values["final"] = "both"
        if own.get("final", "both") == "both":
            values["refits"] = 2  # One would leave a core idle.
    return values


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def unsuitable_keys(recipe: Recipe, layout: FeatureLayout, pinned: set[str]) -> set[str]:
    if not recipe.model.layers:
        return {*HIDDEN_LAYER_KEYS, *_INPUT_KEYS}
    if recipe.preset == "textbook":
        return {*EMBEDDING_KEYS, "regularize.gate_sparsity"}
    keys = set() if len(layout.curved) else set(EMBEDDING_KEYS)
    if pinned & set(EMBEDDING_KEYS) or layout.level_counts.sum() > _MOST_ONE_HOT_LEVELS:
        keys.add("model.embedding")
    if not recipe.model.gate or recipe.train.optimizer in ("gd", "sgd"):
        keys.add("regularize.gate_sparsity")
    return keys
