"""Fitting fold learners on the run's folds, as jobs that are pure and are checkpointed."""

import hashlib
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from fitwright.dataset.dataset import Dataset
from fitwright.dataset.split import Fold
from fitwright.evaluation.metrics import Predictions
from fitwright.learners.arrays import Arrays, flatten, prefixed, under, unflatten
from fitwright.learners.budget import FoldAllowance, fold_allowance
from fitwright.learners.fold_model import Bag, BagFit, FoldLearner, FoldModel, TrainingSplit
from fitwright.learners.learner import learner_named
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.runner import Runner
from fitwright.learners.out_of_fold import decision_threshold
from fitwright.recipe.options import Recipe

# A fold with more cells is sampled. Each draws its own sample, so that the bag sees more rows.
_BASELINE_CELLS, _MEMBER_CELLS = 5_000_000, 12_000_000
_FEWEST_SAMPLED, _FEWEST_IN_A_HURRY = 4_000, 1_000
_FEWEST_TO_CHOOSE_BY = 30  # Fewer validation rows would choose by noise, and flatter the score.
_MOST_TO_CHOOSE_BY = 20_000
_MOST_AVERAGED = 10  # More fold models than this add time, and next to no accuracy.

# A baseline that is never stored. It takes training and validation rows as their modality has them.
Yardstick = Callable[[Dataset[Any], Dataset[Any] | None], FoldModel]


@dataclass(frozen=True)
class _Job:
    """Some learners on one fold, which share its sample of the rows."""

    names: tuple[str, ...]
    fold: int  # One past the last stands for all rows.
    recipe: Recipe
    is_member: bool
    allowance: FoldAllowance
    chosen: Mapping[str, list[float]]

    def key(self, name: str) -> str:
        kind = repr((self.is_member, self.is_member and self.recipe.train.class_weight))
        return f"{name}-{self.fold}-{hashlib.sha256(kind.encode()).hexdigest()[:8]}"


def fold_learners(names: Iterable[str]) -> list[FoldLearner]:
    return [it for it in map(learner_named, names) if isinstance(it, FoldLearner)]


