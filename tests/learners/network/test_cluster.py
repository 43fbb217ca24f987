"""A real scheduler and two worker processes, on loopback, started as docs/search.md shows."""

import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
from distributed import Client
from short_runs import NEW_ROWS, RATES, ROWS, as_options, journal, short

import fitwright
from fitwright.learners.network import cluster
from fitwright.selection.search.journal import Journal

RECIPE = short(search__space=RATES, search__method="hyperband", search__max_epochs=9, final="refit")
RECIPE["blend"] = "auto"
RECIPE["model.layers"] = [9]  # So that no unoptimised program of another test is reused.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def quick_compiling():
    """Off here: the workers compile as shipped, and local results must equal theirs exactly."""


@pytest.fixture
def dask(tmp_path):
    """The scheduler's address, and the workers."""
    with ExitStack() as stack:

        def start(name, *words):
            (home := tmp_path / name).mkdir()
            command = [sys.executable, "-m", "dask", *words, *LOOPBACK]
            process = subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        found = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "scheduler", "--port", "0", "--scheduler-file", found)
        while not found.exists() or not found.read_text().endswith("}"):
            assert scheduler.poll() is None
            time.sleep(0.05)
        address = json.loads(found.read_text())["address"]
        yield address, [start(it, "worker", address, "--nthreads=1", "--no-nanny") for it in "ab"]


def tune(out, **options):
    return fitwright.tune(ROWS, "y", recipe=RECIPE, out=out, progress=False, **options)


def kill_after(results, process, monkeypatch):
    """Kill the process while the jobs of a later trial are under way."""
    plain = cluster.Cluster.run

    def run(self, problem, tasks, deadline, listener):
        class Killing:
            def on_end(_, job, state):
                ended.append(job)
                if len(ended) == results:
                    process.kill()
                listener.on_end(job, state)

        plain(self, problem, tasks, deadline, Killing())

    ended = []
    monkeypatch.setattr(cluster.Cluster, "run", run)


def test_losing_a_worker_changes_nothing_and_losing_all_can_be_resumed(dask, tmp_path, monkeypatch):
    address, (first, second) = dask
    local = tune(tmp_path / "local")
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        sent, register = [], Client.register_plugin
        monkeypatch.setattr(
            Client, "register_plugin", lambda *given: sent.append(given[1]) or register(*given)
        )
        kill_after(13, first, monkeypatch)
        remote = tune(tmp_path / "remote", cluster=address)
        assert first.wait(10) == -9
        assert journal(remote.folder) == journal(local.folder)
        np.testing.assert_array_equal(remote.predict_proba(NEW_ROWS), local.predict_proba(NEW_ROWS))
        assert [type(it.content).__name__ for it in sent] == ["Dataset", "Problem"]
        (plugins,) = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
        assert not [name for name in plugins if "fitwright" in name]
        assert not [path for home in "ab" for path in (tmp_path / home).iterdir()]

    kill_after(13, second, monkeypatch)
    monkeypatch.setattr(cluster, "POLL_SECONDS", 0.1)
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.5)
    with pytest.raises(fitwright.TrainingError, match="same command goes on"):
        tune(tmp_path / "stranded", cluster=address)
    assert Journal(tmp_path / "stranded/trials.jsonl").trials
    with pytest.raises(fitwright.InputError, match="has no worker"):
        tune(tmp_path / "stranded", cluster=address)
    resumed = tune(tmp_path / "stranded")
    np.testing.assert_array_equal(resumed.predict_proba(NEW_ROWS), local.predict_proba(NEW_ROWS))


def held(client):
    """How many of our plugins the scheduler has, and how many of our tables each worker has."""

    def tables():
        import gc

        from fitwright.dataset.dataset import Dataset

        gc.collect()
        # Not `get_objects`: holding a tuple that a job is still building makes that job fail.
        return sum(type(it) is Dataset for it in gc.get_referrers(Dataset))

    plugins = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins))
    return [sum("fitwright" in name for name in plugins), *client.run(tables).values()]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_a_killed_run_leaves_no_rows_on_the_cluster_and_another_keeps_its_own(dask, tmp_path):
    address, _ = dask
    ROWS.write_csv(data := tmp_path / "data.csv")
    endless = as_options(short(train__epochs=100_000))
    command = [sys.executable, "-m", "fitwright", "train", data, "--target", "y", *endless]
    with Client(address, set_as_default=False) as client, ExitStack() as stack:

        def start(name):
            words = [*command, "--cluster", address, "--out", tmp_path / name]
            process = stack.enter_context(subprocess.Popen(words, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        client.wait_for_workers(2, timeout=120)
        first, second = start("first"), start("second")
        wait_until(lambda: sum(map(len, client.processing().values())) >= 2)
        wait_until(lambda: held(client) == [4, 2, 2])
        first.send_signal(signal.SIGTERM)
        wait_until(lambda: held(client) == [2, 1, 1])
        assert second.poll() is None
        second.kill()
        wait_until(lambda: held(client) == [0, 0, 0])


def test_an_address_without_a_scheduler_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Held, and not listening.
        for address in (f"tcp://127.0.0.1:{ours.getsockname()[1]}", "nonsense://"):
            with pytest.raises(fitwright.InputError, match="Cannot reach a Dask scheduler"):
                tune(tmp_path / "run", cluster=address)
    assert not (tmp_path / "run").exists()
