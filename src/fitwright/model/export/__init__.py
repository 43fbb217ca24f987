"""One ONNX graph from raw columns to calibrated prediction, checked before it is written."""

from importlib.util import find_spec
from pathlib import Path

import jax

from fitwright.errors import InputError
from fitwright.io.files import written_aside
from fitwright.limits import MAX_ONNX_WEIGHTS
from fitwright.model.predictor import Predictor
from fitwright.recipe.options import Recipe


def require_onnx_extra() -> None:
    if not all(map(find_spec, ("jax2onnx", "onnxruntime"))):
        raise InputError("Export needs the onnx extra: pip install 'fitwright[onnx]'.")


def _or_fewer_networks(recipe: Recipe) -> str:
    if recipe.refit_share < 1:
        return ", or fewer networks with --set final=refit"
    return ", or fewer networks with --set refits=1" if recipe.refits > 1 else ""


def export_onnx(predictor: Predictor, path: Path) -> float:
    """Gives the largest gap from `predict`, in probability or in the target's deviations."""
    require_onnx_extra()
    weights = sum(array.size for it in predictor.members for array in it.stored().arrays.values())
    if weights > MAX_ONNX_WEIGHTS:
        raise InputError(
            f"The model has {weights:,} weights, and one ONNX file holds {MAX_ONNX_WEIGHTS:,}. "
            f"Train narrower layers{_or_fewer_networks(predictor.recipe)}."
        )
    from fitwright.model.export.check import require_agreement
    from fitwright.model.export.graph import whole_model

    content = whole_model(predictor).SerializeToString()
    with jax.default_matmul_precision("highest"):  # A GPU's default rounds to 10 bits.
        gap = require_agreement(predictor, content)
    with written_aside(path) as scratch:
        scratch.write_bytes(content)
    return gap
