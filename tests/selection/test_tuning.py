import time
from collections import Counter
from itertools import count
from math import inf

import pytest
from short_runs import RATES, problem_and_recipe, same_weights

from fitwright import InputError, TrainingError
from fitwright.learners.budget import Budget
from fitwright.learners.network import runner as running
from fitwright.learners.network.checkpoints import Checkpoints
from fitwright.learners.network.executors import Threads
from fitwright.learners.network.jobs import Job
from fitwright.learners.network.runner import Runner
from fitwright.selection.final import fit_final
from fitwright.selection.search import evaluator
from fitwright.selection.search.journal import Journal, Trial
from fitwright.selection.search.plan import Plan
from fitwright.selection.search.tuning import search


class Killed(BaseException):
    pass


class Epochs(Counter):
    """Counts the epochs trained under each label, and can end the run in the middle of one."""

    def __init__(self, kill_at=None):
        super().__init__()
        self.kill_at = kill_at

    def on_epoch(self, trainer):
        self[trainer.job.label] += 1
        if (trainer.job.label, len(trainer.history)) == self.kill_at:
            raise Killed

    def on_end(self, job, state):
        pass


def searched(folder=None, epochs=None, workers=1, deadline=inf, **changes):
    problem, recipe = problem_and_recipe(**changes)
    runner = Runner(problem, Threads(workers), Checkpoints(folder), epochs, Budget(deadline))
    journal = Journal(folder and folder / "trials.jsonl")
    return search(Plan.of(problem, recipe), runner, journal, {}), runner


def results(outcome):
    return [vars(trial) | {"seconds": 0} for trial in outcome.trials]


def networks(outcome, runner):
    return [
        state for fit in fit_final(runner, outcome.recipe).networks.fits for state in fit.states
    ]


@pytest.mark.parametrize("schedule", ["linear", "plateau"])
def test_promotion_from_3_epochs_to_9_equals_9_straight(schedule, tmp_path):
    patience = {"train__plateau_patience": 0} if schedule == "plateau" else {}
    problem, recipe = problem_and_recipe(
        train__epochs=9, train__lr=0.3, train__schedule=schedule, **patience
    )
    recipe, epochs = problem.resolve(recipe), Epochs()
    (straight,) = Runner(problem, Threads(1)).run([Job(recipe, 0)])
    for pause_at in (1, 3, None):
        runner = Runner(problem, Threads(1), Checkpoints(tmp_path), epochs)
        (promoted,) = runner.run([Job(recipe, 0, pause_at)])
    assert epochs.total() == 9
    assert [it[:-1] for it in promoted.history] == [it[:-1] for it in straight.history]
    assert (promoted.best_epoch, promoted.drops) == (straight.best_epoch, straight.drops)
    assert same_weights(promoted, straight)


def test_a_kill_in_epoch_3_of_6_goes_on_from_the_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "CHECKPOINT_SECONDS", 0)
    problem, recipe = problem_and_recipe()
    job, epochs = Job(problem.resolve(recipe), 0), Epochs()
    with pytest.raises(Killed):
        Runner(problem, Threads(1), Checkpoints(tmp_path), Epochs(("", 3))).run([job])
    (resumed,) = Runner(problem, Threads(1), Checkpoints(tmp_path), epochs).run([job])
    assert epochs.total() == 4
    assert same_weights(resumed, Runner(problem, Threads(1)).run([job])[0])


def test_a_damaged_checkpoint_is_trained_again(tmp_path):
    problem, recipe = problem_and_recipe()
    runner, job = (
        Runner(problem, Threads(1), Checkpoints(tmp_path)),
        Job(problem.resolve(recipe), 0),
    )
    (first,) = runner.run([job])
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-100])
    assert same_weights(runner.run([job])[0], first)


DROPOUT = {"regularize.dropout": {"linear": [0, 0.3]}}
SEARCHES = {
    "grid": ({"search__space": RATES}, ("trial-3", 2)),
    "random": ({"search__space": RATES | DROPOUT, "search__trials": 10}, ("trial-5", 2)),
    "bayes": ({"search__space": RATES, "search__trials": 14}, ("trial-10", 2)),
    "halving": ({"search__space": RATES, "search__max_epochs": 9}, ("trial-5", 1)),
    "hyperband": ({"search__space": RATES, "search__max_epochs": 9}, ("trial-15", 5)),
}


