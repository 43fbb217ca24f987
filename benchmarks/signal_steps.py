"""Milliseconds for a training step of recurrent and convolutional networks, once compiled.

fitwright's figure is a whole fit of five folds, with batching and validation; the peers only take
steps. Each peer runs as one loop on all cores, and as a process on each core.
"""

import os
from functools import partial

import numpy as np
import pandas as pd
from processes import in_fresh_process, side_by_side
from tables import markdown
from throughput import steps_a_second

FOLDS, CLASSES, IMAGE_LAYERS = 5, 10, [24, 48, 96]
# The kind, an example's shape, the layers and the batch.
CASES = [
    *((kind, (50, 8), [32], 32) for kind in ("rnn", "gru", "lstm")),
    *((kind, (100, 16), [128], 64) for kind in ("rnn", "gru", "lstm")),
    ("conv", (28, 28, 1), IMAGE_LAYERS, 128),
]


def data(shape, count):
    rng = np.random.default_rng(0)
    return rng.standard_normal((count, *shape), np.float32), np.arange(count) % CLASSES


def ours(kind, shape, layers, batch):
    from fitwright.learners.network.cross_fit import cross_fit
    from fitwright.learners.network.executors import local_executor
    from fitwright.learners.network.runner import Runner
    from fitwright.modalities.opening import open_source
    from fitwright.recipe.keys import build
    from fitwright.workflow.setup import Custom, set_up

    steps, epochs = (8, 1) if kind == "conv" else (16, 8 if batch < 64 else 2)
    keys = {"preset": "textbook", "validation.folds": FOLDS, "train.optimizer": "adam"}
    keys |= {
        "model.kind": kind,
        "model.layers": layers,
        "model.norm": "batch" if kind == "conv" else "none",
    }
    recipe = build(keys | {"train.batch_size": batch, "train.epochs": epochs})
    X, y = data(shape, steps * batch * FOLDS // (FOLDS - 1))
    problem, _ = set_up(open_source({"X": X, "y": y}, recipe.data), recipe, Custom(), seal=False)
    recipes = {"": problem.resolve(recipe)}
    return steps_a_second(
        lambda: cross_fit(Runner(problem, local_executor(None)), recipes), FOLDS * epochs * steps
    )


def pytorch(kind, shape, layers, batch):
    import torch
    from torch import nn

    X, y = map(torch.from_numpy, data(shape, batch))
    if kind == "conv":
        parts = []
        for fan_in, width in zip([shape[-1], *layers], layers, strict=False):
            pool = [nn.MaxPool2d(2)] * (width != layers[-1])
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


def keras(kind, shape, layers, batch):
    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    parts = [keras.Input(shape)]
    for width in layers:
        pool = [keras.layers.MaxPool2D()] * (width != layers[-1])
        parts += [keras.layers.Conv2D(width, 3, padding="same"), *pool]
        parts += [keras.layers.BatchNormalization(), keras.layers.ReLU()]
    model = keras.Sequential([*parts, keras.layers.Flatten(), keras.layers.Dense(CLASSES)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    X, y = data(shape, 16 * batch)
    return lambda: model.fit(X, y, batch, verbose=0, shuffle=False), 16


def theirs(peer, cases, cores, barrier):
    os.sched_setaffinity(0, cores)
    os.environ["OMP_NUM_THREADS"] = str(len(cores))
    return [steps_a_second(*peer(*case), barrier.wait) for case in cases]


def in_processes(peer, cases, core_sets):
    return np.sum(side_by_side(partial(theirs, peer, cases), core_sets), axis=0)


def all_ours():
    return [ours(*case) for case in CASES]


def main():
    cores = sorted(os.sched_getaffinity(0))
    apart = [[core] for core in cores]
    keras_rate = max(in_processes(keras, CASES[-1:], it)[0] for it in ([cores], apart))
    rates = {
        "fitwright": in_fresh_process(all_ours),
        "PyTorch, one loop": in_processes(pytorch, CASES, [cores]),
        "PyTorch, a loop a core": in_processes(pytorch, CASES, apart),
        "Keras on JAX": [np.nan] * (len(CASES) - 1) + [keras_rate],
    }
    names = [
        f"{kind} {layers}, {'×'.join(map(str, shape))}, batch {batch}"
        for kind, shape, layers, batch in CASES
    ]
    times = 1e3 / pd.DataFrame(rates, names)
    cells = times.map("{:.3g}".format)
    for peer in list(rates)[1:]:
        cells[peer] += (times[peer] / times.fitwright).map(" ({:.1f}×)".format)
    print(markdown(cells.mask(times.isna(), "").reset_index(names="Network, input")))


if __name__ == "__main__":
    main()
