"""The default search: a few bold variants of the recipe, then draws around it.

Every candidate trains to its end. Under a decaying rate, early scores favour whatever learns
fastest, and a blend gains most from networks that are good in different ways.
"""

from collections.abc import Iterator
from itertools import count

from fitwright.recipe.keys import Values, value_of
from fitwright.recipe.options import Recipe
from fitwright.search.space import Dimension, Space, draw


def default_space(recipe: Recipe, pinned: set[str]) -> Space:
    """Ranges around a resolved recipe. Nearly all are traced values, which compile nothing."""
    train, layers = recipe.train, list(recipe.model.layers)
    space = {
        "train.lr": Dimension("log", (train.lr / 4, train.lr * 3)),
        "train.epochs": Dimension("log", (-(-train.epochs // 2), train.epochs * 3), whole=True),
        "regularize.weight_decay": Dimension("log", (0.003, 0.5)),
    }
    if layers:
        space["regularize.dropout"] = Dimension("linear", (0.0, 0.4))
        space["model.layers"] = Dimension("choice", (layers, [2 * width for width in layers]))
    return {key: dimension for key, dimension in space.items() if key not in pinned}


def default_trials(cells: int) -> int:
    """The effort follows the table's size alone, so that a seed reproduces the run."""
    return 12 if cells < 100_000 else 8


def candidates(recipe: Recipe, space: Space, pinned: set[str], lessons: Values) -> Iterator[Values]:
    """`lessons` are the regularisers that helped in step 6."""
    start = {key: value_of(recipe, key) for key in space}
    start = {key: list(it) if isinstance(it, tuple) else it for key, it in start.items()}
    yield start
    variants = [lessons, *_variants(recipe)]
    free = [{k: v for k, v in variant.items() if k not in pinned} for variant in variants]
    free = [variant for variant in free if variant]
    for trial in count(1):
        own = start | free.pop(0) if free else draw(space, recipe.seed, trial)
        yield own if "train.draw" in pinned else own | {"train.draw": trial}


def _variants(recipe: Recipe) -> list[Values]:
    epochs, layers = recipe.train.epochs, recipe.model.layers
    if recipe.preset == "textbook" or not layers:
        return []
    return [
        {"train.epochs": 2 * epochs, "regularize.dropout": 0.2},
        {"train.epochs": -(-epochs // 2), "regularize.weight_decay": 0.3},
        {"model.embedding": "none", "train.epochs": 2 * epochs},
        {"model.activation": "swish"},
        {"model.layers": [2 * width for width in layers]},
    ]
