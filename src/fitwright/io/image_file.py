"""Decoding one image file with Pillow."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from math import ceil, prod, sqrt
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin, UnidentifiedImageError

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")
MAX_PIXELS = 500_000_000  # Cameras that join several exposures reach 400 million.
SIXTEEN_BIT = ("I;16", "I;16B", "I;16L", "I;16N")
UNSCALED = ("F", "I")  # Floats and signed or 32-bit integers: the file does not say what white is.
_LARGE, _STRIP = 50_000_000, 4_000_000  # In pixels.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SWAPPING_SIDES = [_TURNS[orientation] for orientation in (5, 6, 7, 8)]
_SETTINGS, _ONE_LARGE = threading.Lock(), threading.Lock()


class UnreadableError(Exception):
    """Its text is the reason, in a few words."""


@dataclass(frozen=True)
class Header:
    size: tuple[int, int]  # Height and width, when upright.
    mode: str


@contextmanager
def pillow_settings() -> Iterator[None]:
    """Pillow has these only for the whole process, so a caller's own are put back afterwards."""
    with _SETTINGS, warnings.catch_warnings(action="ignore"):
        before = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES
        Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # It warns above this, and refuses above twice.
        ImageFile.LOAD_TRUNCATED_IMAGES = False
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES = before


def read_header(file: Path) -> Header:
    with _opened(file) as image:
        # Asked for what it does not hold, a PNG would be decoded in full.
        tagged = image.format != "PNG" or any(re.search("exif|xmp", str(it)) for it in image.info)
        turned = tagged and _turn(image) in _SWAPPING_SIDES
        return Header(image.size if turned else image.size[::-1], image.mode)


def decode(file: Path, size: tuple[int, ...], channels: int) -> np.ndarray:
    """Upright and on a white ground. From 0 to 255, unless its mode is one of `UNSCALED`."""
    with _opened(file) as stored:
        stored.draft(None, (2 * max(size),) * 2)  # A large JPEG need not be decoded in full.
        is_large = prod(stored.size) > _LARGE
        with _ONE_LARGE if is_large else nullcontext():
            stored.load()
            turn, unsigned = _turn(stored), _is_unsigned(stored)
            image = (_shrunk if is_large else _plain)(stored, channels, unsigned)
            stored.close()  # Its memory is free before the next large image is decoded.
        image = image if turn is None else image.transpose(turn)
        return np.atleast_3d(
            np.asarray(image.resize((size[1], size[0]), Image.Resampling.BILINEAR))
        )


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and garbles it if it is rotated.
        with file.open("rb") as content, Image.open(content, formats=FORMATS) as image:
            yield image
    except Image.DecompressionBombError:
        raise UnreadableError(f"over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        reason = "damaged, or in another format" if file.stat().st_size else "empty"
        raise UnreadableError(reason) from None
    except MemoryError:
        raise UnreadableError("too large for the memory here") from None
    except Exception as error:  # Pillow's decoders raise errors of many kinds on damaged bytes.
        raise UnreadableError(getattr(error, "strerror", None) or "cut short or damaged") from None


def _turn(image: Image.Image) -> Image.Transpose | None:
    """The turn that makes it upright. `exif_transpose` fails on odd tags, which it rewrites."""
    if image.format == "TIFF":
        return None  # Pillow turns these by itself.
    try:
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Damaged tags leave the pixels sound.
        return None


def _is_unsigned(image: Image.Image) -> bool:
    """Pillow reads unsigned 32-bit integers as signed ones."""
    if image.mode != "I" or not isinstance(image, TiffImagePlugin.TiffImageFile):
        return False
    return image.tag_v2.get(TiffImagePlugin.SAMPLEFORMAT, (1,))[0] == 1


def _plain(image: Image.Image, channels: int, unsigned: bool) -> Image.Image:
    """As grey, colour or floats, with nothing transparent."""
    if image.mode in SIXTEEN_BIT:
        return Image.fromarray(np.asarray(image, np.float32) / 257)
    if image.mode in UNSCALED:
        values = np.asarray(image).view(np.uint32) if unsigned else np.asarray(image)
        return Image.fromarray(np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0))
    if image.has_transparency_data:
        ground = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(ground, image.convert("RGBA"))
    return image.convert("L" if channels == 1 else "RGB")


def _shrunk(image: Image.Image, channels: int, unsigned: bool) -> Image.Image:
    """As `_plain`, but smaller. It works a strip at a time, and never copies the whole image."""
    width, height = image.size
    factor = ceil(sqrt(width * height / _STRIP))
    rows, strips = factor * ceil(_STRIP / width / factor), []
    for top in range(0, height, rows):
        strip = image.crop((0, top, width, min(top + rows, height)))
        strips.append(np.asarray(_plain(strip, channels, unsigned).reduce(factor)))
    return Image.fromarray(np.concatenate(strips))
