"""Fitting fold learners on the run's folds. They share each fold's sample and its features."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fitwright.dataset.dataset import Dataset
from fitwright.dataset.split import Fold
from fitwright.evaluation.metrics import Predictions
from fitwright.features.standard import StandardFeatures
from fitwright.learners.budget import FoldAllowance, fold_allowance
from fitwright.learners.fold_model import (
    Bag,
    BagFit,
    Decoder,
    FoldLearner,
    FoldModel,
    TrainingSplit,
)
from fitwright.learners.network.runner import Runner
from fitwright.learners.out_of_fold import decision_threshold
from fitwright.learners.threads import single_threads
from fitwright.recipe.options import Recipe

_TRAINING_CELLS = 5_000_000  # A fold with more is sampled, down to no fewer rows than:
_TRAINING_ROWS, _HURRIED_ROWS = 4_000, 1_000
_FEWEST_TO_CHOOSE_BY = 30  # Fewer validation rows would choose by noise, and flatter the score.
_MOST_TO_CHOOSE_BY = 10_000
_MOST_AVERAGED = 10  # More fold models than this add time, and next to no accuracy.

# A baseline that is never stored. It takes training and validation rows as their modality has them.
Yardstick = Callable[[Dataset[Any], Dataset[Any] | None], FoldModel]


class _OnFold(NamedTuple):
    predictions: Predictions
    kept: FoldModel | None


def fit_on_folds(
    learners: Sequence[FoldLearner],
    runner: Runner,
    recipe: Recipe,
    workers: int | None = None,
    yardsticks: Mapping[str, Yardstick] = {},
) -> dict[str, BagFit]:
    """The budget is met with fewer rows, and among several learners by leaving out the slow."""
    problem, workers = runner.problem, workers or runner.executor.workers
    dataset, folds = problem.dataset, problem.folds
    # Under time order the folds lack the latest rows, so one more model learns them all.
    refit = dataset.times is not None
    jobs = [*folds, Fold(np.arange(len(dataset)), np.arange(0))] if refit else folds
    kept = [len(folds)] if refit else range(min(len(folds), _MOST_AVERAGED))
    to_predict = max(len(dataset), len(problem.held_out))
    allowance = fold_allowance(runner.budget.seconds_left, dataset, len(jobs), to_predict, workers)
    quick = [it for it in learners if it.seconds_a_row < allowance.seconds_a_row] or learners
    deviations = Decoder.of_values(dataset.y.reshape(len(dataset), -1)).factors

    def bag(name: str, models: Sequence[FoldModel]) -> Bag:
        return Bag(name, models, dataset.target, 1 / (len(dataset) + 2), deviations, workers)

    def fit(number: int) -> dict[str, _OnFold]:
        rng, fold = np.random.default_rng([recipe.seed, number]), jobs[number]
        split = _training_split(dataset, fold, to_predict, allowance, rng)
        models = {learner.name: learner.fit_fold(split) for learner in quick}
        if yardsticks:
            validation = _validation_sample(dataset, fold, _MOST_TO_CHOOSE_BY, rng)
            train = dataset.take(fold.train)
            models |= {name: fit_own(train, validation) for name, fit_own in yardsticks.items()}
        rows = fold.valid if number < len(folds) else np.arange(1)
        return {
            name: _OnFold(
                bag(name, []).of_model(model, dataset.inputs, rows),
                model if number in kept else None,
            )
            for name, model in models.items()
        }

    with single_threads(workers) as pool:
        results = list(pool.map(fit, range(len(jobs))))
    fits = {}
    for name in results[0]:
        pooled = np.concatenate([it[name].predictions for it in results[: len(folds)]])
        threshold = decision_threshold(problem, recipe, pooled)
        score = problem.score(problem.metric, problem.held_out, pooled, threshold)
        member = bag(name, [model for it in results if (model := it[name].kept)])
        fits[name] = BagFit(member, pooled, threshold, score)
    return fits


def _training_split(
    dataset: Dataset,
    fold: Fold,
    to_predict: int,
    allowance: FoldAllowance,
    rng: np.random.Generator,
) -> TrainingSplit:
    cells = min(allowance.cells, _TRAINING_CELLS)
    fewest = _TRAINING_ROWS if cells == _TRAINING_CELLS else _HURRIED_ROWS
    rows = max(fewest, int(cells) // dataset.inputs.table_width)
    train = dataset.take(rng.permutation(fold.train)[:rows]).as_table()
    validation = _validation_sample(dataset, fold, min(rows, _MOST_TO_CHOOSE_BY), rng)
    seed = int(rng.integers(2**31))
    table = None if validation is None else validation.as_table()
    features = StandardFeatures.of(train)
    return TrainingSplit(train, table, features, to_predict, seed, allowance.trees)


def _validation_sample(
    dataset: Dataset, fold: Fold, most: int, rng: np.random.Generator
) -> Dataset | None:
    rows = rng.permutation(fold.valid)[:most]
    return dataset.take(rows) if len(rows) >= _FEWEST_TO_CHOOSE_BY else None
