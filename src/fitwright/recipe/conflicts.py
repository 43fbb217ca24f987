"""Refusing keys that would have no effect, or that do not go together."""

from fitwright.errors import InputError
from fitwright.limits import MAX_STEPS
from fitwright.recipe.keys import KEYS, Values, applies, conditions, flatten, given, value_of
from fitwright.recipe.options import RECURRENT, Recipe
from fitwright.recipe.shape import Shape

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
            f"With train.step_every {train.step_every}, the rate would not drop within "
            f"{train.epochs} epochs. Lower it, or raise train.epochs."
        )


def refuse_conflicts(recipe: Recipe, shape: Shape) -> None:
    model, train, losses = recipe.model, recipe.train, str(recipe.train.loss)
    validation = recipe.validation
    refusals = [
        (
            ("custom" in losses) != shape.custom_loss,
            "train.loss names `custom` exactly when a loss function is passed from Python.",
        ),
        (
            "mixture" in losses and ("poisson" in losses or "tweedie" in losses),
            "The mixture loss cannot be added to the Poisson or Tweedie loss. Choose one.",
        ),
        (
            "hinge" in losses and not recipe.calibrate,
            "A hinge model has no probabilities until it is calibrated, so calibrate must be true.",
        ),
        (
            train.class_weight is not None and shape.task in ("regression", "multilabel"),
            "train.class_weight needs classes, in one target. Remove it; --weight weighs rows.",
        ),
        (
            recipe.threshold is not None and shape.task not in ("binary", "multilabel"),
            f"A threshold needs two classes, and this task is {shape.task}.",
        ),
        (
            recipe.calibrate and shape.task == "regression",
            "calibrate needs classes. Remove it; the mixture loss gives intervals around a number.",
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
        keys = HIDDEN_KEYS | (MLP_KEYS if shape.custom_network else {})
        refusals += [
            (value_of(recipe, key) != idle, f"{key} has no effect on {reason}. Remove it.")
            for key, idle in keys.items()
        ]
    for refused, message in _against_form(recipe, shape) + refusals:
        if refused:
            raise InputError(message)


def _against_form(recipe: Recipe, shape: Shape) -> list[tuple[bool, str]]:
    form, model, regularize = shape.form, recipe.model, recipe.regularize
    if form is None:
        needs = "sequences (--sequence), a forecast (--horizon) or images"
        return [(model.kind != "mlp", f"model.kind {model.kind} needs {needs}. This is a table.")]
    images, many_answers = form.kind == "images", form.per_step or form.outlook is not None
    transformer = model.kind == "transformer"
    return [
        (images and model.kind not in ("conv", "mlp"), "Images take model.kind conv or mlp."),
        (
            images and (model.embedding != "none" or model.scaling == "robust"),
            "Images take no model.embedding, and model.scaling standard or none.",
        ),
        (
            images and (model.causal or model.pooling == "last"),
            "An image has no order, so model.causal and model.pooling last do not apply.",
        ),
        (
            model.kind != "mlp" and not model.layers,
            f"model.kind {model.kind} needs model.layers. A linear model is of kind mlp.",
        ),
        (
            form.ragged and model.flattens and not form.per_step,
            "These sequences differ in length, so they cannot be flattened, as model.kind mlp, "
            "model.pooling flatten, a linear model and a module of your own would need.",
        ),
        (
            form.per_step and model.pooling != "mean_max",
            "Each step has its own label, so model.pooling would have no effect.",
        ),
        (
            form.per_step and any(stride > 1 for stride in model.strides),
            "Each step has its own label, so model.strides must be 1. Use model.dilation.",
        ),
        (
            len(model.strides) > len(model.layers) or max(model.strides, default=1) > 64,
            "model.strides lists at most one stride for each of model.layers, of up to 64.",
        ),
        (
            model.kind == "conv" and model.dilation ** (len(model.layers) - 1) > 4 * MAX_STEPS,
            "With this model.dilation, the last layer would reach far past any sequence.",
        ),
        (
            transformer and (len(set(model.layers)) > 1 or sum(model.layers[:1]) % model.heads > 0),
            "A transformer's model.layers are equal, and a multiple of model.heads.",
        ),
        (
            transformer and (model.norm != "layer" or model.residual),
            "A transformer has its own layer norms and skips: leave model.norm and model.residual.",
        ),
        (
            model.init == "lsuv" and model.kind not in ("mlp", "conv"),
            "model.init lsuv needs model.kind mlp or conv.",
        ),
        (
            model.kind in RECURRENT and not model.head and model.activation != "relu",
            "A recurrent cell has its own activations. model.activation needs a model.head.",
        ),
        (regularize.swap > 0, "regularize.swap needs a table. Use regularize.noise instead."),
        (
            many_answers and bool(regularize.mixup or regularize.shift),
            "regularize.mixup and regularize.shift need one label for a whole sequence.",
        ),
    ]
