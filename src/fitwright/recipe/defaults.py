"""Filling in what the user left open."""

from collections.abc import Mapping
from math import ceil
from typing import Literal

from fitwright.recipe.conflicts import HIDDEN_KEYS, MLP_KEYS, refuse_conflicts
from fitwright.recipe.keys import Values, applies, build, given
from fitwright.recipe.options import NETWORK_SECTIONS, Recipe
from fitwright.recipe.shape import ProblemShape

_SPLIT_KEYS = {"validation.folds", "validation.repeats"}
_ONE_HOLD_OUT: Values = {"validation.scheme": "holdout", "validation.share": 0.08}
_PLAIN_INPUTS: Values = {
    "model.scaling": "standard",
    "model.embedding": "none",
    "model.gate": False,
    "regularize.dropout": 0.0,
    "regularize.input_dropout": 0.0,
    "regularize.weight_decay": 0.0,
}
_TEXTBOOK: Values = _PLAIN_INPUTS | {
    "model.layers": [128, 128],
    "model.activation": "relu",
    "model.output_init": "same",
    "regularize.dropout_fades": False,
    "train.optimizer": "sgd",
    "train.schedule": "constant",
    "train.warmup": 0.0,
    "train.batch_size": 32,
    "train.epochs": 50,
    "train.patience": None,
    "train.average": 0.0,
    "train.stop_on": "loss",
    "validation.scheme": "holdout",
    "calibrate": False,
}
_BY_OPTIMIZER: dict[str, Values] = {
    "gd": {"train.epochs": 500, "regularize.weight_decay": 0.0},
    "sgd": {"train.lr": 0.05, "train.momentum": 0.9, "regularize.weight_decay": 0.0},
    "rmsprop": {"train.lr": 0.003, "train.beta2": 0.99, "regularize.weight_decay": 0.0},
    "adam": {"train.lr": 0.005, "regularize.weight_decay": 0.0},
    "adamw": {"train.lr": 0.005},
    "muon": {},
}
# Small batches and a constant learning rate need smaller steps.
_TEXTBOOK_BY_OPTIMIZER: dict[str, Values] = {
    "sgd": {"train.lr": 0.01},
    "rmsprop": {"train.lr": 0.001},
    "adam": {"train.lr": 0.001, "train.beta2": 0.999},
    "adamw": {"train.lr": 0.001, "train.beta2": 0.999, "regularize.weight_decay": 0.01},
    "muon": {"train.lr": 0.002, "train.muon_iterations": 5},
}
_LOSS_BY_TASK = {
    "binary": "logistic",
    "multiclass": "cross_entropy",
    "multilabel": "logistic",
    "regression": "squared",
}
_NOT_OF_ONE_NETWORK = {"train.class_weight", "train.loss"}
_OF_OWN_SEARCH = {"search.space", "search.method"}
LONG_TABLE = 100_000  # Rows from which a second network or a refit adds minutes, and gains little.
_REGRESSION_LOSSES = {"absolute", "huber", "mixture", "poisson", "tweedie"}


def with_preset(recipe: Recipe, one_network: bool = False) -> Recipe:
    """The defaults that are known before the data is: enough to read and split it."""
    own = given(recipe)
    splits_chosen = recipe.data.fold_column or own.keys() & _SPLIT_KEYS
    if recipe.preset == "textbook":
        return build(_TEXTBOOK | ({"validation.scheme": "auto"} if splits_chosen else {}) | own)
    if one_network and not splits_chosen and "validation.scheme" not in own:
        return build(_ONE_HOLD_OUT | own)
    return recipe


def task_of_loss(recipe: Recipe) -> Literal["classification", "regression"] | None:
    """Squared error does not make one target regression: on two classes it is refused."""
    names = recipe.train.loss_terms.keys()
    if names & {"logistic", "cross_entropy", "hinge"}:
        return "classification"
    if "squared" in names and len(recipe.data.target) > 1:
        return "regression"
    return "regression" if names & _REGRESSION_LOSSES else None


def suits_one_task(recipe: Recipe) -> bool:
    """Whether a key is set that only classes, or only regression, would accept."""
    own = given(recipe)
    return bool(
        own.get("train.class_weight")
        or own.get("calibrate")
        or "regularize.label_smoothing" in own
        or own.get("validation.scheme") == "stratified"
        or own.get("train.loss", "auto") != "auto"
        or own.get("train.stop_on", "loss") != "loss"
    )


