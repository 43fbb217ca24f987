"""The run folder: its name, whose it is, and the files in it."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from fitwright.errors import InputError
from fitwright.io.files import write_text
from fitwright.record import Json
from fitwright.report.summary import FORMAT

RUNS = Path("runs")
VERSION = "version of fitwright"  # A key of a run's identity.
IDENTITY, LOCK = "run.json", ".lock"
SUMMARY, EVIDENCE, RECIPE = "summary.json", "evidence.json", "recipe.yaml"
REPORT, TRIALS, CHECKPOINTS, TENSORBOARD = (
    "report.html",
    "trials.jsonl",
    "checkpoints",
    "tensorboard",
)


def default_folder(data_name: str, identity: Json) -> Path:
    """Named after the data and the settings, so that a second experiment gets its own."""
    stem = re.sub(r"[^\w-]+", "_", data_name.lstrip(".").split(".")[0])[:40] or "data"
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    return RUNS / f"{stem}-{identity['command']}-{digest[:8]}"


def is_finished(folder: Path, identity: Json) -> bool:
    """Whether this very run has ended here. A folder that holds anything else is refused."""
    if not folder.exists():
        return False
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a new or empty folder.")
    if not (folder / IDENTITY).exists():
        if any(not path.name.startswith(".") for path in folder.iterdir()):
            raise InputError(
                f"{folder} already holds other files. Give --out a new or empty folder."
            )
        return False
    theirs = read_json(folder, IDENTITY)
    if (made_by := theirs.get(VERSION)) != identity[VERSION]:
        raise InputError(
            f"{folder} holds a run of fitwright {made_by}, and nothing was changed. If it "
            "finished, `predict` and `report` still open it. To train again, give another --out."
        )
    if differing := [key for key, value in identity.items() if theirs.get(key) != value]:
        raise InputError(
            f"{folder} holds another run (not the same {' and '.join(differing)}), and nothing was "
            "changed. Give another --out, or delete that folder."
        )
    return (folder / SUMMARY).exists()


@contextmanager
def claimed(folder: Path, identity: Json) -> Iterator[None]:
    """Hold the folder for this process. The system lets go of the lock even after `kill -9`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another fitwright is running in {folder}. Give another --out.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    with lock:
        is_finished(folder, identity)  # Another run may have taken it since the first look.
        for leftover in folder.glob(".[0-9]*.part.*"):
            leftover.unlink()
        write_text(folder / IDENTITY, json.dumps({"format": FORMAT, **identity}, indent=2))
        yield


def read_json(folder: Path, name: str) -> Json:
    path = folder / name
    try:
        content = json.loads(path.read_bytes())
        newer = content["format"] > FORMAT
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is not a finished run: it has no {name}.") from None
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(f"{path} is damaged, or was not written by fitwright.") from None
    if newer:
        raise InputError(
            f"{folder} has format {content['format']}, newer than the {FORMAT} that this "
            "fitwright reads. Upgrade fitwright."
        )
    return content


def looks(folder: Path, test_digest: str) -> int:
    """How many runs have opened these test rows: this one, and those in folders beside it."""

    def opened(other: Path) -> Any:
        try:
            return read_json(other, SUMMARY).get("test", {}).get("digest")
        except InputError:
            return None

    beside = (path.parent for path in folder.resolve().parent.glob(f"*/{SUMMARY}"))
    return 1 + sum(opened(other) == test_digest for other in beside if other != folder.resolve())
