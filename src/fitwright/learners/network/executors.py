"""Where jobs run on this machine: a thread each on a CPU, stacked under `vmap` on a GPU."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import jax
import jax.numpy as jnp
import joblib
import numpy as np

from fitwright.errors import InputError
from fitwright.forks import refuse_broken_fork
from fitwright.learners.budget import share_of_time
from fitwright.learners.network import loop
from fitwright.learners.network.jobs import Job, JobState
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.programs import compiled, signature
from fitwright.learners.network.trainer import Trainer
from fitwright.learners.threads import single_threads

# Each job in flight holds its own encoding of the table. Past this, only running jobs do.
SPARE_CELLS = 60_000_000
MOST_STACKED = 40

Item = TypeVar("Item")
Result = TypeVar("Result")


class Task(NamedTuple):
    job: Job
    state: JobState | None


class Listener(Protocol):
    """Called from worker threads."""

    def on_epoch(self, trainer: Trainer) -> None: ...
    def on_end(self, job: Job, state: JobState) -> None: ...


class Executor(Protocol):
    @property
    def workers(self) -> int:
        """How many jobs it takes to keep it busy."""

    def run(
        self, problem: Problem, tasks: Sequence[Task], deadline: float, listener: Listener
    ) -> None:
        """Take every task to its end or its pause by `deadline`, a `time.monotonic` reading."""

    @property
    def cores(self) -> int:
        """How many calls of `map` run at once."""

    def map(
        self, problem: Problem, function: Callable[[Problem, Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Other work than training a network, on a core each. A cluster pickles the function."""


def local_executor(workers: int | None) -> Executor:
    kind = Stacked if jax.default_backend() == "gpu" else Threads
    return kind(usable_workers(workers))


def usable_workers(asked: int | None) -> int:
    """All the cores that affinity and quota allow, or fewer. -2 leaves one, as in scikit-learn."""
    refuse_broken_fork()  # A worker would hang in a forked process.
    if asked == 0:
        raise InputError("The number of workers cannot be 0.")
    cores = joblib.cpu_count()
    if asked is None:
        return cores
    return max(1, cores + 1 + asked) if asked < 0 else asked


def _jobs_that_fit(problem: Problem) -> int:
    return SPARE_CELLS // (problem.dataset.inputs.size + len(problem.dataset))


@dataclass(frozen=True)
class _Local:
    cores: int = 1

    def map(
        self, problem: Problem, function: Callable[[Problem, Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        with single_threads(self.cores) as pool:
            yield from pool.map(partial(function, problem), items)


class Threads(_Local):
    """Workers take turns at the jobs an epoch at a time, so five folds keep two cores busy."""

    @property
    def workers(self) -> int:
        return self.cores

    def run(
        self, problem: Problem, tasks: Sequence[Task], deadline: float, listener: Listener
    ) -> None:
        at_once = max(self.workers, min(3 * self.workers, _jobs_that_fit(problem)))
        waiting = deque(tasks)
        turns: deque[Trainer | None] = deque([None] * at_once)  # None is a free place.
        stop = threading.Event()

        def take_turn(trainer: Trainer | None) -> None:
            if trainer is None:
                if (task := _pop(waiting)) is None:
                    return
                own_deadline = share_of_time(deadline, len(waiting) + 1, at_once)
                trainer = Trainer(problem, task.job, task.state, own_deadline)
            trainer.advance()
            _report(trainer, listener)
            turns.append(None if trainer.ending else trainer)

        def work() -> None:
            try:
                while not stop.is_set() and (turn := _pop(turns, False)) is not False:
                    take_turn(turn)
                    del turn  # Free a finished job's table before the next is encoded.
            except BaseException:
                stop.set()
                raise

        with ThreadPoolExecutor(self.workers, "fitwright") as pool:
            try:
                for worker in [pool.submit(work) for _ in range(self.workers)]:
                    worker.result()
            finally:
                stop.set()  # On Ctrl-C, workers leave after the epoch in hand.


def _report(trainer: Trainer, listener: Listener) -> None:
    listener.on_epoch(trainer)
    if trainer.ending:
        listener.on_end(trainer.job, trainer.state())


def _pop(queue: deque[Any], otherwise: Any = None) -> Any:
    try:
        return queue.popleft()
    except IndexError:
        return otherwise


class Stacked(_Local):
    """Jobs of equal shapes take each epoch as one call, which is what fills a GPU."""

    workers = MOST_STACKED // 2

    def run(
        self, problem: Problem, tasks: Sequence[Task], deadline: float, listener: Listener
    ) -> None:
        at_once = max(1, min(MOST_STACKED, 4 * _jobs_that_fit(problem)))
        for start in range(0, len(tasks), at_once):
            own_deadline = share_of_time(deadline, len(tasks) - start, at_once)
            alike = defaultdict(list)
            for task in tasks[start : start + at_once]:
                trainer = Trainer(problem, *task)
                alike[trainer.blueprint, signature(trainer.next_inputs())].append(trainer)
            for index, trainers in enumerate(alike.values()):
                stack_deadline = share_of_time(own_deadline, len(alike) - index, 1)
                _run_stack(trainers, stack_deadline, listener)


def _run_stack(trainers: list[Trainer], deadline: float, listener: Listener) -> None:
    for trainer in trainers:
        trainer.deadline = deadline
    inputs = _stack([trainer.next_inputs() for trainer in trainers])
    program = compiled(loop.epoch, trainers[0].blueprint, inputs, stacked=True)
    while not all(trainer.ending for trainer in trainers):
        # A job that has ended keeps its place and takes no steps, so the shape never changes.
        counts = np.array([0 if it.ending else it.step_count for it in trainers], np.int32)
        steps = _stack([it.steps if it.ending else it.next_inputs().steps for it in trainers])
        result = program(inputs._replace(steps=steps, step_count=counts))
        inputs = inputs._replace(carry=result.carry)
        for trainer, own in zip(trainers, _unstack(result), strict=True):
            if not trainer.ending:
                trainer.record(own)
                _report(trainer, listener)


_stack: Callable[[list[Any]], Any] = jax.jit(
    lambda trees: jax.tree.map(lambda *leaves: jnp.stack(leaves), *trees)
)


@jax.jit
def _unstack(result: loop.EpochResult) -> list[loop.EpochResult]:
    count = len(result.train_loss)
    return [jax.tree.map(lambda leaf, at=at: leaf[at], result) for at in range(count)]
