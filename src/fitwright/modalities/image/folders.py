"""From a folder of image files to labelled sets: one to train on, and perhaps one to test on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fitwright.columns.schema import Schema
from fitwright.findings import Finding
from fitwright.io.image_folders import parts_of, visible
from fitwright.modalities.arrays import with_labels
from fitwright.modalities.image.files import read_images
from fitwright.modalities.image.source import ImageSet
from fitwright.phrases import listed
from fitwright.recipe.data import DataOptions


def read_image_sets(path: Path, data: DataOptions, saved: Schema | None) -> list[ImageSet]:
    parts, for_a_model = [], saved is not None
    folders = parts_of(path, for_a_model)
    for roots in folders:
        images, labels = read_images(roots, data.image_size, saved)
        if any(labels):
            images = replace(
                images, frame=with_labels(images.frame, np.array(labels, object), data)
            )
        parts.append(images)
        saved = saved or images.schema(images.example)
    if for_a_model:
        return parts
    findings = _unread_folders([root for roots in folders for root in roots], path)
    if len(parts) > 1 and parts[1].frame.width == 1:
        unlabelled = listed(repr(root.name) for root in folders[1])
        message = (
            f"The {parts.pop().frame.height:,} images in {unlabelled} are in no class folders, so "
            "they cannot be the test set, and are left out."
        )
        fix = "To predict for them, give that folder to `fitwright predict`."
        findings.append(Finding("unused-folder", "note", message, fix))
    return [replace(parts[0], findings=(*parts[0].findings, *findings)), *parts[1:]]


def _unread_folders(roots: list[Path], path: Path) -> list[Finding]:
    """Folders beside the training and test folders, which hold no image that can be read."""
    if roots == [path]:
        return []
    read = {*roots, *(parent for root in roots for parent in root.parents)}
    unread = [repr(it.name) for it in visible(path) if it.is_dir() and it not in read]
    message = f"Left out, with no PNG, JPEG or other readable image: {listed(unread)}."
    return [Finding("unused-folder", "note", message)] if unread else []
