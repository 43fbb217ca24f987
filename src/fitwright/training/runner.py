"""Running lists of jobs: each from its checkpoint, by the deadline, in view of a watcher."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import inf

from fitwright.training.checkpoints import Checkpoints
from fitwright.training.executors import Executor, Listener, Task
from fitwright.training.jobs import Job, State
from fitwright.training.problem import Problem
from fitwright.training.trainer import Trainer

CHECKPOINT_SECONDS = 20.0


@dataclass(frozen=True)
class Runner:
    problem: Problem
    executor: Executor
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    watcher: Listener | None = None
    deadline: float = inf  # A `time.monotonic` reading.

    def run(self, jobs: Sequence[Job]) -> list[State]:
        batch, tasks = _Batch(self), {}
        for job in jobs:
            state = self.checkpoints.get(job.key)
            if state and job.pause_at and len(state.history) > job.pause_at:
                state = None
            if state and state.completes(job):
                batch.states[job.key] = state
            else:
                tasks[job.key] = Task(job, state)
        if tasks:
            self.executor.run(self.problem, list(tasks.values()), self.deadline, batch)
        return [batch.states[job.key] for job in jobs]

    def apart(self, problem: Problem) -> "Runner":
        """A runner for other folds, whose states must not be taken for this one's."""
        return replace(self, problem=problem, checkpoints=Checkpoints())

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
        self.states: dict[str, State] = {}
        self._saved: dict[str, float] = {}

    def on_epoch(self, trainer: Trainer) -> None:
        if self.runner.watcher:
            self.runner.watcher.on_epoch(trainer)
        key, now = trainer.job.key, time.monotonic()
        due = now - self._saved.setdefault(key, now) >= CHECKPOINT_SECONDS
        if due and self.runner.checkpoints.folder and not trainer.ending:
            self._saved[key] = now
            self.runner.checkpoints.put(key, trainer.state())

    def on_end(self, job: Job, state: State) -> None:
        self.states[job.key] = state
        self.runner.checkpoints.put(job.key, state)
        if self.runner.watcher:
            self.runner.watcher.on_end(job, state)
