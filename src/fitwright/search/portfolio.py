"""The default search: bold moves, each made from the best recipe so far.

Every candidate trains to its end. Under a decaying rate, early scores favour whatever learns
fastest, and a blend gains most from networks that are good in different ways.
"""

from collections.abc import Callable, Iterator
from itertools import count, islice, pairwise

import numpy as np

from fitwright.recipe.keys import Values, applies, value_of
from fitwright.recipe.options import Recipe
from fitwright.search.methods import Proposal, Rounds
from fitwright.search.space import Dimension, Space
from fitwright.training.problem import Problem

TRIALS = 8  # Without a time limit.
SIGNAL_EFFORT = (
    100  # Sequences and images get the trials that fit in this, and at least the default.
)
# The most that a trial may cost, in default fits. It grows as a longer search goes on.
FIRST_COST, COST_A_TRIAL = 3.0, 1.0
MOST_PLAIN_LEVELS = 1000  # Over all columns, for a trial without embeddings.

Move = Callable[[Values], Values]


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


def _times(key: str, factor: float, low: float, high: float) -> Move:
    """A value that is zero goes to `low`."""
    return lambda at: {key: float(f"{min(max(at[key] * factor, low), high):.3g}")}


def _longer(factor: float) -> Move:
    return lambda at: {"train.epochs": max(1, round(at["train.epochs"] * factor))}


def _wider(factor: float) -> Move:
    return lambda at: {"model.layers": [max(8, int(it * factor)) for it in at["model.layers"]]}


def _finer(factor: float) -> Move:
    return lambda at: {
        "model.embedding": "bins",
        "model.bins": min(max(round(at["model.bins"] * factor), 4), 1024),
    }


def _other(key: str, one: object, other: object) -> Move:
    return lambda at: {key: other if at[key] == one else one}


def _all(*moves: Move) -> Move:
    return lambda at: {key: value for move in moves for key, value in move(at).items()}


# The two lists are taken in turn, so a short search tries only the head of each.
_TRACED: list[Move] = [
    _longer(2.5),
    _times("regularize.input_dropout", 2, 0.1, 0.5),
    _all(_times("train.lr", 2, 0, 10), _times("regularize.weight_decay", 2, 0.01, 1)),
    _all(_longer(2), _times("regularize.dropout", 2, 0.1, 0.5)),
    _other("regularize.gate_sparsity", 0.0, 0.7),
    _times("train.lr", 0.4, 0, 10),
    _times("regularize.dropout", 0, 0, 0),
    _times("regularize.input_dropout", 0, 0, 0),
    _times("regularize.weight_decay", 4, 0.01, 1),
]
_RESHAPING: list[Move] = [
    _other("model.embedding", "none", "bins"),
    _finer(3),
    _wider(2),
    _other("model.activation", "gelu", "relu"),
    lambda at: {"model.layers": (at["model.layers"] + at["model.layers"][-1:])[:6]},
    _finer(0.25),
    _other("model.embedding_size", 8, 2),
    _other("model.norm", "layer", "none"),
    _other("regularize.mixup", 0.3, 0.0),
]
_MOVES = [move for pair in zip(_TRACED, _RESHAPING, strict=True) for move in pair]
_HIDDEN = ("model.layers", "model.activation", "model.norm", "regularize.dropout")
_CURVES = ("model.embedding", "model.bins", "model.embedding_size")
_INPUTS = (*_CURVES, "regularize.input_dropout", "regularize.gate_sparsity", "regularize.mixup")
_KEYS = ("train.lr", "train.epochs", "regularize.weight_decay", *_HIDDEN, *_INPUTS)


