"""What a user asks for, from the command line or from Python, in one form."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from time import monotonic

from fitwright.dataset.dataset import Prepared
from fitwright.errors import InputError
from fitwright.learners.budget import Budget, seconds_of
from fitwright.learners.network.executors import Executor, local_executor, usable_workers
from fitwright.learners.network.problem import Problem
from fitwright.modalities.opening import Opened, open_source
from fitwright.recipe.keys import given
from fitwright.recipe.options import Recipe
from fitwright.record import Json
from fitwright.report.progress import Progress
from fitwright.workflow.folder import VERSION
from fitwright.workflow.setup import Custom, set_up


@dataclass(frozen=True)
class Request:
    data: object  # A path, a frame, an array, or a dict of arrays.
    recipe: Recipe
    test: object = None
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

    def budget(self) -> Budget:
        return Budget(self.began + seconds_of(self.time))

    @cached_property
    def _opened(self) -> Opened:
        opened = open_source(self.data, self.recipe.data)
        return opened if self.test is None else opened.with_test(self.test, self.recipe.data)

    def set_up(self, *, seal: bool, fits: int = 1) -> tuple[Problem, Prepared]:
        """`fits` is how many models share the time limit."""
        if self.test is not None and not seal:
            raise InputError("Only `run` opens a test set. Score this model with `evaluate`.")
        opened, seconds = self._opened, seconds_of(self.time) / fits
        problem, prepared = set_up(
            opened, self.recipe, self.custom, seal=seal, seconds=seconds, nested=fits > 1
        )
        if not prepared.seals_the_latest:  # Or else it is set up again, for the refit.
            del self.__dict__["_opened"]  # The parsed arrays take its place in memory.
        return problem, prepared

    def identity(self, command: str) -> Json:
        """All that decides the result. Equal identities are the same run."""
        return {
            "command": command,
            "data": self._opened.digests,
            "settings": given(self.recipe),
            "time limit": self.time and seconds_of(self.time),
            VERSION: version("fitwright"),
            # Code cannot be compared with its earlier self, so it is never taken to be the same.
            "code of your own": None if self.custom == Custom() else uuid.uuid4().hex,
        }

    @contextmanager
    def executor(self) -> Iterator[Executor]:
        if self.cluster is None:
            yield local_executor(self.workers)
            return
        from fitwright.learners.network.cluster import connect

        with connect(self.cluster) as cluster:
            yield cluster
