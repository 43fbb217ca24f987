"""What a job costs more through Dask, and that a search is the same when a worker is killed.

python benchmarks/cluster.py

A scheduler and two worker processes run on loopback, beside two local threads.
"""

import logging
import os
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil
from distributed import Client, LocalCluster
from sklearn.datasets import load_breast_cancer

import fitwright
from fitwright.io.frames import as_frame
from fitwright.learners.network.cluster import connect
from fitwright.learners.network.executors import Threads
from fitwright.learners.network.jobs import Job
from fitwright.learners.network.runner import Runner
from fitwright.modalities.opening import Opened
from fitwright.recipe.keys import build
from fitwright.workflow.setup import Custom, set_up

ROWS = load_breast_cancer(as_frame=True).frame
SEARCH = {
    "search.method": "hyperband",
    "search.max_epochs": 9,
    "search.space": {"train.lr": {"log": [0.002, 0.05]}},
}


def processor_seconds():
    """Of this process, which holds the scheduler, and of the workers."""
    ours = psutil.Process()
    return sum(sum(it.cpu_times()[:2]) for it in [ours, *ours.children(recursive=True)])


def milliseconds_a_job(executor, epochs, jobs):
    """Of processor time, for the default network. The first of four rounds compiles."""
    recipe = build({"data.target": "target", "train.epochs": epochs})
    problem = set_up(Opened(as_frame(ROWS)), recipe, Custom(), seal=False)[0]
    recipes = [problem.resolve(recipe, {"train.draw": draw}) for draw in range(jobs)]
    rounds = []
    for _ in range(4):
        began = processor_seconds()
        Runner(problem, executor).run([Job(it, 0) for it in recipes])
        rounds.append(processor_seconds() - began)
    return 1000 * np.median(rounds[1:]) / jobs


def kill_midway(pid, journal):
    while not journal.exists() or journal.read_text().count("\n") < 6:
        time.sleep(0.01)
    os.kill(pid, signal.SIGKILL)


def main():
    loopback = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            silence_logs=logging.CRITICAL,
            **loopback,
        ) as dask,
        tempfile.TemporaryDirectory() as scratch,
    ):
        with connect(address := dask.scheduler_address) as cluster:
            for epochs, jobs in [(1, 30), (24, 6)]:
                here, there = (milliseconds_a_job(it, epochs, jobs) for it in (Threads(2), cluster))
                print(f"{epochs} epochs: {here:.0f} ms a job in threads, {there:.0f} through Dask")

        with Client(address) as client:
            victim = min(client.run(os.getpid).values())
        journal = Path(scratch, "remote/trials.jsonl")
        killer = threading.Thread(target=kill_midway, args=(victim, journal), daemon=True)
        killer.start()
        local, remote = (
            fitwright.tune(
                ROWS, "target", recipe=SEARCH, out=Path(scratch, name), cluster=it, progress=False
            ).predict_proba(ROWS)
            for name, it in [("local", None), ("remote", address)]
        )
    same = np.array_equal(local, remote) and not killer.is_alive()
    print(f"With a worker killed midway, the predictions equal the local ones: {same}")
    return int(not same)


if __name__ == "__main__":
    sys.exit(main())