def fit_on_folds(
    learners: Sequence[FoldLearner],
    runner: Runner,
    recipe: Recipe,
    members: Container[str] = (),
) -> dict[str, BagFit]:
    """Those not among `members` are fitted as baselines. What is checkpointed is not fitted again.

    A budget is met with fewer rows and trees, and among several learners by leaving out the slow.
    """
    problem, count = runner.problem, len(runner.problem.folds)
    refitted = [it for it in learners if _refit_share(problem, recipe, it.name in members)]
    seconds, cores = runner.budget.seconds_left, runner.executor.cores
    to_predict = max(len(problem.dataset), len(problem.held_out))
    allowance = fold_allowance(seconds, problem.dataset, count, bool(refitted), to_predict, cores)
    quick = [it for it in learners if it.seconds_a_row < allowance.seconds_a_row] or learners

    def run(
        group: Sequence[FoldLearner], numbers: Sequence[int], chosen: Mapping[str, list[float]]
    ) -> dict[str, list[Arrays]]:
        together = _sharing_a_job(group, members)
        own = allowance._replace(threads=max(1, cores // (len(numbers) * len(together) or 1)))
        jobs = [
            _Job(names, number, recipe, names[0] in members, own, chosen)
            for names in together
            for number in numbers
        ]
        return _run_jobs(runner, jobs)

    on_folds = run(quick, range(count), {})
    first = count - len(problem.typical_folds)
    chosen = {
        name: np.median([it["chosen"] for it in own[first:]], axis=0).tolist()
        for name, own in on_folds.items()
    }
    on_all = run([it for it in refitted if it in quick], [count], chosen)
    fits = {}
    for learner in quick:
        name, share = learner.name, _refit_share(problem, recipe, learner.name in members)
        stored = (on_folds[name][:_MOST_AVERAGED] if share < 1 else []) + on_all.get(name, [])
        models = [unflatten(learner.stored_as, under(arrays, "model.")) for arrays in stored]
        predictions = [arrays["out_of_fold"] for arrays in on_folds[name]]
        fits[name] = _pooled(
            problem, recipe, Bag.of(name, models, problem.dataset, share), predictions
        )
    return fits


def fit_yardstick(
    name: str,
    yardstick: Yardstick,
    problem: Problem,
    recipe: Recipe,
    each: Callable[..., Iterable[Any]] = map,
) -> BagFit:
    """In this process, since it may hold anything. `each` maps a function over the folds."""
    dataset, count = problem.dataset, len(problem.folds)
    refit = bool(_refit_share(problem, recipe, is_member=False))
    kept = [count] if refit else range(_MOST_AVERAGED)

    def fit(number: int) -> tuple[FoldModel | None, Predictions]:
        fold, rng = _fold(problem, number), np.random.default_rng([recipe.seed, number])
        validation = _validation_sample(dataset, fold, _MOST_TO_CHOOSE_BY, rng)
        model = yardstick(dataset.take(fold.train), validation)
        return model if number in kept else None, _out_of_fold(model, dataset, fold)

    models, predictions = zip(*each(fit, range(count + refit)), strict=True)
    bag = Bag.of(name, list(filter(None, models)), dataset)
    return _pooled(problem, recipe, bag, predictions[:count])


def _refit_share(problem: Problem, recipe: Recipe, is_member: bool) -> float:
    """Under time order the folds lack the latest rows, so only a model of all rows is kept."""
    if problem.dataset.times is not None:
        return 1
    return recipe.refit_share if is_member else 0


def _sharing_a_job(
    learners: Sequence[FoldLearner], members: Container[str]
) -> list[tuple[str, ...]]:
    """The slow come first, so that the quick fill the gaps that they leave."""
    groups: list[tuple[str, ...]] = [(it.name,) for it in learners if it.is_slow]
    quick = [it.name for it in learners if not it.is_slow]
    groups.append(tuple(name for name in quick if name in members))
    groups.append(tuple(name for name in quick if name not in members))
    return list(filter(None, groups))


def _run_jobs(runner: Runner, jobs: Sequence[_Job]) -> dict[str, list[Arrays]]:
    """Each learner's results, fold by fold."""
    checkpoints, waiting = runner.checkpoints, []
    for job in jobs:
        if names := tuple(it for it in job.names if checkpoints.get_arrays(job.key(it)) is None):
            waiting.append(replace(job, names=names))
    if waiting:
        for job, results in zip(
            waiting, runner.executor.map(runner.problem, _fit, waiting), strict=True
        ):
            for name, arrays in results.items():
                checkpoints.put_arrays(job.key(name), arrays)
    found: dict[str, list[Arrays]] = {}
    for job in jobs:
        for name in job.names:
            found.setdefault(name, []).append(cast(Arrays, checkpoints.get_arrays(job.key(name))))
    return found


def _fit(problem: Problem, job: _Job) -> dict[str, Arrays]:
    fold, split, results = _fold(problem, job.fold), _training_split(problem, job), {}
    for learner in fold_learners(job.names):
        model = learner.fit_fold(replace(split, chosen=job.chosen.get(learner.name)))
        is_kept = job.fold < _MOST_AVERAGED or job.fold == len(problem.folds)
        results[learner.name] = {
            "out_of_fold": np.ascontiguousarray(_out_of_fold(model, problem.dataset, fold)),
            "chosen": np.array(model.chosen),
            **prefixed(flatten(model) if is_kept else {}, "model."),
        }
    return results


def _fold(problem: Problem, number: int) -> Fold:
    if number < len(problem.folds):
        return problem.folds[number]
    return Fold(np.arange(len(problem.dataset)), np.arange(0))


def _out_of_fold(model: FoldModel, dataset: Dataset, fold: Fold) -> Predictions:
    if not len(fold.valid):
        return np.zeros((0, 0))
    return Bag.of("", [model], dataset).of_rows(dataset.inputs, fold.valid)


def _pooled(
    problem: Problem, recipe: Recipe, bag: Bag, predictions: Sequence[Predictions]
) -> BagFit:
    pooled = np.concatenate(predictions)
    threshold = decision_threshold(problem, recipe, pooled)
    score = problem.score(problem.metric, problem.held_out, pooled, threshold)
    if bag.learner == "constant" and problem.metric.name == "roc_auc":
        score = 0.5  # Pooled, the folds' different constants would rank rows.
    return BagFit(bag, pooled, threshold, score)


def _training_split(problem: Problem, job: _Job) -> TrainingSplit:
    dataset, fold = problem.dataset, _fold(problem, job.fold)
    if job.is_member and job.recipe.train.class_weight is not None:
        dataset = replace(dataset, weights=problem.loss_weights(job.recipe))
    rng, width = np.random.default_rng([job.recipe.seed, job.fold]), dataset.inputs.table_width
    usual = max(_FEWEST_SAMPLED, (_MEMBER_CELLS if job.is_member else _BASELINE_CELLS) // width)
    rows = int(min(usual, max(_FEWEST_IN_A_HURRY, job.allowance.cells / width)))
    train = dataset.take(rng.permutation(fold.train)[:rows]).as_table()
    validation = _validation_sample(dataset, fold, min(rows, _MOST_TO_CHOOSE_BY), rng)
    return TrainingSplit(
        train=train,
        validation=None if validation is None else validation.as_table(),
        chosen=None,
        is_member=job.is_member,
        metric=problem.metric.name,
        to_predict=max(len(dataset), len(problem.held_out)),
        seed=int(rng.integers(2**31)),
        seconds=job.allowance.seconds,
        threads=job.allowance.threads,
    )


def _validation_sample(
    dataset: Dataset, fold: Fold, most: int, rng: np.random.Generator
) -> Dataset | None:
    rows = rng.permutation(fold.valid)[:most]
    return dataset.take(rows) if len(rows) >= _FEWEST_TO_CHOOSE_BY else None
