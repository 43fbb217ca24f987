"""Defaults for sequences, forecasts and images. docs/architecture.md gives their reasons."""

from itertools import pairwise
from math import ceil, log2

from fitwright.form import Form
from fitwright.recipe.keys import Values
from fitwright.recipe.options import RECURRENT, Recipe
from fitwright.recipe.shape import Shape

MOST_FOR_FOLDS = 10_000_000  # Steps or pixels, over all examples.
FEWEST_FOR_A_HOLD_OUT = 5_000


def needs_one_network(form: Form | None, examples: int) -> bool:
    """Whether five networks would take too long, and one hold-out is large enough to judge by."""
    if form is None or form.outlook:
        return False
    return examples >= FEWEST_FOR_A_HOLD_OUT and examples * form.positions > MOST_FOR_FOLDS


def network_for(recipe: Recipe, own: Values, shape: Shape) -> Values:
    assert shape.form
    form, textbook = shape.form, recipe.preset == "textbook"
    flat = form.outlook or shape.custom_network or not recipe.model.layers
    kind = own.get("model.kind", "mlp" if flat else "conv")
    values: Values = {
        "data.kind": form.kind,
        "model.kind": kind,
        "model.embedding": "none",
        "model.gate": False,
        "model.scaling": "robust" if form.named and not textbook else "standard",
        "model.layers": [128] if form.outlook else [128, 128],
    }
    if kind == "conv":
        values |= _image_convolutions(form, own) if len(form.size) > 1 else _convolutions(form, own)
        values["model.norm"] = "none" if textbook else "batch"
    elif kind in RECURRENT:
        values |= {"model.layers": [32], "model.pooling": "last"}
        if not textbook and not form.outlook:
            values |= {"model.bidirectional": True, "model.pooling": "mean_max"}
    elif kind == "transformer":
        values |= {"model.layers": [32, 32], "model.norm": "layer", "model.pooling": "mean"}
    if form.per_step:
        values.pop("model.pooling", None)
    if form.outlook:
        relative = "none" if textbook else "spread" if form.outlook.uneven else "level"
        values |= {"data.window": form.size[0], "model.relative": relative}
        values |= {"model.head": [128], "model.pooling": "last"}
        values["model.decoder"] = [] if textbook or not recipe.model.layers else [64]
    return values


def _convolutions(form: Form, own: Values) -> Values:
    steps = form.usual or form.positions
    layers = own.get("model.layers", [32, 32, 48, 48] if steps > 32 else [48, 48, 48])
    if form.per_step:
        layers = own.get("model.layers", [32] * min(max(ceil(log2(steps)) - 2, 2), 6))
        return {"model.layers": layers, "model.kernel": 5, "model.dilation": 2}
    halvings = max(0, ceil(log2(steps / 32)))
    pools = min(halvings, max(len(layers) - 1, 0))
    strides = [min(2 ** (halvings - pools), 64), *[2] * pools][: len(layers)]
    return {"model.layers": layers, "model.kernel": 9 if halvings else 5, "model.strides": strides}


def _image_convolutions(form: Form, own: Values) -> Values:
    """The first layer leaves about 32 pixels a side, and each that is wider halves them."""
    layers, side = own.get("model.layers", [24, 48, 96]), max(form.size)
    strides = [max(1, round(side / 32))]
    for narrower, width in pairwise(layers):
        side = ceil(side / strides[-1])
        strides.append(2 if width > narrower and side > 4 else 1)
    strides = strides[: len(layers)]
    return {"model.layers": layers, "model.strides": strides, "model.pooling": "flatten"}


def training_for(chosen: Values, shape: Shape) -> Values:
    """`chosen` holds the network's keys."""
    assert shape.form
    form, rows = shape.form, shape.rows
    if form.outlook:
        most_rows, steps, most_epochs = 256, 400.0, 200
        values: Values = {
            "train.lr": 0.015,
            "regularize.dropout": 0.4,
            "regularize.weight_decay": 0.3,
        }
    elif form.kind == "images":
        most_rows, steps, most_epochs = (64, 600, 60) if rows < 20_000 else (128, 5_000, 12)
        values = {
            "train.lr": 0.01,
            "regularize.dropout": 0.2,
            "regularize.shift": 0.05 * (min(form.size) >= 16),
        }
    else:
        most_rows, steps, most_epochs = 16 if rows < 1000 else 64, max(rows / 6, 1500), 200
        values = {"train.lr": 0.02, "regularize.dropout": 0.1, "regularize.weight_decay": 0.1}
        # A number to predict may well be a size or a moment, which these would blur.
        if shape.task != "regression" and not form.per_step and rows < 1000:
            values |= {
                "regularize.scaling": 0.1,
                "regularize.shift": 0.08 * ((form.usual or 0) >= 12),
            }
    batch_size = ceil(rows / ceil(rows / most_rows))
    steps_an_epoch = ceil(rows / chosen.get("train.batch_size", batch_size))
    epochs = min(max(ceil(steps / steps_an_epoch), 4), most_epochs)
    waits = chosen.get("train.patience") or chosen.get("train.schedule") == "plateau"
    if not form.outlook and not waits:  # Few validation rows make early scores a poor guide.
        values |= {"train.patience": None, "train.tolerance": round(3 / rows**0.5, 3)}
    return values | {"train.batch_size": batch_size, "train.epochs": epochs}
