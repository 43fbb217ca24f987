"""The search methods. Each yields a round of proposals and is sent their errors, in order.

A proposal depends only on the seed, its trial number and earlier errors, so a search that is
replayed from its journal proposes exactly what it did before.
"""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, cycle, islice, product
from math import isfinite, prod
from typing import Any

import numpy as np

from fitwright.errors import InputError
from fitwright.limits import MAX_GRID
from fitwright.recipe.keys import Values
from fitwright.selection.search.space import Dimension, Space, draw

ROUND = 4  # Fixed, so that results do not depend on the number of workers.
BLIND_ROUND = 64  # Proposals that heed no scores can fill a cluster.
RANDOM_START = 8


@dataclass(frozen=True)
class Proposal:
    trial: int
    params: Values
    pause_at: int | None = None  # None trains to the end.
    bracket: int | None = None


Rounds = Generator[list[Proposal], list[float], None]


def in_turn(candidates: Iterable[Values], trials: int | None) -> Rounds:
    """Propose these, whatever their scores."""
    numbered = enumerate(islice(candidates, trials))
    while round_ := list(islice(numbered, BLIND_ROUND)):
        yield [Proposal(trial, params) for trial, params in round_]


def draws(space: Space, seed: int) -> Iterator[Values]:
    return (draw(space, seed, trial) for trial in count())


def grid(space: Space, trials: int | None) -> Iterator[Values]:
    axes = [dimension.grid() for dimension in space.values()]
    size, most = prod(map(len, axes)), min(trials or MAX_GRID, MAX_GRID)
    if size > most:
        bound = f"--trials {trials}" if most == trials else f"the limit of {MAX_GRID:,}"
        raise InputError(
            f"The grid has {size:,} points, more than {bound}. "
            "Give search.space fewer values, or use --method random or bayes."
        )
    return (dict(zip(space, point, strict=True)) for point in product(*axes))


def bayes(space: Space, seed: int, trials: int | None) -> Rounds:
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # It would announce the study.
    study, worst, numbers = optuna.create_study(), 0.0, islice(count(), trials)
    optuna.logging.set_verbosity(verbosity)
    distributions = {key: _distribution(dimension) for key, dimension in space.items()}
    while round_ := list(islice(numbers, ROUND)):
        asked = []
        for trial in round_:
            own_seed = int(np.random.default_rng([seed, trial, 3]).integers(2**32))
            study.sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_START, seed=own_seed)
            asked.append(study.ask(distributions))
        errors = yield [
            Proposal(trial, {key: _value(space[key], it.params[key]) for key in space})
            for trial, it in zip(round_, asked, strict=True)
        ]
        worst = max([worst, *filter(isfinite, errors)])
        for it, error in zip(asked, errors, strict=True):
            # TPE ignores failed trials and would go back to them, so it is told a bad score.
            study.tell(it, error if isfinite(error) else 1e6 * (1 + worst))


def _distribution(dimension: Dimension) -> Any:
    from optuna import distributions

    if dimension.scale == "choice":  # By position, as Optuna takes no lists of layers.
        return distributions.CategoricalDistribution(range(len(dimension.values)))
    kind = distributions.IntDistribution if dimension.whole else distributions.FloatDistribution
    low, high = dimension.values
    return kind(low, high, log=dimension.scale == "log")


def _value(dimension: Dimension, proposed: Any) -> Any:
    if dimension.scale == "choice":
        return dimension.values[proposed]
    return dimension.rounded(proposed)


def halvings(amount: int, eta: int) -> int:
    """⌊log_η amount⌋ in integers: `math.log(243, 3)` is 4.999…"""
    return next(power for power in count() if eta ** (power + 1) > amount)


def brackets(max_epochs: int, eta: int) -> list[tuple[int, int]]:
    """Each bracket's s and its first number of candidates, by Li et al.'s Algorithm 1."""
    top = halvings(max_epochs, eta)
    return [(s, -(-(top + 1) * eta**s // (s + 1))) for s in range(top, -1, -1)]


def hyperband(
    space: Space, seed: int, max_epochs: int, eta: int, trials: int | None, endless: bool
) -> Rounds:
    plan, first = brackets(max_epochs, eta), 0
    for s, size in cycle(plan) if endless or trials else plan:
        numbers = range(first, first + size if trials is None else min(first + size, trials))
        if not numbers:
            return
        yield from _bracket(space, seed, numbers, s, max_epochs, eta)
        first = numbers.stop


def halving(
    space: Space, seed: int, max_epochs: int, eta: int, trials: int | None, endless: bool
) -> Rounds:
    size = trials or brackets(max_epochs, eta)[0][1]
    s = halvings(min(size, max_epochs), eta)
    for first in count(step=size) if endless else [0]:
        yield from _bracket(space, seed, range(first, first + size), s, max_epochs, eta)


def _bracket(space: Space, seed: int, trials: range, s: int, max_epochs: int, eta: int) -> Rounds:
    """Successive halving: train all a little, keep the best one in η, and go on η times as far."""
    alive = list(trials)
    for rung in range(s + 1):
        pause_at = round(max_epochs / eta ** (s - rung)) if rung < s else None
        errors = yield [Proposal(trial, draw(space, seed, trial), pause_at, s) for trial in alive]
        ranked = [trial for _, trial in sorted(zip(errors, alive, strict=True))]
        alive = sorted(ranked[: max(1, len(alive) // eta)])
