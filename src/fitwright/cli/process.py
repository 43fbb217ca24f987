"""Process-wide settings for the command line, made before JAX or polars is imported."""

import atexit
import gc
import os
import stat
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import platformdirs

CACHE_BYTES = 300_000_000
_HEAVY_IMPORTS = {
    **dict.fromkeys(["run", "train", "tune", "check"], "fitwright.workflow.pipeline"),
    **dict.fromkeys(["predict", "evaluate", "export"], "fitwright.model.predictor"),
    "cv": "fitwright.workflow.cross_validation",
}


def prepare(command: str = "") -> None:
    _fit_threads_to_quota()
    _cache_compiled_programs()
    if module := _HEAVY_IMPORTS.get(command):
        # Garbage collection would spend a second on the modules' objects, here and at exit.
        gc.disable()
        import_module(module)
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)


def _fit_threads_to_quota() -> None:
    """XLA and polars size their pools by the host's cores, which a container may not use."""
    # Workers fill the cores, so each gets one BLAS thread. NumPy reads this as it is imported.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    if (os.cpu_count() or 1) <= 2:
        return
    import joblib

    for name in ("PJRT_NPROC", "POLARS_MAX_THREADS"):
        os.environ.setdefault(name, str(joblib.cpu_count()))


def _cache_compiled_programs() -> None:
    """The cache holds machine code, so it is used only if nobody else can write to it."""
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:  # The user's own cache is not ours to trim.
        return
    folder = platformdirs.user_cache_path("fitwright") / "compiled"
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
        if os.name == "posix" and (
            status.st_uid != os.getuid() or status.st_mode & ~stat.S_IRWXU & 0o777
        ):
            return
        _remove_unfinished_entries(folder)
        # An entry that cannot be read or stored is simply compiled again.
        warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(CACHE_BYTES))


def _remove_unfinished_entries(folder: Path) -> None:
    """JAX writes KEY-cache, then KEY-atime. After a kill between the two it stores nothing more."""
    names = {path.name for path in folder.iterdir()}
    for name in names:
        if name.endswith("-cache") and f"{name.removesuffix('-cache')}-atime" not in names:
            (folder / name).unlink(missing_ok=True)
