"""The model file: safetensors, with everything that is not an array as JSON in its header."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from fitwright.errors import InputError
from fitwright.io.files import written_aside
from fitwright.learners.arrays import Arrays, prefixed
from fitwright.learners.member import Stored

FORMAT = 3
FILE_NAME = "model.safetensors"
MOST_HEADER_BYTES = 50_000_000  # safetensors refuses 100 MB, which escaping could make of this.


def write_model(stored: Stored, path: Path) -> None:
    tensors = {name: np.asarray(array, order="C") for name, array in stored.arrays.items()}
    text = json.dumps(stored.description)
    if len(text) > MOST_HEADER_BYTES:
        tensors["description"], text = np.frombuffer(text.encode(), np.uint8), ""
    header = {"format_version": str(FORMAT), "fitwright": text, "sha256": _digest(text, tensors)}
    with written_aside(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors, header))


@contextmanager
def opened_model(path: Path) -> Iterator[Stored]:
    """What a file or a run folder holds. An error while it is open is put down to the file."""
    file = path / FILE_NAME if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"There is no model at {file}.")
    try:
        yield _read(file)
    except InputError as error:
        raise InputError(f"Cannot load {file}. {error}") from None
    except (safetensors.SafetensorError, OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{file} is not a fitwright model, or is damaged or cut short ({error!s:.100}). "
            "Models are safetensors files; pickles are never opened."
        ) from None


def _read(path: Path) -> Stored:
    with safetensors.safe_open(path, "numpy") as file:
        header = file.metadata() or {}
        if not {"fitwright", "format_version"} <= header.keys():
            raise InputError("It is a safetensors file, but not a fitwright model.")
        if (version := int(header["format_version"])) > FORMAT:
            raise InputError(
                f"It has format {version}, newer than the {FORMAT} that this fitwright reads. "
                "Upgrade fitwright."
            )
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if header["sha256"] != _digest(header["fitwright"], tensors):
        raise InputError("It is damaged: its contents do not match its checksum.")
    stored = Stored(json.loads(header["fitwright"] or tensors["description"].tobytes()), tensors)
    return stored if version >= 3 else _from_format_2(stored)


def _from_format_2(stored: Stored) -> Stored:
    """Formats 1 and 2 held only networks. The fields that they lack have defaults."""
    learners = {"network": {"networks": stored.description["members"], "share": 1.0}}
    return Stored(stored.description | {"learners": learners}, prefixed(stored.arrays, "network."))


def _digest(text: str, tensors: Arrays) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
