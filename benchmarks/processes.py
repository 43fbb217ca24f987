"""Running a measurement in a process of its own."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

SPAWN = multiprocessing.get_context("spawn")


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, SPAWN) as pool:
        return pool.submit(function, *arguments).result()


def run_fitwright(*arguments, cache):
    """The command's output, seconds and peak GB. `cache` is where it keeps compiled programs."""
    command = [sys.executable, "-m", "fitwright", *map(str, arguments)]
    environment, began = os.environ | {"XDG_CACHE_HOME": str(cache)}, time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return output, time.perf_counter() - began, usage.ru_maxrss / 1e6
