"""The default search: bold moves, each made from the best recipe so far.

Every candidate trains to its end. Under a decaying rate, early scores favour whatever learns
fastest, and a blend gains most from networks that are good in different ways.
"""

from collections.abc import Iterator, Sequence
from itertools import count, islice, pairwise

import numpy as np

from fitwright.learners.budget import effort
from fitwright.learners.network.problem import Problem
from fitwright.modalities.registry import modality_of
from fitwright.recipe.keys import Values, value_of
from fitwright.recipe.moves import EMBEDDING_KEYS, Move, together
from fitwright.recipe.options import Recipe
from fitwright.selection.search.methods import Proposal, Rounds
from fitwright.selection.search.space import Dimension, Space

TRIALS = 8  # Without a time limit.
MOST_MOVES_SKIPPED = 180  # For leading to a recipe that was tried already.
COSTLY_EFFORT = 100  # Costly data gets the trials that fit in this, and at least the default.
# The most that a trial may cost, in default fits. It grows as a longer search goes on.
FIRST_COST, COST_A_TRIAL = 3.0, 1.0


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


def usual_trials(problem: Problem, recipe: Recipe) -> int:
    if not modality_of(problem.dataset.schema).is_costly:
        return TRIALS
    return int(np.clip(COSTLY_EFFORT / effort(problem, recipe), 1, TRIALS))


def hill_climb(
    problem: Problem, recipe: Recipe, pinned: set[str], helpful: Values, trials: int | None
) -> Rounds:
    """The default, then what helped in step 6, then each move; after that, moves in pairs."""
    modality, columns = modality_of(problem.dataset.schema), problem.shape.columns
    fixed = pinned | modality.unsuitable_keys(recipe, problem.layout(recipe), pinned)
    best = {key: value_of(recipe, key) for key in (*modality.searched_keys, *helpful)}
    best["model.layers"] = list(best["model.layers"])
    usual, moves = _cost(best, columns), _moves(modality.moves, helpful, recipe.seed)
    params, lowest, seen = best, np.inf, []

    def moved(move: Move, most: float) -> Values:
        new = best | {key: value for key, value in move(best).items() if key not in fixed}
        if new.get("model.embedding") == "none":
            new |= {key: best[key] for key in EMBEDDING_KEYS[1:]}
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
        options = (moved(move, most) for move in islice(moves, MOST_MOVES_SKIPPED))
        if not (params := next((it for it in options if it not in seen), {})):
            return


def _moves(known: Sequence[Move], helpful: Values, seed: int) -> Iterator[Move]:
    yield lambda at: helpful
    yield from known
    rng = np.random.default_rng([seed, 5])
    while True:
        yield together(*(known[k] for k in rng.choice(len(known), 2, replace=False)))


def _cost(values: Values, columns: int) -> float:
    widths = [3 * columns, *values["model.layers"], 1]
    return values["train.epochs"] * sum(a * b for a, b in pairwise(widths))
