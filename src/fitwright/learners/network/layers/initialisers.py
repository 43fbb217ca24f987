"""Starting weights by name, drawn in NumPy because JAX would compile a program for each shape."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from fitwright.learners.network.layers.activations import ACTIVATIONS
from fitwright.recipe.options import ModelOptions

MatrixShape = tuple[int, int]  # fan_in, fan_out


def _uniform(rng: Generator, shape: MatrixShape, variance: float) -> np.ndarray:
    return rng.uniform(-1, 1, shape) * np.sqrt(3 * variance)


def _normal(rng: Generator, shape: MatrixShape, variance: float) -> np.ndarray:
    return rng.standard_normal(shape, np.float32) * np.sqrt(variance)


def _orthogonal(rng: Generator, shape: MatrixShape, scale: float) -> np.ndarray:
    q, r = np.linalg.qr(rng.standard_normal((max(shape), min(shape))))
    q *= np.sign(np.diag(r))  # Without this, the draw is not uniform over orthogonal matrices.
    return q if shape[0] >= shape[1] else q.T


INITIALISERS: dict[str, Callable[[Generator, MatrixShape, float], np.ndarray]] = {
    "lecun": lambda rng, shape, scale: _uniform(rng, shape, 1 / shape[0]),
    "xavier": lambda rng, shape, scale: _uniform(rng, shape, 2 / sum(shape)),
    "xavier_normal": lambda rng, shape, scale: _normal(rng, shape, 2 / sum(shape)),
    "he": lambda rng, shape, scale: _normal(rng, shape, 2 / shape[0]),
    "uniform": lambda rng, shape, scale: _uniform(rng, shape, 1 / (3 * shape[0])),
    "orthogonal": _orthogonal,
    "lsuv": _orthogonal,  # Then rescaled on a batch, by `Network.with_unit_variance`.
    "normal": lambda rng, shape, scale: _normal(rng, shape, scale**2),
    "constant": lambda rng, shape, scale: np.full(shape, scale),
}


def after_start(options: ModelOptions) -> ModelOptions:
    """The options without the initialiser, so that changing it compiles no new program."""
    return options.model_copy(update={"init": "auto", "init_scale": 0.0, "output_init": "same"})


def draw_weights(
    options: ModelOptions, shape: MatrixShape, rng: Generator, auto: str | None = None
) -> np.ndarray:
    """`auto` is what `init: auto` means for this layer, if not the activation's own choice."""
    name = (
        (auto or ACTIVATIONS[options.activation].init) if options.init == "auto" else options.init
    )
    return np.ascontiguousarray(INITIALISERS[name](rng, shape, options.init_scale), np.float32)
