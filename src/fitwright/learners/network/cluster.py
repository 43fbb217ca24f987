"""The same jobs on a Dask cluster."""

import asyncio
import pickle
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import Any

from fitwright.dataset.dataset import Dataset
from fitwright.errors import InputError, TrainingError
from fitwright.learners.budget import share_of_time
from fitwright.learners.network.executors import Item, Listener, Result, Task
from fitwright.learners.network.jobs import JobState
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.trainer import Trainer

try:
    import distributed
except ImportError:
    raise InputError("--cluster needs Dask. Install fitwright with its `cluster` extra.") from None

CONNECT_SECONDS, WORKER_SECONDS, POLL_SECONDS = 10, 30.0, 5
WATCH_SECONDS = 0.5
SWEEP_PAUSES = (0, 5, 60)  # In seconds. Rows that were still on their way can arrive late.


class _Holder(distributed.WorkerPlugin):
    """Gives its content once to every worker, also to one that joins or restarts later."""

    def __init__(self, content: Dataset | Problem) -> None:
        self.content = content


async def _remove_when_gone(
    client_id: str, name: str, dask_scheduler: distributed.Scheduler
) -> None:
    """Runs on the scheduler. Dask keeps a plugin for ever, and a killed client cannot remove it."""
    while client_id in dask_scheduler.clients:
        await asyncio.sleep(WATCH_SECONDS)
    # What `Client.run` sends. Dask's own removal logs an error on each worker that has no rows.
    forget = {"op": "run", "function": pickle.dumps(_forget), "args": pickle.dumps((name,))}
    for pause in SWEEP_PAUSES:
        await asyncio.sleep(pause)
        dask_scheduler.worker_plugins.pop(name, None)
        await dask_scheduler.broadcast(msg=forget, on_error="ignore")


def _forget(name: str, dask_worker: distributed.Worker) -> None:
    dask_worker.plugins.pop(name, None)


def _held_problem(rows: str, folds: str) -> Problem:
    plugins: dict[str, Any] = distributed.get_worker().plugins
    holder = plugins[folds]
    if holder.content.dataset is None:  # The worker then keeps the encoders that it fits.
        holder.content = replace(holder.content, dataset=plugins[rows].content)
    return holder.content


def _call(rows: str, folds: str, function: Callable[[Problem, Item], Result], item: Item) -> Result:
    return function(_held_problem(rows, folds), item)


def _run_job(rows: str, folds: str, task: Task, seconds: float) -> JobState:
    trainer = Trainer(_held_problem(rows, folds), *task, deadline=time.monotonic() + seconds)
    while not trainer.ending:
        # The client has gone, and this job alone still holds its rows.
        if rows not in distributed.get_worker().plugins:
            raise TrainingError("The run that sent this job has ended.")
        trainer.advance()
    return trainer.state()


@dataclass
class Cluster:
    client: distributed.Client
    held: dict[int, tuple[str, object]] = field(default_factory=dict)  # By the object's `id`.

    @property
    def workers(self) -> int:
        with _reported():
            return max(1, sum(self.client.nthreads().values()))

    def run(
        self, problem: Problem, tasks: Sequence[Task], deadline: float, listener: Listener
    ) -> None:
        seconds = share_of_time(deadline, len(tasks), self.workers) - time.monotonic()
        with _reported():
            names, pool = self._send(problem), self.client.get_executor(pure=False)
            jobs = {pool.submit(_run_job, *names, task, seconds): task.job for task in tasks}
            while jobs:
                for future in self._next_done(list(jobs)):
                    listener.on_end(jobs.pop(future), future.result())

    @property
    def cores(self) -> int:
        return self.workers

    def map(
        self, problem: Problem, function: Callable[[Problem, Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        with _reported():
            names, pool = self._send(problem), self.client.get_executor(pure=False)
            for future in [pool.submit(_call, *names, function, item) for item in items]:
                yield self._next_done([future]).pop().result()

    def _next_done(self, pending: list[futures.Future]) -> set[futures.Future]:
        while not (done := futures.wait(pending, POLL_SECONDS, futures.FIRST_COMPLETED).done):
            # Dask itself would wait for ever for a worker to come back.
            self.client.wait_for_workers(1, timeout=WORKER_SECONDS)
        return done

    def _send(self, problem: Problem) -> tuple[str, str]:
        """The rows go separately, since they are also trained on other folds."""
        rows = self._hold(problem.dataset, problem.dataset)
        return rows, self._hold(problem, replace(problem, dataset=None))  # type: ignore[arg-type]

    def _hold(self, original: object, content: Dataset | Problem) -> str:
        if id(original) not in self.held:
            name = f"fitwright-{uuid.uuid4().hex}"
            self.held[id(original)] = name, original  # Kept alive, so that its id stays its own.
            self.client.run_on_scheduler(_remove_when_gone, self.client.id, name, wait=False)
            self.client.register_plugin(_Holder(content), name)
        return self.held[id(original)][0]


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except (distributed.KilledWorker, futures.CancelledError, OSError) as error:
        raise TrainingError(
            f"The cluster could not finish a job ({error!s:.200}). "
            "The same command goes on from here."
        ) from None


def _require_workers(client: distributed.Client, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise InputError(f"The scheduler at {address} has no worker. Start one.") from None
    ours = version("fitwright")
    for worker, theirs in client.run(version, "fitwright", on_error="return").items():
        if theirs != ours:
            raise InputError(f"The worker {worker} does not have fitwright {ours}. Install it.")


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    if not address.strip():  # Dask would take no address as a wish for a cluster of its own.
        raise InputError("--cluster takes a scheduler's address, such as tcp://127.0.0.1:8786.")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    cluster = Cluster(client)
    with closing(client):
        _require_workers(client, address)
        try:
            yield cluster
        finally:
            # At once, so that the rows are gone when the command returns.
            for name, _ in cluster.held.values():
                with suppress(Exception):
                    client.unregister_worker_plugin(name)
