"""The `validation` section: how rows are split into test rows and folds."""

from typing import Literal

from fitwright.limits import MAX_FOLDS
from fitwright.recipe.section import Section, option

Scheme = Literal[
    "auto", "kfold", "stratified", "holdout", "resample", "leave_one_out", "group", "time", "column"
]


class ValidationOptions(Section):
    scheme: Scheme = option(
        "auto",
        "How folds are made. `auto` follows the data: your own folds, forward in time, or "
        "stratified. `column` takes data.fold_column. Groups stay whole under every scheme.",
    )
    folds: int = option(
        5,
        "How many folds. There are fewer where rows or groups are too few.",
        when={"validation.scheme": ["auto", "kfold", "stratified", "resample", "group", "time"]},
        ge=2,
        le=MAX_FOLDS,
    )
    repeats: int = option(
        1,
        "How often the folds are drawn afresh. Under `resample`, the number of draws, in place of "
        "`folds`.",
        when={"validation.scheme": ["auto", "kfold", "stratified", "resample", "group"]},
        ge=1,
        le=100,
    )
    share: float = option(
        0.2,
        "The share of rows held out for validation.",
        when={"validation.scheme": ["holdout", "resample"]},
        gt=0,
        lt=1,
    )
    inner_folds: int | None = option(
        None,
        "For `cv`: the folds within each outer fold, which make all choices. 1 is a hold-out.",
        ge=1,
        le=100,
    )
    test_share: float = option(0.2, "The share of rows sealed for the final test.", gt=0, lt=1)
    detect_time: bool = option(True, "Split forward in time when the rows plainly form one series.")
    group_duplicates: bool = option(True, "Keep repeated records on one side of every split.")
