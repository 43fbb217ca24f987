"""What only a process of its own can show."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from short_runs import NEW_ROWS, RATES, as_options, journal, python, short

import fitwright

RUN_AND_LIST_MODULES = """
import contextlib, sys
from fitwright.cli import main
with contextlib.suppress(SystemExit), contextlib.redirect_stdout(sys.stderr):
    assert main() == 0
print(*sys.modules)
"""


def test_help_imports_nothing_heavy():
    for words in (["--help"], ["run", "--help"], ["--version"]):
        modules = set(python(RUN_AND_LIST_MODULES, *words).split())
        assert "fitwright.cli" in modules
        assert not modules & {"jax", "numpy", "polars", "pydantic"}


def test_predict_imports_nothing_that_trains(cli):
    cli("train", "data.csv", "--target", "y", "--out", "run", *as_options(short()))
    modules = set(python(RUN_AND_LIST_MODULES, "predict", "run", "data.csv").split())
    assert "jax" in modules
    assert not modules & {"optax", "sklearn", "optuna", "distributed"}


def test_importing_the_package_changes_no_jax_setting():
    code = """
import os, jax
def settings():
    variables = {k: v for k, v in os.environ.items() if k.startswith(("JAX", "XLA", "PJRT"))}
    return dict(jax.config.values), variables
before = settings()
from fitwright import *
import fitwright.cli.commands
print(before == settings())
"""
    assert python(code).strip() == "True"


def test_workers_times_threads_fits_a_quota_of_2_on_96_cores():
    code = """
import os
os.cpu_count = lambda: 96
os.sched_getaffinity = lambda pid: range(96)
os.environ.pop("OMP_NUM_THREADS", None)
os.environ["LOKY_MAX_CPU_COUNT"] = "2"  # joblib takes this as it takes a cgroup's quota.
from fitwright.cli import process
process.prepare()
import polars, threadpoolctl
from fitwright.learners.network.executors import local_executor
blas = max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
xla = int(os.environ["PJRT_NPROC"])
print([local_executor(None).workers, blas, polars.thread_pool_size(), xla])
"""
    assert json.loads(python(code)) == [2, 1, 2, 2]


COMPILE = """
import sys
from fitwright.cli import process
process.prepare()
import jax
jax.jit(lambda x: x * float(sys.argv[1]))(1.0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the cache folder cannot be moved.")
def test_the_cache_stores_again_after_a_kill_left_half_an_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = tmp_path / "fitwright/compiled"
    python(COMPILE, 2)
    (whole,) = folder.glob("*-cache")
    (cut := folder / "jit_cut-cache").write_bytes(whole.read_bytes()[:10])
    python(COMPILE, 3)
    assert len(list(folder.glob("*-cache"))) == len(list(folder.glob("*-atime"))) == 2
    assert whole.exists() and not cut.exists()


def test_a_cache_of_the_users_own_is_not_trimmed(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    (tmp_path / "jit_theirs-cache").write_bytes(b"With no limit on its size, JAX writes no atime.")
    python(COMPILE, 2)
    assert len(list(tmp_path.glob("*-cache"))) == 2


def test_after_ctrl_c_and_kill_9_the_same_command_ends_as_the_unbroken_run(cli, tmp_path):
    recipe = short(search__space=RATES, search__method="bayes", search__trials=30)
    words = ["tune", "data.csv", "--target", "y", *as_options(recipe), "--out"]
    trials, kept = tmp_path / "broken/trials.jsonl", ""
    for stop, lines, status in [(signal.SIGINT, 4, 130), (signal.SIGKILL, 14, -signal.SIGKILL)]:
        command = [sys.executable, "-m", "fitwright", *words, "broken"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            while not trials.exists() or trials.read_text().count("\n") < lines:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.005)
            assert psutil.Process(process.pid).net_connections("inet") == []  # Nothing listens.
            os.kill(process.pid, stop)
            assert "Traceback" not in process.stderr.read()
        assert process.returncode == status
        assert trials.read_text().startswith(kept)
        kept = trials.read_text()

    assert cli(*words, "broken").status == cli(*words, "unbroken").status == 0
    assert trials.read_text().startswith(kept)
    assert journal(tmp_path / "broken") == journal(tmp_path / "unbroken")
    broken, unbroken = (fitwright.load(it).predict_proba(NEW_ROWS) for it in ("broken", "unbroken"))
    np.testing.assert_array_equal(broken, unbroken)