def resolve(recipe: Recipe, shape: ProblemShape, changes: Mapping[str, object] = {}) -> Recipe:
    """The recipe with `changes` made and every default decided. Keys without effect are dropped."""
    own = {
        key: value
        for key, value in given(build(given(recipe) | dict(changes))).items()
        if (key, value) not in (("train.loss", "auto"), ("data.kind", "auto"), ("blend", "auto"))
    }
    start = with_preset(build(own), shape.one_network)
    values = _defaults(start, own, shape) | own
    merged = build(values)
    resolved = build({key: value for key, value in values.items() if applies(merged, key)})
    refuse_conflicts(resolved, shape)
    return resolved


def _defaults(recipe: Recipe, own: Values, shape: ProblemShape) -> Values:
    textbook = recipe.preset == "textbook"
    values = given(recipe) | shape.rules.network_defaults(recipe, own, shape)
    values["blend"] = _blend(recipe, own, shape)
    if not textbook:
        values |= shape.rules.training_defaults(values | own, shape)
        values |= _stopping(recipe, values | own, shape)
    if shape.custom_network:
        values |= HIDDEN_KEYS | MLP_KEYS
        values.setdefault("train.optimizer", "adamw")
    elif not recipe.model.layers:
        values |= HIDDEN_KEYS | _PLAIN_INPUTS
        if recipe.model.init != "auto":
            values["model.output_init"] = "same"
        values.setdefault("train.optimizer", "adam")
    optimizer = (values | own).get("train.optimizer", recipe.train.optimizer)
    values |= _BY_OPTIMIZER[optimizer]
    if textbook:
        values |= _TEXTBOOK_BY_OPTIMIZER.get(optimizer, {})
    elif not recipe.model.layers and not shape.custom_network and optimizer in ("adam", "adamw"):
        values["train.lr"] = 0.05  # With no hidden layer, each weight has much further to go.
    if optimizer == "gd":
        values["train.lr"] = _full_batch_learning_rate(shape)
    if own.get("train.schedule") in ("constant", "step", "plateau"):
        values["train.warmup"] = 0.0
    if own.get("regularize.dropout") or own.get("regularize.input_dropout"):
        values["regularize.dropout_fades"] = False
    if "regularize.dropout" in own and "regularize.dropout_fades" not in own:
        values["regularize.input_dropout"] = 0.0  # Whoever sets the dropout gets that alone.
    values["train.loss"] = "custom" if shape.custom_loss else _LOSS_BY_TASK[shape.task]
    if "hinge" in str(own.get("train.loss")):
        values["calibrate"] = True
    if shape.task == "regression":
        values["calibrate"] = False
    if shape.in_time_order and "final" not in own:
        values |= {"final": "refit", "refits": 1 if textbook else 4}
    return values


def _blend(recipe: Recipe, own: Values, shape: ProblemShape) -> str | list[str]:
    """The other learners would not follow a chosen loss, which may ask for a median, say."""
    is_own = shape.custom_network or shape.custom_loss or recipe.preset == "textbook"
    has_own_loss = recipe.train.loss not in ("auto", _LOSS_BY_TASK[shape.task])
    if is_own or has_own_loss or shape.rules.blended == ("network",):
        return "none"
    # Whoever sets up a network, or its search, gets no second one.
    is_set_up = any(key.startswith(NETWORK_SECTIONS) for key in own.keys() - _NOT_OF_ONE_NETWORK)
    if is_set_up or own.keys() & _OF_OWN_SEARCH or shape.rows > LONG_TABLE:
        return [name for name in shape.rules.blended if name != "smooth_network"]
    return list(shape.rules.blended)


def _stopping(recipe: Recipe, chosen: Values, shape: ProblemShape) -> Values:
    values: Values = {"train.stop_on": _stop_on(recipe, shape)}
    if recipe.train.schedule in ("linear", "cosine") and recipe.train.optimizer != "gd":
        # Averaged weights score as if the learning rate had fallen, so a job can stop early.
        epochs = chosen["train.epochs"]
        steps = epochs * ceil(shape.rows / chosen["train.batch_size"])
        values["train.average"] = round(min(max(1 - 20 / steps, 0), 0.9999), 5)
        values["train.patience"] = chosen.get("train.patience", max(3, ceil(0.3 * epochs)))
    return values


def _full_batch_learning_rate(shape: ProblemShape) -> float:
    """Least squares on standardised columns is stable below 1/columns, however they correlate.

    The logistic loss has an eighth of its curvature.
    """
    most, stable = (0.05, 1) if shape.task == "regression" else (0.2, 8)
    return min(most, float(f"{0.9 * stable / shape.columns:.2g}"))


def _stop_on(recipe: Recipe, shape: ProblemShape) -> str:
    if recipe.metric in ("roc_auc", "average_precision", "brier", "rmse", "mae", "r2"):
        return recipe.metric
    # Calibrated log loss goes on falling long after overconfidence has turned the raw loss up.
    plain = not shape.custom_loss and recipe.train.class_weight is None
    return "log_loss" if shape.task != "regression" and plain else "loss"
