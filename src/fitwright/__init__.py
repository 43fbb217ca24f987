"""Train a neural network as a careful expert would, and learn whether to trust it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fitwright import forks  # noqa: F401  It has to see every fork from now on.

if TYPE_CHECKING:
    from fitwright.errors import InputError, TrainingError
    from fitwright.estimators import AutoClassifier, AutoRegressor, NetClassifier, NetRegressor
    from fitwright.model.inside import gradient_by_step, look_inside
    from fitwright.model.predictor import Predictor, load
    from fitwright.recipe.options import Recipe
    from fitwright.workflow.api import Run, check, cv, run, train, tune

__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "InputError",
    "NetClassifier",
    "NetRegressor",
    "Predictor",
    "Recipe",
    "Run",
    "TrainingError",
    "check",
    "cv",
    "gradient_by_step",
    "load",
    "look_inside",
    "run",
    "train",
    "tune",
]

# Each is imported on first use, so that `--help` needs no JAX and `predict` no scikit-learn.
_HOMES = {
    **dict.fromkeys(["InputError", "TrainingError"], "errors"),
    **dict.fromkeys(["AutoClassifier", "AutoRegressor"], "estimators"),
    **dict.fromkeys(["NetClassifier", "NetRegressor"], "estimators"),
    **dict.fromkeys(["Run", "check", "cv", "run", "train", "tune"], "workflow.api"),
    **dict.fromkeys(["gradient_by_step", "look_inside"], "model.inside"),
    **dict.fromkeys(["Predictor", "load"], "model.predictor"),
    "Recipe": "recipe.options",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("fitwright")
    if name not in _HOMES:
        raise AttributeError(f"module 'fitwright' has no attribute {name!r}")
    return getattr(import_module(f"fitwright.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
