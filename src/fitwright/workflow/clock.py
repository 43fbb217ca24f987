"""Time limits: reading one, and allowing for the work that no deadline can cut short.

The costs here were measured on two cores. `benchmarks/time_limit.py` shows how well they hold.
"""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import inf

import numpy as np

from fitwright.data.dataset import Dataset, Prepared
from fitwright.data.split import hold_out
from fitwright.errors import InputError
from fitwright.evaluation.baselines import Baseline
from fitwright.findings import Finding
from fitwright.recipe.options import Recipe

_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}

WRITING_SECONDS = 1.0  # For the model file, the page, and Python's exit.
SAFETY_SHARE = 0.01
_STARTING_SECONDS = 14  # Of a whole run, for importing, compiling, checking and closing.
# A second is counted as this many weights times rows, which leaves five folds some six epochs.
_WORK_A_SECOND, _WEIGHTS_A_COLUMN, _FEWEST_ROWS = 6.5e8, 1600, 5_000
_WEIGHTS_A_POSITION = {"sequences": 10_000, "forecast": 4_000, "images": 8_000}
_FEWEST_SIGNALS, _SECONDS_A_POSITION = 500, 4e-7
_SECONDS_A_ROW, _SECONDS_A_CELL = 3e-6, 2e-7  # To parse and predict.
_MOST_RESAMPLING_SECONDS, _RESAMPLED_A_SECOND = 2.0, 20_000
_FEWEST_TO_TRY = 5_000


def seconds_of(limit: str | float | None) -> float:
    """A limit such as 90, "90s" or "5m". None is no limit."""
    if limit is None:
        return inf
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", str(limit).lower())
    if not found or found[2] not in _UNITS or not float(found[1]):
        raise InputError(f"A time limit is written like 90s, 5m or 1h, not {limit!r}.")
    return float(found[1]) * _UNITS[found[2]]


def scoring_seconds(like: Dataset, rows: int) -> float:
    """To predict this many rows with a bag of networks, and to find the score's interval."""
    answers = rows * max(len(like.target.classes), 1)
    predicting = rows * (_SECONDS_A_ROW + _SECONDS_A_CELL * _columns(like))
    if form := like.schema.form:  # A second goes to compiling.
        places = form.outlook.horizon if form.outlook else form.positions if form.per_step else 1
        predicting += 1 + rows / places * form.positions * _SECONDS_A_POSITION
    return 0.4 + predicting + min(answers / _RESAMPLED_A_SECOND, _MOST_RESAMPLING_SECONDS)


def testing_seconds(train: Dataset, rows: int, baselines: Sequence[Baseline]) -> float:
    """What step 9 will take. The baselines' pace varies widely, so it is tried on training rows."""
    began, tried = time.monotonic(), min(rows // 10, len(train))
    for baseline in baselines if rows >= _FEWEST_TO_TRY else ():
        baseline.predict(train.inputs.take(np.arange(tried)))
    return scoring_seconds(train, rows) + (time.monotonic() - began) * rows / max(tried, 1)


def within_time(prepared: Prepared, recipe: Recipe, seconds: float, own_test: bool) -> Prepared:
    """A sample of the rows, where a few epochs over all of them would not fit.

    It follows from the limit and not from the clock, so that a resumed run has the same rows.
    """
    dataset, layers, fewest = prepared.train, recipe.model.layers, _FEWEST_ROWS
    weights: float = _WEIGHTS_A_COLUMN * _columns(dataset) + sum(a * b for a, b in pairwise(layers))
    usable, count = max(seconds - _STARTING_SECONDS, seconds / 4), len(dataset)
    if (form := dataset.schema.form) and dataset.inputs.signals:
        weights = _WEIGHTS_A_POSITION[form.kind] * form.positions / (1 + 7 * prepared.one_network)
        fewest, count = _FEWEST_SIGNALS, len(np.unique(dataset.inputs.signals.example))
    share = max(fewest, usable * _WORK_A_SECOND / (weights + 5_000)) / count
    if share > 0.9:
        return prepared
    thin = partial(_sample, share=share, seed=recipe.seed)
    train, test = thin(dataset), prepared.test
    message = (
        f"To keep to the time limit, only {len(train):,} of the {len(dataset):,} training rows "
        "were used"
    )
    if test is not None and not own_test:
        test, message = test.thinned(thin, share), f"{message}, and the same share of the test rows"
    finding = Finding("time-limit", "warning", f"{message}.", "Give a longer limit, or none.")
    findings, split = [*prepared.findings, finding], f"{prepared.split} {message}."
    return replace(prepared, train=train, test=test, findings=findings, split=split)


def _sample(dataset: Dataset, share: float, seed: int) -> Dataset:
    """Classes keep their shares. Rows come from every group and period."""
    loose = replace(dataset, groups=dataset.inputs.examples, times=None)
    return dataset.take(hold_out(loose, share, np.random.default_rng([seed, 4])).valid)


def _columns(dataset: Dataset) -> int:
    return len(dataset.schema.used)
