"""The whole network, written once for training, prediction and export."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import equinox as eqx
import jax
import numpy as np
from jax import Array
from numpy.random import Generator

from fitwright.errors import InputError, nearest_hint
from fitwright.limits import BYTES_PER_WEIGHT, MAX_WEIGHTS, memory_bytes
from fitwright.nn.activations import ACTIVATIONS
from fitwright.nn.custom import CustomBody, Factory
from fitwright.nn.embedding import Embedding, Features, Slots, input_columns
from fitwright.nn.initialisers import INITIALISERS, after_start
from fitwright.nn.mlp import MLP, Trace
from fitwright.recipe.options import ModelOptions

Weights = list[Any]
# What an array is to the optimiser and the penalties.
Role = Literal["matrix", "output", "table", "gate", "vector"]


class Network(eqx.Module):
    embedding: Embedding
    body: MLP | CustomBody

    def __init__(
        self,
        slots: Slots,
        output_bias: np.ndarray,
        options: ModelOptions,
        factory: Factory | None,
        rng: Generator,
    ) -> None:
        inputs = len(input_columns(slots, options))
        self.embedding = Embedding(slots, after_start(options), rng)
        if factory:
            self.body = CustomBody(inputs, output_bias, factory, rng)
        else:
            self.body = MLP(inputs, output_bias, options, rng)

    def __call__(self, features: Features) -> Array:
        return self.body(self.embedding(features)).outputs

    def after(self, trace: Trace) -> "Network":
        """This network with its running moments updated by a training batch's forward pass."""
        return eqx.tree_at(lambda network: network.body, self, self.body.after(trace))

    def with_unit_variance(self, features: Features) -> "Network":
        assert isinstance(self.body, MLP)
        body = self.body.with_unit_variance(self.embedding(features))
        return eqx.tree_at(lambda network: network.body, self, body)


def require_buildable(slots: Slots, outputs: int, options: ModelOptions) -> None:
    """Refuse unknown names and sizes past the limit, before anything is allocated."""
    families = {"activation": list(ACTIVATIONS), "init": ["auto", *INITIALISERS]}
    for key, names in families.items():
        if (name := getattr(options, key)) not in names:
            raise InputError(f"There is no model.{key} {name!r}. {nearest_hint(name, names)}")
    widths = [len(input_columns(slots, options)), *options.layers, outputs]
    pieces = ACTIVATIONS[options.activation].pieces(options)
    weights = pieces * sum(a * b for a, b in pairwise(widths))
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


@dataclass(frozen=True)
class Skeleton:
    """A network without its arrays. Flat lists of arrays pass in and out of programs quickest."""

    treedef: Any
    others: tuple[Any, ...]  # The leaves that are not arrays, with None where an array goes.
    names: tuple[str, ...]
    roles: tuple[Role, ...]

    @classmethod
    def of(cls, network: Network) -> "Skeleton":
        leaves, treedef = jax.tree.flatten_with_path(network)
        arrays = {
            jax.tree_util.keystr(path, simple=True, separator="."): leaf
            for path, leaf in leaves
            if eqx.is_array(leaf)
        }
        others = tuple(None if eqx.is_array(leaf) else leaf for _, leaf in leaves)
        return cls(treedef, others, tuple(arrays), tuple(map(_role, arrays, arrays.values())))

    @classmethod
    def blank(
        cls, slots: Slots, outputs: int, options: ModelOptions, factory: Factory | None
    ) -> tuple["Skeleton", Weights]:
        """The skeleton that these options give, and weights that show the shapes it takes."""
        bias, rng = np.zeros(outputs, np.float32), np.random.default_rng(0)
        network = Network(slots, bias, options, factory, rng)
        return cls.of(network), weights_of(network)

    def matrices(self, weights: Weights) -> Weights:
        """Each layer's weights, from the first layer to the output."""
        pairs = zip(weights, self.roles, strict=True)
        return [array for array, role in pairs if role in ("matrix", "output")]

    def fill(self, weights: Weights) -> Network:
        arrays = iter(weights)
        return self.treedef.unflatten(next(arrays) if it is None else it for it in self.others)

    def __reduce__(self) -> tuple[Any, ...]:
        """scikit-learn's tools pickle estimators, and Equinox's treedefs do not survive that."""
        hollow = self.fill([0] * len(self.names))
        return _skeleton_like, (hollow, self.others, self.names, self.roles)


def _skeleton_like(network: Network, *fields: Any) -> Skeleton:
    return Skeleton(jax.tree.structure(network), *fields)


def weights_of(network: Network) -> Weights:
    return [leaf for leaf in jax.tree.leaves(network) if eqx.is_array(leaf)]


def _role(name: str, array: Any) -> Role:
    if name.startswith("embedding."):
        return "gate" if name == "embedding.gate" else "table"
    if array.ndim < 2:
        return "vector"
    return "output" if name.startswith("body.output.") or array.ndim > 2 else "matrix"
