"""From a path to text: what kind of file it is, decompression and decoding."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from fitwright import limits
from fitwright.errors import InputError

_OPENERS: dict[bytes, Callable] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_ZIP, _OLD_WORKBOOK, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_NON_ASCII_LINE = re.compile(rb"^.*[\x00\x80-\xff].*\n?", re.MULTILINE)
_NON_ASCII_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][\x40-\xff]*")
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Each further code page would be mistaken for cp1252 in a file that has only a few accents.
_OTHER_SCRIPTS = ("cp1251", "cp932", "cp949", "gb18030")
# Western text has its accents among ASCII letters, and its signs alone or repeated, as in ££.
# Other scripts have whole words without an ASCII letter, or bytes that it has little use for.
_FOREIGN = re.compile(
    rb"(?<![A-Za-z\xa1-\xff])([\xa1-\xff])\1*+[\xa1-\xff]++(?![A-Za-z])|[\x81-\x83\x87-\x90\x9d]"
)
_SAMPLE_BYTES = 1 << 16
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    """Turn what the system and the decompressors raise into a message about `path`."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in one encoding ({error}). If it is a table, name its encoding, "
            "as in --set data.encoding=cp1252."
        ) from error
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise InputError(f"Cannot read {path}: {cause}.") from error


def is_workbook(path: Path) -> bool:
    """Judged by content, since extensions are often wrong."""
    if not (magic := _magic(path)).startswith(_ZIP):
        return magic.startswith(_OLD_WORKBOOK)
    with zipfile.ZipFile(path) as archive:
        if _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
            return False
        if sum(part.file_size for part in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
            raise _too_large(path, limits.MAX_WORKBOOK_BYTES, "Save the sheet as CSV.")
    return True


def is_parquet(path: Path) -> bool:
    return path.is_file() and _magic(path).startswith(_PARQUET)


def _too_large(path: Path, limit: int, fix: str) -> InputError:
    return InputError(f"{path} holds over {limit / 1e9:g} GB uncompressed, the limit. {fix}")


def open_text(path: Path, encoding: str | None, max_bytes: int | None) -> io.TextIOWrapper:
    """The file's text, with every kind of line end as a line feed."""
    sample = _non_ascii_lines(path, max_bytes)
    if encoding is None and sample:
        import chardet

        possible = (*_UNICODE, "cp1252", *(_OTHER_SCRIPTS if _FOREIGN.search(sample) else ()))
        encoding = chardet.detect(_words(sample), include_encodings=possible)["encoding"]
        if encoding is None:
            raise InputError(f"{path} is not CSV or other text, JSON, Parquet or a workbook.")
    try:
        "".encode(encoding or "utf-8")
    except LookupError as error:
        raise InputError(f"data.encoding: there is no text encoding {encoding!r}.") from error
    return io.TextIOWrapper(open_bytes(path), encoding=encoding or "utf-8")


def _non_ascii_lines(path: Path, max_bytes: int | None) -> bytes:
    """Enforce the size limit before anything is held, and return lines that are not plain ASCII.

    The first accent may come a million rows down, so the start alone cannot tell the encoding.
    """
    sample, size = b"", path.stat().st_size
    with open_bytes(path) as file:
        while block := file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES):
            if max_bytes and max(size, file.tell()) > max_bytes:
                raise _too_large(path, max_bytes, "Train on a sample of its rows.")
            if len(sample) < _SAMPLE_BYTES and (not block.isascii() or b"\0" in block):
                sample += b"".join(_NON_ASCII_LINE.findall(block))
    return sample


def _words(lines: bytes) -> bytes:
    """Each word that is not plain ASCII, once. Digits and repeats mislead a model of prose."""
    if b"\0" in lines:  # In UTF-16 and UTF-32, no byte is a letter on its own.
        return lines
    return b" ".join(dict.fromkeys(_NON_ASCII_WORD.findall(lines))) + b"\n"


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def open_bytes(path: Path) -> IO[bytes]:
    magic = _magic(path)
    if magic.startswith(_ZIP):
        with zipfile.ZipFile(path) as archive:
            files = [name for name in archive.namelist() if not re.search("/$|^__MACOSX", name)]
            if len(files) != 1 or archive.getinfo(files[0]).flag_bits & 1:
                raise InputError(f"{path} is locked or holds several files. Extract the table.")
            return archive.open(files[0])
    opener = next((opener for start, opener in _OPENERS.items() if magic.startswith(start)), open)
    return opener(path, "rb")
