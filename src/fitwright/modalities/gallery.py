"""Images and sequences as small items that the page can draw from JSON."""

import base64
import io
from collections.abc import Mapping

import numpy as np

from fitwright.dataset.dataset import Dataset
from fitwright.learners.network.inspection import Inspection
from fitwright.record import Json

IMAGES, PLOTS, AUGMENTED_PLOTS = 20, 6, 4
MOST_POINTS, LARGEST_SIDE = 200, 96


def as_png(image: np.ndarray, black: float, white: float) -> str:
    from PIL import Image

    shown = (image.astype(np.float32) - black) * 255 / ((white - black) or 1)
    shown = shown[..., :3] if shown.shape[2] >= 3 else shown[..., 0]
    picture = Image.fromarray(shown.clip(0, 255).round().astype(np.uint8))
    picture.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
    picture.save(content := io.BytesIO(), "PNG")
    return base64.b64encode(content.getvalue()).decode()


def as_lines(named: Mapping[str, np.ndarray], first: int = 1) -> list[Json]:
    lines = []
    for name, values in named.items():
        steps = np.arange(0, len(values), -(-len(values) // MOST_POINTS))
        rounded = [float(f"{value:.5g}") for value in values[steps]]
        lines.append({"name": name, "steps": steps + first, "values": rounded})
    return lines


def varied_rows(dataset: Dataset, seed: int) -> dict[int, str]:
    """Rows of each class in turn, with their targets as captions."""
    rows = np.random.default_rng(seed).permutation(len(dataset))[:5_000]
    if dataset.target.classes:
        by_class = rows[np.argsort(dataset.y[rows], kind="stable")]
        turn = np.arange(len(rows)) - np.searchsorted(dataset.y[by_class], dataset.y[by_class])
        rows = by_class[np.argsort(turn, kind="stable")]
    return {row: dataset.target.spelt(dataset.y[row]) for row in rows[:IMAGES]}


def augmented_steps(inspection: Inspection) -> Json:
    """The first input of a few sequences or windows."""
    items = []
    for at in range(min(AUGMENTED_PLOTS, len(inspection.inputs))):
        steps = slice(None if inspection.lengths is None else inspection.lengths[at])
        pair = {
            "before": inspection.inputs[at, steps, 0],
            "after": inspection.augmented[at, steps, 0],
        }
        items.append({"lines": as_lines(pair)})
    return {"gallery": items}
