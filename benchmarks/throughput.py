"""The time of a training step, once compiled.

Beside other libraries, fitwright's figure is a whole fit of five folds, with encoding, shuffling
and a validation pass each epoch. The peers only take steps. Each is timed as one process on all
the cores, and as one process on each core.
"""

import os
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.shared import peers as models
from benchmarks.shared import step_peers
from benchmarks.shared.command import measurement, option, print_table, some_of
from benchmarks.shared.processes import in_fresh_process, side_by_side
from benchmarks.shared.step_peers import DECAY, DROPOUT, FOLDS, RATE, made_examples

ROWS, COLUMNS, SECONDS = 16_384, 32, 1.0
FIRST = option("--first", type=int, help="measure only this many of the networks")
# The layers and the batch.
DENSE = [([32] * 2, 32), ([128] * 2, 64), ([256] * 3, 256), ([64] * 3, 128), ([200] * 2, 512)]
LIBRARIES = ["pytorch", "keras_on_jax", "skorch", "scikit_learn"]
BOUNDS = ["stacked_pytorch", "matrix_products"]
# The kind, an example's shape, the layers and the batch.
TRUNKS = [
    *((kind, (50, 8), [32], 32) for kind in ("rnn", "gru", "lstm")),
    *((kind, (100, 16), [128], 64) for kind in ("rnn", "gru", "lstm")),
    ("conv", (28, 28, 1), [24, 48, 96], 128),
]
ACTIVATIONS = ["sigmoid", "tanh", "leaky_relu", "abs", "prelu", "elu", "swish", "gelu", "maxout"]
TECHNIQUES = {
    **{name: {"model.activation": name} for name in ACTIVATIONS},
    "swish, learned": {"model.activation": "swish", "model.swish_alpha": "learned"},
    "batch norm": {"model.norm": "batch"},
    "layer norm": {"model.norm": "layer"},
    "residual": {"model.residual": True},
    "gate": {"model.gate": True},
    "embedding": {"model.embedding": "bins"},
    **{
        key.replace("_", " "): {f"regularize.{key}": 0.1}
        for key in ("dropout", "input_dropout", "dropconnect", "noise", "swap", "mixup")
    },
    **{key.replace("_", " "): {f"regularize.{key}": 1e-5} for key in ("l1", "l2", "elastic_net")},
    **{name: {"train.loss": name} for name in ("absolute", "huber", "mixture")},
    **{name: {"train.loss": name} for name in ("logistic", "cross_entropy", "hinge")},
    "nesterov": {"train.nesterov": True},
    **{name: {"train.optimizer": name} for name in ("rmsprop", "adam", "adamw", "muon")},
    "clip": {"train.clip": 1},
    "average": {"train.average": 0.99},
}
CLASSES = {"logistic": 2, "cross_entropy": 10, "hinge": 10}


def steps_a_second(train, steps, wait=lambda: None):
    train()
    wait()
    began, calls = time.perf_counter(), 0
    while time.perf_counter() - began < SECONDS:
        train()
        calls += 1
    return calls * steps / (time.perf_counter() - began)


def our_speed(data, keys, steps_an_epoch):
    # Imported here, so that the peers' processes never start JAX.
    from benchmarks.shared.problems import problem_of
    from fitwright.learners.network.cross_fit import cross_fit
    from fitwright.learners.network.executors import local_executor
    from fitwright.learners.network.runner import Runner

    problem, recipe, _ = problem_of(data, {"preset": "textbook", "validation.folds": FOLDS} | keys)
    return steps_a_second(
        lambda: cross_fit(Runner(problem, local_executor(None)), {"": recipe}),
        FOLDS * recipe.train.epochs * steps_an_epoch,
    )


def their_speeds(peer, cases):
    """Steps a second in each case: of one process on all cores, and of a process on each core."""
    cores, measure = sorted(os.sched_getaffinity(0)), partial(on_cores, peer, cases)
    (together,) = side_by_side(measure, [cores])
    return np.array(together), np.array(side_by_side(measure, [[core] for core in cores]))


def on_cores(peer, cases, cores, barrier):
    os.sched_setaffinity(0, cores)
    os.environ["OMP_NUM_THREADS"] = str(len(cores))
    threadpool_limits(len(cores))
    return [steps_a_second(*peer(*case), barrier.wait) for case in cases]


