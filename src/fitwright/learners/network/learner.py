"""Neural networks as a learner, and the member that holds them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import TypeAdapter

from fitwright.columns.inputs import Inputs
from fitwright.dataset.target import Target
from fitwright.errors import InputError
from fitwright.evaluation.calibration import Calibration
from fitwright.features.derived_channels import with_derived_channels
from fitwright.features.encoder import Encoder
from fitwright.learners.arrays import Arrays, flatten, prefixed, under, unflatten
from fitwright.learners.learner import Fit, Learner
from fitwright.learners.member import GraphInputs, Member, Stored
from fitwright.learners.network.architecture import Architecture
from fitwright.learners.network.layers.custom import Factory
from fitwright.learners.network.losses import Head, Mixture
from fitwright.learners.network.sizes import require_buildable
from fitwright.learners.network.skeleton import Skeleton
from fitwright.learners.network.trained import TrainedNetwork, blend, blend_mixtures
from fitwright.recipe.options import ModelOptions, Recipe

if TYPE_CHECKING:
    from fitwright.learners.network.runner import Runner


@dataclass(frozen=True, eq=False)
class Networks(Member):
    architecture: Architecture
    trained: tuple[TrainedNetwork, ...]  # Their shares sum to 1.
    learner: str = "network"

    @property
    def encoders(self) -> list[Encoder]:
        return list(dict.fromkeys(network.encoder for network in self.trained))

    @property
    def target_scale(self) -> np.ndarray:
        return self.trained[0].encoder.target_scale

    @property
    def has_mixture(self) -> bool:
        return all(network.head.components for network in self.trained)

    @property
    def cost(self) -> float:
        return max(sum(array.size for array in it.weights) for it in self.trained)

    def fewer(self, count: int) -> Self:
        kept = sorted(self.trained, key=lambda network: -network.share)[:count]
        total = sum(network.share for network in kept)
        return replace(self, trained=tuple(replace(it, share=it.share / total) for it in kept))

    def scores(self, inputs: Inputs) -> np.ndarray:
        blocks = self.architecture.outputs(self.trained, inputs)
        return np.concatenate([blend(self.trained, outputs) for outputs, _ in blocks])

    def of_mixture(
        self, inputs: Inputs, function: Callable[[Mixture, slice], np.ndarray]
    ) -> np.ndarray:
        """`function` takes the mixture of a block of rows, and which rows those are."""
        blocks = self.architecture.outputs(self.trained, inputs)
        return np.concatenate(
            [function(blend_mixtures(self.trained, outputs), rows) for outputs, rows in blocks]
        )

    def traced_scores(self, inputs: GraphInputs) -> Array:
        batches = {encoder: inputs.batch(encoder) for encoder in self.encoders}
        with jax.enable_x64(False):
            outputs = [it.skeleton.fill(it.weights)(batches[it.encoder]) for it in self.trained]
        return inputs.by_row(lambda *own: blend(self.trained, own, jnp), outputs)

    def stored(self) -> Stored:
        encoders, described, arrays = self.encoders, [], Arrays()
        for index, encoder in enumerate(encoders):
            arrays |= prefixed(flatten(encoder), f"encoder.{index}.")
        for index, network in enumerate(self.trained):
            names = network.skeleton.names
            arrays |= prefixed(dict(zip(names, network.weights, strict=True)), f"member.{index}.")
            described.append(
                {
                    "encoder": encoders.index(network.encoder),
                    "model": network.options.model_dump(mode="json"),
                    "custom": any(name.startswith("body.module") for name in names),
                    "head": vars(network.head),
                    "calibration": network.calibration._asdict(),
                    "share": network.share,
                }
            )
        return Stored({"networks": described}, arrays)


@dataclass(frozen=True)
class NetworkLearner(Learner):
    name: str

    def fit(self, runner: "Runner", recipe: Recipe) -> Fit:
        from fitwright.learners.network.final import fit_networks  # Predicting needs no optimiser.

        return fit_networks(runner, recipe)

    def restore(
        self, stored: Stored, architecture: Architecture, target: Target, factory: Factory | None
    ) -> Networks:
        encoders: dict[int, Encoder] = {}
        networks = []
        for index, saved in enumerate(stored.description["networks"]):
            _require_factory(saved["custom"], factory)
            options = ModelOptions.model_validate(saved["model"])
            if (number := saved["encoder"]) not in encoders:
                squashed = {"squashed": np.array(options.scaling == "robust")}
                arrays = under(stored.arrays, f"encoder.{number}.") | squashed
                plain = unflatten(Encoder, arrays)
                encoders[number] = replace(
                    plain, layout=with_derived_channels(plain.layout, options)
                )
            encoder, head = encoders[number], TypeAdapter(Head).validate_python(saved["head"])
            slots, own = encoder.layout.slots, under(stored.arrays, f"member.{index}.")
            require_buildable(architecture, slots, head.width, options)
            skeleton, blank = Skeleton.blank(architecture, slots, head.width, options, factory)
            shapes = dict(zip(skeleton.names, map(np.shape, blank), strict=True))
            if shapes != {name: array.shape for name, array in own.items()}:
                raise InputError("Its weights do not fit the network. Has your module changed?")
            weights = jax.device_put([own[name] for name in skeleton.names])
            calibration, share = Calibration(**saved["calibration"]), saved["share"]
            networks.append(
                TrainedNetwork(encoder, options, skeleton, weights, head, calibration, share)
            )
        schema = architecture.schema
        widths = {(len(it.layout.missing_codes), len(it.level_starts)) for it in encoders.values()}
        if widths != {(len(schema.numbers), len(schema.categories))}:
            raise InputError("It is damaged: its columns do not fit its networks.")
        return Networks(architecture, tuple(networks), self.name)


def _require_factory(is_custom: bool, factory: Factory | None) -> None:
    if is_custom and factory is None:
        raise InputError("It holds your own module, so it needs fitwright.load(path, factory=...).")
    if factory is not None and not is_custom:
        raise InputError("It holds no module of your own, so it takes no factory.")


LEARNER = NetworkLearner("network")
