"""Running lists of jobs: each from its checkpoint, by the deadline, in view of a watcher."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import inf

from fitwright.learners.network.checkpoints import Checkpoints
from fitwright.learners.network.executors import Executor, Listener, Task
from fitwright.learners.network.jobs import Job, JobState
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.trainer import Trainer

CHECKPOINT_SECONDS = 20.0


@dataclass
class Pace:
    """What training has cost so far on the clock, by which a time limit is planned."""

    seconds: float = 0.0
    epochs: int = 0  # Summed over jobs.
    slowest_start: float = 0.0  # To the end of a first epoch, compiling included.

    def seconds_for(self, epochs: float) -> float:
        return epochs * self.seconds / max(self.epochs, 1)

    def add(self, seconds: float, tasks: Sequence[Task], states: Sequence[JobState]) -> None:
        self.seconds += seconds
        for task, state in zip(tasks, states, strict=True):
            self.epochs += len(state.history) - (len(task.state.history) if task.state else 0)
            self.slowest_start = max(self.slowest_start, state.history[0].seconds)


@dataclass(frozen=True)
class Runner:
    problem: Problem
    executor: Executor
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    watcher: Listener | None = None
    deadline: float = inf  # A `time.monotonic` reading.
    pace: Pace = field(default_factory=Pace)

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
            self.executor.run(self.problem, todo, self.deadline, batch)
            self.pace.add(time.monotonic() - began, todo, [batch.states[key] for key in tasks])
        return [batch.states[job.key] for job in jobs]

    def apart(self, problem: Problem) -> "Runner":
        """A runner for other folds, whose states must not be taken for this one's."""
        return replace(self, problem=problem, checkpoints=Checkpoints(), pace=Pace())

    def until(self, deadline: float) -> "Runner":
        return replace(self, deadline=min(deadline, self.deadline))

    def after_share(self, share: float) -> float:
        """The moment at which this share of the time that is left will have gone."""
        return time.monotonic() + share * self.seconds_left

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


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
