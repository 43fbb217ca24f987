"""What a model knows of the shape of its inputs. It is stored, so modalities are built from it."""

from math import prod
from typing import Literal

from fitwright.record import Record, stored_as


class Spacing(Record):
    """How far apart in time two steps are."""

    unit: Literal["number", "second", "weekday", "month", "month end"]
    count: float


class ForecastSpec(Record):
    """What a forecast reads. Columns are counted as in `Inputs`: numbers, then categories."""

    horizon: int
    spacing: Spacing
    season: int | None  # In steps, where the calendar gives one.
    targets: tuple[int, ...]
    ahead: tuple[int, ...]  # Known for the steps to come.
    context: tuple[int, ...]  # Read once: the calendar, and what is fixed for a series.
    clock: int | None  # The column of dates, of which only the calendar is used,
    periods: tuple[int, ...]  # and of that only the periods that training saw repeat.
    uneven: bool  # The target's standard deviation differs much between series or over time.
    calm: tuple[float, ...]  # The least scale of a window, in each target's standard deviations.


class InputSpec(Record):
    kind: Literal["table", "sequences", "forecast", "images"]
    size: tuple[int, ...]  # The longest sequence's steps, the window's, or height and width.
    usual: int | None = None  # The median sequence's steps.
    ragged: bool = False  # Sequences differ in length.
    per_step: bool = False  # Each step has its own label.
    named: bool = False  # The channels are a table's columns.
    white: float | None = None  # The value of a white pixel, where the images tell it.
    # White in files of floats, and of signed or 32-bit integers. None if training had no such file.
    float_white: float | None = 1.0
    integer_white: float | None = 65_535.0
    forecast: ForecastSpec | None = stored_as("outlook", None)

    @property
    def positions(self) -> int:
        return prod(self.size)


TABLE = InputSpec(kind="table", size=(), named=True)
