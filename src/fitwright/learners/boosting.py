"""Growing trees with LightGBM, and reading them from its text form."""

import re
import time
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from fitwright.errors import InputError
from fitwright.learners.nodes import Splits

Settings = dict[str, Any]

FEWEST_ROUNDS = 12
_PATIENCE = 2.5  # The learning rate times the rounds without a gain.
_QUICK = {"num_leaves": 8, "learning_rate": 0.3, "max_bin": 63, "min_data_in_leaf": 10}
_QUICK_ROUNDS = 30
_DEFAULT_LEFT, _BLANKS_ARE_NAN = 0b10, 0b1000  # Bits of LightGBM's `decision_type`.


class Rows(NamedTuple):
    table: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None


def repeatable(seed: int, threads: int) -> Settings:
    """With these, the number of threads changes no result."""
    return {
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": threads,
        "verbosity": -1,
    }


def boost(
    settings: Settings, rounds: int, train: Rows, validation: Rows | None, deadline: float
) -> tuple[list[Splits], list[np.ndarray]]:
    """The trees up to the best round, as `parsed` gives them."""
    lightgbm = _library()
    data = lightgbm.Dataset(train.table, train.y, weight=train.weights, params=settings)
    booster = lightgbm.Booster(settings, data)
    if validation is not None:
        booster.add_valid(data.create_valid(*validation), "validation")
    best, lowest, patience = 1, np.inf, _PATIENCE / settings["learning_rate"]
    for done in range(1, rounds + 1):
        booster.update()
        if validation is None:
            best = done
        elif (loss := booster.eval_valid()[0][2]) < lowest:
            best, lowest = done, loss
        if done - best >= patience or (done >= FEWEST_ROUNDS and time.monotonic() > deadline):
            break
    return parsed(booster.model_to_string(best))


def quick_fit(settings: Settings, train: Rows) -> tuple[np.ndarray, np.ndarray]:
    """A few small trees' residuals, and what each column gained them."""
    lightgbm = _library()
    data = lightgbm.Dataset(train.table, train.y, weight=train.weights)
    booster = lightgbm.train(_QUICK | settings, data, _QUICK_ROUNDS)
    fitted = booster.predict(train.table, num_threads=settings["num_threads"])
    return train.y - fitted, booster.feature_importance("gain")


def parsed(text: str) -> tuple[list[Splits], list[np.ndarray]]:
    """Each tree's splits and leaf values."""

    def arrays(name: str, dtype: type) -> list[np.ndarray]:
        return [np.array(it.split(), dtype) for it in re.findall(f"\n{name}=(.*)", text)]

    columns, lefts, rights, kinds = (
        arrays(name, np.int32)
        for name in ("split_feature", "left_child", "right_child", "decision_type")
    )
    thresholds = arrays("threshold", np.float64)
    # A column that had no blanks in training takes one for 0, which is its median.
    blanks_left = [
        np.where(kind & _BLANKS_ARE_NAN, kind & _DEFAULT_LEFT > 0, threshold >= 0)
        for kind, threshold in zip(kinds, thresholds, strict=True)
    ]
    trees = list(map(Splits, columns, thresholds, blanks_left, lefts, rights))
    return trees, arrays("leaf_value", np.float64)


def _library() -> ModuleType:
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            "LightGBM could not load its OpenMP library. On macOS, run `brew install libomp`; on "
            f"Debian or Ubuntu, install libgomp1. ({error!s:.200})"
        ) from None
    return lightgbm
