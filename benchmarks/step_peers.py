"""One epoch of the same network in each library: ReLU layers, dropout, AdamW, squared error.

Each function gives a call that trains, and how many steps of one network that call takes.
"""

import os
from itertools import pairwise

import numpy as np

DROPOUT, RATE, DECAY, FOLDS = 0.2, 1e-3, 0.01, 5


def _module(inputs, layers):
    from torch import nn

    hidden = [
        part
        for shape in pairwise([inputs, *layers])
        for part in (nn.Linear(*shape), nn.ReLU(), nn.Dropout(DROPOUT))
    ]
    return nn.Sequential(*hidden, nn.Linear(layers[-1], 1))


def _torch_epoch(forward, parameters, X, y, batch, order):
    import torch

    optimizer = torch.optim.AdamW(parameters, RATE, weight_decay=DECAY, fused=True)
    X, y = torch.from_numpy(X), torch.from_numpy(y)

    def epoch():
        for rows in order().split(batch, dim=-1):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(forward(X[rows]), y[rows]).backward()
            optimizer.step()

    return epoch


def pytorch(X, y, layers, batch):
    import torch

    module = _module(X.shape[1], layers)
    epoch = _torch_epoch(module, module.parameters(), X, y, batch, lambda: torch.randperm(len(X)))
    return epoch, len(X) // batch


def stacked_pytorch(X, y, layers, batch):
    """The folds as one batched product, written by hand."""
    import torch

    shapes = list(pairwise([X.shape[1], *layers, 1]))
    weights = [(torch.randn(FOLDS, a, b) / a**0.5).requires_grad_() for a, b in shapes]
    biases = [torch.zeros(FOLDS, 1, b, requires_grad=True) for _, b in shapes]

    def forward(x):
        for weight, bias in zip(weights[:-1], biases, strict=False):
            x = torch.dropout(torch.baddbmm(bias, x, weight).relu(), DROPOUT, True)
        return torch.baddbmm(biases[-1], x, weights[-1])

    def order():
        return torch.stack([torch.randperm(len(X)) for _ in range(FOLDS)])

    return _torch_epoch(forward, weights + biases, X, y, batch, order), FOLDS * len(X) // batch


def skorch(X, y, layers, batch):
    import torch
    from skorch import NeuralNetRegressor

    net = NeuralNetRegressor(
        _module(X.shape[1], layers),
        optimizer=torch.optim.AdamW,
        optimizer__fused=True,
        lr=RATE,
        batch_size=batch,
        max_epochs=1,
        train_split=None,
        iterator_train__shuffle=True,
        callbacks="disable",
    )
    return lambda: net.partial_fit(X, y), len(X) // batch


def keras_on_jax(X, y, layers, batch):
    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    hidden = [
        part
        for width in layers
        for part in (keras.layers.Dense(width, "relu"), keras.layers.Dropout(DROPOUT))
    ]
    model = keras.Sequential([keras.Input(X.shape[1:]), *hidden, keras.layers.Dense(1)])
    model.compile(keras.optimizers.AdamW(RATE, DECAY), "mse", steps_per_execution=64)
    return lambda: model.fit(X, y, batch, epochs=3, verbose=0), 3 * len(X) // batch


def scikit_learn(X, y, layers, batch):
    """It has no dropout, and so does less."""
    from sklearn.neural_network import MLPRegressor

    model = MLPRegressor(hidden_layer_sizes=layers, batch_size=batch, learning_rate_init=RATE)
    return lambda: model.partial_fit(X, y[:, 0]), len(X) // batch


def matrix_products(X, y, layers, batch):
    """A step's arithmetic at the speed of one large BLAS product: what nothing can beat."""
    sizes = [a * b for a, b in pairwise([X.shape[1], *layers, 1])]
    square = np.ones((1024, 1024), np.float32)
    return lambda: square @ square, 1024**3 / (batch * (3 * sum(sizes) - sizes[0]))


PEERS = [pytorch, keras_on_jax, skorch, scikit_learn]
BESIDE = [stacked_pytorch, matrix_products]
