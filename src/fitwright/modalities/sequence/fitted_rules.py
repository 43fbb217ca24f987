"""The defaults that follow from the training sequences themselves, where each has one answer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitwright.dataset.dataset import Dataset
from fitwright.features.sequences import has_quiet_sequences, levels_and_deviations
from fitwright.modalities.sequence.harm import Harm, harm_to
from fitwright.modalities.sequence.inputs import SequenceInputs
from fitwright.recipe.keys import Values
from fitwright.recipe.options import Recipe
from fitwright.recipe.shape import Conflict, ProblemShape, RecipeRules


@dataclass(frozen=True, eq=False)
class FittedRules(RecipeRules):
    rules: RecipeRules
    dataset: Dataset[SequenceInputs]

    @cached_property
    def _has_quiet_sequences(self) -> bool:
        codes = np.array([column.missing_code for column in self.dataset.schema.numbers], float)
        return has_quiet_sequences(*levels_and_deviations(self.dataset.inputs, codes))

    @cached_property
    def _harm(self) -> Harm:
        return Harm() if self.dataset.target.task == "regression" else harm_to(self.dataset)

    @property
    def blended(self) -> tuple[str, ...]:
        return self.rules.blended

    @property
    def learners(self) -> tuple[str, ...]:
        return self.rules.learners

    def network_defaults(self, recipe: Recipe, own: Values, shape: ProblemShape) -> Values:
        values = self.rules.network_defaults(recipe, own, shape)
        # A user's own module and a linear model get the channels that were given, and no others.
        is_plain = recipe.preset == "textbook" or shape.custom_network or not recipe.model.layers
        if is_plain or recipe.model.causal:
            return values
        if self._has_quiet_sequences:
            values["model.own_scale"] = True
        if self._harm.shift and values["model.kind"] == "conv":
            values["model.position"] = True  # Pooled convolutions cannot tell where a shape lies.
        return values

    def training_defaults(self, chosen: Values, shape: ProblemShape) -> Values:
        harmful = [f"regularize.{name}" for name, harms in self._harm._asdict().items() if harms]
        return self.rules.training_defaults(chosen, shape) | dict.fromkeys(harmful, 0.0)

    def conflicts(self, recipe: Recipe) -> list[Conflict]:
        return self.rules.conflicts(recipe)
