"""A command replaces an existing file only if the same command could have written it."""

from collections.abc import Sequence
from pathlib import Path

from fitwright.errors import InputError
from fitwright.io.write import has_columns
from fitwright.model.predictor import Predictor
from fitwright.phrases import listed
from fitwright.workflow import folder

_RUN_FILES = {
    *(folder.IDENTITY, folder.LOCK, folder.SUMMARY, folder.EVIDENCE),
    *(folder.RECIPE, folder.REPORT, folder.TRIALS),
}


def require_place_for_predictions(
    out: Path, data: Path, predictor: Predictor, columns: Sequence[str]
) -> None:
    """`columns` are those about to be written."""
    _refuse_run_file(out)
    if not _has_content(out):
        return
    if out.samefile(data):
        raise InputError(f"--out {out} would overwrite the data. Choose another name.")
    if not has_columns(out, columns):
        raise _not_ours(out, f"the columns that this command writes ({listed(columns)})")
    trained_on = {column.name for column in predictor.schema.columns} | {*predictor.target.names}
    if set(columns) == trained_on:
        raise InputError(
            f"{out} has the columns of the training data. Choose another name, or delete it."
        )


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


def _is_onnx(path: Path) -> bool:
    import onnx
    from google.protobuf.message import DecodeError

    if path.stat().st_size > onnx.checker.MAXIMUM_PROTOBUF:
        return False
    try:
        return onnx.load_model_from_string(path.read_bytes()).HasField("graph")
    except (DecodeError, OSError):
        return False
