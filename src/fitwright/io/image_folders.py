"""Which folders are classes, and which are the training and test sets."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fitwright.errors import InputError
from fitwright.phrases import listed

SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"}
_SPLITS = {
    "training": "train|training|trainval|val|valid|validation|validate|dev|development",
    "test": "test|testing|hold[ _-]?out|held[ _-]?out",
    "evaluation": "eval|evaluation|evaluate",  # The test set, unless another folder is.
}
_SPLIT_NAMES = {
    split: re.compile(
        rf"(?i)(^|[\W_])({words})([\W_]?(set|split|data|dataset|images|imgs))?([\W_]?v?\d+)?$"
    )
    for split, words in _SPLITS.items()
}


def parts_of(path: Path, for_a_model: bool) -> list[list[Path]]:
    """The folders to train on, and then any to test on. Each holds a folder for each class."""
    folders = _image_folders(path)
    inner = {folder: [it.name for it in _image_folders(folder)] for folder in folders}
    if len(folders) == 1 and _is_wrapper(path, inner[folders[0]]):
        return parts_of(folders[0], for_a_model)
    training, test, evaluation = (
        [folder for folder in folders if _split_named(folder.name) == split] for split in _SPLITS
    )
    splits = training + test + evaluation
    if len(splits) == len(folders) and (training or any(inner.values())):
        parts = (training + evaluation, test) if test else (training, evaluation)
        return [list(map(_unwrapped, part)) for part in parts if part]
    if not for_a_model:  # A model's classes are settled, and no folder's name can add to them.
        _require_plain_classes(path, inner, splits)
    return [[path]]


def _split_named(name: str) -> str | None:
    return next((split for split, pattern in _SPLIT_NAMES.items() if pattern.search(name)), None)


def _is_wrapper(path: Path, names_within: list[str]) -> bool:
    """Whether it holds only one folder, of splits, as an unpacked archive often does."""
    has_own_images = any(it.suffix.lower() in SUFFIXES for it in visible(path))
    return len(names_within) > 1 and all(map(_split_named, names_within)) and not has_own_images


def _unwrapped(split: Path) -> Path:
    """Unpacking `train.zip` often gives `train/train`."""
    inside = _image_folders(split)
    return inside[0] if inside == [split / split.name] and _image_folders(inside[0]) else split


def _require_plain_classes(path: Path, inner: dict[Path, list[str]], splits: list[Path]) -> None:
    """Refuse top folders that may be splits or sources, with the classes one level down."""
    holders = Counter(name for names in inner.values() for name in names if not _split_named(name))
    shared = [name for name, count in holders.items() if 2 * count > max(len(inner), 2)]
    if len(shared) < max(2, len(holders) / 2):
        shared = next((inner[split] for split in splits if len(inner[split]) > 1), [])
    if shared:
        others = listed(repr(folder.name) for folder in inner if folder not in splits)
        raise InputError(
            f"It is unclear which folders in {path} are the classes. If the classes are "
            f"{listed(map(repr, shared))}, rename {others} to end in '_train' or '_test', or move "
            f"out what is neither. If the classes are {listed(repr(it.name) for it in inner)}, "
            "move those folders into a new folder named 'train'."
        )


def _image_folders(path: Path) -> list[Path]:
    if not path.is_dir():
        return []
    inside = (
        it for it in visible(path) if it.is_dir() and it.resolve() not in path.resolve().parents
    )
    return [it for it in inside if _has_images(it)]


def _has_images(folder: Path) -> bool:
    return any(file.suffix.lower() in SUFFIXES for file in files_in(folder))


def visible(folder: Path) -> list[Path]:
    return sorted(it for it in folder.iterdir() if not it.name.startswith((".", "__MACOSX")))


def files_in(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if path.is_file() or not path.exists():  # A link to nothing is a file that cannot be read.
        yield path
    elif path.is_dir() and (real := path.resolve()) not in above:  # A link may lead in a circle.
        for inner in visible(path):
            yield from files_in(inner, (*above, real))
