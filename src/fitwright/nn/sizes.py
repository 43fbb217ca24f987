"""How large a network will be, known before anything is allocated."""

from itertools import pairwise

import numpy as np

from fitwright.errors import InputError, nearest_hint
from fitwright.limits import BYTES_PER_WEIGHT, MAX_WEIGHTS, memory_bytes
from fitwright.nn.activations import ACTIVATIONS
from fitwright.nn.embedding import Slots, input_columns
from fitwright.nn.forecaster import known_width, window_columns
from fitwright.nn.initialisers import INITIALISERS
from fitwright.nn.trunk import Stage, pooled_width, stages
from fitwright.recipe.options import ModelOptions

BYTES_PER_ACTIVATION = 24  # It is kept, with its gradient, in about three forms.


def entering_columns(slots: Slots, options: ModelOptions) -> np.ndarray:
    """For each input of a row, a step or a pixel, the column that it came from."""
    if slots.form and slots.form.outlook:
        return window_columns(slots, slots.form.outlook, options)
    return input_columns(slots, options)


def body_options(options: ModelOptions) -> ModelOptions:
    """After a trunk, the fully connected layers are those of `model.head`."""
    return options if options.kind == "mlp" else options.model_copy(update={"layers": options.head})


def body_inputs(slots: Slots, options: ModelOptions) -> int:
    form, channels = slots.form, len(entering_columns(slots, options))
    if form is None:
        return channels
    known = known_width(slots, form.outlook, options) if form.outlook else 0
    return pooled_width(channels, form, options) + known


def layer_sizes(slots: Slots, outputs: int, options: ModelOptions) -> list[Stage]:
    """Every layer, from the first to the output."""
    form, pieces = slots.form, ACTIVATIONS[options.activation].pieces(options)
    trunk = stages(len(entering_columns(slots, options)), form, options) if form else ()
    outputs *= form.outlook.horizon if form and form.outlook else 1
    positions = form.positions if form and form.per_step else 1
    widths = pairwise([body_inputs(slots, options), *body_options(options).layers, outputs])
    return [*trunk, *(Stage(a, b, 1, positions, a * b * pieces) for a, b in widths)]


def multiplications(slots: Slots, outputs: int, options: ModelOptions) -> int:
    """To predict one example."""
    return sum(
        it.positions * (it.weights + 2 * it.units * _attended(it, options))
        for it in layer_sizes(slots, outputs, options)
    )


def require_buildable(slots: Slots, outputs: int, options: ModelOptions, batch: int = 1) -> None:
    """Refuse unknown names and sizes past the limit."""
    families = {"activation": list(ACTIVATIONS), "init": ["auto", *INITIALISERS]}
    for key, names in families.items():
        if (name := getattr(options, key)) not in names:
            raise InputError(f"There is no model.{key} {name!r}. {nearest_hint(name, names)}")
    layers = layer_sizes(slots, outputs, options)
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
    if slots.form and (needed := batch * held * BYTES_PER_ACTIVATION) > memory_bytes():
        other_kind = "" if options.kind == "conv" else " Or use model.kind conv, which strides."
        raise InputError(
            f"A batch of {batch:,} would need about {needed / 1e9:,.0f} GB in this network, more "
            f"than there is. Lower train.batch_size, or make model.layers narrower.{other_kind}"
        )


def _attended(layer: Stage, options: ModelOptions) -> int:
    return layer.positions if options.kind == "transformer" else 0
