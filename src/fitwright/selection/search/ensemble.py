"""Choosing which trials to average, by their out-of-fold score."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fitwright.learners.network.problem import Problem
from fitwright.learners.out_of_fold import OutOfFold, score_out_of_fold
from fitwright.recipe.options import Recipe

PICKS_A_MEMBER = 2  # Picking a trial again raises its share.


def greedy_ensemble(
    problem: Problem, recipe: Recipe, candidates: Sequence[OutOfFold], most: int
) -> tuple[Counter[int], OutOfFold]:
    """Caruana's forward selection with replacement: how often each candidate is picked."""
    picks: Counter[int] = Counter()
    total = np.zeros_like(candidates[0].scores)
    steps = []
    for size in range(1, PICKS_A_MEMBER * most + 1):
        allowed = range(len(candidates)) if len(picks) < most else sorted(picks)
        tried = {
            k: score_out_of_fold(problem, recipe, (total + candidates[k].scores) / size)
            for k in allowed
        }
        best = min(tried, key=lambda k: tried[k].error)
        picks[best] += 1
        total += candidates[best].scores
        steps.append((picks.copy(), tried[best]))
    return min(steps, key=lambda step: step[1].error)
