"""Time limits: reading one, and allowing for the work that no deadline can cut short.

The costs here were measured on two cores. `benchmarks/time_limit.py` shows how well they hold.
"""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from fitwright.dataset.dataset import Dataset, Prepared
from fitwright.dataset.split import hold_out
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.learners.baselines import Baseline
from fitwright.modalities.registry import modality_of
from fitwright.recipe.options import Recipe

_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}

WRITING_SECONDS = 1.0  # For the model file, the page, and Python's exit.
SAFETY_SHARE = 0.01
_STARTING_SECONDS = 14  # Of a whole run, for importing, compiling, checking and closing.
# A second is counted as this many weights times rows, which leaves five folds some six epochs.
_WORK_A_SECOND, _FEWEST_ROWS, _FEWEST_COSTLY_EXAMPLES = 6.5e8, 5_000, 500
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
    predicting = rows * (_SECONDS_A_ROW + _SECONDS_A_CELL * len(like.schema.used))
    predicting += modality_of(like.schema).predicting_seconds(rows)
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
    dataset, modality = prepared.train, modality_of(prepared.train.schema)
    weights = modality.training_cost(recipe, prepared.one_network)
    fewest = _FEWEST_COSTLY_EXAMPLES if modality.is_costly else _FEWEST_ROWS
    usable, count = max(seconds - _STARTING_SECONDS, seconds / 4), dataset.inputs.example_count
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
    places = dataset.inputs.places
    loose = replace(dataset, groups=None if places is None else places.example, times=None)
    return dataset.take(hold_out(loose, share, np.random.default_rng([seed, 4])).valid)
