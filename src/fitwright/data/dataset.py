"""From a frame to labelled arrays, with the test rows sealed before anything is learnt."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from fitwright.data.frames import row_hashes
from fitwright.data.inputs import Inputs
from fitwright.data.kinds import infer_schema
from fitwright.data.lost_signal import lost_signal
from fitwright.data.names import resolve_columns
from fitwright.data.roles import Roles, read_roles, roles_of_new_rows
from fitwright.data.schema import Schema
from fitwright.data.spelling import infer_spellings
from fitwright.data.split import describe_folds, hold_out, resolve_scheme
from fitwright.data.structure import add_structure
from fitwright.data.target import Target, infer_target
from fitwright.data.usable import (
    fewest_rows,
    reading_findings,
    require_inputs,
    require_rows,
    require_variety,
)
from fitwright.findings import Finding
from fitwright.recipe.data import DataOptions
from fitwright.recipe.validation import ValidationOptions

_MOST_UNUSED = 20


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    target: Target
    inputs: Inputs
    y: np.ndarray  # As `Target.values` gives it, with no blanks. Only new rows may be UNKNOWN.
    weights: np.ndarray | None  # Above zero.
    groups: np.ndarray | None  # Rows that share a number stay on one side of every split.
    times: np.ndarray | None  # Set when splits go forward in time.
    given_folds: np.ndarray | None
    rows: np.ndarray  # Row numbers in the source, from 0.
    due: np.ndarray | None = None  # For a forecast made at `times`, the time that it is for.
    ends: np.ndarray | None = None  # For a window that starts at `times`, its last step's time.
    findings: tuple[Finding, ...] = ()  # What `labelled` left out or could not match.
    # Hashed cells of columns that no model sees, since one may still name a row's subject.
    unused: dict[str, np.ndarray] = field(default_factory=dict)

    def take(self, rows: np.ndarray) -> "Dataset":
        arrays = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        unused = {name: cells[rows] for name, cells in self.unused.items()}
        return replace(self, inputs=self.inputs.take(rows), unused=unused, **arrays)

    @property
    def group_count(self) -> int | None:
        return None if self.groups is None else len(np.unique(self.groups))

    @property
    def independent(self) -> int | None:
        """How many of the inputs' cells count as separate evidence, if not all do."""
        signals, form = self.inputs.signals, self.schema.form
        if signals is None or form is None:
            return self.group_count
        examples = len(np.unique(signals.example))
        if self.times is not None and self.ends is not None:  # Windows that share steps.
            examples = min(
                examples, round(np.ptp(self.times) / max(np.max(self.ends - self.times), 1))
            )
        return self.group_count or max(1, examples // form.positions if form.outlook else examples)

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
    one_network: bool = False  # As in `Shape`.
    seals_the_latest: bool = False  # The test rows are the end of the data in time.


def prepare(
    frame: pl.DataFrame,
    data: DataOptions,
    validation: ValidationOptions,
    implied_task: Literal["classification", "regression"] | None,
    seed: int,
    *,
    seal: bool,
    test_frame: pl.DataFrame | None = None,
) -> Prepared:
    splits_off = seal and test_frame is None
    fewest = fewest_rows(splits_off)
    data = resolve_columns(frame, data)
    require_rows(frame.height, fewest)
    spellings = infer_spellings(frame, data)
    target = infer_target(frame, spellings, data, implied_task)
    roles, findings = read_roles(frame, spellings, target, data)
    require_variety(roles.y, target)
    require_rows(len(roles.y), fewest)
    frame = _rows_of(frame, roles.rows)

    schema = infer_schema(frame, spellings, data)
    inputs = schema.inputs(frame)
    roles, structure = add_structure(roles, schema, inputs, validation)
    resolve_scheme(roles, validation)

    test, usable = None, len(roles.y)
    if splits_off:
        del inputs  # These and the schema have seen the test rows, so only the split may use them.
        split = hold_out(roles, validation.test_share, np.random.default_rng([seed, 0]))
        sealed, sealed_roles = frame[split.valid], roles.take(split.valid)
        frame, roles = frame[split.train], roles.take(split.train)
        require_variety(roles.y, target)
        schema = infer_schema(frame, spellings, data)
        inputs = schema.inputs(frame)
        test = SealedTest(sealed, partial(_assemble, schema, target, sealed_roles))
        structure += _spanning_findings(usable - len(split.train) - len(split.valid), data)
    elif test_frame is not None:
        test = SealedTest(test_frame, partial(labelled, schema=schema, target=target, data=data))
    require_inputs(schema)

    train = Dataset(schema, target, inputs, **vars(roles), unused=_unused_cells(frame, schema))
    predictive = lost_signal(frame, schema, inputs, roles, data)
    findings += reading_findings(schema, target, predictive) + structure
    sentence = _describe_split(train, test, test_frame is not None, data, validation)
    return Prepared(train, test, findings, sentence)


def labelled(frame: pl.DataFrame, schema: Schema, target: Target, data: DataOptions) -> Dataset:
    """New rows under a saved schema."""
    roles, findings = roles_of_new_rows(frame, schema, target, data)
    dataset = _assemble(schema, target, roles, _rows_of(frame, roles.rows))
    if roles.groups is None and roles.times is None:
        # Intervals must not count copies, or neighbours in a series, as independent evidence.
        roles, _ = add_structure(roles, schema, dataset.inputs, ValidationOptions())
    return replace(dataset, groups=roles.groups, times=roles.times, findings=tuple(findings))


def _assemble(schema: Schema, target: Target, roles: Roles, frame: pl.DataFrame) -> Dataset:
    return Dataset(schema, target, schema.inputs(frame), **vars(roles))


def _unused_cells(frame: pl.DataFrame, schema: Schema) -> dict[str, np.ndarray]:
    names = [it.name for it in schema.columns if it.reason in ("dropped", "free text") or it.rare]
    hashable = [name for name in names if frame[name].dtype != pl.Object][:_MOST_UNUSED]
    return {name: frame[name].hash().to_numpy() for name in hashable}


def _rows_of(frame: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    return frame if len(rows) == frame.height else frame[rows]


def _spanning_findings(count: int, data: DataOptions) -> list[Finding]:
    message = (
        f"{count:,} rows are left out so that the test rows are both later than the training rows "
        f"and from other groups of {data.group!r}. Each fold leaves out such rows too."
    )
    fix = "If you will predict the future of these same groups, leave out --group."
    return [Finding("time-order", "warning", message, fix, data.time_column)] if count else []


def _describe_split(
    train: Dataset,
    test: SealedTest | None,
    from_file: bool,
    data: DataOptions,
    validation: ValidationOptions,
) -> str:
    folds = f"{len(train):,} rows are split into {describe_folds(train, validation)}"
    if train.groups is not None:
        together = f"the rows of each {data.group!r}" if data.group else "repeated records"
        folds += f", with {together} kept together"
    if test is None:
        return f"All {folds}."
    if from_file:
        return f"The test file is sealed, and all {folds}."
    latest = f"{len(test):,} random" if train.times is None else f"The latest {len(test):,}"
    return f"{latest} rows are sealed for the test, and the other {folds}."
