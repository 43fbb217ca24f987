"""What a user asks for, from the command line or from Python, in one form."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import Any

import polars as pl

from fitwright.data.dataset import Prepared
from fitwright.data.frames import as_frame
from fitwright.data.read import read_table
from fitwright.errors import InputError
from fitwright.recipe.keys import given
from fitwright.recipe.options import Recipe
from fitwright.report.progress import Progress
from fitwright.report.summary import Json
from fitwright.training.executors import Executor, local_executor, usable_workers
from fitwright.training.problem import Problem
from fitwright.workflow.clock import seconds_of
from fitwright.workflow.setup import Custom, set_up


@dataclass(frozen=True)
class Request:
    data: Any  # A path, a frame or an array.
    recipe: Recipe
    test: Any = None
    out: Path | None = None
    time: str | float | None = None
    workers: int | None = None
    cluster: str | None = None
    custom: Custom = field(default_factory=Custom)
    progress: Progress = field(default_factory=Progress)
    began: float = field(default_factory=monotonic)

    def __post_init__(self) -> None:
        """These are refused before a large file is read."""
        seconds_of(self.time)
        usable_workers(self.workers)

    @property
    def name(self) -> str:
        return Path(self.data).name if isinstance(self.data, str | PathLike) else "data"

    @property
    def deadline(self) -> float:
        return self.began + seconds_of(self.time)

    @cached_property
    def _frames(self) -> list[pl.DataFrame]:
        sources = [self.data] if self.test is None else [self.data, self.test]
        return [
            read_table(Path(it), self.recipe.data)
            if isinstance(it, str | PathLike)
            else as_frame(it)
            for it in sources
        ]

    def set_up(self, *, seal: bool, fits: int = 1) -> tuple[Problem, Prepared]:
        """`fits` is how many models share the time limit."""
        if self.test is not None and not seal:
            raise InputError("Only `run` opens a test set. Score this model with `evaluate`.")
        frame, test_frame = [*self._frames, None][:2]
        del self.__dict__["_frames"]  # The parsed arrays take its place in memory.
        assert frame is not None
        seconds = seconds_of(self.time) / fits
        return set_up(
            frame, self.recipe, self.custom, seal=seal, test_frame=test_frame, seconds=seconds
        )

    def identity(self, command: str) -> Json:
        """All that decides the result. Equal identities are the same run."""
        return {
            "command": command,
            "data": [_digest(frame) for frame in self._frames],
            "settings": given(self.recipe),
            "time limit": self.time and seconds_of(self.time),
            "version of fitwright": version("fitwright"),
            # Code cannot be compared with its earlier self, so it is never taken to be the same.
            "code of your own": None if self.custom == Custom() else uuid.uuid4().hex,
        }

    @contextmanager
    def executor(self) -> Iterator[Executor]:
        if self.cluster is None:
            yield local_executor(self.workers)
            return
        from fitwright.training.cluster import connect

        with connect(self.cluster) as cluster:
            yield cluster


def _digest(frame: pl.DataFrame) -> str:
    digest = hashlib.sha256(repr(frame.columns).encode())
    hashable = [name for name, dtype in frame.schema.items() if dtype != pl.Object]
    digest.update(frame[hashable].hash_rows(seed=0).to_numpy().tobytes())
    return digest.hexdigest()[:16]
