"""Images, sequences and forecasts as small items that the page can draw from JSON."""

import base64
import io
from collections.abc import Mapping

import numpy as np

from fitwright.data.dataset import Dataset
from fitwright.data.inputs import Images, Sequences
from fitwright.data.phrases import figure, moment
from fitwright.report.summary import Json

IMAGES, PLOTS = 20, 6
MOST_POINTS, MOST_CHANNELS, LARGEST_SIDE = 200, 3, 96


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


def examples(dataset: Dataset, seed: int) -> list[Json]:
    """Some of each class in turn, or windows from all through the time."""
    if dataset.due is not None:
        return forecasts(dataset, _spread_in_time(dataset))
    rows = np.random.default_rng(seed).permutation(len(dataset))[:5_000]
    if dataset.target.classes:
        by_class = rows[np.argsort(dataset.y[rows], kind="stable")]
        turn = np.arange(len(rows)) - np.searchsorted(dataset.y[by_class], dataset.y[by_class])
        rows = by_class[np.argsort(turn, kind="stable")]
    return [item(dataset, row, said(dataset, dataset.y[row])) for row in rows[: room(dataset)]]


def room(dataset: Dataset) -> int:
    return IMAGES if isinstance(dataset.inputs.signals, Images) else PLOTS


def said(dataset: Dataset, answer: np.ndarray) -> str:
    if not (classes := dataset.target.classes):
        return ", ".join(map(figure, answer))
    return str(classes[int(answer)]) if answer >= 0 else "(unseen class)"


def item(dataset: Dataset, row: int, caption: str) -> Json:
    signals = dataset.inputs.signals
    assert signals is not None and signals.names is not None
    example = signals.example[row]
    name = signals.names[example]
    is_file = isinstance(signals, Images) and isinstance(name, str)
    name = name if is_file else f"{signals.form.noun} {name}"
    if isinstance(signals, Images):
        image, white = signals.pixels[example], signals.form.white
        ends = (0, white) if white else (image.min(), image.max())
        return {"caption": caption, "name": name, "images": [as_png(image, *ends)]}
    steps = signals.steps.take(slice(at := signals.starts[example], at + signals.lengths[example]))
    channels = zip(
        dataset.schema.used[:MOST_CHANNELS], [*steps.numbers.T, *steps.codes.T], strict=False
    )
    named = {(it.name if signals.form.named else f"channel {it.name}"): own for it, own in channels}
    if signals.place is not None:
        name += f", step {signals.place[row] + 1}"
    return {"caption": caption, "name": name, "lines": as_lines(named)}


def forecast_gallery(dataset: Dataset, predictions: np.ndarray) -> Json:
    """Forecasts from all through the test, and the worst that do not overlap."""
    sequences = dataset.inputs.signals
    assert isinstance(sequences, Sequences)
    squares = np.square(dataset.y - predictions).sum(1)
    misses, worst = np.bincount(sequences.example, squares, len(sequences.starts)), list[int]()
    while len(worst) < PLOTS // 2 and misses.max() > 0:
        worst.append(int(misses.argmax()))
        misses[np.abs(sequences.starts - sequences.starts[worst[-1]]) < 2 * sequences.places] = 0
    return {
        "forecasts": forecasts(dataset, _spread_in_time(dataset), predictions),
        "gallery": forecasts(dataset, np.array(worst), predictions),
    }


def forecasts(
    dataset: Dataset, windows: np.ndarray, predictions: np.ndarray | None = None
) -> list[Json]:
    """Of the first target. Step 0 is the last that the forecast saw."""
    sequences, items = dataset.inputs.signals, []
    assert isinstance(sequences, Sequences) and sequences.form.outlook
    assert dataset.times is not None and sequences.place is not None
    outlook, (window,) = sequences.form.outlook, sequences.form.size
    for example in windows:
        rows, start = np.flatnonzero(sequences.example == example), sequences.starts[example]
        values = sequences.steps.numbers[
            start : start + window + outlook.horizon, outlook.targets[0]
        ]
        lines = as_lines({"actual": values}, 1 - window)
        if predictions is not None:
            ahead = np.full(outlook.horizon, np.nan)
            ahead[sequences.place[rows]] = predictions[rows, 0]
            lines += as_lines({"forecast": ahead})
        caption = f"After {moment(dataset.times[rows[0]], outlook.spacing.unit != 'number')}"
        name = "" if sequences.names is None else f"series {sequences.names[example]}"
        items.append({"caption": caption, "name": name, "lines": lines})
    return items


def _spread_in_time(dataset: Dataset) -> np.ndarray:
    assert dataset.inputs.examples is not None
    rows = (np.arange(PLOTS) + 0.5) * len(dataset) // PLOTS
    return np.unique(dataset.inputs.examples[rows.astype(int)])
