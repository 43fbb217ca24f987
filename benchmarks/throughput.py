"""Microseconds for a training step of one of five folds, once compiled.

fitwright's figure is a whole five-fold fit through its own runner, with encoding, shuffling and a
validation pass each epoch. The peers only take steps. Each is timed as one process on all the
cores and as one process on each core.
"""

import os
import time
from functools import partial

import numpy as np
import pandas as pd
from processes import in_fresh_process, side_by_side
from step_peers import BESIDE, DECAY, DROPOUT, FOLDS, PEERS, RATE
from tables import markdown

SIZES = [([32] * 2, 32), ([128] * 2, 64), ([256] * 3, 256), ([64] * 3, 128), ([200] * 2, 512)]
ROWS, COLUMNS, SECONDS = 16_384, 32, 1.0


def table(rows):
    X = np.random.default_rng(0).standard_normal((rows, COLUMNS), np.float32)
    return X, np.sin(X[:, :1]) + X[:, 1:2] * X[:, 2:3]


def steps_a_second(train, steps, wait=lambda: None):
    train()
    wait()
    began, calls = time.perf_counter(), 0
    while time.perf_counter() - began < SECONDS:
        train()
        calls += 1
    return calls * steps / (time.perf_counter() - began)


def ours():
    import polars as pl

    from fitwright.learners.network.cross_fit import cross_fit
    from fitwright.learners.network.executors import local_executor
    from fitwright.learners.network.runner import Runner
    from fitwright.modalities.opening import Opened
    from fitwright.recipe.keys import build
    from fitwright.workflow.setup import Custom, set_up

    X, y = table(ROWS * FOLDS // (FOLDS - 1))
    frame, rates = pl.DataFrame(X).with_columns(y=y[:, 0]), []
    for layers, batch in SIZES:
        values = {
            "preset": "textbook",
            "data.target": "y",
            "validation.folds": FOLDS,
            "model.layers": layers,
            "regularize.dropout": DROPOUT,
            "regularize.weight_decay": DECAY,
            "train.optimizer": "adamw",
            "train.lr": RATE,
            "train.batch_size": batch,
            "train.epochs": 4 if max(layers) > 128 else 20,
        }
        problem, _ = set_up(Opened(frame), build(values), Custom(), seal=False)
        recipe = problem.resolve(build(values))

        def train(problem=problem, recipe=recipe):
            cross_fit(Runner(problem, local_executor(None)), {"": recipe})

        rates.append(steps_a_second(train, FOLDS * recipe.train.epochs * ROWS // batch))
    return np.array(rates)


def theirs(peer, cores, barrier):
    from threadpoolctl import threadpool_limits

    os.sched_setaffinity(0, cores)
    os.environ["OMP_NUM_THREADS"] = str(len(cores))
    threadpool_limits(len(cores))
    return [steps_a_second(*peer(*table(ROWS), *size), barrier.wait) for size in SIZES]


def in_processes(peer, core_sets):
    return np.array(side_by_side(partial(theirs, peer), core_sets))


def main():
    cores = sorted(os.sched_getaffinity(0))
    rates = {"fitwright": in_fresh_process(ours)}
    for peer in PEERS + BESIDE:
        (together,), apart = in_processes(peer, [cores]), in_processes(peer, [[c] for c in cores])
        if peer.__name__ == "pytorch":
            rates["pytorch, one loop"] = np.maximum(together, apart.max(0))
        rates[peer.__name__] = np.maximum(together, apart.sum(0))
    names = [f"{len(layers)}×{layers[0]}, batch {batch}" for layers, batch in SIZES]
    times = 1e6 / pd.DataFrame(rates, names)
    ratios = pd.DataFrame(
        {
            "one PyTorch loop / fitwright": times["pytorch, one loop"],
            "fastest peer / fitwright": times[[peer.__name__ for peer in PEERS]].min(axis=1),
        }
    ).div(times.fitwright, axis=0)
    cells = times.map("{:,.1f}".format).join(ratios.map("{:.1f}×".format))
    print(markdown(cells.T.reset_index(names="µs a step")))


if __name__ == "__main__":
    main()
