"""Which folders are classes, and which are the training and test sets."""

import re
from collections.abc import Iterator
from pathlib import Path

from fitwright.errors import InputError

SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"}
_TRAINING, _TEST = (
    re.compile(rf"(?i)(^|[\W_])({words})([\W_]?(set|data|images))?\d*$")
    for words in ("train|training|val|valid|validation", "test|testing")
)


def parts_of(path: Path) -> list[list[Path]]:
    """The folders to train on, and then any to test on."""
    inside = visible(path) if path.is_dir() else []
    folders = [it for it in inside if it.is_dir() and _has_images(it)]
    train, test = ([it for it in folders if word.search(it.name)] for word in (_TRAINING, _TEST))
    has_classes = any(inner.is_dir() for folder in train for inner in visible(folder))
    if train and len(train) + len(test) == len(folders):
        return list(filter(None, (train, test)))
    if has_classes and test:
        other = next(it for it in folders if it not in (*train, *test))
        raise InputError(
            f"{path} holds training and test folders, and also {other.name!r}. Give the training "
            "folder, and the other with --test."
        )
    return [[path]]


def _has_images(folder: Path) -> bool:
    return any(file.suffix.lower() in SUFFIXES for file in files_in(folder))


def visible(folder: Path) -> list[Path]:
    return sorted(it for it in folder.iterdir() if not it.name.startswith((".", "__MACOSX")))


def files_in(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and (real := path.resolve()) not in above:  # A link may lead in a circle.
        for inner in visible(path):
            yield from files_in(inner, (*above, real))
