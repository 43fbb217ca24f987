"""Running a measurement in a process of its own."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

SPAWN = multiprocessing.get_context("spawn")


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, SPAWN) as pool:
        return pool.submit(function, *arguments).result()


def side_by_side(function, core_sets):
    """`function(cores, barrier)` in a process for each set of cores."""
    with SPAWN.Manager() as manager, ProcessPoolExecutor(len(core_sets), SPAWN) as pool:
        barrier = manager.Barrier(len(core_sets))
        runs = [pool.submit(function, cores, barrier) for cores in core_sets]
        return [run.result() for run in runs]


def attempt(*arguments, **options):
    """A command's status, output, messages, seconds, and what it used."""
    command, began = [sys.executable, "-m", "fitwright", *map(str, arguments)], time.perf_counter()
    with tempfile.TemporaryFile("w+") as messages:
        streams = {"stdout": subprocess.PIPE, "stderr": messages, "text": True}
        with subprocess.Popen(command, **streams, **options) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds, _ = time.perf_counter() - began, messages.seek(0)
        return os.waitstatus_to_exitcode(status), output, messages.read(), seconds, usage


def run_fitwright(*arguments, cache, cwd=None):
    """The command's output, seconds and peak GB. `cache` is where it keeps compiled programs."""
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    status, output, messages, seconds, usage = attempt(*arguments, cwd=cwd, env=environment)
    if status:
        raise RuntimeError(f"{arguments} failed:\n{messages}")
    return output, seconds, usage.ru_maxrss / 1e6
