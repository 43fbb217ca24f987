"""Whether a run that was killed, or that lost a worker, ends as the unbroken one does."""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from math import inf

import numpy as np
import psutil
from sklearn.datasets import load_breast_cancer, load_wine

import fitwright
from benchmarks.shared.command import measurement, option
from benchmarks.shared.problems import problem_of
from benchmarks.shared.processes import scratch_folder, seconds_of
from fitwright.learners.network.executors import Threads
from fitwright.learners.network.jobs import Job
from fitwright.learners.network.runner import Runner

RECIPE = {
    "data": {"target": "target"},
    "model": {"layers": [16]},
    "train": {"batch_size": 32, "epochs": 9},
    "validation": {"folds": 3},
    "search": {"method": "hyperband"},
}
# A checkpoint after every epoch, not every 20 s, so that these short jobs resume midway too.
COMMAND = """
import sys
from fitwright.cli import main, process
process.prepare("run")
from fitwright.learners.network import runner
runner.CHECKPOINT_SECONDS = 0
sys.exit(main())
"""
SEARCH = {
    "search.method": "hyperband",
    "search.max_epochs": 9,
    "search.space": {"train.lr": {"log": [0.002, 0.05]}},
}


@measurement(option("--kills", type=int, default=20))
def resume(kills):
    """`kill -9` at random moments. Each run is resumed to its end."""
    rng, rows = np.random.default_rng(0), load_wine(as_frame=True).frame
    with scratch_folder() as home:
        rows.to_csv(home / "wine.csv", index=False)
        (home / "recipe.yaml").write_text(json.dumps(RECIPE))
        for name in ("compiling", "unbroken"):
            span = work_until(process := start(home, name), home / name / "run")
            assert process.wait() == 0
        unbroken = fitwright.Run(home / "unbroken/run")
        expected, equal, places, attempt = outcome(unbroken, rows), 0, Counter(), 0
        while places.total() < kills:
            process = start(home, str(attempt := attempt + 1))
            work_until(process, folder := home / f"{attempt}/run", rng.uniform(0, span))
            process.kill()
            process.wait()
            if (folder / "summary.json").exists():
                continue  # Too late to count as a kill.
            kept = lines(folder)
            done = len(kept) == len(expected[1])
            places["after the search" if done else "in the search" if kept else "before it"] += 1
            resumed = fitwright.run(
                home / "wine.csv", recipe=home / "recipe.yaml", out=folder, progress=False
            )
            same = [a == b for a, b in zip(outcome(resumed, rows), expected, strict=True)]
            same.append(lines(folder)[: len(kept)] == kept)
            equal += all(same)
            if not all(same):
                print(f"Kill {attempt}: equal predictions, trials, test, kept lines? {same}")
    print(f"{equal} of {kills} resumed runs equal the unbroken one. Killed: {dict(places)}.")
    return int(equal < kills)


def start(home, name):
    """A run, once it has claimed its folder. Before that, a kill has nothing to break."""
    words = ["run", "wine.csv", "--recipe", "recipe.yaml", "--out", f"{name}/run"]
    process = psutil.Popen(
        [sys.executable, "-c", COMMAND, *words],
        cwd=home,
        env=os.environ | {"XDG_CACHE_HOME": str(home / "cache")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while not (home / name / "run/run.json").exists() and process.poll() is None:
        time.sleep(0.01)
    return process


def work_until(process, folder, seconds=inf):
    """Wait for this much processor time, or the run's end. The clock would follow the load."""
    began, used = sum(process.cpu_times()[:2]), 0
    while used < seconds and not (folder / "summary.json").exists() and process.poll() is None:
        time.sleep(0.005)
        used = sum(process.cpu_times()[:2]) - began
    return used


def lines(folder):
    path = folder / "trials.jsonl"
    return path.read_text().split("\n")[:-1] if path.exists() else []


def outcome(run, rows):
    trials = [json.loads(line) | {"seconds": None} for line in lines(run.folder)]
    return run.predict_proba(rows).tolist(), trials, run.summary["test"]


@measurement(option("--rounds", type=int, default=3, help="of jobs, after one that compiles"))
def cluster(rounds):
    """What a job costs more through Dask, and a search in which a worker is killed.

    A scheduler and two worker processes run on loopback, beside two local threads.
    """
    from distributed import Client, LocalCluster

    from fitwright.learners.network.cluster import connect

    rows = load_breast_cancer(as_frame=True).frame
    loopback = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    workers = {"n_workers": 2, "threads_per_worker": 1, "silence_logs": logging.CRITICAL}
    with LocalCluster(host="127.0.0.1", **workers, **loopback) as dask, scratch_folder() as scratch:
        with connect(address := dask.scheduler_address) as remote:
            for epochs, jobs in [(1, 30), (24, 6)]:
                here, there = (
                    milliseconds_a_job(it, rows, epochs, jobs, rounds)
                    for it in (Threads(2), remote)
                )
                print(f"{epochs} epochs: {here:.0f} ms a job in threads, {there:.0f} through Dask")

        with Client(address) as client:
            victim = min(client.run(os.getpid).values())
        killer = threading.Thread(
            target=kill_midway, args=(victim, scratch / "remote"), daemon=True
        )
        killer.start()
        here, there = (
            fitwright.tune(
                rows, "target", recipe=SEARCH, out=scratch / name, cluster=it, progress=False
            ).predict_proba(rows)
            for name, it in [("local", None), ("remote", address)]
        )
    same = np.array_equal(here, there) and not killer.is_alive()
    print(f"With a worker killed midway, the predictions equal the local ones: {same}")
    return int(not same)


def processor_seconds():
    """Of this process, which holds the scheduler, and of the workers."""
    ours = psutil.Process()
    return sum(sum(it.cpu_times()[:2]) for it in [ours, *ours.children(recursive=True)])


def milliseconds_a_job(executor, rows, epochs, jobs, rounds):
    """Of processor time, for the default network."""
    problem, recipe, _ = problem_of(rows, {"data.target": "target", "train.epochs": epochs})
    recipes = [problem.resolve(recipe, {"train.draw": draw}) for draw in range(jobs)]

    def one_round():
        Runner(problem, executor).run([Job(it, 0) for it in recipes])

    one_round()
    seconds = [seconds_of(one_round, clock=processor_seconds) for _ in range(rounds)]
    return 1000 * np.median(seconds) / jobs


def kill_midway(pid, folder):
    while len(lines(folder)) < 6:
        time.sleep(0.01)
    os.kill(pid, signal.SIGKILL)
