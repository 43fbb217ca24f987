"""The model file: safetensors, with everything that is not an array as JSON in its header."""

import hashlib
import json
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy
from pydantic import TypeAdapter

from fitwright.columns.schema import Schema
from fitwright.dataset.drift import Profile
from fitwright.dataset.seen import SeenRows
from fitwright.dataset.target import Target
from fitwright.errors import InputError
from fitwright.evaluation.calibration import Calibration
from fitwright.features.encoder import Encoder, FeatureLayout
from fitwright.io.files import written_aside
from fitwright.learners.network.layers.custom import Factory
from fitwright.learners.network.losses import Head
from fitwright.learners.network.member import Member
from fitwright.learners.network.sizes import require_buildable
from fitwright.learners.network.skeleton import Skeleton
from fitwright.modalities.registry import modality_of
from fitwright.model.predictor import Predictor
from fitwright.recipe.keys import build, in_effect
from fitwright.recipe.options import ModelOptions

FORMAT = 3  # Each format adds fields, whose defaults mean what the earlier ones did.
FILE_NAME = "model.safetensors"

MOST_HEADER_BYTES = 50_000_000  # safetensors refuses 100 MB, which escaping could make of this.
Tensors = dict[str, np.ndarray]


def save(predictor: Predictor, path: Path) -> None:
    encoders = list(dict.fromkeys(member.encoder for member in predictor.members))
    tensors: Tensors = {}
    for index, encoder in enumerate(encoders):
        arrays = vars(encoder) | vars(encoder.layout)
        for name in _array_fields(Encoder) + _array_fields(FeatureLayout):
            tensors[f"encoder.{index}.{name}"] = arrays[name]
    for index, member in enumerate(predictor.members):
        for name, array in zip(member.skeleton.names, member.weights, strict=True):
            tensors[f"member.{index}.{name}"] = array
    if predictor.seen is not None:
        tensors |= {
            "seen.hashes": predictor.seen.hashes,
            "seen.chance": np.array([predictor.seen.chance]),
        }
    tensors = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    description = {
        "schema": predictor.schema.model_dump(mode="json"),
        "target": predictor.target.model_dump(mode="json"),
        "recipe": in_effect(predictor.recipe),
        "threshold": predictor.threshold,
        "profile": predictor.profile.model_dump(mode="json"),
        "members": [
            {
                "encoder": encoders.index(member.encoder),
                "model": member.options.model_dump(mode="json"),
                "custom": any(name.startswith("body.module") for name in member.skeleton.names),
                "head": vars(member.head),
                "calibration": member.calibration._asdict(),
                "share": member.share,
            }
            for member in predictor.members
        ],
    }
    text = json.dumps(description)
    if len(text) > MOST_HEADER_BYTES:
        tensors["description"], text = np.frombuffer(text.encode(), np.uint8), ""
    header = {"format_version": str(FORMAT), "fitwright": text, "sha256": _digest(text, tensors)}
    with written_aside(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors, header))


def load(path: str | PathLike[str], factory: Factory | None = None) -> Predictor:
    """Open a model file or a run folder. `factory` is the one that it was trained with, if any."""
    file = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(f"There is no model at {file}.")
    try:
        return _rebuild(*_read(file), factory)
    except InputError as error:
        raise InputError(f"Cannot load {file}. {error}") from None
    except (safetensors.SafetensorError, OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{file} is not a fitwright model, or is damaged or cut short ({error!s:.100}). "
            "Models are safetensors files; pickles are never opened."
        ) from None


def _read(path: Path) -> tuple[dict[str, Any], Tensors]:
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
    return json.loads(header["fitwright"] or tensors["description"].tobytes()), tensors


def _rebuild(description: dict[str, Any], tensors: Tensors, factory: Factory | None) -> Predictor:
    encoders: dict[int, Encoder] = {}
    members, schema = [], Schema.model_validate(description["schema"])
    modality = modality_of(schema)
    for index, saved in enumerate(description["members"]):
        if saved["custom"] != (factory is not None):
            raise InputError(
                "It holds your own module, so it needs fitwright.load(path, factory=...)."
                if saved["custom"]
                else "It holds no module of your own, so it takes no factory."
            )
        options = ModelOptions.model_validate(saved["model"])
        if (number := saved["encoder"]) not in encoders:
            encoders[number] = _encoder(tensors, number, options)
        encoder, head = encoders[number], TypeAdapter(Head).validate_python(saved["head"])
        require_buildable(modality, encoder.layout.slots, head.width, options)
        skeleton, blank = Skeleton.blank(
            modality, encoder.layout.slots, head.width, options, factory
        )
        own = _under(tensors, f"member.{index}.")
        shapes = dict(zip(skeleton.names, map(np.shape, blank), strict=True))
        if shapes != {name: array.shape for name, array in own.items()}:
            raise InputError("Its weights do not fit the network. Has your module changed?")
        weights = jax.device_put([own[name] for name in skeleton.names])
        calibration = Calibration(**saved["calibration"])
        members.append(
            Member(encoder, options, skeleton, weights, head, calibration, saved["share"])
        )
    widths = {(len(it.layout.missing_codes), len(it.level_starts)) for it in encoders.values()}
    if widths != {(len(schema.numbers), len(schema.categories))}:
        raise InputError("It is damaged: its columns do not fit its networks.")
    seen = _under(tensors, "seen.")
    return Predictor(
        schema=schema,
        target=Target.model_validate(description["target"]),
        recipe=build(description["recipe"]),
        members=tuple(members),
        threshold=description["threshold"],
        profile=Profile.model_validate(description["profile"]),
        seen=SeenRows(seen["hashes"], seen["chance"].item()) if seen else None,
    )


def _encoder(tensors: Tensors, number: int, options: ModelOptions) -> Encoder:
    arrays = _under(tensors, f"encoder.{number}.")
    layout = FeatureLayout(**{name: arrays.pop(name) for name in _array_fields(FeatureLayout)})
    return Encoder(layout, options.scaling == "robust", **arrays)


def _under(tensors: Tensors, prefix: str) -> Tensors:
    return {k.removeprefix(prefix): array for k, array in tensors.items() if k.startswith(prefix)}


def _array_fields(record: type) -> list[str]:
    return [field.name for field in fields(record) if field.type is np.ndarray]


def _digest(text: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
