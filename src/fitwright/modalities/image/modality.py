"""Images of one size, each with one label."""

from collections.abc import Collection
from itertools import pairwise
from math import ceil

import numpy as np
from jax import Array, ShapeDtypeStruct

from fitwright.features.encoder import Encoder
from fitwright.learners.member import Member
from fitwright.learners.network.inspection import Inspection
from fitwright.learners.network.layers.embedding import Batch
from fitwright.learners.network.outputs import run_examples
from fitwright.learners.network.trained import TrainedNetwork
from fitwright.modalities import gallery
from fitwright.modalities.examples import ExampleModality
from fitwright.modalities.grid import batches_and_epochs, late_stopping
from fitwright.modalities.image.inputs import ImageInputs, Pixels
from fitwright.modalities.image.source import ImageSet
from fitwright.recipe.keys import Values
from fitwright.recipe.moves import longer, scaled, together, wider
from fitwright.recipe.options import Recipe
from fitwright.recipe.shape import Conflict, ProblemShape
from fitwright.record import Json

_AUGMENTED_IMAGES = 8


class ImageModality(ExampleModality[ImageSet, ImageInputs]):
    noun, shown, cost_of_a_position = "image", gallery.IMAGES, 8_000
    may_have_blanks = False
    regularisers = ("dropout", "weight decay", "shift", "flip", "cutout")
    moves = (
        together(longer(2), scaled("regularize.cutout", 1.3, 0.3, 0.6)),
        wider(1.5),
        scaled("regularize.shift", 2, 0.06, 0.25),
        together(scaled("train.lr", 2, 0, 10), scaled("regularize.weight_decay", 2, 0.01, 1)),
        scaled("regularize.dropout", 2, 0.1, 0.5),
    )

    @property
    def unit(self) -> str:
        return self.noun

    def batches(self, encoder: Encoder, inputs: ImageInputs) -> Pixels:
        return Pixels.of(encoder, inputs.pixels, inputs.example.astype(np.int32))

    def outputs_of(self, network: TrainedNetwork, inputs: ImageInputs) -> np.ndarray:
        source = self.batches(network.encoder, inputs)
        return run_examples(network, source, np.arange(len(inputs)), self.positions)

    def convolutions(self, own: Values) -> Values:
        """The first layer leaves about 32 pixels a side, and each that is wider halves them."""
        layers, side = own.get("model.layers", [24, 48, 96]), max(self.spec.size)
        strides = [max(1, round(side / 32))]
        for narrower, width in pairwise(layers):
            side = ceil(side / strides[-1])
            strides.append(2 if width > narrower and side > 4 else 1)
        strides = strides[: len(layers)]
        return {"model.layers": layers, "model.strides": strides, "model.pooling": "flatten"}

    def training_defaults(self, chosen: Values, shape: ProblemShape) -> Values:
        shift = 0.05 if min(self.spec.size) >= 16 else 0.0
        values = {"train.lr": 0.01, "regularize.dropout": 0.2, "regularize.shift": shift}
        if shape.rows < 20_000:
            values |= batches_and_epochs(chosen, shape.rows, 64, steps=600, most_epochs=60)
        else:
            values |= batches_and_epochs(chosen, shape.rows, 128, steps=5_000, most_epochs=12)
        return values | late_stopping(chosen, shape.rows)

    def conflicts(self, recipe: Recipe) -> list[Conflict]:
        model = recipe.model
        return [
            Conflict(model.kind not in ("conv", "mlp"), "Images take model.kind conv or mlp."),
            Conflict(
                model.embedding != "none" or model.scaling == "robust",
                "Images take no model.embedding, and model.scaling standard or none.",
            ),
            Conflict(
                model.causal or model.pooling == "last",
                "An image has no order, so model.causal and model.pooling last do not apply.",
            ),
            *super().conflicts(recipe),
        ]

    def describe(self) -> str:
        count, (height, width) = len(self.schema.used), self.spec.size
        channels = {1: "grey", 3: "colour"}.get(count, f"{count}-channel")
        return f"{channels} images of {height} × {width} pixels"

    def item(self, inputs: ImageInputs, row: int) -> Json:
        image, name = inputs.pixels[inputs.example[row]], inputs.names[inputs.example[row]]
        black, white = (0, self.spec.white) if self.spec.white else (image.min(), image.max())
        name = name if isinstance(name, str) else f"image {name}"
        return {"name": name, "images": [gallery.as_png(image, black, white)]}

    def augmented(self, inspection: Inspection) -> Json:
        ends = inspection.inputs.min(), inspection.inputs.max()
        pairs = zip(inspection.inputs[:_AUGMENTED_IMAGES], inspection.augmented, strict=False)
        return {
            "gallery": [{"images": [gallery.as_png(it, *ends) for it in pair]} for pair in pairs]
        }

    def graph_types(self, members: Collection[Member]) -> dict[str, ShapeDtypeStruct]:
        shape = ("batch", *self.spec.size, len(self.schema.used))
        return {"images": ShapeDtypeStruct(shape, np.float32)}

    def graph_batch(self, encoder: Encoder, x: Array, lengths: Array | None) -> Batch:
        return Pixels.of(encoder, None, None).scaled(x)

    def from_graph(self, x: np.ndarray, lengths: np.ndarray) -> ImageInputs:
        return ImageInputs(x, np.arange(len(x)), np.arange(len(x)))
