"""A network taken apart into a flat list of arrays and all the rest."""

from dataclasses import dataclass
from typing import Any, Literal

import equinox as eqx
import jax
import numpy as np

from fitwright.features.block import Slots
from fitwright.learners.network.architecture import Architecture
from fitwright.learners.network.layers.custom import Factory
from fitwright.learners.network.network import Network
from fitwright.recipe.options import ModelOptions

Weights = list[Any]
# What an array is to the optimiser and the penalties.
Role = Literal["matrix", "output", "table", "gate", "vector"]
# An array is saved under its path of attributes. An attribute that is renamed keeps its name here.
STORED_NAMES = {
    "qkv": "asking",
    "projection": "joining",
    "expand": "widening",
    "contract": "narrowing",
    "from_input": "fed",
    "from_state": "own",
}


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
        arrays = {_stored_name(path): leaf for path, leaf in leaves if eqx.is_array(leaf)}
        others = tuple(None if eqx.is_array(leaf) else leaf for _, leaf in leaves)
        return cls(treedef, others, tuple(arrays), tuple(map(_role, arrays, arrays.values())))

    @classmethod
    def blank(
        cls,
        architecture: Architecture,
        slots: Slots,
        outputs: int,
        options: ModelOptions,
        factory: Factory | None,
    ) -> tuple["Skeleton", Weights]:
        """The skeleton that these options give, and weights that show the shapes it takes."""
        bias, rng = np.zeros(outputs, np.float32), np.random.default_rng(0)
        network = architecture.network(slots, bias, options, factory, rng)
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


def _stored_name(path: tuple[Any, ...]) -> str:
    parts = jax.tree_util.keystr(path, simple=True, separator=".").split(".")
    if "module" in parts:  # A user's own attributes keep their names.
        return ".".join(parts)
    return ".".join(STORED_NAMES.get(part, part) for part in parts)


def _skeleton_like(network: Network, *fields: Any) -> Skeleton:
    return Skeleton(jax.tree.structure(network), *fields)


def weights_of(network: Network) -> Weights:
    return [leaf for leaf in jax.tree.leaves(network) if eqx.is_array(leaf)]


def _role(name: str, array: Any) -> Role:
    if name.startswith(("embedding.", "forecaster.embeddings.")):
        return "gate" if name.endswith(".gate") else "table"
    if array.ndim < 2:
        return "vector"
    ends = name.startswith(("body.output.", "forecaster.skip", "forecaster.decoder.output."))
    return "output" if ends or array.ndim > 2 else "matrix"