@pytest.mark.parametrize("method", SEARCHES)
def test_a_killed_search_ends_as_the_unbroken_one_with_each_trial_done_once(method, tmp_path):
    options, kill_at = SEARCHES[method]
    options |= {"search__method": method, "search__ensemble": 3}
    unbroken, before, after = searched(workers=2, **options), Epochs(kill_at), Epochs()
    with pytest.raises(Killed):
        searched(tmp_path, before, **options)
    kept = (tmp_path / "trials.jsonl").read_text()
    with (tmp_path / "trials.jsonl").open("a") as file:
        file.write('{"trial": 99, "par')

    resumed = searched(tmp_path, after, **options)
    assert kept and (tmp_path / "trials.jsonl").read_text().startswith(kept)
    assert Journal(tmp_path / "trials.jsonl").trials == resumed[0].trials
    assert results(resumed[0]) == results(unbroken[0])
    assert all(map(same_weights, networks(*resumed), networks(*unbroken)))
    needed = {f"trial-{it.trial}": 2 * it.epochs for it in resumed[0].trials}
    trained = before + after  # The final fit adds nothing: it takes the trials' networks.
    del needed[kill_at[0]], trained[kill_at[0]]
    assert trained == needed


def test_dropping_states_to_save_disk_changes_no_result(tmp_path, monkeypatch):
    options = {"search__space": RATES, "search__method": "halving", "search__max_epochs": 27}
    roomy = searched(**options)
    monkeypatch.setattr(evaluator, "PAUSED_BYTES", 0)
    files = []

    class Counting(Epochs):
        def on_end(self, job, state):
            files.append(len(list(tmp_path.glob("*.safetensors"))))

    assert results(searched(tmp_path, Counting(), **options)[0]) == results(roomy[0])
    assert max(files) <= 2 * (2 * evaluator.FEWEST_PAUSED + 1)


def test_only_finalists_keep_their_states(tmp_path):
    searched(tmp_path, search__space=RATES, search__method="random", search__trials=25)
    assert len(list(tmp_path.glob("*.safetensors"))) == 2 * evaluator.FINALISTS


def test_a_first_trial_that_diverges_is_marked_and_not_chosen():
    outcome, _ = searched(search__space={"train.lr": [1e30, 0.05]})
    first, second = outcome.trials
    assert (first.status, first.score, second.status) == ("diverged", None, "complete")
    assert outcome.recipe.train.lr == 0.05


@pytest.mark.parametrize("method", ["grid", "bayes", "hyperband"])
def test_it_is_an_error_when_every_trial_diverges(method):
    with pytest.raises(TrainingError, match="Every trial diverged"):
        searched(search__space={"train.lr": [1e30, 1e31]}, search__method=method, search__trials=4)


def test_an_invalid_point_is_marked_and_a_space_of_them_is_refused():
    outcome, _ = searched(search__space={"model.residual": [True, False]})
    assert [trial.status for trial in outcome.trials] == ["invalid", "complete"]
    with pytest.raises(InputError, match="two neighbouring layers"):
        searched(search__space={"model.residual": [True]})


def test_the_chosen_model_has_the_best_trials_score():
    outcome, runner = searched(search__space={"train.lr": [1e-6, 0.1, 1e-5]}, calibrate=False)
    assert outcome.shares == {1: 1.0}
    assert fit_final(runner, outcome.recipe).out_of_fold.score == outcome.trials[1].score


@pytest.mark.parametrize("method", ["auto", "grid", "random"])
def test_the_default_ranges_leave_what_the_user_set(method):
    problem, recipe = problem_and_recipe(train__lr=0.02, search__method=method)
    plan = Plan.of(problem, recipe)
    for proposal in next(plan.rounds({"train.lr": 1.0}, timed=False)):
        candidate = plan.candidate(proposal.params)
        assert (candidate.train.lr, candidate.model.layers) == (0.02, (8,))


def test_a_time_limit_that_cuts_a_bracket_short_still_finishes_its_leader(monkeypatch):
    class Ticking(Epochs):
        def on_epoch(self, trainer):
            self["now"] += 1

    clock, readings = Ticking(), count()  # An epoch takes a second, and all else next to none.
    monkeypatch.setattr(time, "monotonic", lambda: clock["now"] + 1e-6 * next(readings))
    outcome, _ = searched(
        None, clock, 1, 80, search__space=RATES, search__method="hyperband", search__max_epochs=81
    )
    *paused, last = outcome.trials
    assert 10 < len(paused) < 81
    assert last.trial == max(paused, key=lambda trial: trial.score).trial
    assert (last.status, outcome.shares) == ("out of time", {last.trial: 1.0})
    assert 72 <= clock["now"] <= 82


def test_a_small_space_does_not_spin_until_the_time_is_up():
    space = {"train.lr": [0.01, 0.1]}
    outcome, _ = searched(
        deadline=time.monotonic() + 3600, search__space=space, search__method="random"
    )
    assert len(outcome.trials) == 10


def test_a_journal_that_was_edited_is_refused_by_name(tmp_path):
    Journal(path := tmp_path / "trials.jsonl").add(Trial(0, {}, 1, 0.5, "complete", 0.1))
    path.write_text("notes\n" + path.read_text())
    with pytest.raises(InputError, match=r"trials\.jsonl is damaged"):
        Journal(path)
