"""The GPU's way of running jobs, checked on the CPU against the threaded way."""

import numpy as np
from short_runs import problem_and_recipe

from fitwright.learners.network.executors import Stacked, Threads
from fitwright.learners.network.jobs import Job
from fitwright.learners.network.runner import Runner

BATCH = 20


def uneven_problem(**changes):
    """No batch has its fold's share of positives. In one that had, the output bias would start with
    a gradient of zero, and Adam would magnify its rounding error into a full step."""
    problem, recipe = problem_and_recipe(train__batch_size=BATCH, **changes)
    for fold in problem.folds:
        positives = int(problem.dataset.y[fold.train].sum())
        assert len(fold.train) % BATCH == 0 and positives * BATCH % len(fold.train) != 0
    return problem, recipe


def states(executor, problem, jobs):
    return Runner(problem, executor).run(jobs)


def assert_alike(ours, theirs):
    assert (ours.ending, ours.best_epoch) == (theirs.ending, theirs.best_epoch)
    np.testing.assert_allclose(ours.outputs, theirs.outputs, atol=2e-4)
    for one, other in zip(ours.best, theirs.best, strict=True):
        np.testing.assert_allclose(one, other, atol=2e-4)


def test_stacked_jobs_agree_with_threaded_ones():
    problem, recipe = uneven_problem(train__optimizer="muon", model__embedding="bins")
    changes = [{}, {"train.lr": 0.005, "train.epochs": 3}, {"model.layers": [4]}]
    jobs = [Job(problem.resolve(recipe, it), fold) for it in changes for fold in (0, 1)]
    pairs = zip(states(Stacked(), problem, jobs), states(Threads(2), problem, jobs), strict=True)
    for stacked, threaded in pairs:
        assert_alike(stacked, threaded)


def test_a_diverged_member_leaves_the_others_alone():
    problem, recipe = uneven_problem()
    sound, wild = (Job(problem.resolve(recipe, {"train.lr": lr}), 0) for lr in (0.01, 1e30))
    beside, diverged = states(Stacked(), problem, [sound, wild])
    assert diverged.ending == "diverged"
    assert_alike(beside, *states(Threads(1), problem, [sound]))


def test_a_stack_pauses_and_goes_on():
    problem, recipe = uneven_problem()
    recipe, runner = problem.resolve(recipe), Runner(problem, Stacked())
    paused = runner.run([Job(recipe, 0, pause_at=2), Job(recipe, 1, pause_at=3)])
    assert [len(state.history) for state in paused] == [2, 3]
    jobs = [Job(recipe, fold) for fold in (0, 1)]
    for resumed, straight in zip(runner.run(jobs), states(Threads(1), problem, jobs), strict=True):
        assert_alike(resumed, straight)
