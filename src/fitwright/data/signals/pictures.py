"""Reading image files from a folder, which has a folder for each class."""

import re
import unicodedata
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from PIL import ExifTags, Image, ImageOps

from fitwright.data.memory import check_bytes_fit
from fitwright.data.phrases import listed
from fitwright.data.schema import Schema
from fitwright.data.signals.image_folders import SUFFIXES, files_in
from fitwright.data.signals.images import WHITE, ImageSet
from fitwright.errors import InputError
from fitwright.findings import Finding

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")
USUAL_SIDE = 64
_GREY = ("1", "L", "LA")
_DEEP = ("I", "I;16", "I;16B", "I;16L", "I;16N", "F")
_CLUTTER = {"thumbs.db", "desktop.ini"}
_TURNED = (5, 6, 7, 8)  # The EXIF orientations that swap height and width.
_THREADS = 4


def read_pictures(
    roots: list[Path], side: int | None, saved: Schema | None
) -> tuple[ImageSet, list[str | None]]:
    """The images, and the name of each one's class folder. `saved` sets their size and mode."""
    found = [(root, file) for root in roots for file in files_in(root)]
    skipped = [file.name for _, file in found if file.suffix.lower() not in SUFFIXES]
    found = [(root, file) for root, file in found if file.suffix.lower() in SUFFIXES]
    if not found:
        raise InputError(
            f"{roots[0]} is a folder with no PNG or JPEG images in it. Give a folder with a folder "
            "of images for each class, or the path of a file."
        )
    files = [file for _, file in found]
    # Pillow warns of a photograph of 90 million pixels, and refuses one of twice as many.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(_THREADS) as pool:
        sizes, modes = zip(*pool.map(_header, files), strict=True)
        if saved and saved.form:
            size, channels = saved.form.size, len(saved.numbers)
        else:
            size, channels = _common_size(sizes, side), 1 if {*modes} <= {*_GREY, *_DEEP} else 3
        if channels not in (1, 3):
            raise InputError(f"The model reads {channels} channels, and image files give 1 or 3.")
        dtype = np.dtype(np.float32 if {*modes} & {*_DEEP} else np.uint8)
        check_bytes_fit(roots[0], len(files) * size[0] * size[1] * channels * dtype.itemsize)
        pixels = np.empty((len(files), *size, channels), dtype)
        for at, image in enumerate(
            pool.map(partial(_decoded, size=size, channels=channels), files)
        ):
            pixels[at] = image
    places = [file.relative_to(root if root.is_dir() else root.parent) for root, file in found]
    names = [_text(place.as_posix()) for place in places]
    labels = [_text(place.parts[0]) if len(place.parts) > 1 else None for place in places]
    findings = _skipped([name for name in skipped if name.lower() not in _CLUTTER])
    frame = pl.DataFrame({"file": names})
    return ImageSet(frame, pixels, WHITE, np.array(names, object), findings, ("file",)), labels


def _text(name: str) -> str:
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def _skipped(names: list[str]) -> tuple[Finding, ...]:
    message = f"Left out as not images: {listed(map(repr, names), 3)}."
    return (Finding("other-files", "note", message, "Save any images as PNG or JPEG."),) * bool(
        names
    )


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(file, formats=FORMATS) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"Cannot read the image {file} ({error!s:.120}). Mend or remove it."
        ) from None


def _header(file: Path) -> tuple[tuple[int, int], str]:
    """Height and width when upright, and the mode."""
    with _opened(file) as image:
        # Asked for what it does not hold, a PNG would be decoded in full.
        tagged = image.format != "PNG" or any(re.search("exif|xmp", str(it)) for it in image.info)
        turned = tagged and image.getexif().get(ExifTags.Base.Orientation) in _TURNED
        return image.size if turned else image.size[::-1], image.mode


def _common_size(sizes: tuple[tuple[int, int], ...], side: int | None) -> tuple[int, ...]:
    usual = np.median(sizes, axis=0)
    scale = (side or min(usual.max(), USUAL_SIDE)) / usual.max()
    return tuple(max(1, round(length * scale)) for length in usual.tolist())


def _decoded(file: Path, size: tuple[int, ...], channels: int) -> np.ndarray:
    """Upright, on a white ground, and from 0 to 255 whatever its depth."""
    with _opened(file) as stored:
        stored.draft(None, (2 * max(size),) * 2)  # A large JPEG need not be decoded in full.
        image = ImageOps.exif_transpose(stored)
        if image.mode in _DEEP:
            values = np.asarray(image, np.float32)
            image = Image.fromarray(values * WHITE if image.mode == "F" else values / 257)
        else:
            if image.has_transparency_data:
                ground = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(ground, image.convert("RGBA"))
            image = image.convert("L" if channels == 1 else "RGB")
        return np.atleast_3d(
            np.asarray(image.resize((size[1], size[0]), Image.Resampling.BILINEAR))
        )
