"""The same jobs on a Dask cluster."""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from fitwright.errors import InputError, TrainingError
from fitwright.training.executors import Listener, Task, share_of_time
from fitwright.training.jobs import State
from fitwright.training.problem import Problem
from fitwright.training.trainer import Trainer

try:
    import distributed
except ImportError:
    raise InputError("--cluster needs Dask. Install fitwright with its `cluster` extra.") from None

CONNECT_SECONDS, WORKER_SECONDS = 10, 30


class _Holder(distributed.WorkerPlugin):
    """Gives the data once to every worker, also to one that joins or restarts later."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


def _run_job(holder: str, task: Task, seconds: float) -> State:
    problem = distributed.get_worker().plugins[holder].problem
    trainer = Trainer(problem, *task, deadline=time.monotonic() + seconds)
    while not trainer.ending:
        trainer.advance()
    return trainer.state()


@dataclass
class Cluster:
    client: Any
    holders: dict[Problem, str]

    @property
    def workers(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def run(
        self, problem: Problem, tasks: Sequence[Task], deadline: float, listener: Listener
    ) -> None:
        if problem not in self.holders:
            self.holders[problem] = f"fitwright-{uuid.uuid4().hex}"
            # A copy leaves behind the encoders that were cached here.
            self.client.register_plugin(_Holder(replace(problem)), self.holders[problem])
        seconds = share_of_time(deadline, len(tasks), self.workers) - time.monotonic()
        jobs = {
            self.client.submit(_run_job, self.holders[problem], task, seconds, pure=False): task.job
            for task in tasks
        }
        try:
            for future in distributed.as_completed(jobs):
                listener.on_end(jobs[future], future.result())
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise TrainingError(
                f"The cluster could not finish a job ({error!s:.200}). "
                "The same command goes on from here."
            ) from None


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    if not address.strip():  # Dask would take no address as a wish for a cluster of its own.
        raise InputError("--cluster takes a scheduler's address, such as tcp://127.0.0.1:8786.")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    cluster = Cluster(client, {})
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no worker. Start one.") from None
        try:
            yield cluster
        finally:
            for holder in cluster.holders.values():
                with suppress(OSError):
                    client.unregister_worker_plugin(holder)
