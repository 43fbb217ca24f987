"""The steps that every kind of data takes on its way to training rows and a sealed test."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fitwright.dataset.dataset import Dataset, SealedTest
from fitwright.dataset.roles import Roles
from fitwright.dataset.split import Fold, describe_folds, hold_out, resolve_scheme
from fitwright.dataset.target import Target
from fitwright.dataset.usable import require_variety
from fitwright.errors import InputError
from fitwright.recipe.validation import ValidationOptions


def split_off_test(
    roles: Roles, target: Target, validation: ValidationOptions, seed: int, wanted: bool
) -> Fold | None:
    """The training and test rows. A scheme or a target that cannot work is refused either way."""
    resolve_scheme(roles, validation)
    split = None
    if wanted:
        split = hold_out(roles, validation.test_share, np.random.default_rng([seed, 0]))
    require_variety(roles.y[split.train] if split else roles.y, target)
    return split


def describe_split(
    train: Dataset,
    test: SealedTest | None,
    validation: ValidationOptions,
    noun: str,
    counts: tuple[int, int],
) -> str:
    """Without a full stop. `counts` are the examples that train, and those that were split off."""
    trained, split_off = counts
    folds = f"{trained:,} {noun}s are split into {describe_folds(train, validation)}"
    if test is None:
        return f"All {folds}"
    if not split_off:
        return f"The test set is sealed, and all {folds}"
    which = f"{split_off:,} random" if train.times is None else f"The latest {split_off:,}"
    return f"{which} {noun}s are sealed for the test, and the other {folds}"


@contextmanager
def blaming_the_test_file() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"The test file cannot be used. {error}") from None