@measurement(some_of("--peers", LIBRARIES + BOUNDS), FIRST)
def dense(peers, first):
    """Microseconds for a step of a fully connected network."""
    sizes = DENSE[:first]
    speeds = {"fitwright": [in_fresh_process(our_dense, *size) for size in sizes]}
    for name in peers:
        peer = partial(getattr(step_peers, name), *table(ROWS))
        together, apart = their_speeds(peer, sizes)
        if name == "pytorch":
            speeds["pytorch, one loop"] = np.maximum(together, apart.max(0))
        speeds[name] = np.maximum(together, apart.sum(0))
    names = [f"{len(layers)}×{layers[0]}, batch {batch}" for layers, batch in sizes]
    times = 1e6 / pd.DataFrame(speeds, names)
    ratios = pd.DataFrame(
        {
            "one PyTorch loop / fitwright": times.get("pytorch, one loop", np.nan),
            "fastest peer / fitwright": times.filter(LIBRARIES).min(axis=1),
        }
    ).div(times.fitwright, axis=0)
    cells = times.map("{:,.1f}".format).join(ratios.map("{:.1f}×".format))
    print_table(cells.T.reset_index(names="µs a step"))


def table(rows):
    X = np.random.default_rng(0).standard_normal((rows, COLUMNS), np.float32)
    return X, np.sin(X[:, :1]) + X[:, 1:2] * X[:, 2:3]


def our_dense(layers, batch):
    X, y = table(ROWS * FOLDS // (FOLDS - 1))
    keys = {
        "data.target": "y",
        "model.layers": layers,
        "regularize.dropout": DROPOUT,
        "regularize.weight_decay": DECAY,
        "train.optimizer": "adamw",
        "train.lr": RATE,
        "train.batch_size": batch,
        "train.epochs": 4 if max(layers) > 128 else 20,
    }
    return our_speed(pl.DataFrame(X).with_columns(y=y[:, 0]), keys, ROWS // batch)


@measurement(FIRST)
def trunks(first):
    """Milliseconds for a step of a recurrent or convolutional network."""
    cases = TRUNKS[:first]
    together, apart = their_speeds(step_peers.pytorch_trunk, cases)
    speeds = {
        "fitwright": [in_fresh_process(our_trunk, *case) for case in cases],
        "PyTorch, one loop": together,
        "PyTorch, a loop a core": apart.sum(0),
        "Keras on JAX": [keras_speed(*case) for case in cases],
    }
    names = [
        f"{kind} {layers}, {'×'.join(map(str, shape))}, batch {batch}"
        for kind, shape, layers, batch in cases
    ]
    times = 1e3 / pd.DataFrame(speeds, names)
    cells = times.map("{:.3g}".format)
    for peer in list(speeds)[1:]:
        cells[peer] += (times[peer] / times.fitwright).map(" ({:.1f}×)".format)
    print_table(cells.mask(times.isna(), "").reset_index(names="Network, input"))


def our_trunk(kind, shape, layers, batch):
    steps, epochs = (8, 1) if kind == "conv" else (16, 8 if batch < 64 else 2)
    keys = {
        "model.kind": kind,
        "model.layers": layers,
        "model.norm": "batch" if kind == "conv" else "none",
        "train.optimizer": "adam",
        "train.batch_size": batch,
        "train.epochs": epochs,
    }
    X, y = made_examples(shape, steps * batch * FOLDS // (FOLDS - 1))
    return our_speed({"X": X, "y": y}, keys, steps)


def keras_speed(kind, *sizes):
    if kind != "conv":
        return np.nan
    together, apart = their_speeds(step_peers.keras_convolutions, [(kind, *sizes)])
    return max(together.sum(), apart.sum())


@measurement(
    option("--batches", type=int, nargs="+", default=[32, 256]), some_of("--only", TECHNIQUES)
)
def techniques(batches, only):
    """What each technique adds to a step of the plain network, `preset: textbook`.

    A step's time is the quickest epoch's, over its steps. It includes planning them on the host.
    """
    results = {"technique": ["plain, in µs", *only]}
    for batch in batches:
        before = microseconds({}, batch)
        times = [microseconds(TECHNIQUES[name], batch) for name in only]
        plain = min(before, microseconds({}, batch))
        results[f"batch {batch}"] = [f"{plain:.0f}", *(f"{it / plain:.2f}" for it in times)]
    print_table(pd.DataFrame(results))


def microseconds(keys, batch, trained=6400, held_out=64):
    rng, rows = np.random.default_rng(0), trained + held_out
    X = rng.normal(size=(rows, 20))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=rows)
    recipe = {"preset": "textbook", "validation.share": held_out / rows, "train.lr": 0.001}
    recipe |= {"train.batch_size": batch, "train.epochs": 9} | keys
    if classes := CLASSES.get(keys.get("train.loss")):
        y = y.argsort().argsort() * classes // rows
    model = models.network("classification" if classes else "regression", recipe=recipe, n_jobs=1)
    with warnings.catch_warnings(action="error"):  # A fit that diverged would time nothing real.
        model.fit(X, y)
    return np.diff(model.history_[0]["seconds"]).min() / np.ceil(trained / batch) * 1e6
