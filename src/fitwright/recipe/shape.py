"""All that a default may depend on."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from fitwright.recipe.keys import Values
from fitwright.recipe.options import Recipe


class Conflict(NamedTuple):
    holds: bool
    message: str


class RecipeRules(Protocol):
    """What a modality says about recipes."""

    @property
    def blended(self) -> tuple[str, ...]:
        """The learners that `blend: auto` stands for."""

    @property
    def learners(self) -> tuple[str, ...]:
        """All that `blend` may name."""

    def network_defaults(self, recipe: Recipe, own: Values, shape: "ProblemShape") -> Values:
        """`own` holds the keys that the user set."""

    def training_defaults(self, chosen: Values, shape: "ProblemShape") -> Values:
        """`chosen` holds the user's keys and the network's. The textbook preset takes none."""

    def conflicts(self, recipe: Recipe) -> list[Conflict]: ...


@dataclass(frozen=True)
class ProblemShape:
    rules: RecipeRules
    task: str
    rows: int  # The examples in the largest training fold.
    columns: int
    in_time_order: bool = False
    custom_network: bool = False
    custom_loss: bool = False
    one_network: bool = False  # The data is too large for five, and has one hold-out.
