"""The same networks in other libraries. The dense one has ReLU, dropout, AdamW and squared error.

Each peer gives a call that trains, and how many steps of one network that call takes.
"""

import os
from itertools import pairwise

import numpy as np

DROPOUT, RATE, DECAY, FOLDS, CLASSES = 0.2, 1e-3, 0.01, 5, 10


def pytorch_mlp(inputs, layers, outputs=1, dropout=DROPOUT):
    from torch import nn

    hidden = [
        part
        for shape in pairwise([inputs, *layers])
        for part in (nn.Linear(*shape), nn.ReLU(), nn.Dropout(dropout))
    ]
    return nn.Sequential(*hidden, nn.Linear(layers[-1], outputs))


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

    module = pytorch_mlp(X.shape[1], layers)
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
        pytorch_mlp(X.shape[1], layers),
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


def made_examples(shape, count):
    rng = np.random.default_rng(0)
    return rng.standard_normal((count, *shape), np.float32), np.arange(count) % CLASSES


def pytorch_trunk(kind, shape, layers, batch):
    import torch
    from torch import nn

    X, y = map(torch.from_numpy, made_examples(shape, batch))
    if kind == "conv":
        parts = []
        for fan_in, width in zip([shape[-1], *layers], layers, strict=False):
            pool = [] if width == layers[-1] else [nn.MaxPool2d(2)]
            parts += [
                nn.Conv2d(fan_in, width, 3, padding=1),
                *pool,
                nn.BatchNorm2d(width),
                nn.ReLU(),
            ]
        network = nn.Sequential(*parts, nn.Flatten(), nn.Linear(7 * 7 * layers[-1], CLASSES))
        forward, X = network.to(memory_format=torch.channels_last), X.permute(0, 3, 1, 2)
    else:
        cell = getattr(nn, kind.upper())(shape[-1], layers[0], batch_first=True)
        network = nn.ModuleList([cell, nn.Linear(layers[0], CLASSES)])

        def forward(x):
            return network[1](cell(x)[0][:, -1])

    torch.set_flush_denormal(True)  # Vanishing gradients would otherwise slow it many times over.
    optimizer = torch.optim.Adam(network.parameters(), fused=True)

    def step():
        optimizer.zero_grad()
        nn.functional.cross_entropy(forward(X), y).backward()
        optimizer.step()

    return step, 1


def keras_convolutions(kind, shape, layers, batch):
    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    parts = [keras.Input(shape)]
    for width in layers:
        pool = [] if width == layers[-1] else [keras.layers.MaxPool2D()]
        parts += [keras.layers.Conv2D(width, 3, padding="same"), *pool]
        parts += [keras.layers.BatchNormalization(), keras.layers.ReLU()]
    model = keras.Sequential([*parts, keras.layers.Flatten(), keras.layers.Dense(CLASSES)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    X, y = made_examples(shape, 16 * batch)
    return lambda: model.fit(X, y, batch, verbose=0, shuffle=False), 16
