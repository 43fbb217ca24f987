"""The keys of a recipe. Defaults that follow the data or another key are in `defaults.py`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from pydantic_core import PydanticCustomError

from fitwright.limits import MAX_LAYERS
from fitwright.recipe.data import DataOptions
from fitwright.recipe.section import Name, Section, option
from fitwright.recipe.validation import ValidationOptions

Positive = Annotated[float, Field(gt=0)]
Penalty = Annotated[float, Field(ge=0)] | tuple[Annotated[float, Field(ge=0)], ...]
Widths = Annotated[
    tuple[Annotated[int, Field(ge=1)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, int | str) else value),
]


def _as_blend(value: object) -> object:
    if value is None:
        return "none"
    if isinstance(value, str) and value not in ("auto", "none"):
        return [name.strip() for name in value.split(",")]
    if not value or not isinstance(value, str | list | tuple):
        wanted = "Input should be auto, none, or a list of learners such as [network, linear]"
        raise PydanticCustomError("blend", wanted)
    return value


Blend = Annotated[
    Literal["auto", "none"] | tuple[str, ...],
    BeforeValidator(_as_blend),
]

NETWORK_SECTIONS = ("model.", "regularize.", "train.")
RECURRENT = ["rnn", "lstm", "gru"]
_TRUNKS = {"model.kind": [*RECURRENT, "conv", "transformer"]}
_CONV = {"model.kind": ["conv"]}


class ModelOptions(Section):
    kind: Literal["mlp", "rnn", "lstm", "gru", "conv", "transformer"] = option(
        "mlp", "The family of network. A table takes `mlp`, and images `conv` or `mlp`."
    )
    layers: Widths = option(
        (128, 128, 128),
        "Widths of the hidden layers: units, channels, or a direction's units. "
        "`[]` is a linear model.",
        max_length=MAX_LAYERS,
    )
    kernel: int = option(
        3, "The steps, or the side in pixels, that a convolution spans.", when=_CONV, ge=1, le=255
    )
    strides: Widths = option(
        (),
        "By how much each layer shortens its input, 1 if not listed. The first strides, with a "
        "kernel two wider for each step past 1; for the others, the layer before max-pools.",
        when=_CONV,
    )
    dilation: int = option(
        1, "By how much each layer spreads its kernel beyond the last's.", when=_CONV, ge=1, le=8
    )
    bidirectional: bool = option(
        False, "Read each sequence in both directions.", when={"model.kind": RECURRENT}
    )
    heads: int = option(4, "Attention heads.", when={"model.kind": ["transformer"]}, ge=1)
    causal: bool = option(
        False, "A step sees no later step.", when={"model.kind": ["conv", "transformer"]}
    )
    pooling: Literal["mean", "max", "mean_max", "last", "flatten"] = option(
        "mean_max", "How the steps or pixels become one vector.", when=_TRUNKS
    )
    head: Widths = option(
        (), "Widths of fully connected layers after the pooling.", when=_TRUNKS, max_length=20
    )
    decoder: Widths = option(
        (),
        "Widths of a small network that all steps ahead share. It reads each one's calendar, "
        "what is known of it, and the target a season before.",
        when={"data.kind": ["forecast"]},
        max_length=20,
    )
    relative: Literal["none", "level", "spread"] = option(
        "level",
        "Forecast against the window's mean, or (`spread`) also in its standard deviations.",
        when={"data.kind": ["forecast"]},
    )
    activation: str = option("relu", "The hidden layers' non-linearity.")
    pieces: int = option(
        2, "Linear pieces in each maxout unit.", when={"model.activation": ["maxout"]}, ge=2, le=64
    )
    swish_alpha: float | Literal["learned"] = option(
        1.0, "α in x·σ(αx), or `learned` for each unit.", when={"model.activation": ["swish"]}
    )
    init: str = option("auto", "How weights start. `auto` picks by activation.")
    init_scale: float = option(
        0.01,
        "The standard deviation of `normal`, or the value of `constant`.",
        when={"model.init": ["normal", "constant"]},
        ge=0,
    )
    output_init: Literal["zero", "same"] = option(
        "zero", "Output weights start at zero, or as `model.init` says."
    )
    norm: Literal["none", "batch", "layer"] = option("none", "Normalisation in each hidden layer.")
    norm_position: Literal["before", "after"] = option(
        "before",
        "Before or after the activation. In a residual block, `after` is Norm(x + sublayer(x)).",
        when={"model.norm": ["batch", "layer"]},
    )
    residual: bool = option(False, "Add its input to each layer that is as wide as the one before.")
    scaling: Literal["robust", "standard", "none"] = option(
        "robust",
        "How numbers enter: by median and quartiles with outliers squashed, "
        "by mean and standard deviation, or as they are.",
    )
    own_scale: bool = option(
        False,
        "Also give each sequence standardised by itself, and the log of its standard deviation.",
        when={"data.kind": ["sequences"]},
    )
    position: bool = option(
        False,
        "Give each step its place, as a share of its sequence's length.",
        when={"data.kind": ["sequences"]},
    )
    embedding: Literal["bins", "none"] = option(
        "bins", "`bins` learns a piecewise-linear embedding of each number's rank."
    )
    bins: int = option(
        48, "Bins in an embedding.", when={"model.embedding": ["bins"]}, ge=1, le=1024
    )
    embedding_size: int = option(
        4, "Values in each number's embedding.", when={"model.embedding": ["bins"]}, ge=1, le=64
    )
    gate: bool = option(True, "Learn a scale for each input, so that useless ones can fade.")
    components: int = option(
        5, "Gaussians in the mixture.", when={"train.loss": ["mixture"]}, ge=1, le=100
    )

    @property
    def directions(self) -> int:
        return 2 if self.bidirectional else 1

    @property
    def flattens(self) -> bool:
        """Whether every step or pixel has weights of its own, so that their number is fixed."""
        return self.kind == "mlp" or self.pooling == "flatten"


class RegularizeOptions(Section):
    dropout: float = option(0.1, "The share of hidden units dropped.", ge=0, lt=1)
    dropout_fades: bool = option(True, "Lower `dropout` and `input_dropout` steadily to zero.")
    input_dropout: float = option(0.0, "The share of inputs dropped.", ge=0, lt=1)
    dropconnect: float = option(0.0, "The share of hidden weights dropped in a step.", ge=0, lt=1)
    l1: Penalty = option(0.0, "λ in λ‖W‖₁. A list gives one λ a layer, the output layer last.")
    l2: Penalty = option(0.0, "λ in λ/2·‖W‖². A list gives one λ a layer.")
    elastic_net: Penalty = option(0.0, "λ in λ((1−α)/2·‖W‖² + α‖W‖₁), or one λ a layer.")
    l1_ratio: float = option(0.5, "α in the elastic net.", ge=0, le=1)
    weight_decay: float = option(
        0.05, "Each step shrinks weights by this times the learning rate.", ge=0
    )
    gate_sparsity: float = option(
        0.0,
        "How hard the gates of inputs without a steady gradient are pulled to zero.",
        when={"model.gate": [True], "train.optimizer": ["rmsprop", "adam", "adamw", "muon"]},
        ge=0,
        le=1,
    )
    noise: float = option(
        0.0, "The standard deviation of Gaussian noise on the inputs: a sequence's jitter.", ge=0
    )
    scaling: float = option(
        0.0,
        "The standard deviation of a factor around 1 on each channel.",
        when={"data.kind": ["sequences", "images"]},
        ge=0,
    )
    shift: float = option(
        0.0,
        "The largest move along the steps, or each way in an image, as a share of the size; at "
        "least one place.",
        when={"data.kind": ["sequences", "images"]},
        ge=0,
        lt=1,
    )
    flip: bool = option(False, "Mirror half of the images.", when={"data.kind": ["images"]})
    cutout: float = option(
        0.0,
        "The side of a box that is blanked, as a share of the image's.",
        when={"data.kind": ["images"]},
        ge=0,
        lt=1,
    )
    swap: float = option(0.0, "The share of cells taken from another row.", ge=0, lt=1)
    mixup: float = option(0.0, "α of the Beta(α, α) by which pairs of rows are blended.", ge=0)
    label_smoothing: float = option(
        0.0,
        "The share of each label that is spread over all classes.",
        when={"train.loss": ["logistic", "cross_entropy"]},
        ge=0,
        lt=1,
    )


class TrainOptions(Section):
    loss: str | Annotated[dict[str, Positive], Field(min_length=1)] = option(
        "auto", "A loss, or a weighted sum such as `{squared: 1, absolute: 0.5}`."
    )
    huber_delta: float = option(
        1.0,
        "Where Huber's loss turns linear, in standard deviations of the target.",
        when={"train.loss": ["huber"]},
        gt=0,
    )
    tweedie_power: float = option(
        1.5,
        "The variance grows as the mean to this power: near 1 as in counts, near 2 as in a gamma.",
        when={"train.loss": ["tweedie"]},
        gt=1,
        lt=2,
    )
    class_weight: Literal["balanced"] | dict[Name, Positive] | None = option(
        None, "`balanced`, or a weight for each named class. It shapes the loss, not the scores."
    )
    optimizer: Literal["gd", "sgd", "rmsprop", "adam", "adamw", "muon"] = option(
        "muon", "`gd` uses every row in each step. `muon` leaves all but hidden matrices to Adam."
    )
    lr: float = option(0.02, "The learning rate, at its peak.", gt=0)
    momentum: float = option(
        0.95, "Momentum.", when={"train.optimizer": ["sgd", "muon"]}, ge=0, lt=1
    )
    muon_iterations: int = option(
        2,
        "Newton-Schulz steps that orthogonalise each update.",
        when={"train.optimizer": ["muon"]},
        ge=1,
        le=10,
    )
    nesterov: bool = option(False, "Nesterov's momentum.", when={"train.optimizer": ["sgd"]})
    beta2: float = option(
        0.95,
        "How slowly the mean squared gradient moves.",
        when={"train.optimizer": ["rmsprop", "adam", "adamw", "muon"]},
        gt=0,
        lt=1,
    )
    schedule: Literal["constant", "step", "plateau", "cosine", "linear"] = option(
        "linear", "How the learning rate falls."
    )
    warmup: float = option(
        0.05, "The share of steps over which the learning rate rises.", ge=0, lt=1
    )
    step_every: int | None = option(
        None,
        "Epochs between drops of the learning rate; a third of `epochs` if null.",
        when={"train.schedule": ["step"]},
        ge=1,
    )
    plateau_patience: int = option(
        3,
        "Epochs without a better score before the learning rate drops.",
        when={"train.schedule": ["plateau"]},
        ge=0,
    )
    drop_factor: float = option(
        10.0,
        "What a drop divides the learning rate by.",
        when={"train.schedule": ["step", "plateau"]},
        gt=1,
    )
    clip: Positive | None = option(None, "The largest norm of the whole gradient.")
    average: float = option(
        0.0, "Predict with a moving average of the weights, with this decay a step.", ge=0, lt=1
    )
    batch_size: int = option(
        256,
        "The most rows in a step. An epoch's rows are spread evenly over its steps.",
        when={"train.optimizer": ["sgd", "rmsprop", "adam", "adamw", "muon"]},
        ge=1,
    )
    epochs: int = option(24, "Passes over the training rows.", ge=1, le=1_000_000)
    patience: int | None = option(
        None, "Stop after this many epochs without a better score. Null runs every epoch.", ge=1
    )
    stop_on: str = option("loss", "What picks the best epoch: `loss`, or the name of a metric.")
    tolerance: float = option(
        0.0,
        "A later epoch counts as the best until its error exceeds the lowest by this share of the "
        "first epoch's.",
        ge=0,
    )
    draw: int = option(0, "Another draw of weights, shuffles and masks on the same folds.", ge=0)

    @property
    def loss_terms(self) -> dict[str, float]:
        return {self.loss: 1.0} if isinstance(self.loss, str) else self.loss


class SearchOptions(Section):
    method: Literal["auto", "grid", "random", "bayes", "halving", "hyperband"] = option(
        "auto", "How candidates are proposed."
    )
    trials: int | None = option(
        None, "How many candidates. Null follows the method and the data; 0 searches nothing.", ge=0
    )
    space: dict[str, Any] = option(
        {},
        "What to search: each key with a list of choices, or `{int: [low, high]}`, "
        "`{linear: [low, high]}` or `{log: [low, high]}`.",
    )
    max_epochs: int | None = option(
        None,
        "R, the most epochs that a candidate gets; `train.epochs` if null.",
        when={"search.method": ["halving", "hyperband"]},
        ge=1,
    )
    eta: int = option(
        3, "η: one in η is promoted.", when={"search.method": ["halving", "hyperband"]}, ge=2
    )
    ensemble: int = option(5, "The most trials whose networks are averaged.", ge=1)


class EnsembleEntry(Section):
    share: Positive = option(1.0, "Its weight in the average.")
    set: dict[str, Any] = option({}, "The keys in which it differs from the recipe.")


class Recipe(Section):
    """How to train. Every key is optional, and a key that is set is never overridden."""

    preset: Literal["default", "textbook"] = option(
        "default", "`textbook` is a plain network under SGD, to see one technique's effect alone."
    )
    blend: Blend = option(
        "auto",
        "The learners that may get a share of the model: `auto`, `none` for networks alone, or a "
        "list such as `[network, boosted_trees]`.",
    )
    seed: int = option(0, "The one seed for splits, weights and search.", ge=0, lt=2**32)
    metric: str | None = option(
        None, "The score. Null is ROC AUC for two classes, log loss for more, RMSE for numbers."
    )
    threshold: float | None = option(
        None,
        "The probability from which the positive class is predicted. "
        "Null is 0.5, or tuned out of fold when the metric needs a threshold.",
        ge=0,
        le=1,
    )
    calibrate: bool = option(True, "Fit the probabilities' sharpness to out-of-fold predictions.")
    bounded: bool = option(
        True,
        "Predict no negative number for a target that is never negative in training; likewise for "
        "one that is never positive, and no more than 1 for a share that reaches 1.",
    )
    final: Literal["bag", "refit", "both", "refit-to-loss"] = option(
        "bag",
        "Average the fold models, train afresh on all rows, do both, or go on from the folds' best "
        "weights.",
    )
    refits: int = option(
        1,
        "How many refitted networks are averaged.",
        when={"final": ["refit", "both"]},
        ge=1,
        le=100,
    )
    ensemble: tuple[EnsembleEntry, ...] = option(
        (), "Variants of the network to average, each a `share` and the keys to `set`."
    )
    data: DataOptions = Field(default_factory=DataOptions)
    model: ModelOptions = Field(default_factory=ModelOptions)
    regularize: RegularizeOptions = Field(default_factory=RegularizeOptions)
    train: TrainOptions = Field(default_factory=TrainOptions)
    validation: ValidationOptions = Field(default_factory=ValidationOptions)
    search: SearchOptions = Field(default_factory=SearchOptions)

    @property
    def refit_share(self) -> float:
        """How much of each learner's member is fitted on all rows. The rest is its fold models."""
        return {"bag": 0.0, "both": 0.4}.get(self.final, 1.0)

    @property
    def learners(self) -> tuple[str, ...]:
        """Of a resolved recipe."""
        return ("network",) if isinstance(self.blend, str) else tuple(dict.fromkeys(self.blend))
