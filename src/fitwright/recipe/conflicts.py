"""Refusing keys that would have no effect, or that do not go together."""

from collections.abc import Iterator
from itertools import pairwise

from fitwright.errors import InputError, nearest_hint
from fitwright.recipe.keys import KEYS, Values, applies, conditions, flatten, given, value_of
from fitwright.recipe.options import Recipe
from fitwright.recipe.shape import ProblemShape

# Keys that shape the hidden layers, and the values at which they do nothing.
HIDDEN_KEYS: Values = {
    "model.activation": "relu",
    "model.norm": "none",
    "model.residual": False,
    "regularize.dropout": 0,
    "regularize.dropconnect": 0,
}
MLP_KEYS: Values = {"model.layers": (), "model.init": "auto", "model.output_init": "zero"}
_FOLDS = KEYS["validation.folds"].default


def refuse_idle_keys(recipe: Recipe, resolved: Recipe) -> None:
    """A key that is set or searched must have an effect, at least in a part of the search space."""
    searched = flatten(recipe.search.space).keys() & KEYS.keys()
    for key in [*given(recipe), *sorted(searched)]:
        if not applies(resolved, key) and not conditions(key).keys() & searched:
            needs = " and ".join(
                f"{other} is {' or '.join(map(str, allowed))} (it is {value_of(resolved, other)})"
                for other, allowed in conditions(key).items()
            )
            raise InputError(f"{key} has an effect only when {needs}. Change one, or remove it.")
    train, epochs_vary = resolved.train, recipe.search.max_epochs or "train.epochs" in searched
    if train.step_every and train.step_every >= train.epochs and not epochs_vary:
        raise InputError(
            f"With train.step_every {train.step_every}, the learning rate would not drop "
            f"within {train.epochs} epochs. Lower it, or raise train.epochs."
        )


def refuse_conflicts(recipe: Recipe, shape: ProblemShape) -> None:
    of_modality = [it.message for it in shape.rules.conflicts(recipe) if it.holds]
    if messages := [*of_modality, *_conflicts(recipe, shape)]:
        raise InputError(messages[0])


def _conflicts(recipe: Recipe, shape: ProblemShape) -> Iterator[str]:
    model, train, losses = recipe.model, recipe.train, recipe.train.loss_terms
    validation, is_linear = recipe.validation, not model.layers and not shape.custom_network
    if ("custom" in losses) != shape.custom_loss:
        yield "train.loss names `custom` exactly when a loss function is passed from Python."
    for name in recipe.learners:
        if name not in shape.rules.learners:
            hint = nearest_hint(name, shape.rules.learners)
            yield f"blend names {name!r}, which is not a learner for this kind of data. {hint}"
    if "mixture" in losses and recipe.learners != ("network",):
        yield "Only networks give the intervals of the mixture loss. Remove it, or set blend none."
    if "mixture" in losses and ("poisson" in losses or "tweedie" in losses):
        yield "The mixture loss cannot be added to the Poisson or Tweedie loss. Choose one."
    if "hinge" in losses and not recipe.calibrate:
        yield "A hinge model has no probabilities until it is calibrated. Set calibrate to true."
    if train.class_weight is not None and shape.task in ("regression", "multilabel"):
        yield "train.class_weight needs classes, in one target. Remove it; --weight weighs rows."
    if recipe.threshold is not None and shape.task not in ("binary", "multilabel"):
        yield f"A threshold needs two classes, and this task is {shape.task}."
    if recipe.calibrate and shape.task == "regression":
        yield "calibrate needs classes. Remove it; the mixture loss gives a number an interval."
    if validation.folds != _FOLDS and recipe.data.fold_column is not None:
        yield "data.fold_column gives the folds, so validation.folds would have no effect."
    if validation.scheme == "resample" and validation.folds != _FOLDS and validation.repeats > 1:
        yield "Under resample, validation.folds and validation.repeats both count the draws."
    if train.batch_size < 2 and (recipe.regularize.mixup or recipe.regularize.swap):
        yield "Mixup and swap pair the rows of a batch, so train.batch_size must be 2 or more."
    if is_linear and model.init != "auto" and model.output_init == "zero":
        yield "A linear model has only output weights, so model.init needs model.output_init same."
    if train.nesterov and train.momentum == 0:
        yield "train.nesterov needs a train.momentum above 0."
    if recipe.regularize.l1_ratio != 0.5 and not recipe.regularize.elastic_net:
        yield "regularize.l1_ratio has an effect only with regularize.elastic_net."
    if model.residual and model.layers and all(a != b for a, b in pairwise(model.layers)):
        yield "model.residual needs two neighbouring layers of equal width in model.layers."
    if model.norm == "batch" and train.optimizer != "gd" and train.batch_size < 2:
        yield "Batch norm needs a train.batch_size of 2 or more: one row has no variance."
    if train.optimizer == "muon" and is_linear:
        yield "Muon works on hidden layers, and a linear model has none. Choose another optimizer."
    if shape.custom_network or is_linear:
        reason = "your own module" if shape.custom_network else "a model without hidden layers"
        for key, idle in (HIDDEN_KEYS | (MLP_KEYS if shape.custom_network else {})).items():
            if value_of(recipe, key) != idle:
                yield f"{key} has no effect on {reason}. Remove it."
