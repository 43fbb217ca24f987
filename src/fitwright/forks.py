"""JAX and polars keep pools of threads. A forked child inherits the pools without the threads,
and would wait on them for ever."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

_THREADS = Path("/proc/self/task")  # On Linux, the one system where forking is usual.
_JAX_THREAD, _POLARS_THREAD = r"tf_.*", r"polars-\d+"


def refuse_broken_fork() -> None:
    if _lost_threads:
        raise RuntimeError(
            "This process was forked after JAX or polars had started, so fitwright would hang in "
            'it. Start workers with multiprocessing.get_context("spawn"), or use joblib. In a '
            "server, load the model in each worker, after the fork."
        )


def _thread_names() -> list[str]:
    names = []
    for path in _THREADS.glob("*/comm"):
        with suppress(OSError):  # The thread has just ended.
            names.append(path.read_text(errors="replace").strip())
    return names


def _has_thread(pattern: str) -> bool:
    return any(re.fullmatch(pattern, name) for name in _thread_names())


def _jax_has_started() -> bool:
    """JAX's public functions all start it, and its own test takes a lock that may be held."""
    return bool(getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None))


def _lost_before_import() -> bool:
    """For a worker that imports fitwright only after the fork, when no hook could see it."""
    multiprocessing = sys.modules.get("multiprocessing")
    if not (multiprocessing and multiprocessing.parent_process() and _THREADS.exists()):
        return False
    if multiprocessing.get_start_method(allow_none=True) not in ("fork", "forkserver"):
        return False
    if _jax_has_started() and not _has_thread(_JAX_THREAD):
        return True
    if "polars" not in sys.modules or _has_thread(_POLARS_THREAD):
        return False
    before = set(_THREADS.iterdir())
    sys.modules["polars"].thread_pool_size()  # Starts the pool, unless one was inherited.
    return set(_THREADS.iterdir()) <= before


def _before_fork() -> None:
    global _started_at_fork
    _started_at_fork = _jax_has_started() or (
        "polars" in sys.modules and _has_thread(_POLARS_THREAD)
    )


def _in_child() -> None:
    global _lost_threads
    _lost_threads = _lost_threads or _started_at_fork


_started_at_fork = False
_lost_threads = _lost_before_import()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
