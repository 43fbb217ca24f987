"""The defaults on sets of sequences, beside aeon's random convolution models.

aeon pins its own NumPy, so install it in an environment of its own, with fitwright and PyTorch.
"""

import os
import time

import numpy as np
import pandas as pd
from joblib import cpu_count

from benchmarks.shared import peers
from benchmarks.shared.command import (
    DATA,
    NAMES,
    SEEDS,
    gathered,
    measurement,
    option,
    print_table,
)
from benchmarks.shared.made_data import long_sequences
from benchmarks.shared.processes import in_fresh_process, scratch_folder
from fitwright import AutoClassifier
from fitwright.io.ts_file import read_ts
from fitwright.learners.kernel_fit import fit_kernels
from fitwright.learners.network.executors import local_executor
from fitwright.learners.network.runner import Runner
from fitwright.modalities.opening import open_source
from fitwright.recipe.keys import build
from fitwright.selection.final import predictor_of
from fitwright.workflow.setup import Custom, set_up

ARRAYS = ("japanese_vowels", "italy_power_demand", "osu_leaf")
ARCHIVE = ("Adiac", "ECG200", "MedicalImages", "RacketSports")
MADE = "made"  # 500 sequences of 1,500 steps.
CLASSES = {"data.task": "classification"}


def train_and_test(folder, name):
    """The published split."""
    if name == MADE:
        return [long_sequences(0), long_sequences(1)]
    if name in ARRAYS:
        with np.load(folder / "sequences" / f"{name}.npz") as file:
            return [_of_arrays(file, part) for part in ("train", "test")]
    parts = (read_ts(folder / "ucr" / f"{name}_{it}.ts.gz", None)[0] for it in ("TRAIN", "TEST"))
    return [(np.array(part["x"]), part["y"]) for part in parts]


def _of_arrays(file, part):
    X, lengths = file[f"X_{part}"], file.get(f"lengths_{part}")
    if lengths is not None:
        X = [steps[:length] for steps, length in zip(X, lengths, strict=True)]
    return X, file[f"y_{part}"]


class Aeon:
    """It takes channels first, and one length: sequences are padded with zeros."""

    def __init__(self, name, seed, steps):
        from aeon.classification import convolution_based

        self.model = getattr(convolution_based, name)(random_state=seed, n_jobs=cpu_count())
        self.steps = steps

    def fit(self, X, y):
        return self.model.fit(self._padded(X), y)

    def predict(self, X):
        return self.model.predict(self._padded(X))

    def _padded(self, X):
        if not isinstance(X, np.ndarray):
            X = np.array([np.pad(it, [(0, self.steps - len(it)), (0, 0)]) for it in X])
        return X.transpose(0, 2, 1)


class KernelsAlone:
    """The learner by itself, with its five folds, from arrays to a predictor."""

    def __init__(self, seed):
        self.recipe = build(CLASSES | {"seed": seed})
        self.learner_seconds = 0.0  # Of the processor, without reading, checking and splitting.

    def fit(self, X, y):
        opened = open_source({"X": X, "y": y}, self.recipe.data)
        problem, _ = set_up(opened, self.recipe, Custom(), seal=False)
        recipe, runner = problem.resolve(self.recipe), Runner(problem, local_executor(None))
        member = self._timed(fit_kernels, runner, recipe).member
        self.predictor = predictor_of(problem.dataset, recipe, {member: 1.0}, None)

    def predict(self, X):
        probabilities = self._timed(self.predictor.predictions, self.predictor.inputs(X))
        return self.predictor.classes_[probabilities.argmax(1)]

    def _timed(self, function, *arguments):
        began, result = time.process_time(), function(*arguments)
        self.learner_seconds += time.process_time() - began
        return result


def blend(seed, steps):
    return AutoClassifier({"seed": seed})


def network(kind):
    return lambda seed, steps: peers.fitwright("classes", recipe={"seed": seed, "model.kind": kind})


MODELS = {
    "blend": blend,
    "kernels": lambda seed, steps: KernelsAlone(seed),
    **{kind: network(kind) for kind in ("conv", "gru", "transformer")},
    "minirocket": lambda seed, steps: Aeon("MiniRocketClassifier", seed, steps),
    "multirocket_hydra": lambda seed, steps: Aeon("MultiRocketHydraClassifier", seed, steps),
}


def trials(name, train, test, seeds, clock=time.perf_counter):
    """Fit and predict with each seed in turn. The first includes any compiling, and no imports."""
    rows, steps = [], max(map(len, [*train[0], *test[0]]))
    for seed in seeds:
        model, began = MODELS[name](seed, steps), clock()
        model.fit(*train)
        accuracy = np.mean(model.predict(test[0]).astype(str) == test[1].astype(str))
        rows.append([accuracy, clock() - began, getattr(model, "learner_seconds", np.nan)])
    return pd.DataFrame(rows, columns=["accuracy", "seconds", "learner"])


@measurement(
    DATA,
    NAMES,
    option("--models", nargs="+", choices=list(MODELS), default=["blend", "multirocket_hydra"]),
    SEEDS,
)
def defaults(data, names, models, seeds):
    """Mean test accuracy over the seeds, and the seconds to fit and predict in a fresh process."""

    def on_set(name):
        row, parts = {"Set": name}, train_and_test(data, name)
        for model in models:
            found = in_fresh_process(trials, model, *parts, seeds)
            row |= {model: found.accuracy.mean(), f"{model}, s": round(found.seconds[0], 1)}
        return row

    results = gathered(map(on_set, names or [*ARRAYS, *ARCHIVE]))
    print_table(results.round(4))
    print_table(pd.DataFrame([results[models].mean().round(4)]))


@measurement(DATA, NAMES, option("--seeds", type=int, nargs="+", default=list(range(10))))
def kernels(data, names, seeds):
    """Our random kernels beside MiniRocket: accuracy, and CPU seconds to fit and predict.

    `first` is the first fit of a process, with nothing compiled, and `again` the median of the
    others. `learner` is that without reading the arrays, checking them and splitting them.
    """

    def on_set(name):
        row, parts = {"Set": name}, train_and_test(data, name)
        for model in ("kernels", "minirocket"):
            with scratch_folder() as cache:
                os.environ["NUMBA_CACHE_DIR"] = str(cache)
                found = in_fresh_process(trials, model, *parts, seeds, time.process_time)
            row |= {model: found.accuracy.mean(), f"{model}, first": found.seconds[0]}
            row[f"{model}, again"] = found.seconds[1:].median()
            row.setdefault("kernels, learner", found.learner[1:].median())
        return row

    results = gathered(map(on_set, names or [*ARRAYS, *ARCHIVE]))
    print_table(results.round(3))
    print_table(pd.DataFrame([results[["kernels", "minirocket"]].mean().round(4)]))
    for its, ours in (("first", "first"), ("again", "again"), ("again", "learner")):
        ratios = results[f"minirocket, {its}"] / results[f"kernels, {ours}"]
        print(f"Its {its} / our {ours}: median {ratios.median():.2f}, least {ratios.min():.2f}")
