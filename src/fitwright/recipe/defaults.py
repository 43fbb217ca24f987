"""Filling in what the user left open, and refusing keys that would have no effect."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

from fitwright.errors import InputError
from fitwright.recipe.keys import KEYS, Values, applies, build, conditions, flatten, given, value_of
from fitwright.recipe.options import Recipe


@dataclass(frozen=True)
class Shape:
    """All that a default may depend on."""

    task: str
    rows: int  # In the largest training fold.
    columns: int
    in_time_order: bool = False
    custom_network: bool = False
    custom_loss: bool = False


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
# Small batches and a rate that never falls need smaller steps.
_TEXTBOOK_BY_OPTIMIZER: dict[str, Values] = {
    "sgd": {"train.lr": 0.01},
    "rmsprop": {"train.lr": 0.001},
    "adam": {"train.lr": 0.001, "train.beta2": 0.999},
    "adamw": {"train.lr": 0.001, "train.beta2": 0.999, "regularize.weight_decay": 0.01},
    "muon": {"train.lr": 0.002, "train.muon_iterations": 5},
}
_LOSS_BY_TASK = {"binary": "logistic", "multiclass": "cross_entropy", "regression": "squared"}
_REGRESSION_LOSSES = {"squared", "absolute", "huber", "mixture"}
# Keys that shape the hidden layers, and the values at which they do nothing.
_HIDDEN_KEYS: Values = {
    "model.activation": "relu",
    "model.norm": "none",
    "model.residual": False,
    "regularize.dropout": 0,
    "regularize.dropconnect": 0,
}
_MLP_KEYS: Values = {"model.layers": (), "model.init": "auto", "model.output_init": "zero"}
_FOLDS = KEYS["validation.folds"].default


def with_preset(recipe: Recipe) -> Recipe:
    """The defaults that are known before the data is: enough to read and split it."""
    own = given(recipe)
    if recipe.preset != "textbook":
        return recipe
    splits_chosen = recipe.data.fold_column or own.keys() & {
        "validation.folds",
        "validation.repeats",
    }
    return build(_TEXTBOOK | ({"validation.scheme": "auto"} if splits_chosen else {}) | own)


def task_of_loss(recipe: Recipe) -> str | None:
    """Squared error says nothing here: on two classes it is refused, not obeyed."""
    loss = recipe.train.loss
    names = {loss} if isinstance(loss, str) else set(loss)
    if names & {"logistic", "cross_entropy", "hinge"}:
        return "classification"
    return "regression" if names & (_REGRESSION_LOSSES - {"squared"}) else None


def resolve(recipe: Recipe, shape: Shape, changes: Mapping[str, object] = {}) -> Recipe:
    """The recipe with `changes` made and every default decided. Idle keys are left out."""
    own = {
        key: value
        for key, value in given(build(given(recipe) | dict(changes))).items()
        if (key, value) != ("train.loss", "auto")
    }
    start = with_preset(build(own))
    values = _defaults(start, own, shape) | own
    merged = build(values)
    resolved = build({key: value for key, value in values.items() if applies(merged, key)})
    _refuse_conflicts(resolved, shape)
    return resolved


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
            f"With train.step_every {train.step_every}, the rate would not drop within "
            f"{train.epochs} epochs. Lower it, or raise train.epochs."
        )


def _defaults(recipe: Recipe, own: Values, shape: Shape) -> Values:
    textbook = recipe.preset == "textbook"
    values = given(recipe) if textbook else _by_shape(recipe, own, shape)
    if shape.custom_network:
        values |= _HIDDEN_KEYS | _MLP_KEYS
        values.setdefault("train.optimizer", "adamw")
    elif not recipe.model.layers:
        values |= _HIDDEN_KEYS | _PLAIN_INPUTS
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
        values["train.lr"] = _full_batch_rate(shape)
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


def _by_shape(recipe: Recipe, own: Values, shape: Shape) -> Values:
    """Rules chosen by measurement, which docs/architecture.md lists with their reasons."""
    rows, columns = shape.rows, shape.columns
    is_long = rows >= 8_000
    most_rows = 1024 if rows >= 200_000 else 512 if is_long else 256
    batch_size = min(rows, 8 * ceil(rows / ceil(rows / most_rows) / 8))
    steps_an_epoch = ceil(rows / own.get("train.batch_size", batch_size))
    epochs = max(
        _within(round(3e6 / rows), 4, 10),
        min(24, ceil(400_000 / rows)),
        min(100, ceil(300 / steps_an_epoch)),
    )
    # Dropping cells and shutting gates pay where columns are many and rows are few.
    spare_columns = _within((columns - 8) / 16, 0, 1) * min(1, 100 * columns / rows)
    values: Values = {
        "model.layers": [128] * (3 if shape.task == "multiclass" or rows > 50_000 else 2),
        "model.bins": 128 if is_long else 48,
        "model.embedding_size": 4 if columns <= 100 else 2 if columns <= 300 else 1,
        "regularize.dropout_fades": True,
        "regularize.input_dropout": round(4 * spare_columns) / 20,
        "regularize.gate_sparsity": max(round(spare_columns, 1), 0.3 * is_long),
        "train.batch_size": batch_size,
        "train.epochs": epochs,
        "train.stop_on": _stop_on(recipe, shape),
    }
    if columns > 1000 and "model.bins" not in own and "model.embedding_size" not in own:
        values["model.embedding"] = "none"
    if recipe.train.schedule in ("linear", "cosine") and recipe.train.optimizer != "gd":
        # Averaged weights score as if the rate had already fallen, so a job can leave early.
        epochs = own.get("train.epochs", epochs)
        values["train.average"] = round(_within(1 - 20 / (epochs * steps_an_epoch), 0, 0.9999), 5)
        values["train.patience"] = max(3, ceil(0.3 * epochs))
    return values


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def _full_batch_rate(shape: Shape) -> float:
    """Least squares on standardised columns is stable below 1/columns, however they correlate.

    A logistic loss curves an eighth as much.
    """
    most, stable = (0.05, 1) if shape.task == "regression" else (0.2, 8)
    return min(most, float(f"{0.9 * stable / shape.columns:.2g}"))


def _stop_on(recipe: Recipe, shape: Shape) -> str:
    if recipe.metric in ("roc_auc", "average_precision", "brier", "rmse", "mae", "r2"):
        return recipe.metric
    # Calibrated log loss goes on falling long after overconfidence has turned the raw loss up.
    plain = not shape.custom_loss and recipe.train.class_weight is None
    return "log_loss" if shape.task != "regression" and plain else "loss"


def _refuse_conflicts(recipe: Recipe, shape: Shape) -> None:
    model, train, losses = recipe.model, recipe.train, str(recipe.train.loss)
    validation = recipe.validation
    refusals = [
        (
            ("custom" in losses) != shape.custom_loss,
            "train.loss names `custom` exactly when a loss function is passed from Python.",
        ),
        (
            "hinge" in losses and not recipe.calibrate,
            "A hinge model has no probabilities until it is calibrated, so calibrate must be true.",
        ),
        (
            train.class_weight is not None and shape.task == "regression",
            "train.class_weight needs classes. For regression, give row weights with --weight.",
        ),
        (
            recipe.threshold is not None and shape.task != "binary",
            f"A threshold needs two classes, and this task is {shape.task}.",
        ),
        (
            recipe.calibrate and shape.task == "regression",
            "calibrate needs classes. For intervals around a number, set train.loss to mixture.",
        ),
        (
            validation.folds != _FOLDS and recipe.data.fold_column is not None,
            "data.fold_column gives the folds, so validation.folds would have no effect.",
        ),
        (
            validation.scheme == "resample"
            and (validation.folds != _FOLDS and validation.repeats > 1),
            "Under resample, validation.folds and validation.repeats both count the draws.",
        ),
        (
            train.batch_size < 2 and bool(recipe.regularize.mixup or recipe.regularize.swap),
            "Mixup and swap pair the rows of a batch, so train.batch_size must be 2 or more.",
        ),
        (
            not model.layers
            and not shape.custom_network
            and (model.init != "auto" and model.output_init == "zero"),
            "A linear model has only output weights, so model.init needs model.output_init same.",
        ),
        (
            train.nesterov and train.momentum == 0,
            "train.nesterov needs a train.momentum above 0.",
        ),
        (
            recipe.regularize.l1_ratio != 0.5 and not recipe.regularize.elastic_net,
            "regularize.l1_ratio has an effect only with regularize.elastic_net.",
        ),
        (
            model.residual
            and bool(model.layers)
            and not any(a == b for a, b in zip(model.layers, model.layers[1:], strict=False)),
            "model.residual needs two neighbouring layers of equal width in model.layers.",
        ),
        (
            model.norm == "batch" and train.optimizer != "gd" and train.batch_size < 2,
            "Batch norm needs a train.batch_size of 2 or more: one row has no variance.",
        ),
        (
            train.optimizer == "muon" and not model.layers and not shape.custom_network,
            "Muon works on hidden layers, and a linear model has none. Choose another optimizer.",
        ),
    ]
    if shape.custom_network or not model.layers:
        reason = "your own module" if shape.custom_network else "a model without hidden layers"
        keys = _HIDDEN_KEYS | (_MLP_KEYS if shape.custom_network else {})
        refusals += [
            (value_of(recipe, key) != idle, f"{key} has no effect on {reason}. Remove it.")
            for key, idle in keys.items()
        ]
    for refused, message in refusals:
        if refused:
            raise InputError(message)
