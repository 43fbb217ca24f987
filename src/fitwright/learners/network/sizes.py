"""How large a network will be, known before anything is allocated."""

from fitwright.errors import InputError, nearest_hint
from fitwright.features.block import Slots
from fitwright.learners.network.architecture import Architecture
from fitwright.learners.network.layers.activations import ACTIVATIONS
from fitwright.learners.network.layers.initialisers import INITIALISERS
from fitwright.learners.network.layers.trunk import LayerSize
from fitwright.limits import BYTES_PER_WEIGHT, MAX_WEIGHTS, memory_bytes
from fitwright.recipe.options import ModelOptions

BYTES_PER_ACTIVATION = 24  # It is kept, with its gradient, in about three forms.


def multiplications(layers: list[LayerSize], options: ModelOptions) -> int:
    """To predict one example."""
    return sum(it.positions * (it.weights + 2 * it.units * _attended(it, options)) for it in layers)


def require_buildable(
    architecture: Architecture, slots: Slots, outputs: int, options: ModelOptions, batch: int = 1
) -> None:
    """Refuse unknown names and sizes past the limit."""
    families = {"activation": list(ACTIVATIONS), "init": ["auto", *INITIALISERS]}
    for key, names in families.items():
        if (name := getattr(options, key)) not in names:
            raise InputError(f"There is no model.{key} {name!r}. {nearest_hint(name, names)}")
    layers = architecture.layer_sizes(slots, outputs, options)
    weights = sum(layer.weights for layer in layers)
    if weights > MAX_WEIGHTS:
        raise InputError(
            f"The network would have {weights:,} weights, over the limit of {MAX_WEIGHTS:,}. "
            "Make model.layers narrower, or drop columns."
        )
    if weights > 1e6 and weights * BYTES_PER_WEIGHT > (memory := memory_bytes()):
        raise InputError(
            f"The network would have {weights:,} weights, too many for the {memory / 1e9:.1f} GB "
            "of memory here. Make model.layers narrower, or drop columns."
        )
    held = sum(it.positions * (it.units + options.heads * _attended(it, options)) for it in layers)
    needed = batch * held * BYTES_PER_ACTIVATION
    if architecture.positions > 1 and needed > memory_bytes():
        other_kind = "" if options.kind == "conv" else " Or use model.kind conv, which strides."
        raise InputError(
            f"A batch of {batch:,} would need about {needed / 1e9:,.0f} GB in this network, more "
            f"than there is. Lower train.batch_size, or make model.layers narrower.{other_kind}"
        )


def _attended(layer: LayerSize, options: ModelOptions) -> int:
    return layer.positions if options.kind == "transformer" else 0
