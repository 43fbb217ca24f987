"""Timing a call, and running a measurement or a command in a process of its own."""

import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

SPAWN = multiprocessing.get_context("spawn")


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def seconds_of(function, *arguments, clock=time.perf_counter):
    began = clock()
    with warnings.catch_warnings(action="ignore"):
        function(*arguments)
    return clock() - began


def peak_gigabytes(usage=None):
    """Of this process so far, unless another's `usage` is given."""
    return (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss * 1024e-9


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, SPAWN) as pool:
        return pool.submit(function, *arguments).result()


def side_by_side(function, core_sets):
    """`function(cores, barrier)` in a process for each set of cores."""
    with SPAWN.Manager() as manager, ProcessPoolExecutor(len(core_sets), SPAWN) as pool:
        barrier = manager.Barrier(len(core_sets))
        runs = [pool.submit(function, cores, barrier) for cores in core_sets]
        return [run.result() for run in runs]


class Finished(NamedTuple):
    status: int
    output: str
    messages: str
    seconds: float
    processor_seconds: float
    gigabytes: float  # At its peak.

    @property
    def json(self):
        return json.loads(self.output)


def attempt(*arguments, module="fitwright", **options):
    """`python -m module arguments`. The options are `Popen`'s."""
    command, began = [sys.executable, "-m", module, *map(str, arguments)], time.perf_counter()
    with tempfile.TemporaryFile("w+") as messages:
        streams = {"stdout": subprocess.PIPE, "stderr": messages, "text": True}
        with subprocess.Popen(command, **streams, **options) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        messages.seek(0)
        used = usage.ru_utime + usage.ru_stime, peak_gigabytes(usage)
        return Finished(os.waitstatus_to_exitcode(status), output, messages.read(), seconds, *used)


def run_fitwright(*arguments, cache, **options):
    """A command that must succeed. `cache` is where it keeps compiled programs."""
    done = attempt(*arguments, env=os.environ | {"XDG_CACHE_HOME": str(cache)}, **options)
    if done.status:
        raise RuntimeError(f"{arguments} failed:\n{done.messages}")
    return done


def cold_run(*arguments, out=None, **options):
    """A command that fills a run folder, with nothing compiled. Its summary is `.json`."""
    with scratch_folder() as scratch:
        folder = out or scratch / "run"
        return run_fitwright(*arguments, "--out", folder, "--json", cache=scratch, **options)
