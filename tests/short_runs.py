"""One small table and one short recipe, so that tests of whole runs share compiled programs."""

import json
import subprocess
import sys

import numpy as np
from made_tables import table

from fitwright.modalities.opening import Opened
from fitwright.recipe.keys import build
from fitwright.recipe.text import inline
from fitwright.workflow.setup import Custom, set_up

SHORT = {
    "blend": "none",
    "model.layers": [8],
    "model.embedding": "none",
    "train.optimizer": "adamw",
    "train.batch_size": 32,
    "train.epochs": 6,
    "train.patience": None,
    "validation.folds": 2,
}
RATES = {"train.lr": {"log": [0.003, 0.1]}}
ROWS = table(120)
NEW_ROWS = table(40, seed=1).drop("y")


def short(**changes):
    """`train__lr=0.1` sets train.lr."""
    return SHORT | {key.replace("__", "."): value for key, value in changes.items()}


def as_options(values):
    return [word for key, value in values.items() for word in ("--set", f"{key}={inline(value)}")]


def problem_and_recipe(**changes):
    recipe = build(short(data__target="y", **changes))
    return set_up(Opened(ROWS), recipe, Custom(), seal=False)[0], recipe


def journal(folder, *, timings=False):
    lines = map(json.loads, (folder / "trials.jsonl").read_text().splitlines())
    return [{k: v for k, v in line.items() if timings or k != "seconds"} for line in lines]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def same_weights(one, other):
    return all(np.array_equal(a, b) for a, b in zip(one.best, other.best, strict=True))


def python(code, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
