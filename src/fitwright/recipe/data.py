"""The `data` section: what the columns mean and how the file is read."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from fitwright.limits import MAX_IMAGE_SIDE, MAX_WINDOW
from fitwright.recipe.section import Name, Names, Section, option

DataKind = Literal["auto", "table", "sequences", "forecast", "images"]
Task = Literal["auto", "classification", "binary", "multiclass", "multilabel", "regression"]
_PLURALS = {"sequence": "sequences", "image": "images"}


class DataOptions(Section):
    kind: Annotated[DataKind, BeforeValidator(lambda it: _PLURALS.get(str(it), it))] = option(
        "auto", "What the data is. It settles whether [n, a, b] is sequences or grey images."
    )
    target: Names = option(
        (), "The column to predict, or several of numbers or of 0/1. Without a header, its number."
    )
    task: Task = option(
        "auto", "What kind of prediction. `auto` follows the metric, then the target's values."
    )
    positive: Name | None = option(None, "Which of two classes counts as positive.")
    merge_labels: bool = option(
        True, "Read labels such as `yes` and `Yes` as one class. The estimators never do."
    )
    drop: Names = option((), "Columns to leave out.")
    missing: Names = option((), "Further values that mean 'missing', such as -200.")
    group: Name | None = option(
        None,
        "Rows that share this column stay on one side of a split. In a forecast, each value is a "
        "series.",
    )
    time_column: Names = option(
        (), "Split forward in time by this column, or by a date column and a time column."
    )
    horizon: int | None = option(
        None, "Forecast this many steps ahead. It needs `time_column`.", ge=1, le=MAX_WINDOW
    )
    window: int | None = option(
        None,
        "The past steps that a forecast reads. Null follows the horizon and the calendar.",
        ge=1,
        le=MAX_WINDOW,
    )
    known_ahead: Names = option(
        (), "Columns, such as a planned price, known for the steps to come."
    )
    sequence: Name | None = option(
        None, "Rows that share this column are one sequence's steps, ordered by `time_column`."
    )
    image_size: int | None = option(
        None,
        "The longer side, in pixels, to which image files are resized. Null keeps up to 64.",
        ge=2,
        le=MAX_IMAGE_SIDE,
    )
    weight: Name | None = option(None, "A column of row weights, used in every loss and score.")
    fold_column: Name | None = option(None, "Your own folds: each value of this column is one.")
    kinds: dict[Name, Literal["numeric", "category", "date", "id"]] = option(
        {}, "The kind of a column that is read wrongly, as in `{zip: category}`."
    )
    not_missing: Names = option(
        (), "Numbers such as 999 that look like missing codes but are real."
    )
    header: int | None = option(None, "The row that holds the names, from 1; 0 for none.", ge=0)
    separator: Literal["comma", "semicolon", "tab", "pipe", "space"] | None = option(
        None, "What separates the cells of a text file."
    )
    encoding: Name | None = option(None, "The encoding of a text file, such as cp1252.")
    sheet: Name | None = option(
        None, "The sheet of a workbook. By default, the one that has the target."
    )
    decimal: Literal["point", "comma"] | None = option(None, "The decimal mark.")
    day_first: bool | None = option(None, "Whether 02/03/2020 is the second of March.")

    @property
    def predicts_numbers(self) -> bool:
        return self.task == "regression" or bool(self.horizon)
