"""Ten steps of the one loop against the same steps in PyTorch, from the same starting weights."""

from functools import cache, partial

import jax
import numpy as np
import polars as pl
import pytest
import torch
from techniques.fitting import fitted
from torch import optim
from torch.nn import functional as F
from torch.optim import lr_scheduler

from fitwright import look_inside
from fitwright.learners.network.optimizers import MUON_QUINTIC, MUON_RMS, direction
from fitwright.learners.network.settings import Settings
from fitwright.recipe.keys import build

STEPS, ROWS, HELD = 10, 50, 20
RNG = np.random.default_rng(0)
X, WEIGHTS = RNG.normal(3, 2, (ROWS, 3)), RNG.uniform(0.5, 2, ROWS)
# The held rows follow another rule, so that their loss soon reaches a plateau.
Y = np.where(np.arange(ROWS) < HELD, X[:, 2], X[:, 0] * X[:, 1]) + RNG.normal(size=ROWS)
FRAME = pl.DataFrame(X).with_columns(fold=(np.arange(ROWS) >= HELD).astype(int), y=Y)
BASE = {
    "preset": "textbook",
    "data.fold_column": "fold",
    "model.layers": [5, 4],
    "model.activation": "tanh",
    "train.epochs": STEPS,
    "train.lr": 0.05,
}
SGD = partial(optim.SGD, momentum=0.9)


def ours(recipe):
    whole = {} if recipe.get("train.optimizer") == "gd" else {"train.batch_size": ROWS}
    return fitted("regression", whole | recipe, FRAME, weights=WEIGHTS, base=BASE)


@cache
def starting_layers():
    return look_inside(ours({"train.lr": 1e-20}).predictor_, FRAME)


def theirs(optimizer=SGD, schedule=None, *, penalty=None, decay=0, clip=None, norm=False, mean=0):
    """Each step's training loss, validation loss and rate."""
    x, y = (torch.tensor((it - it[HELD:].mean(0)) / it[HELD:].std(0)) for it in (X, Y))
    matrices, biases = (
        [torch.tensor(getattr(it, part).tolist()).double().requires_grad_() for it in layers]
        for layers in [starting_layers()]
        for part in ("weight", "bias")
    )
    norms = torch.nn.ModuleList(
        torch.nn.BatchNorm1d(len(bias)) if norm else torch.nn.Identity() for bias in biases[:-1]
    ).double()
    parameters = [*matrices, *biases, *norms.parameters()]
    groups = [{"params": matrices, "weight_decay": decay}, {"params": parameters[3:]}]
    optimizer = optimizer(groups, lr=BASE["train.lr"], weight_decay=0)
    schedule = schedule and schedule(optimizer)

    def loss(rows, parameters):
        h, weights = x[rows], torch.tensor(WEIGHTS[rows])
        for depth in range(2):
            h = norms[depth](h @ parameters[depth] + parameters[3 + depth]).tanh()
        outputs = (h @ parameters[2] + parameters[5])[:, 0]
        return F.mse_loss(outputs, y[rows], reduction="none") @ weights / weights.sum()

    history, iterates = [], []
    for _ in range(STEPS):
        norms.train()
        optimizer.zero_grad()
        training, rate = loss(slice(HELD, None), parameters), optimizer.param_groups[0]["lr"]
        (training + (penalty(matrices) if penalty else 0)).backward()
        if clip:
            torch.nn.utils.clip_grad_norm_(parameters, clip)
        optimizer.step()
        norms.eval()
        iterates.insert(0, [it.detach().numpy().copy() for it in parameters])
        shares = mean ** np.arange(len(iterates))
        used = [torch.tensor(np.average(it, 0, shares)) for it in zip(*iterates, strict=True)]
        held = loss(slice(HELD), used).item()
        history.append((training.item(), held, rate))
        if schedule:
            schedule.step(*[held] * isinstance(schedule, lr_scheduler.ReduceLROnPlateau))
    return np.array(history)


def assert_same_steps(recipe, expected):
    found = ours(recipe).history_[0].select("train_loss", "valid_loss", "rate")
    np.testing.assert_allclose(found, expected, rtol=2e-4)
    if recipe:
        assert not np.allclose(expected[:, 1], theirs()[:, 1], rtol=2e-3)


@pytest.mark.parametrize(
    ("recipe", "optimizer", "decay"),
    [
        ({}, SGD, 0),
        ({"train.optimizer": "gd"}, optim.SGD, 0),
        ({"train.optimizer": "gd", "regularize.weight_decay": 0.5}, optim.SGD, 0.5),
        ({"train.momentum": 0.5}, partial(SGD, momentum=0.5), 0),
        ({"train.nesterov": True}, partial(SGD, nesterov=True), 0),
        ({"train.optimizer": "rmsprop"}, optim.RMSprop, 0),
        ({"train.optimizer": "adam"}, optim.Adam, 0),
        ({"train.optimizer": "adam", "train.beta2": 0.6}, partial(optim.Adam, betas=(0.9, 0.6)), 0),
        ({"train.optimizer": "adamw", "regularize.weight_decay": 0.5}, optim.AdamW, 0.5),
    ],
)
def test_optimisers(recipe, optimizer, decay):
    assert_same_steps(recipe, theirs(optimizer, decay=decay))


def after_warm_up(then):
    def schedule(optimizer):
        rising = lr_scheduler.LinearLR(optimizer, 1 / 3, total_iters=2)
        return lr_scheduler.SequentialLR(optimizer, [rising, then(optimizer)], [3])

    return schedule


