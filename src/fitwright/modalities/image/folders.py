"""From a folder of image files to labelled sets: one to train on, and perhaps one to test on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fitwright.columns.schema import Schema
from fitwright.io.image_folders import parts_of
from fitwright.modalities.arrays import with_labels
from fitwright.modalities.image.files import read_pictures
from fitwright.modalities.image.source import ImageSet
from fitwright.recipe.data import DataOptions


def read_picture_sets(path: Path, data: DataOptions, saved: Schema | None) -> list[ImageSet]:
    parts, for_a_model = [], saved is not None
    for roots in parts_of(path, for_a_model):
        images, labels = read_pictures(roots, data.image_size, saved)
        if any(labels):
            images = replace(
                images, frame=with_labels(images.frame, np.array(labels, object), data)
            )
        parts.append(images)
        saved = saved or images.schema(images.example)
    if len(parts) > 1 and parts[1].frame.width == 1 and not for_a_model:
        parts.pop()  # Without labels, the test folder can only be predicted for.
    return parts
