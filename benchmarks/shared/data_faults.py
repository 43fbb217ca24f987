"""Faults to plant in a real table, by the code of the finding that should name each."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Sample:
    """A shuffled sample of a real table without repeated rows, to plant a fault in."""

    frame: pl.DataFrame
    target: str
    regression: bool
    rng: np.random.Generator

    @property
    def y(self) -> np.ndarray:
        cells = self.frame[self.target]
        return (cells if self.regression else cells.rank("dense")).to_numpy().astype(float)

    @property
    def measurements(self) -> list[str]:
        inputs = self.frame.drop(self.target)
        return [c.name for c in inputs.iter_columns() if c.dtype.is_float() and c.n_unique() > 10]

    def adding(self, cells: np.ndarray) -> pl.DataFrame:
        return self.frame.with_columns(pl.Series("planted", cells))


@dataclass(frozen=True)
class Case:
    frame: pl.DataFrame
    column: str | None = None  # The column that the finding must name.
    test_frame: pl.DataFrame | None = None
    options: dict = field(default_factory=dict)


def noisy_copy(table: Sample) -> Case:
    y = table.y
    noise = table.rng.normal(0, 0.1 * y.std() if table.regression else 0.1, len(y))
    return Case(table.adding(y + noise), "planted")


def non_linear_copy(table: Sample) -> Case:
    y = table.y
    sides = table.rng.choice([-1, 1], len(y))
    return Case(table.adding(sides * np.sqrt(y - y.min() + 1)), "planted")


def category_copy(table: Sample) -> Case:
    y = table.y
    levels = np.searchsorted(np.quantile(y, np.arange(1, 20) / 20), y) if table.regression else y
    variants = table.rng.integers(3, size=len(y))
    cells = [f"{'abc'[v]}-{level:.0f}" for level, v in zip(levels, variants, strict=True)]
    return Case(table.adding(np.array(cells)), "planted")


def copy_with_mistakes(table: Sample) -> Case | None:
    if table.regression:
        return None
    y = table.y
    wrong = table.rng.random(len(y)) < 0.03
    return Case(table.adding(np.where(wrong, table.rng.permutation(y), y)), "planted")


def repeated_rows(table: Sample) -> Case:
    frame = pl.concat([table.frame, table.frame.head(table.frame.height // 10)])
    return Case(frame.with_row_index("row_id"))


def _subjects(table: Sample) -> tuple[pl.DataFrame, np.ndarray]:
    """Five measurements of each of 300 rows: noisy numbers, and one category in twenty redrawn."""
    subject = table.rng.permutation(np.repeat(np.arange(300), 5))
    frame = table.frame[subject]
    for cells in frame.drop(table.target).iter_columns():
        if cells.name in table.measurements:
            cells = cells + pl.Series(table.rng.normal(0, 0.05 * cells.std(), len(cells)))
        elif not table.measurements:
            redrawn = pl.Series(table.rng.random(len(cells)) < 0.05)
            cells = cells.shuffle(seed=int(table.rng.integers(2**31))).zip_with(redrawn, cells)
        frame = frame.with_columns(cells)
    return frame, subject


def numbered_subjects(table: Sample) -> Case:
    frame, subject = _subjects(table)
    return Case(frame.with_columns(planted=pl.Series(subject)), "planted")


def dropped_subjects(table: Sample) -> Case:
    frame, subject = _subjects(table)
    frame = frame.with_columns(planted=pl.Series([f"S{number}" for number in subject]))
    return Case(frame, "planted", options={"drop": "planted"})


def unnamed_subjects(table: Sample) -> Case:
    return Case(_subjects(table)[0])


def daily_rows(table: Sample) -> Case:
    days = np.datetime64("2015-01-01") + np.arange(table.frame.height)
    return Case(table.adding(days), "planted")


def drifting_target(table: Sample) -> Case:
    """Several rows a day, with the target rising over the year."""
    y = table.y
    place = np.argsort(np.argsort(y + table.rng.normal(0, y.std(), len(y))))
    return Case(table.adding(np.datetime64("2015-01-01") + place * 365 // len(y)), "planted")


def _thinned_class(table: Sample, kept: Callable[[int], int]) -> Case | None:
    if table.regression:
        return None
    y = table.y
    values, counts = np.unique(y, return_counts=True)
    rare = y == values[counts.argmin()]
    return Case(table.frame.filter(~rare | (np.cumsum(rare) <= kept(counts.max()))))


def four_rows_of_a_class(table: Sample) -> Case | None:
    return _thinned_class(table, lambda largest: 4)


def thinned_class(table: Sample) -> Case | None:
    return _thinned_class(table, lambda largest: max(14, largest // 20))


def _changed_test(table: Sample, names: list[str], change: Callable) -> Case | None:
    if not names:
        return None
    name, cut = str(table.rng.choice(names)), table.frame.height * 3 // 4
    test = table.frame[cut:].with_columns(change(table.frame[cut:][name]).alias(name))
    return Case(table.frame[:cut], name, test)


def shifted_column(table: Sample) -> Case | None:
    return _changed_test(table, table.measurements, lambda cells: cells + cells.std())


def changed_unit(table: Sample) -> Case | None:
    return _changed_test(table, table.measurements, lambda cells: cells * 100)


def renamed_levels(table: Sample) -> Case | None:
    words = [name for name, dtype in table.frame.schema.items() if dtype == pl.String]
    names = [name for name in words if name != table.target and table.frame[name].n_unique() > 1]
    return _changed_test(table, names, lambda cells: cells + "_new")


PLANTS = {
    "target-leak": [noisy_copy, non_linear_copy, category_copy, copy_with_mistakes],
    "duplicate-rows": [repeated_rows],
    "group-leak": [numbered_subjects, dropped_subjects, unnamed_subjects],
    "time-order": [daily_rows, drifting_target],
    "rare-class": [four_rows_of_a_class],
    "imbalance": [thinned_class],
    "drift": [shifted_column, changed_unit, renamed_levels],
}
