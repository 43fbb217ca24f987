"""From whatever a user gives, a path or an object, to a table, sequences or images."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from fitwright.columns.schema import Schema
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.io import array_files, image_folders, ts_file
from fitwright.io.frames import as_frame, with_named_index
from fitwright.io.hashes import row_hashes
from fitwright.io.notes import ReadingNotes
from fitwright.io.parquet import holds_parquet
from fitwright.io.read import as_columns, open_table
from fitwright.io.source import naming_damage, open_bytes
from fitwright.modalities.arrays import Collection, axes_of, collect, label_names
from fitwright.modalities.base import Modality
from fitwright.modalities.registry import MODALITIES
from fitwright.modalities.sequence.long_table import from_table
from fitwright.recipe.data import DataOptions

Source = pl.DataFrame | Collection

_START_BYTES = 1 << 16


@dataclass(frozen=True)
class Opened:
    source: Source
    test: Source | None = None  # Where the data brings its own split.
    labels: tuple[str, ...] = ()  # The target, where the data says what that is.
    task: str | None = None  # Likewise.
    index: tuple[str, ...] = ()  # Columns that only number the rows.
    findings: tuple[Finding, ...] = ()  # What was skipped or guessed in reading a table.

    def settled(self, data: DataOptions) -> DataOptions:
        """The options, with what the data itself has settled."""
        task = self.task if self.task and data.task == "auto" else data.task
        update: dict[str, object] = {"target": self.labels or data.target, "task": task}
        if self.index:
            update["kinds"] = dict.fromkeys(self.index, "id") | data.kinds
        return data.model_copy(update=update)

    def modality(self, data: DataOptions) -> type[Modality]:
        if not isinstance(self.source, pl.DataFrame):
            return MODALITIES[self.source.kind]
        return MODALITIES["forecast" if data.horizon else "table"]

    def with_test(self, given: Any, data: DataOptions) -> "Opened":
        """The test data is read as the training data was."""
        like = None
        if not isinstance(self.source, pl.DataFrame):
            like = self.source.schema(np.arange(self.source.frame.height))
        test = open_source(given, self.settled(data), like)
        return replace(self, test=test.newest, findings=self.findings + test.findings)

    @property
    def digests(self) -> list[str]:
        return [_digest(source) for source in (self.source, self.test) if source is not None]

    @property
    def newest(self) -> Source:
        """What a trained model predicts for: the test part, if the data has one."""
        return self.source if self.test is None else self.test


def open_source(given: Any, data: DataOptions, saved: Schema | None = None) -> Opened:
    """`saved` is the schema of the model that the data is for, if there is one already."""
    if isinstance(given, str | PathLike):
        with naming_damage(path := Path(given)):
            opened = _open_path(path, data, saved)
    elif isinstance(given, Mapping):
        opened = _from_arrays(
            array_files.split_by_name(dict(given), "The dict"), data, saved, False
        )
    elif not hasattr(given, "columns") and (axes_of(given) > 2 or _wants_arrays(data, saved)):
        opened = _from_arrays([{"x": given}], data, saved, False)
    else:
        notes = ReadingNotes()
        frame = as_columns(as_frame(with_named_index(given)), data, _trained(saved), notes)
        opened = Opened(frame, findings=tuple(notes.findings))
    if isinstance(opened.source, pl.DataFrame) and data.sequence is not None:
        if data.horizon:
            raise InputError("A forecast names its series with --group, not with --sequence.")
        sequences = from_table(opened.source, opened.settled(data), saved)
        return Opened(sequences, opened.test, findings=opened.findings)
    _require_kind(opened.source, data, saved)
    return opened


def frame_of(source: Source) -> pl.DataFrame:
    """With a row for each thing to predict."""
    return source if isinstance(source, pl.DataFrame) else source.frame


def holds_a_table(path: Path) -> bool:
    """Whether it is a file of rows, which can be streamed."""
    with naming_damage(path):
        return _kind_of_file(path) == "table"


def _wants_arrays(data: DataOptions, saved: Schema | None) -> bool:
    return (saved.spec.kind if saved else data.kind) in ("sequences", "images")


def _kind_of_file(path: Path) -> Literal["table", "images", "npz", "idx", "ts"]:
    if path.is_dir():
        return "table" if holds_parquet(path) else "images"
    if not path.is_file():
        return "table"
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"PK\x03\x04"):
        return "npz" if array_files.is_npz(path) else "table"
    if path.suffix.lower() in image_folders.SUFFIXES:
        return "images"
    with open_bytes(path) as file:
        start = file.read(_START_BYTES)
    return "idx" if array_files.is_idx(start) else "ts" if ts_file.is_ts(path, start) else "table"


def _open_path(path: Path, data: DataOptions, saved: Schema | None) -> Opened:
    match _kind_of_file(path):
        case "images":
            return _open_images(path, data, saved)
        case "npz":
            parts = array_files.split_by_name(array_files.read_npz(path), path)
            return _from_arrays(parts, data, saved, True)
        case "idx":
            return _from_idx([path], data, saved)
        case "ts":
            arrays, task = ts_file.read_ts(path, data.encoding)
            return replace(_from_arrays([arrays], data, saved, False), task=task)
    table = open_table(path, data, _trained(saved))
    return Opened(table.frame, index=tuple(table.saved_index), findings=tuple(table.findings))


def _trained(saved: Schema | None) -> list[str]:
    return [column.name for column in saved.columns] if saved else []


def _from_arrays(
    parts: list[dict[str, Any]], data: DataOptions, saved: Schema | None, may_be_images: bool
) -> Opened:
    # For a model of tables, arrays are read by their shape, so that a refusal can name their kind.
    spec = saved.spec if saved and saved.spec.size else None

    def read(arrays: dict[str, Any], data: DataOptions, may_be_images: bool) -> Source:
        found = collect(arrays, data, spec, may_be_images)
        if isinstance(found, pl.DataFrame):
            return as_columns(found, data, _trained(saved), ReadingNotes())
        return found

    source = read(parts[0], data, may_be_images)
    if not isinstance(source, pl.DataFrame):  # The test part is read as the training part was.
        data = data.model_copy(update={"kind": source.kind})
    test = read(parts[1], data, False) if len(parts) > 1 else None
    if "y" not in parts[0]:
        return Opened(source, test)
    frame = frame_of(source)
    count = next(n for n in range(1, frame.width + 1) if label_names(data, n) == frame.columns[-n:])
    return Opened(source, test, tuple(label_names(data, count)))


def _from_idx(paths: list[Path], data: DataOptions, saved: Schema | None) -> Opened:
    data = data.model_copy(update={"kind": "images"}) if data.kind == "auto" else data
    opened = _from_arrays(list(map(array_files.read_idx, paths)), data, saved, True)
    return replace(opened, task="classification")


def _open_images(path: Path, data: DataOptions, saved: Schema | None) -> Opened:
    from fitwright.modalities.image.folders import read_image_sets

    inside = image_folders.visible(path) if path.is_dir() else []
    idx = [
        it for it in inside if "images" in it.name and it.is_file() and _kind_of_file(it) == "idx"
    ]
    if idx:
        trains = [it for it in idx if "train" in it.name]
        if len(idx) > 1 and (len(idx), len(trains)) != (2, 1):
            raise InputError(f"{path} holds several IDX files of images. Give the path of one.")
        return _from_idx(trains + [it for it in idx if it not in trains], data, saved)
    parts = read_image_sets(path, data, saved)
    names = tuple(label_names(data, 1)) if parts[0].frame.width > 1 else ()
    return Opened(parts[0], parts[1] if len(parts) > 1 else None, names, "classification")


def _require_kind(source: Source, data: DataOptions, saved: Schema | None) -> None:
    is_table = isinstance(source, pl.DataFrame)
    found = "table" if isinstance(source, pl.DataFrame) else source.kind
    wanted = data.kind if saved is None else saved.spec.kind
    if wanted == "forecast" and not data.horizon:
        clock = "" if data.time_column else ", and --time-column"
        raise InputError(f"A forecast needs --horizon, the number of steps ahead{clock}.")
    wanted = "table" if data.horizon or wanted == "forecast" else wanted
    if wanted not in ("auto", found):
        words = {"table": "a table"}
        clash = f"{words.get(wanted, wanted)}, and this is {words.get(found, found)}."
        if saved:
            raise InputError(f"The model reads {clash}")
        if is_table and wanted == "sequences":
            clash += " Name each row's sequence with --sequence."
        raise InputError(f"The options ask for {clash}")
    if not data.horizon and (data.window or data.known_ahead):
        key, fix = "window" if data.window else "known_ahead", "Leave it out"
        if is_table:
            fix += f", or give --horizon{'' if data.time_column else ' and --time-column'} too"
        raise InputError(f"data.{key} has an effect only in a forecast. {fix}.")
    if not is_table and (data.sequence or data.time_column) and not saved:
        raise InputError("--sequence and --time-column name a table's columns, and this has none.")


def _digest(source: Source) -> str:
    frame = frame_of(source)
    digest = hashlib.sha256(repr(frame.columns).encode())
    if not isinstance(source, pl.DataFrame):
        digest.update(source.fingerprints().tobytes())
    digest.update(row_hashes(frame).tobytes())
    return digest.hexdigest()[:16]
