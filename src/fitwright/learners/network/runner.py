"""Running lists of jobs: each from its checkpoint, by the deadline, in view of a watcher."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from fitwright.learners.budget import Budget
from fitwright.learners.network.checkpoints import Checkpoints
from fitwright.learners.network.executors import Executor, Listener, Task, Threads
from fitwright.learners.network.jobs import Job, JobState
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.programs import epoch_program
from fitwright.learners.network.trainer import Trainer
from fitwright.recipe.options import Recipe

CHECKPOINT_SECONDS = 20.0
_SMALL_CELLS = 2_000_000


@dataclass(frozen=True)
class Runner:
    problem: Problem
    executor: Executor
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    watcher: Listener | None = None
    budget: Budget = field(default_factory=Budget)

    def run(self, jobs: Sequence[Job]) -> list[JobState]:
        batch, tasks = _Batch(self), {}
        for job in jobs:
            state = self.checkpoints.get(job.key)
            if state and job.pause_at and len(state.history) > job.pause_at:
                state = None
                batch.unsaved.add(job.key)  # The state that has come further is worth more.
            if state and state.completes(job):
                batch.states[job.key] = state
            else:
                tasks[job.key] = Task(job, state)
        if tasks:
            began, todo = time.monotonic(), list(tasks.values())
            self.executor.run(self.problem, todo, self.budget.deadline, batch)
            pace = self.budget.pace
            pace.seconds += time.monotonic() - began
            for key, task in tasks.items():
                history = batch.states[key].history
                pace.epochs += len(history) - (len(task.state.history) if task.state else 0)
                pace.slowest_start = max(pace.slowest_start, history[0].seconds)
        return [batch.states[job.key] for job in jobs]

    @contextmanager
    def compiling(self, recipe: Recipe) -> Iterator[None]:
        """Compile this network beside other work. On small data that is half of a fit."""
        is_small = self.problem.dataset.inputs.size < _SMALL_CELLS
        with ThreadPoolExecutor(1) as pool:
            if is_small and isinstance(self.executor, Threads) and self.executor.cores > 1:
                pool.submit(self._compile, Job(recipe, 0))  # Training meets any error again.
            yield

    def _compile(self, job: Job) -> None:
        trainer = Trainer(self.problem, job)
        epoch_program(trainer.blueprint, trainer.next_inputs())

    def apart(self, problem: Problem) -> "Runner":
        """A runner for other folds, whose states must not be taken for this one's."""
        budget = Budget(self.budget.deadline)
        return replace(self, problem=problem, checkpoints=Checkpoints(), budget=budget)

    def within(self, budget: Budget) -> "Runner":
        return replace(self, budget=budget)


class _Batch:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.states: dict[str, JobState] = {}
        self.unsaved: set[str] = set()
        self._saved: dict[str, float] = {}

    def on_epoch(self, trainer: Trainer) -> None:
        if self.runner.watcher is not None:
            self.runner.watcher.on_epoch(trainer)
        key, now = trainer.job.key, time.monotonic()
        due = now - self._saved.setdefault(key, now) >= CHECKPOINT_SECONDS
        if due and self.runner.checkpoints.folder and not trainer.ending:
            self._saved[key] = now
            self._save(key, trainer.state())

    def on_end(self, job: Job, state: JobState) -> None:
        self.states[job.key] = state
        self._save(job.key, state)
        if self.runner.watcher is not None:
            self.runner.watcher.on_end(job, state)

    def _save(self, key: str, state: JobState) -> None:
        if key not in self.unsaved:
            self.runner.checkpoints.put(key, state)
