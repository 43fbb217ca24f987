"""A command replaces an existing file only if that is of the kind that the command writes."""

import re
from pathlib import Path

import polars as pl

from fitwright.errors import InputError
from fitwright.io.write import first_row
from fitwright.model.predictor import Predictor
from fitwright.workflow import folder

_RUN_FILES = {
    *(folder.IDENTITY, folder.LOCK, folder.SUMMARY, folder.EVIDENCE),
    *(folder.RECIPE, folder.REPORT, folder.TRIALS),
}
_RESULT = re.compile(r"(prediction|low|high)(_.*)?|[pq]_.*", re.DOTALL)


def require_place_for_predictions(out: Path, data: Path, predictor: Predictor) -> None:
    _refuse_run_file(out)
    if not _has_content(out):
        return
    if data.exists() and out.samefile(data):
        raise InputError(f"--out {out} would overwrite the data. Choose another name.")
    row = first_row(out)
    if row is None or not _ends_with_results(row) or _is_training_table(row.columns, predictor):
        raise _not_ours(out, "earlier predictions")


def require_place_for_onnx(out: Path) -> None:
    _refuse_run_file(out)
    if _has_content(out) and not _is_onnx(out):
        raise _not_ours(out, "an ONNX model")


def _refuse_run_file(out: Path) -> None:
    """By name, since a run's file may be empty, or not written yet."""
    if out.name in _RUN_FILES and (out.parent / folder.IDENTITY).exists():
        raise InputError(f"{out} belongs to the run in that folder. Choose another name.")


def _has_content(path: Path) -> bool:
    """A device, a pipe or an empty file, as `mktemp` makes, has nothing to lose."""
    return path.is_file() and path.stat().st_size > 0


def _not_ours(out: Path, kind: str) -> InputError:
    return InputError(f"{out} exists and does not hold {kind}. Choose another name, or delete it.")


def _ends_with_results(row: pl.DataFrame) -> bool:
    """Any model's results will do. A column that someone has added after them is their work."""
    results = []
    for name in reversed(row.columns):
        if not _RESULT.fullmatch(name):
            break
        results.append(name)
    predictions = [name for name in results if name.startswith("prediction")]
    if "prediction" not in predictions:
        return len(predictions) > 1  # One for each of several targets.
    if any(name.startswith("p_") for name in results):
        return True
    cells = row["prediction"]  # With no probabilities beside it, it is a number.
    return cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()


def _is_training_table(names: list[str], predictor: Predictor) -> bool:
    """Its own last columns may be called as results are, as when one model feeds another."""
    trained_on = {column.name for column in predictor.schema.columns}
    return set(names) == trained_on | set(predictor.target.names)


def _is_onnx(path: Path) -> bool:
    import onnx
    from google.protobuf.message import DecodeError

    if path.stat().st_size > onnx.checker.MAXIMUM_PROTOBUF:
        return False
    try:
        return onnx.load_model_from_string(path.read_bytes()).HasField("graph")
    except (DecodeError, OSError):
        return False
