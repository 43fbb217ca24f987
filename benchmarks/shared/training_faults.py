"""Faults of training and of its outcome, by the code of the finding that should name each."""

from collections.abc import Callable
from dataclasses import dataclass, field

import equinox as eqx
import jax
import numpy as np

PLAIN = {"preset": "textbook"}
ADAM = PLAIN | {"train.optimizer": "adam"}


class Faulty(eqx.Module):
    mlp: eqx.nn.MLP
    fault: Callable = eqx.field(static=True)

    def __call__(self, x):
        return self.fault(jax.vmap(self.mlp)(x))


@dataclass(frozen=True)
class Case:
    keys: dict = field(default_factory=dict)
    fault: Callable | None = None  # What a module of the user's own does to its outputs.
    target: Callable | None = None  # Changes the frame, given the table and a generator.

    def factory(self, inputs, outputs, key):
        return Faulty(eqx.nn.MLP(inputs, outputs, 64, 2, key=key), self.fault)


def normal(scale, depth=2, **model):
    model |= {"init": "normal", "init_scale": scale, "layers": [64] * depth}
    return PLAIN | {f"model.{key}": value for key, value in model.items()}


def shuffled(share):
    def change(frame, table, rng):
        y = frame[table.target].to_numpy()
        return frame.assign(
            **{table.target: np.where(rng.random(len(y)) < share, rng.permutation(y), y)}
        )

    return change


def following(frame, table, score):
    """The table's own target values, dealt out in the order of `score`."""
    return frame.assign(
        **{table.target: np.sort(frame[table.target].to_numpy())[score.argsort().argsort()]}
    )


def linear(frame, table, rng):
    x = table.parts(frame)[0].select_dtypes("number")
    score = ((x - x.mean()) / x.std()).fillna(0).to_numpy() @ rng.normal(size=x.shape[1])
    return following(frame, table, score + rng.normal(0, score.std() / 2, len(score)))


def many_levels(frame, table, rng):
    level = rng.integers(len(frame) // 5, size=len(frame))
    frame = following(frame, table, rng.random(len(frame))[level])
    return frame.assign(planted=[f"level {number}" for number in level])


TRAINING = {
    "initial-loss": {
        "weights of size 1": Case(normal(1)),
        "a module with outputs 100 times too large": Case(fault=lambda z: 100 * z),
    },
    "not-learning": {
        "a rate of 1e-7": Case({"train.lr": 1e-7}),
        "SGD at 1e-6": Case(PLAIN | {"train.lr": 1e-6}),
        "a module that stops the gradient": Case(fault=jax.lax.stop_gradient),
    },
    "diverged": {
        "a rate of 100": Case({"train.lr": 100}),
        "SGD at 100": Case(PLAIN | {"train.lr": 100}),
    },
    "cannot-overfit": {
        "a module with a sigmoid on its outputs": Case(fault=jax.nn.sigmoid),
        "one hidden unit, started at zero": Case(normal(0, 1) | {"model.layers": [1]}),
    },
    "symmetric-init": {
        "constant weights": Case({"model.init": "constant"}),
        "constant weights, textbook": Case(PLAIN | {"model.init": "constant"}),
    },
    "vanishing-gradients": {
        "10 sigmoid layers": Case(
            PLAIN | {"model.activation": "sigmoid", "model.layers": [64] * 10}
        ),
        "10 layers of weights of size 0.01": Case(normal(0.01, 10)),
    },
    "exploding-gradients": {"10 layers of weights of size 0.5": Case(normal(0.5, 10))},
    "dead-units": {"Adam at 1": Case(ADAM | {"train.lr": 1})},
    "saturated-units": {
        "tanh on weights of size 3": Case(normal(3, activation="tanh")),
        "tanh under Adam at 1": Case(ADAM | {"model.activation": "tanh", "train.lr": 1}),
    },
    "batch-mixing": {
        "a module that centres over the batch": Case(fault=lambda z: z - z.mean(0)),
        "a module that reverses the batch": Case(fault=lambda z: z[::-1]),
    },
}
OUTCOME = {
    "no-signal": {"shuffled targets": Case(target=shuffled(1))},
    "overfitting": {
        "a third of the targets shuffled, 200 plain epochs": Case(
            ADAM | {"train.epochs": 200, "train.lr": 0.003}, target=shuffled(1 / 3)
        )
    },
    "underfitting": {
        "an L2 penalty of 1": Case(PLAIN | {"regularize.l2": 1}),
        "two epochs at 3e-4": Case(PLAIN | {"train.epochs": 2, "train.lr": 3e-4}),
    },
    "baseline-wins": {
        "a linear target": Case(PLAIN, target=linear),
        "two epochs at 3e-4": Case(PLAIN | {"train.epochs": 2, "train.lr": 3e-4}),
    },
    "search-edge": {
        "rates of 1e-6 to 1e-4": Case(
            PLAIN
            | {"train.epochs": 10, "search.method": "grid"}
            | {"search.space": {"train.lr": {"log": [1e-6, 1e-4]}}}
        )
    },
    "more-data-helps": {
        "a target set by a category of five rows a level": Case(
            ADAM | {"validation.folds": 5, "train.epochs": 20}, target=many_levels
        )
    },
}
# Ordinary recipes, in which a finding is a false alarm.
SOUND = {
    "textbook": Case(PLAIN),
    "textbook, Adam, tanh": Case(ADAM | {"model.activation": "tanh"}),
    "textbook, sigmoid": Case(PLAIN | {"model.activation": "sigmoid"}),
    "textbook, gd": Case(PLAIN | {"train.optimizer": "gd"}),
    "batch norm, AdamW": Case({"model.norm": "batch", "train.optimizer": "adamw"}),
    "heavy noise": Case(
        {"regularize.dropout": 0.4, "regularize.mixup": 0.4, "regularize.l1": 1e-4}
    ),
    "one layer of 16": Case({"model.layers": [16]}),
    "linear": Case({"model.layers": []}),
    "a module of one's own": Case(fault=lambda outputs: outputs),
}
