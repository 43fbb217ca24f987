"""Standard models, fitted on the network's own folds. Sequences and images are summarised."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from math import ceil, inf
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from fitwright.columns.inputs import Inputs
from fitwright.dataset.dataset import Dataset
from fitwright.dataset.split import Fold
from fitwright.evaluation.metrics import Predictions
from fitwright.features.standard import StandardFeatures
from fitwright.learners.standard import LEARNERS, Predict, TrainingSplit

_TRAINING_CELLS = 5_000_000  # A fold with more is sampled, down to no fewer rows than:
_TRAINING_ROWS = 4_000
_CELLS_A_SECOND, _HURRIED_ROWS = 300_000, 1_000  # Of one core, for all five learners.
_TREES_A_SECOND = 300  # However few the rows, and on all workers together: it is Python's pace.
# Below this much time for each row that must be predicted, a slow learner is left out.
_ROW_SECONDS = {"boosted_trees": 6e-6, "nearest_neighbours": 12e-6}
_FEWEST_TO_CHOOSE_BY = 30  # Fewer validation rows would choose by noise, and flatter the score.
_MOST_TO_CHOOSE_BY = 10_000
_BLOCK_CELLS = 2_000_000
_FOR_FORECASTS = ("constant", "boosted_trees")  # Of a table's learners.
_MOST_AVERAGED = 10  # More fold models than this add time, and next to no accuracy.

# From the training rows, and any validation rows, as the modality holds them.
OwnBaseline = Callable[[Dataset[Any], Dataset[Any] | None], Predict]


@dataclass(frozen=True)
class Baseline:
    out_of_fold: list[Predictions]  # One for each fold's validation rows.
    _models: list[Predict]
    _workers: int

    def predict(self, inputs: Inputs) -> Predictions:
        """The mean of the fold models; under time order, one model refitted on all rows."""
        rows = np.arange(len(inputs))
        with _pool(self._workers) as pool:
            each = pool.map(lambda model: _in_blocks(model, inputs, rows), self._models)
            return sum(each, np.zeros(())) / len(self._models)


def fit_baselines(
    dataset: Dataset,
    folds: list[Fold],
    seed: int,
    workers: int,
    seconds: float = inf,
    own: Mapping[str, OwnBaseline] = {},
) -> dict[str, Baseline]:
    """`seconds` is met with fewer rows and learners, by an estimate and never by the clock."""
    refit = dataset.times is not None
    jobs = [*folds, Fold(np.arange(len(dataset)), np.arange(0))] if refit else folds
    kept = [len(folds)] if refit else range(min(len(folds), _MOST_AVERAGED))
    to_predict = max(len(dataset), sum(len(fold.valid) for fold in folds))
    # Boosting grows a tree for each class.
    pace = _CELLS_A_SECOND / (1 + len(dataset.target.classes) / 6)
    cells = min(_TRAINING_CELLS, max(seconds, 0) * pace / ceil(len(jobs) / workers))
    spare = max(seconds, 1) * workers / to_predict
    learners = {name: it for name, it in LEARNERS.items() if _ROW_SECONDS.get(name, 0) < spare}
    if own:
        learners = {name: it for name, it in learners.items() if name in _FOR_FORECASTS}

    def fit(number: int) -> dict[str, tuple[Predictions, Predict | None]]:
        rng = np.random.default_rng([seed, number])
        split = _training_split(dataset, jobs[number], to_predict, cells, rng)
        split = replace(split, most_trees=seconds * _TREES_A_SECOND / len(jobs))
        models = {name: learner(split) for name, learner in learners.items()}
        # A constant has no use for a summary.
        models |= {name: _on_summary(it) for name, it in models.items() if name != "constant"}
        if own:
            validation = _validation_sample(dataset, jobs[number], _MOST_TO_CHOOSE_BY, rng)
            train = dataset.take(jobs[number].train)
            models |= {name: learner(train, validation) for name, learner in own.items()}
        models = {name: _possible(it, dataset) for name, it in models.items()}
        valid = jobs[number].valid if number < len(folds) else np.arange(1)
        return {
            name: (_in_blocks(model, dataset.inputs, valid), model if number in kept else None)
            for name, model in models.items()
        }

    with _pool(workers) as pool:
        results = list(pool.map(fit, range(len(jobs))))
    return {
        name: Baseline(
            [result[name][0] for result in results[: len(folds)]],
            [model for result in results if (model := result[name][1])],
            workers,
        )
        for name in results[0]
    }


def _training_split(
    dataset: Dataset, fold: Fold, to_predict: int, cells: float, rng: np.random.Generator
) -> TrainingSplit:
    fewest = _TRAINING_ROWS if cells == _TRAINING_CELLS else _HURRIED_ROWS
    rows = max(fewest, int(cells) // dataset.inputs.table_width)
    train = dataset.take(rng.permutation(fold.train)[:rows]).as_table()
    validation = _validation_sample(dataset, fold, min(rows, _MOST_TO_CHOOSE_BY), rng)
    seed = int(rng.integers(2**31))
    table = None if validation is None else validation.as_table()
    return TrainingSplit(train, table, StandardFeatures.of(train), to_predict, seed)


def _validation_sample(
    dataset: Dataset, fold: Fold, most: int, rng: np.random.Generator
) -> Dataset | None:
    rows = rng.permutation(fold.valid)[:most]
    return dataset.take(rows) if len(rows) >= _FEWEST_TO_CHOOSE_BY else None


def _on_summary(model: Predict) -> Predict:
    return lambda inputs: model(inputs.as_table())


def _possible(model: Predict, train: Dataset) -> Predict:
    """Values within the bounds that the network's have, and no label called certain."""
    if train.target.task == "multilabel":
        least = 1 / (len(train) + 2)
        return lambda inputs: model(inputs).clip(least, 1 - least)
    return lambda inputs: train.target.clipped(model(inputs))


def _in_blocks(model: Predict, inputs: Inputs, rows: np.ndarray) -> Predictions:
    blocks = np.array_split(rows, 1 + len(rows) * max(inputs.table_width, 100) // _BLOCK_CELLS)
    return np.concatenate([model(inputs.take(block)) for block in blocks])


@contextmanager
def _pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """Workers of one thread each. The OpenMP limit is each thread's own; that of BLAS is shared."""
    with suppress(ImportError):  # scikit-learn imports it late, while other threads look at it.
        import pandas  # noqa: F401
    libraries = ThreadpoolController()
    with (
        libraries.limit(limits=1),
        # A capped number of iterations, or a constant column, is no concern of the user's.
        warnings.catch_warnings(action="ignore"),
        ThreadPoolExecutor(workers, initializer=lambda: libraries.limit(limits=1)) as pool,
    ):
        yield pool