_SIGNAL_KEYS = (
    *("train.lr", "train.epochs", "regularize.weight_decay", "regularize.dropout", "model.layers"),
    *(f"regularize.{key}" for key in ("noise", "scaling", "shift", "cutout", "input_dropout")),
    *("model.kernel", "model.relative"),
)
_MOVES_BY_KIND: dict[str, list[Move]] = {
    "sequences": [
        _all(_longer(2), _times("regularize.scaling", 2, 0.1, 0.5)),
        lambda at: {"model.kernel": min(2 * at["model.kernel"] + 1, 31)},
        _times("regularize.shift", 2, 0.1, 0.4),
        _times("regularize.noise", 2, 0.1, 1),
        _wider(1.5),
        _times("train.lr", 0.4, 0, 10),
        _all(_times("train.lr", 2, 0, 10), _times("regularize.weight_decay", 2, 0.01, 1)),
    ],
    "forecast": [
        _times("regularize.input_dropout", 2, 0.1, 0.5),
        _other("model.relative", "spread", "level"),
        _longer(2.5),
        _times("regularize.dropout", 2, 0.1, 0.5),
        _times("train.lr", 0.4, 0, 10),
        _other("model.relative", "none", "level"),
        _wider(2),
        _times("regularize.dropout", 0, 0, 0),
    ],
    "images": [
        _all(_longer(2), _times("regularize.cutout", 1.3, 0.3, 0.6)),
        _wider(1.5),
        _times("regularize.shift", 2, 0.06, 0.25),
        _all(_times("train.lr", 2, 0, 10), _times("regularize.weight_decay", 2, 0.01, 1)),
        _times("regularize.dropout", 2, 0.1, 0.5),
    ],
}


def usual_trials(problem: Problem, recipe: Recipe) -> int:
    if problem.shape.form is None:
        return TRIALS
    return int(np.clip(SIGNAL_EFFORT / problem.effort(recipe), 1, TRIALS))


def climb(
    problem: Problem, recipe: Recipe, pinned: set[str], lessons: Values, trials: int | None
) -> Rounds:
    """The default, then what helped in step 6, then each move; after that, moves in pairs."""
    fixed, columns = pinned | _unsuitable(problem, recipe, pinned), problem.shape.columns
    form = problem.shape.form
    best = {key: value_of(recipe, key) for key in (*(_SIGNAL_KEYS if form else _KEYS), *lessons)}
    best["model.layers"] = list(best["model.layers"])
    known = _MOVES_BY_KIND[form.kind] if form else _MOVES
    usual, moves = _cost(best, columns), _moves(known, lessons, recipe.seed)
    params, lowest, seen = best, np.inf, []

    def moved(move: Move, most: float) -> Values:
        new = best | {key: value for key, value in move(best).items() if key not in fixed}
        if new.get("model.embedding") == "none":
            new |= {key: best[key] for key in _CURVES[1:]}
        if (excess := _cost(new, columns) / (most * usual)) > 1 and "train.epochs" not in fixed:
            new["train.epochs"] = max(1, int(new["train.epochs"] / excess))
        return new

    for trial in islice(count(), trials):
        seen.append(params)
        # Other starting weights and shuffles make trials better partners in a blend.
        drawn = params | {"train.draw": trial}
        (error,) = yield [Proposal(trial, {k: it for k, it in drawn.items() if k not in fixed})]
        if error < lowest:
            best, lowest = params, error
        most = FIRST_COST + COST_A_TRIAL * max(0, trial + 2 - TRIALS if trials else trial)
        options = (moved(move, most) for move in islice(moves, 10 * len(_MOVES)))
        if not (params := next((it for it in options if it not in seen), {})):
            return


def _unsuitable(problem: Problem, recipe: Recipe, pinned: set[str]) -> set[str]:
    """Keys whose moves would do nothing, undo the user's choice, or cost far too much."""
    if form := problem.shape.form:
        idle = {key for key in _SIGNAL_KEYS if not applies(recipe, key)}
        idle |= {"regularize.shift"} if form.per_step else set()
        return idle if recipe.model.layers else idle | {*_HIDDEN}
    if not recipe.model.layers:
        return {*_HIDDEN, *_INPUTS}
    if recipe.preset == "textbook":
        return {*_CURVES, "regularize.gate_sparsity"}
    layout, keys = problem.layout(recipe), set()
    if not len(layout.curved):
        keys |= set(_CURVES)
    if pinned & set(_CURVES) or layout.level_counts.sum() > MOST_PLAIN_LEVELS:
        keys.add("model.embedding")
    if not recipe.model.gate or recipe.train.optimizer in ("gd", "sgd"):
        keys.add("regularize.gate_sparsity")
    return keys


def _moves(known: list[Move], lessons: Values, seed: int) -> Iterator[Move]:
    yield lambda at: lessons
    yield from known
    rng = np.random.default_rng([seed, 5])
    while True:
        yield _all(*(known[k] for k in rng.choice(len(known), 2, replace=False)))


def _cost(values: Values, columns: int) -> float:
    widths = [3 * columns, *values["model.layers"], 1]
    return values["train.epochs"] * sum(a * b for a, b in pairwise(widths))
