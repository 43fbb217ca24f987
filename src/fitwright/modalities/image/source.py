"""Images as they were read."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fitwright.columns.input_spec import InputSpec
from fitwright.columns.schema import Schema, channel_schema
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.io.memory import aligned
from fitwright.limits import MAX_IMAGE_SIDE
from fitwright.modalities.image.inputs import ImageInputs

WHITE = 255.0
UNREADABLE = "unreadable-images"  # The finding that names them.
_CHANNELS = {1: ["grey"], 3: ["red", "green", "blue"]}


@dataclass(frozen=True)
class ImageSet:
    frame: pl.DataFrame  # A row for each image, with its name and any label.
    pixels: np.ndarray  # [n, height, width, channels]
    white: float | None  # Set where the source says what white is, as a file or a byte does.
    names: np.ndarray | None = None
    findings: tuple[Finding, ...] = ()
    ids: tuple[str, ...] = ()
    float_white: float | None = None  # As in `InputSpec`.
    integer_white: float | None = None
    kind = "images"
    per_step = False

    @property
    def table(self) -> pl.DataFrame:
        return self.frame

    @property
    def example(self) -> np.ndarray:
        return np.arange(len(self.pixels))

    def fingerprints(self) -> np.ndarray:
        digests = (hashlib.blake2b(image.tobytes(), digest_size=8) for image in self.pixels)
        return np.frombuffer(b"".join(digest.digest() for digest in digests), np.uint64)

    def schema(self, rows: np.ndarray) -> Schema:
        _, *size, channels = self.pixels.shape
        spec = InputSpec(
            kind="images",
            size=tuple(size),
            white=self.white or _white(self.pixels[rows]),
            float_white=self.float_white,
            integer_white=self.integer_white,
        )
        names = _CHANNELS.get(channels, [str(number + 1) for number in range(channels)])
        return channel_schema(names, [0] * channels, spec)

    def inputs(self, schema: Schema, rows: np.ndarray) -> ImageInputs:
        spec, (_, *shape) = schema.spec, self.pixels.shape
        if shape != (wanted := [*spec.size, len(schema.numbers)]):
            raise InputError(f"The model reads images of shape {wanted}, and these have {shape}.")
        pixels = aligned((len(rows), *shape), self.pixels.dtype)  # All jobs then share it.
        np.take(self.pixels, rows, axis=0, out=pixels, mode="clip")
        if self.white and spec.white and self.white != spec.white:
            pixels = pixels * np.float32(spec.white / self.white)
        elif not self.white and spec.white and (white := _white(pixels)) not in (spec.white, None):
            _require_same_scale(pixels, white, spec.white)
        names = rows + 1 if self.names is None else self.names[rows]
        # Whoever asks for predictions must hear which files got none.
        unread = tuple(it for it in self.findings if it.code == UNREADABLE)
        return ImageInputs(pixels, names, np.arange(len(rows)), findings=unread)


def _white(pixels: np.ndarray) -> float | None:
    low, high = pixels.min(), pixels.max()
    return None if low < 0 or high > WHITE else 1.0 if high <= 1 else WHITE if high > 127 else None


def _require_same_scale(pixels: np.ndarray, white: float | None, trained: float) -> None:
    """A blank image suits either scale."""
    if white == WHITE or (pixels % 1).any():
        raise InputError(
            f"The model's images ran from 0 to {trained:g}, and these run to {pixels.max():g}. "
            "Scale them alike, or give them as uint8."
        )


def from_array(X: Any) -> ImageSet:
    """`X` is [n, height, width] or [n, height, width, channels]. It has no labels yet."""
    try:
        pixels = np.asarray(X)
        if pixels.dtype != np.uint8:
            with np.errstate(over="ignore"):
                pixels = pixels.astype(np.float32, casting="same_kind", copy=False)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Images are arrays of numbers, all of one size ({error!s:.100})."
        ) from None
    pixels = pixels[..., None] if pixels.ndim == 3 else pixels
    if pixels.ndim != 4 or not pixels.size:
        raise InputError(f"Images are [n, height, width, channels], not {list(pixels.shape)}.")
    if pixels.shape[1] <= 4 < pixels.shape[3]:
        raise InputError(
            f"Images of shape {list(pixels.shape)} seem to have their channels first. Give "
            "X.transpose(0, 2, 3, 1)."
        )
    if max(pixels.shape[1:3]) > MAX_IMAGE_SIDE:
        raise InputError(f"A side is over the limit of {MAX_IMAGE_SIDE} pixels. Shrink the images.")
    if pixels.dtype != np.uint8 and not np.isfinite([pixels.min(), pixels.max()]).all():
        raise InputError("The images hold NaN or infinite pixels. Fill them in.")
    frame = pl.DataFrame({"image": np.arange(len(pixels)) + 1})
    return ImageSet(frame, pixels, WHITE if pixels.dtype == np.uint8 else None)
