"""Changes to a recipe that the default search and the ablation try."""

from collections.abc import Callable
from typing import NamedTuple

from fitwright.recipe.keys import Values

Move = Callable[[Values], Values]  # From the best values so far to those that change.


class Regulariser(NamedTuple):
    key: str
    off: object
    trial: object  # The value to try, if the recipe has it off.


REGULARISERS = {
    "dropout": Regulariser("regularize.dropout", 0.0, 0.2),
    "weight decay": Regulariser("regularize.weight_decay", 0.0, 0.05),
    "L1": Regulariser("regularize.l1", 0.0, 1e-4),
    "a norm layer": Regulariser("model.norm", "none", "layer"),
    "augmentation": Regulariser("regularize.swap", 0.0, 0.1),
    "jitter": Regulariser("regularize.noise", 0.0, 0.1),
    "scaling": Regulariser("regularize.scaling", 0.0, 0.1),
    "shift": Regulariser("regularize.shift", 0.0, 0.1),
    "flip": Regulariser("regularize.flip", False, True),
    "cutout": Regulariser("regularize.cutout", 0.0, 0.3),
}
HIDDEN_LAYER_KEYS = ("model.layers", "model.activation", "model.norm", "regularize.dropout")
EMBEDDING_KEYS = ("model.embedding", "model.bins", "model.embedding_size")


def scaled(key: str, factor: float, low: float, high: float) -> Move:
    """A value that is zero goes to `low`."""
    return lambda at: {key: float(f"{min(max(at[key] * factor, low), high):.3g}")}


def longer(factor: float) -> Move:
    return lambda at: {"train.epochs": max(1, round(at["train.epochs"] * factor))}


def wider(factor: float) -> Move:
    return lambda at: {"model.layers": [max(8, int(it * factor)) for it in at["model.layers"]]}


def finer(factor: float) -> Move:
    return lambda at: {
        "model.embedding": "bins",
        "model.bins": min(max(round(at["model.bins"] * factor), 4), 1024),
    }


def switched(key: str, one: object, other: object) -> Move:
    return lambda at: {key: other if at[key] == one else one}


def together(*moves: Move) -> Move:
    return lambda at: {key: value for move in moves for key, value in move(at).items()}
