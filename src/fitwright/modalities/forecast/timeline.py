"""A table's rows put in order on evenly spaced steps, with a blank step for each that is absent."""

from dataclasses import dataclass, replace

import numpy as np

from fitwright.columns.input_spec import ForecastSpec, Spacing
from fitwright.columns.inputs import TableInputs
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.io.memory import check_cells_fit
from fitwright.modalities.forecast.spacing import after, spoken, steps_between

_MOST_REPEATED, _MOST_BETWEEN = 0.02, 0.1  # Clocks go back an hour each year, and some jitter.


@dataclass(frozen=True)
class Timeline:
    """Each stretch of a series has room for a window before it, and a horizon after it."""

    source: np.ndarray  # For each step, its row of the table, or -1.
    times: np.ndarray
    series: np.ndarray
    last_rows: np.ndarray  # For each series, its latest row.
    within: np.ndarray  # Whether a step lies between its stretch's first and last rows.
    findings: list[Finding]

    @classmethod
    def of(
        cls,
        times: np.ndarray,
        series: np.ndarray,
        ties: np.ndarray,
        spacing: Spacing,
        window: int,
        horizon: int,
        column: str,
    ) -> "Timeline":
        """`series` counts from 0 without gaps. Of rows at one time, the least of `ties` stays."""
        rows = np.flatnonzero(~np.isnan(times))
        rows = rows[np.lexsort((ties[rows], times[rows], series[rows]))]
        lasts = np.flatnonzero(np.diff(series[rows], append=-1))
        last_rows = np.zeros(series.max() + 1, np.intp)
        last_rows[series[rows[lasts]]] = rows[lasts]
        exact = steps_between(spacing, times[last_rows[series[rows]]], times[rows])
        step = np.rint(exact).astype(np.int64)
        moved = np.diff(step, prepend=0)
        begins = np.diff(series[rows], prepend=-1) > 0
        kept = begins | (moved > 0)
        _require_even(spacing, column, np.abs(exact - step) > 0.25, ~kept, moved[kept & ~begins])
        findings = _findings(column, int((~kept).sum()), int((moved[kept & ~begins] - 1).sum()))
        rows, step, moved, begins = rows[kept], step[kept], moved[kept], begins[kept]

        # No window spans a longer gap, so it need not be filled.
        begins |= moved > window + horizon
        places = np.cumsum(np.where(begins, window + horizon, moved)) - horizon - 1
        firsts, count = np.flatnonzero(begins), places[-1] + horizon + 1
        check_cells_fit("With its gaps filled, the table", 4 * int(count))
        stretch = np.searchsorted(places[firsts] - window + 1, np.arange(count), "right") - 1
        offsets = np.arange(count) - places[firsts][stretch]
        own_series = series[rows[firsts]][stretch]
        source = np.full(count, -1)
        source[places] = rows
        ends = places[np.append(firsts[1:], len(rows)) - 1]
        within = (offsets >= 0) & (np.arange(count) <= ends[stretch])
        at = after(spacing, times[last_rows[own_series]], step[firsts][stretch] + offsets)
        return cls(source, at, own_series, last_rows, within, findings)

    def spread(self, values: np.ndarray, blank: float) -> np.ndarray:
        """A value for each step, from one for each row."""
        result = values[self.source]
        result[self.source < 0] = blank
        return result

    def steps(
        self, rows: TableInputs, forecast: ForecastSpec, until: float = np.inf
    ) -> TableInputs:
        """Rows later than `until` are left blank."""
        numbers, codes = self.spread(rows.numbers, np.nan), self.spread(rows.codes, 0)
        numbers[self.times > until], codes[self.times > until] = np.nan, 0
        # What is fixed for a series is read at the first step ahead, from its last whole row.
        places = np.arange(len(numbers))
        whole = np.where(np.isnan(numbers[:, forecast.targets]).all(1), -1, places)
        before = np.append(-1, np.maximum.accumulate(whole)[:-1])
        before = np.where((before >= 0) & (self.series[before] == self.series), before, places)
        columns = [*numbers.T, *codes.T]
        for column in forecast.context:
            columns[column][:] = self.times if column == forecast.clock else columns[column][before]
        return replace(rows, numbers=numbers, codes=codes)


def _require_even(
    spacing: Spacing, column: str, between: np.ndarray, repeated: np.ndarray, gaps: np.ndarray
) -> None:
    step = spoken(spacing, 1)
    if between.mean() > _MOST_BETWEEN or (len(gaps) > 3 and gaps.min() > 1):
        raise InputError(
            f"A forecast needs evenly spaced times, and those of {column!r} are not {step} apart. "
            "Sum or average the rows into even steps."
        )
    if repeated.mean() > _MOST_REPEATED and repeated.sum() > 1:
        raise InputError(
            f"{repeated.sum():,} rows repeat a time of {column!r}. If the table holds several "
            "series, name the column that tells them apart with --group. Otherwise, sum or average "
            "the rows of each time."
        )


def _findings(column: str, repeated: int, absent: int) -> list[Finding]:
    findings = []
    if repeated:
        message = f"Left out for repeating a time, as when clocks go back: {repeated:,} rows."
        findings.append(Finding("repeated-time", "note", message, columns=(column,)))
    if absent:
        message = f"{absent:,} steps have no row. They count as blank, and are not scored."
        fix = "If an absent row means zero, add those rows."
        findings.append(Finding("gaps", "note", message, fix, (column,)))
    return findings
