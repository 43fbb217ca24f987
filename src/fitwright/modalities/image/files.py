"""Reading image files from a folder, which has a folder for each class."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import prod
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from fitwright.columns.schema import Schema
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.io.image_file import (
    SIXTEEN_BIT,
    UNSCALED,
    Header,
    UnreadableError,
    decode,
    pillow_settings,
    read_header,
)
from fitwright.io.image_folders import SUFFIXES, files_in
from fitwright.io.memory import check_bytes_fit
from fitwright.modalities.image.source import UNREADABLE, WHITE, ImageSet
from fitwright.phrases import listed

USUAL_SIDE = 64
_GREY = {"1", "L", "LA"}
_DEEP = {*SIXTEEN_BIT, *UNSCALED}
_USUAL_WHITES = {"F": (1, 255, 65_535), "I": (255, 65_535, 2**31 - 1, 2**32 - 1)}
_OVERSHOOT = {"F": 1.5, "I": 1.001}  # Filters and noise push floats past white.
_UNREAD_SUFFIXES = {".heic", ".heif", ".avif", ".jxl", ".jp2", ".svg", ".dcm", ".dng", ".cr2"}
_CLUTTER = {"thumbs.db", "desktop.ini"}
_THREADS = 4

Read = TypeVar("Read")
Reasons = dict[Path, str]  # Why each file could not be read.


def read_images(
    roots: list[Path], side: int | None, saved: Schema | None
) -> tuple[ImageSet, list[str | None]]:
    """The images, and the name of each one's class folder. `saved` sets their size and mode."""
    root_of = {file: root for root in roots for file in files_in(root)}
    skipped = [file for file in root_of if file.suffix.lower() not in SUFFIXES]
    files = [file for file in root_of if file.suffix.lower() in SUFFIXES]
    if not files:
        raise InputError(
            f"{roots[0]} is a folder with no PNG or JPEG images in it. Give a folder with a folder "
            "of images for each class, or the path of a file."
        )
    reasons: Reasons = {}
    with pillow_settings():
        headers = dict(_each_readable(read_header, files, reasons))
        pixels, headers = _decode_all(roots[0], headers, side, saved, reasons)
    broken = {_text(it.relative_to(root_of[it].parent).as_posix()): reasons[it] for it in reasons}
    if not headers:
        raise InputError(f"No image in {roots[0]} can be read: {_by_reason(broken)}.")

    spec, modes = saved.spec if saved else None, np.array([it.mode for it in headers.values()])
    float_white = _scale(pixels, modes, "F", spec.float_white if spec else None)
    integer_white = _scale(pixels, modes, "I", spec.integer_white if spec else None)
    places = {it: it.relative_to(it.parent if it == root else root) for it, root in root_of.items()}
    names = [_text(places[it].as_posix()) for it in headers]
    labels = [_label(places[it]) for it in headers]
    lost_classes = {_label(places[it]) for it in filter(_is_image, root_of)} - {None, *labels}
    images = ImageSet(
        pl.DataFrame({"file": names}),
        pixels,
        WHITE,
        np.array(names, object),
        _findings(skipped, broken, len(files)) + _class_findings(lost_classes),
        ("file",),
        float_white,
        integer_white,
    )
    return images, labels


def _each_readable(
    read: Callable[[Path], Read], files: Iterable[Path], reasons: Reasons
) -> Iterator[tuple[Path, Read]]:
    """In order. `reasons` gains the files that fail."""

    def attempt(file: Path) -> tuple[Path, Read] | None:
        try:
            return file, read(file)
        except UnreadableError as error:
            reasons[file] = str(error)
            return None

    with ThreadPoolExecutor(_THREADS) as pool:
        yield from filter(None, pool.map(attempt, files))


def _decode_all(
    root: Path,
    headers: dict[Path, Header],
    side: int | None,
    saved: Schema | None,
    reasons: Reasons,
) -> tuple[np.ndarray, dict[Path, Header]]:
    """The pixels of the files that can be decoded, and those files' headers."""
    if not headers:
        return np.empty(0), headers
    shape = _shape(headers.values(), side, saved)
    dtype = np.dtype(np.float32 if any(it.mode in _DEEP for it in headers.values()) else np.uint8)
    check_bytes_fit(root, len(headers) * prod(shape) * dtype.itemsize)
    pixels, decoded = np.empty((len(headers), *shape), dtype), dict[Path, Header]()
    read = partial(decode, size=shape[:2], channels=shape[2])
    for file, image in _each_readable(read, headers, reasons):
        pixels[len(decoded)], decoded[file] = image, headers[file]
    if decoded and _shape(decoded.values(), side, saved) != shape:  # Broken files skewed it.
        del pixels
        return _decode_all(root, decoded, side, saved, reasons)
    return pixels[: len(decoded)], decoded


def _shape(headers: Collection[Header], side: int | None, saved: Schema | None) -> tuple[int, ...]:
    """Height, width and channels."""
    if saved and saved.spec.size:
        if (channels := len(saved.numbers)) not in (1, 3):
            raise InputError(f"The model reads {channels} channels, and image files give 1 or 3.")
        return *saved.spec.size, channels
    usual = np.median([header.size for header in headers], axis=0)
    scale = (side or min(usual.max(), USUAL_SIDE)) / usual.max()
    size = (max(1, round(length * scale)) for length in usual.tolist())
    return *size, 1 if {header.mode for header in headers} <= _GREY | _DEEP else 3


def _scale(pixels: np.ndarray, modes: np.ndarray, mode: str, white: float | None) -> float | None:
    """Bring the images of one of the `UNSCALED` modes to 0 to 255, and give their white.

    It is the same for all of them, so that a dark image stays dark.
    """
    if not len(rows := np.flatnonzero(modes == mode)):
        return white
    if white is None:
        peak = max(float(np.abs(pixels[row]).max()) for row in rows)
        white = next((it for it in _USUAL_WHITES[mode] if peak <= it * _OVERSHOOT[mode]), peak)
    for row in rows:
        pixels[row] *= WHITE / white
    return white


def _label(place: Path) -> str | None:
    return _text(place.parts[0]) if len(place.parts) > 1 else None


def _is_image(file: Path) -> bool:
    """Of any format, readable or not."""
    return file.suffix.lower() in SUFFIXES | _UNREAD_SUFFIXES


def _class_findings(lost: set[str | None]) -> tuple[Finding, ...]:
    names = listed(sorted(map(repr, lost)))
    message = f"No image in the folder {names} can be read, so that class is left out."
    fix = "Save its images as PNG or JPEG."
    return (Finding("unused-folder", "warning", message, fix),) if lost else ()


def _text(name: str) -> str:
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def _by_reason(broken: dict[str, str]) -> str:
    names: dict[str, list[str]] = {}
    for name, reason in sorted(broken.items()):
        names.setdefault(reason, []).append(repr(name))
    return "; ".join(f"{', '.join(own)} ({reason})" for reason, own in names.items())


def _findings(skipped: list[Path], broken: dict[str, str], count: int) -> tuple[Finding, ...]:
    findings = []
    if broken:
        message = (
            f"Left out as unreadable, {len(broken):,} of {count:,} images: {_by_reason(broken)}."
        )
        findings.append(Finding(UNREADABLE, "warning", message, "Replace or remove them."))
    if others := [file.name for file in skipped if file.name.lower() not in _CLUTTER]:
        message = f"Left out as not images: {listed(map(repr, others), 3)}."
        findings.append(Finding("other-files", "note", message, "Save any images as PNG or JPEG."))
    return tuple(findings)
