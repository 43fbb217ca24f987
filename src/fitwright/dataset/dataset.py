"""Labelled rows, and test rows that stay sealed until step 9."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Generic, Self, cast

import numpy as np
import polars as pl
from typing_extensions import TypeVar

from fitwright.columns.inputs import Inputs, TableInputs
from fitwright.columns.schema import Schema
from fitwright.dataset.target import Target
from fitwright.findings import Finding
from fitwright.io.hashes import row_hashes

AnyInputs = TypeVar("AnyInputs", bound=Inputs, default=Inputs, covariant=True)


@dataclass(frozen=True)
class Dataset(Generic[AnyInputs]):
    schema: Schema
    target: Target
    inputs: AnyInputs
    y: np.ndarray  # As `Target.values` gives it, with no blanks. Only new rows may be UNKNOWN.
    weights: np.ndarray | None  # Above zero.
    groups: np.ndarray | None  # Rows that share a number stay on one side of every split.
    times: np.ndarray | None  # Set when splits go forward in time.
    given_folds: np.ndarray | None
    rows: np.ndarray  # Row numbers in the source, from 0.
    target_time: np.ndarray | None = None  # The time that a forecast made at `times` is for.
    ends: np.ndarray | None = None  # For a window that starts at `times`, its last step's time.
    findings: tuple[Finding, ...] = ()  # What `labelled` left out or could not match.
    # Hashed cells of columns that no model sees, since one may still name a row's subject.
    unused: dict[str, np.ndarray] = field(default_factory=dict)

    def take(self, rows: np.ndarray) -> Self:
        arrays = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        unused = {name: cells[rows] for name, cells in self.unused.items()}
        return replace(self, inputs=self.inputs.take(rows), unused=unused, **arrays)

    def with_table(self, table: TableInputs) -> "Dataset[TableInputs]":
        return replace(cast("Dataset[TableInputs]", self), inputs=table)

    def as_table(self) -> "Dataset[TableInputs]":
        return self.with_table(self.inputs.as_table())

    @property
    def independent(self) -> int:
        """How many groups, or examples that do not overlap, count as separate evidence."""
        if self.groups is not None:
            return len(np.unique(self.groups))
        count = self.inputs.independent_count
        if self.times is not None and self.ends is not None:  # Windows that share steps.
            count = min(count, round(np.ptp(self.times) / max(np.max(self.ends - self.times), 1)))
        return max(1, count)

    def __len__(self) -> int:
        return len(self.y)


@dataclass(frozen=True)
class SealedTest:
    """Test rows, still unparsed."""

    _frame: pl.DataFrame
    _parse: Callable[[pl.DataFrame], Dataset]
    _share: float = 1.0  # The rows that are scored for each row of the frame.

    def open(self) -> Dataset:
        return self._parse(self._frame)

    def thinned(self, thin: Callable[[Dataset], Dataset], share: float) -> "SealedTest":
        """The same test, of which `thin` keeps about this share."""
        return SealedTest(self._frame, lambda frame: thin(self._parse(frame)), share * self._share)

    @property
    def digest(self) -> str:
        """Equal for equal rows in any order."""
        return hashlib.sha256(np.sort(row_hashes(self._frame)).tobytes()).hexdigest()[:16]

    def __len__(self) -> int:
        return round(self._share * self._frame.height)


@dataclass(frozen=True)
class Prepared:
    train: Dataset
    test: SealedTest | None
    findings: list[Finding]
    split: str
    one_network: bool = False  # As in `ProblemShape`.
    seals_the_latest: bool = False  # The test rows are the end of the data in time.