LINEAR = partial(lr_scheduler.LinearLR, start_factor=1, end_factor=0)
COSINE, STEP = lr_scheduler.CosineAnnealingLR, lr_scheduler.StepLR
PLATEAU = partial(lr_scheduler.ReduceLROnPlateau, threshold=0, eps=0)


@pytest.mark.parametrize(
    ("name", "keys", "schedule"),
    [
        ("linear", {}, partial(LINEAR, total_iters=10)),
        ("linear", {"warmup": 0.3}, after_warm_up(partial(LINEAR, total_iters=7))),
        ("cosine", {}, partial(COSINE, T_max=10)),
        ("cosine", {"warmup": 0.3}, after_warm_up(partial(COSINE, T_max=7))),
        ("step", {}, partial(STEP, step_size=4)),
        ("step", {"step_every": 3, "drop_factor": 2}, partial(STEP, step_size=3, gamma=0.5)),
        ("plateau", {"plateau_patience": 1}, partial(PLATEAU, patience=1)),
    ],
)
def test_schedules(name, keys, schedule):
    recipe = {"train.schedule": name} | {f"train.{key}": value for key, value in keys.items()}
    assert_same_steps(recipe, theirs(SGD, schedule))


def elastic(l1, l2):
    def penalty(matrices):
        each = zip(matrices, np.broadcast_to(l1, 3), np.broadcast_to(l2, 3), strict=True)
        return sum(a * w.abs().sum() + b / 2 * w.square().sum() for w, a, b in each)

    return penalty


@pytest.mark.parametrize(
    ("recipe", "reference"),
    [
        ({"regularize.l2": 0.3}, {"decay": 0.3}),  # PyTorch's SGD adds its decay to the gradient.
        ({"regularize.l2": [0.5, 0, 0.1]}, {"penalty": elastic(0, [0.5, 0, 0.1])}),
        ({"regularize.l1": 0.03}, {"penalty": elastic(0.03, 0)}),
        (
            {"regularize.elastic_net": 0.2, "regularize.l1_ratio": 0.25},
            {"penalty": elastic(0.05, 0.15)},
        ),
        ({"model.norm": "batch", "regularize.l2": 0.3}, {"norm": True, "decay": 0.3}),
        ({"train.clip": 0.5}, {"clip": 0.5}),
        ({"train.average": 0.8}, {"mean": 0.8}),
    ],
)
def test_penalties_batch_norm_clipping_and_averaging(recipe, reference):
    assert_same_steps(recipe, theirs(**reference))


def orthogonalised(matrix, iterations):
    """Newton–Schulz acts on the singular values alone, so an SVD states it without iterating."""
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    s, (a, b, c) = s / np.linalg.norm(s, 4), MUON_QUINTIC
    for _ in range(iterations):
        s = a * s + b * s**3 + c * s**5
    return u * s @ vt * MUON_RMS * np.sqrt(max(matrix.shape))


@pytest.mark.parametrize("iterations", [2, 5])
def test_muon_orthogonalises_hidden_matrices_and_leaves_the_rest_to_adam(iterations):
    hidden, others = [(7, 4), (4, 7), (13, 3), (3, 13)], [(13, 2), (13,)]
    recipe = build({"train.momentum": 0.9, "train.beta2": 0.95, "regularize.weight_decay": 0})
    roles = ["matrix"] * len(hidden) + ["output", "vector"]
    rule = direction("muon", False, roles, Settings.of(recipe, 5), iterations)
    weights = [np.zeros(shape, np.float32) for shape in hidden + others]
    tensors = [torch.zeros(shape) for shape in hidden + others]
    nesterov = optim.SGD(tensors[:4], lr=1, momentum=0.9, nesterov=True)
    adam = optim.Adam(tensors[4:], lr=1, betas=(0.9, 0.95))
    state, update, rng = rule.init(weights), jax.jit(rule.update), np.random.default_rng(0)
    for _ in range(STEPS):
        gradients = [rng.normal(size=it.shape).astype(np.float32) for it in weights]
        moves, state = update(gradients, state, weights)
        for tensor, gradient in zip(tensors, gradients, strict=True):
            tensor.zero_().grad = torch.tensor(gradient)
        nesterov.step()
        adam.step()
        for move, tensor, role in zip(moves, tensors, roles, strict=True):
            expected = -tensor.double().numpy()
            expected = orthogonalised(expected, iterations) if role == "matrix" else expected
            np.testing.assert_allclose(move, expected, atol=2e-4)


def test_look_inside_gives_each_rows_activations_and_gradients():
    layers = look_inside(ours({"train.lr": 1e-20}).predictor_, FRAME, Y)
    h, y = (torch.tensor((it - it[HELD:].mean(0)) / it[HELD:].std(0)) for it in (X, Y))
    sums = []
    for layer in layers:
        sums.append(h @ torch.tensor(layer.weight).double() + torch.tensor(layer.bias))
        h = sums[-1].requires_grad_() if layer is layers[-1] else sums[-1].requires_grad_().tanh()
        np.testing.assert_allclose(layer.activations, h.detach(), atol=1e-5)
    gradients = torch.autograd.grad((h[:, 0] - y).square().sum(), sums)
    for layer, gradient in zip(layers, gradients, strict=True):
        np.testing.assert_allclose(layer.gradients, gradient, atol=1e-5)
