"""How often the data checks raise a false alarm on real tables, and name a planted fault.

python benchmarks/data_findings.py --data DIR    (DIR holds index.csv and the tables it lists)
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from tables import parser, tables

from fitwright.checks.data import check_data
from fitwright.checks.drift import check_drift
from fitwright.columns.cells import parse_cells
from fitwright.columns.spelling import infer_spellings
from fitwright.dataset.split import make_folds
from fitwright.findings import Finding
from fitwright.io.read import read_table
from fitwright.modalities.table.prepare import prepare
from fitwright.recipe.data import DataOptions
from fitwright.recipe.options import Recipe
from fitwright.recipe.validation import ValidationOptions

PLANTED_ROWS = 2_000


@dataclass(frozen=True)
class Table:
    """A shuffled sample of a real table without repeated rows, to plant a fault in."""

    frame: pl.DataFrame
    target: str
    regression: bool
    rng: np.random.Generator

    @property
    def answers(self) -> np.ndarray:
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


def noisy_copy(table: Table) -> Case:
    y = table.answers
    noise = table.rng.normal(0, 0.1 * y.std() if table.regression else 0.1, len(y))
    return Case(table.adding(y + noise), "planted")


def non_linear_copy(table: Table) -> Case:
    y = table.answers
    sides = table.rng.choice([-1, 1], len(y))
    return Case(table.adding(sides * np.sqrt(y - y.min() + 1)), "planted")


def category_copy(table: Table) -> Case:
    y = table.answers
    levels = np.searchsorted(np.quantile(y, np.arange(1, 20) / 20), y) if table.regression else y
    variants = table.rng.integers(3, size=len(y))
    cells = [f"{'abc'[v]}-{level:.0f}" for level, v in zip(levels, variants, strict=True)]
    return Case(table.adding(np.array(cells)), "planted")


def copy_with_mistakes(table: Table) -> Case | None:
    if table.regression:
        return None
    y = table.answers
    wrong = table.rng.random(len(y)) < 0.03
    return Case(table.adding(np.where(wrong, table.rng.permutation(y), y)), "planted")


def repeated_rows(table: Table) -> Case:
    frame = pl.concat([table.frame, table.frame.head(table.frame.height // 10)])
    return Case(frame.with_row_index("row_id"))


def _subjects(table: Table) -> tuple[pl.DataFrame, np.ndarray]:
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


def numbered_subjects(table: Table) -> Case:
    frame, subject = _subjects(table)
    return Case(frame.with_columns(planted=pl.Series(subject)), "planted")


def dropped_subjects(table: Table) -> Case:
    frame, subject = _subjects(table)
    frame = frame.with_columns(planted=pl.Series([f"S{number}" for number in subject]))
    return Case(frame, "planted", options={"drop": "planted"})


def unnamed_subjects(table: Table) -> Case:
    return Case(_subjects(table)[0])


def daily_rows(table: Table) -> Case:
    days = np.datetime64("2015-01-01") + np.arange(table.frame.height)
    return Case(table.adding(days), "planted")


def drifting_target(table: Table) -> Case:
    """Several rows a day, with the target rising over the year."""
    y = table.answers
    place = np.argsort(np.argsort(y + table.rng.normal(0, y.std(), len(y))))
    return Case(table.adding(np.datetime64("2015-01-01") + place * 365 // len(y)), "planted")


def _thinned_class(table: Table, kept: Callable[[int], int]) -> Case | None:
    if table.regression:
        return None
    y = table.answers
    values, counts = np.unique(y, return_counts=True)
    rare = y == values[counts.argmin()]
    return Case(table.frame.filter(~rare | (np.cumsum(rare) <= kept(counts.max()))))


def four_rows_of_a_class(table: Table) -> Case | None:
    return _thinned_class(table, lambda largest: 4)


def thinned_class(table: Table) -> Case | None:
    return _thinned_class(table, lambda largest: max(14, largest // 20))


def _changed_test(table: Table, names: list[str], change: Callable) -> Case | None:
    if not names:
        return None
    name, cut = str(table.rng.choice(names)), table.frame.height * 3 // 4
    test = table.frame[cut:].with_columns(change(table.frame[cut:][name]).alias(name))
    return Case(table.frame[:cut], name, test)


def shifted_column(table: Table) -> Case | None:
    return _changed_test(table, table.measurements, lambda cells: cells + cells.std())


def changed_unit(table: Table) -> Case | None:
    return _changed_test(table, table.measurements, lambda cells: cells * 100)


def renamed_levels(table: Table) -> Case | None:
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


def findings_for(case: Case, target: str, seed: int) -> tuple[list[Finding], float]:
    data, validation = DataOptions(target=target, **case.options), ValidationOptions()
    prepared = prepare(
        case.frame, data, validation, None, seed, seal=True, test_frame=case.test_frame
    )
    folds = make_folds(prepared.train, validation, seed)
    start = time.perf_counter()
    checked = check_data(prepared.train, folds, Recipe(seed=seed, data=data))
    seconds = time.perf_counter() - start
    return prepared.findings + checked + check_drift(prepared.train, prepared.test.open()), seconds


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = options.parse_args()

    named, missed = Counter(), defaultdict(list)
    print("Errors and warnings on the tables as they are")
    for entry in tables(arguments.data, arguments.tables):
        name, target = entry.name, entry.target
        options = DataOptions(target=target)
        frame = read_table(entry.path, options)
        typed = parse_cells(frame, infer_spellings(frame, options))
        typed = typed.unique([c for c in typed.columns if c != target], maintain_order=True)
        raised, times = Counter(), []
        for seed in arguments.seeds:
            findings, seconds = findings_for(Case(frame), target, seed)
            raised.update(
                (f.severity, f.code, *f.columns) for f in findings if f.severity != "note"
            )
            times.append(seconds)
            rng = np.random.default_rng(seed)
            sample = typed[rng.permutation(typed.height)[:PLANTED_ROWS]]
            table = Table(sample, target, entry.task == "regression", rng)
            for code, plants in PLANTS.items():
                for plant in plants:
                    if (case := plant(table)) is None:
                        continue
                    found = [f for f in findings_for(case, target, seed)[0] if f.code == code]
                    if any(case.column is None or case.column in f.columns for f in found):
                        named[plant] += 1
                    else:
                        missed[plant].append(name)
        shown = "; ".join(f"{' '.join(key)} in {count} seeds" for key, count in raised.items())
        print(f"  {name:20} checked in {np.median(times):.2f} s  {shown or 'none'}", flush=True)

    print("Planted faults that were named")
    for code, plants in PLANTS.items():
        for plant in plants:
            total = named[plant] + len(missed[plant])
            misses = ", ".join(f"{name} x{count}" for name, count in Counter(missed[plant]).items())
            print(f"  {code:15} {plant.__name__:21} {named[plant]:3} of {total:3}  {misses}")


if __name__ == "__main__":
    main()
