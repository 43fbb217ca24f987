"""All that a default may depend on."""

from dataclasses import dataclass

from fitwright.form import Form


@dataclass(frozen=True)
class Shape:
    task: str
    rows: int  # The examples in the largest training fold.
    columns: int
    in_time_order: bool = False
    custom_network: bool = False
    custom_loss: bool = False
    form: Form | None = None
    one_network: bool = False  # The data is too large for five, and has one hold-out.
