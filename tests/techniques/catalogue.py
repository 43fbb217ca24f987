"""Every technique: the keys that choose it, and the recipe that it must change."""

from dataclasses import dataclass, field

from fitwright.learners.network.layers.activations import ACTIVATIONS
from fitwright.learners.network.layers.initialisers import INITIALISERS


@dataclass(frozen=True)
class Technique:
    keys: dict
    on: dict = field(default_factory=dict)
    task: str = "multiclass"
    exported: bool = False  # It changes the graph that predicts.

    def __str__(self):
        return ",".join(f"{key}={value}" for key, value in self.keys.items()).replace(" ", "")


def each(key, values, on=None, **more):
    return [Technique({key: value}, on or {}, **more) for value in values]


# At this rate the validation loss rises now and then, which stopping and plateaus need.
UNSTEADY = {"train.lr": 0.1, "train.epochs": 40}
PLATEAU = UNSTEADY | {"train.schedule": "plateau", "train.plateau_patience": 0}
STEP, BINS = {"train.schedule": "step"}, {"model.embedding": "bins"}
MIXTURE, LINEAR = {"train.loss": "mixture"}, {"model.layers": [], "model.output_init": "same"}

TECHNIQUES = [
    *each("model.layers", [[]], exported=True),
    *each("model.activation", [name for name in ACTIVATIONS if name != "relu"], exported=True),
    *each("model.pieces", [3], {"model.activation": "maxout"}),
    *each("model.swish_alpha", ["learned"], {"model.activation": "swish"}, exported=True),
    *each("model.swish_alpha", [2.0], {"model.activation": "swish"}),
    *each("model.init", [name for name in INITIALISERS if name not in ("he", "lsuv")]),
    *each("model.init", ["he"], {"model.activation": "tanh"}),
    *each("model.init", ["lsuv"], {"model.init": "orthogonal"}),
    *each("model.init", ["lsuv"], LINEAR | {"model.init": "orthogonal"}),
    *each("model.init_scale", [0.5], {"model.init": "normal"}),
    *each("model.output_init", ["same"]),
    *each("model.norm", ["batch", "layer"], exported=True),
    *each("model.norm_position", ["after"], {"model.norm": "batch"}, exported=True),
    *each("model.residual", [True], exported=True),
    *each("model.scaling", ["robust", "none"], exported=True),
    *each("model.embedding", ["bins"], exported=True),
    *each("model.bins", [5], BINS),
    *each("model.embedding_size", [1], BINS),
    *each("model.gate", [True], exported=True),
    *each("regularize.dropout", [0.3]),
    *each("regularize.dropout_fades", [True], {"regularize.dropout": 0.3}),
    *each("regularize.input_dropout", [0.2]),
    *each("regularize.dropconnect", [0.2]),
    *each("regularize.l1", [0.01]),
    *each("regularize.l2", [0.1, [0, 0.1, 0]]),
    *each("regularize.elastic_net", [0.05]),
    *each("regularize.l1_ratio", [0.9], {"regularize.elastic_net": 0.05}),
    *each("regularize.weight_decay", [0.1]),
    *each("regularize.gate_sparsity", [1], {"model.gate": True, "train.optimizer": "adam"}),
    *each("regularize.noise", [0.3]),
    *each("regularize.swap", [0.2]),
    *each("regularize.mixup", [0.4]),
    *each("regularize.label_smoothing", [0.1]),
    *each("train.loss", ["hinge"], {"calibrate": True}, exported=True),
    *each("train.loss", ["logistic"], {"train.loss": "cross_entropy"}, task="binary"),
    *each("train.loss", ["cross_entropy"], task="binary", exported=True),
    *each("train.loss", ["absolute", "huber", {"squared": 1, "absolute": 2}], task="regression"),
    *each("train.loss", ["squared"], {"train.loss": "huber"}, task="regression"),
    *each("train.loss", ["mixture"], task="regression", exported=True),
    *each("train.loss", ["poisson", "tweedie"], task="counts", exported=True),
    *each("train.tweedie_power", [1.1], {"train.loss": "tweedie"}, task="counts"),
    *each("model.components", [2], MIXTURE, task="regression"),
    *each("train.huber_delta", [0.2], {"train.loss": "huber"}, task="regression"),
    *each("train.class_weight", ["balanced", {"top": 5}]),
    *each("train.optimizer", ["gd", "rmsprop", "adam", "adamw", "muon"]),
    *each("train.lr", [0.02]),
    *each("train.momentum", [0.0]),
    *each("train.muon_iterations", [1], {"train.optimizer": "muon"}),
    *each("train.nesterov", [True]),
    *each("train.beta2", [0.5], {"train.optimizer": "adam"}),
    *each("train.schedule", ["step", "cosine", "linear"]),
    *each("train.schedule", ["plateau"], UNSTEADY),
    *each("train.plateau_patience", [30], PLATEAU),
    *each("train.step_every", [1], STEP),
    *each("train.drop_factor", [2], STEP),
    *each("train.warmup", [0.5]),
    *each("train.clip", [0.1]),
    *each("train.average", [0.9]),
    *each("train.batch_size", [16]),
    *each("train.epochs", [2]),
    *each("train.patience", [1], UNSTEADY),
    *each("train.stop_on", ["accuracy"], {"train.epochs": 100}),
    *each("train.tolerance", [10], UNSTEADY),
    *each("train.draw", [1]),
    *each("seed", [1]),
    *each("calibrate", [True]),
    *each("final", ["refit", "both", "refit-to-loss"]),
    *each("refits", [2], {"final": "refit"}),
]

CONV, GRU, TRANSFORMER = ({"model.kind": kind} for kind in ("conv", "gru", "transformer"))
TRUNK_TECHNIQUES = [
    *each("model.kind", ["rnn", "lstm", "gru", "transformer", "mlp"], CONV, task="sequences"),
    *each("model.kernel", [3], task="sequences"),
    *each("model.strides", [[1, 2]], task="sequences"),
    *each("model.dilation", [2], task="sequences"),
    *each("model.causal", [True], task="sequences"),
    *each("model.own_scale", [True], task="sequences"),
    *each("model.position", [True], task="sequences"),
    *each("model.pooling", ["mean", "max", "last", "flatten"], task="sequences"),
    *each("model.head", [[4]], task="sequences"),
    *each("model.init", ["lsuv"], {"model.init": "orthogonal"}, task="sequences"),
    *each("model.bidirectional", [True], GRU, task="sequences"),
    *each("model.norm", ["layer"], GRU, task="sequences"),
    *each("regularize.dropconnect", [0.3], GRU, task="sequences"),
    *each("model.heads", [1], TRANSFORMER, task="sequences"),
    *each("regularize.scaling", [0.3], task="sequences"),
    *each("regularize.shift", [0.3], task="sequences"),
    *each("regularize.mixup", [0.4], task="sequences"),
    *each("model.residual", [True], task="images"),
    *each("regularize.flip", [True], task="images"),
    *each("regularize.shift", [0.3], task="images"),
    *each("regularize.cutout", [0.5], task="images"),
    *each("model.relative", ["none", "spread"], {"model.relative": "level"}, task="forecast"),
    *each("model.decoder", [[4]], task="forecast"),
    *each("model.kind", ["lstm"], task="forecast"),
]
