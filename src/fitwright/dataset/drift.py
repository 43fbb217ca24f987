"""A small summary of the training inputs, against which new rows are checked for drift."""

import math

import numpy as np

from fitwright.columns.inputs import Inputs, TableInputs
from fitwright.columns.schema import Column, Schema
from fitwright.findings import Finding, Severity
from fitwright.phrases import figure, listed, moment
from fitwright.record import Record

# A column has drifted if this share of its rows would have to move to match training again, and
# chance cannot explain it. A normal column that shifts by 0.4 deviations moves 0.16.
MOVED = 0.15
BEYOND_RANGE = 0.05
WELL_PAST = 0.05  # Of the time that the training dates span.
_FALSE_ALARM = 0.001  # For the whole table.
_QUANTILES = np.linspace(0.1, 0.9, 9)
_COMMON_LEVELS = 10
_MOST_ROWS = 20_000


class NumberProfile(Record):
    edges: tuple[float, ...]  # The least value, the deciles and the greatest; none if all blank.
    shares: tuple[float, ...]  # Of the values, the share below each edge, then at or below each.
    blank: float

    @classmethod
    def of(cls, cells: np.ndarray) -> "NumberProfile":
        values = _sorted_values(cells)
        if not len(values):
            return cls(edges=(), shares=(), blank=1)
        deciles = values[(_QUANTILES * len(values)).astype(np.intp)]
        edges = np.array([values[0], *deciles, values[-1]])
        shares = _shares_below(values, edges).round(4)
        blank = 1 - len(values) / len(cells)
        return cls(edges=tuple(edges.tolist()), shares=tuple(shares.tolist()), blank=blank)

    def drift(self, cells: np.ndarray, column: Column, noise: float) -> tuple[float, str] | None:
        values = _sorted_values(cells)
        blank = 1 - len(values) / len(cells)
        if (moved := abs(blank - self.blank)) > max(MOVED, noise):
            return moved, f"{self.blank:.0%} blank, now {blank:.0%}"
        if not self.edges or not len(values) or column.kind == "date":  # New dates are expected.
            return None
        noise /= math.sqrt(1 - max(blank, self.blank))
        low, high = self.edges[0], self.edges[-1]
        beyond = np.mean((values < low) | (values > high))
        if beyond > max(BEYOND_RANGE, 8 * noise**2):  # So rare an event has little noise.
            return float(beyond), f"{beyond:.0%} outside the range {figure(low)} to {figure(high)}"
        moved = np.abs(_shares_below(values, np.array(self.edges)) - self.shares).max()
        if moved > max(MOVED, noise):
            now = values[(_QUANTILES[[0, -1]] * len(values)).astype(np.intp)]
            was = f"{figure(self.edges[1])} to {figure(self.edges[-2])}"
            return float(moved), f"mostly {was}, now {figure(now[0])} to {figure(now[1])}"
        return None


class CategoryProfile(Record):
    codes: tuple[int, ...]  # The commonest levels.
    shares: tuple[float, ...]  # Theirs, then that of all others.

    @classmethod
    def of(cls, cells: np.ndarray) -> "CategoryProfile":
        counts = np.bincount(cells)
        codes = np.argsort(-counts, kind="stable")[: min(_COMMON_LEVELS, (counts > 1).sum())]
        shares = _level_shares(cells, codes).round(4)
        return cls(codes=tuple(codes.tolist()), shares=tuple(shares.tolist()))

    def drift(self, cells: np.ndarray, column: Column, noise: float) -> tuple[float, str] | None:
        shares = _level_shares(cells, np.array(self.codes, np.intp))
        change = shares - self.shares
        # The more levels, the more ways for chance to move rows among them.
        if (moved := np.abs(change).sum() / 2) <= max(MOVED, noise * (1 + len(shares) / 25)):
            return None
        most = int(np.abs(change).argmax())
        is_level = most < len(self.codes) and self.codes[most] > 0
        level = repr(column.levels[self.codes[most] - 1]) if is_level else "rare or new values"
        return float(moved), f"{level} in {self.shares[most]:.0%} of rows, now {shares[most]:.0%}"


class Profile(Record):
    rows: int
    numbers: tuple[NumberProfile, ...]
    categories: tuple[CategoryProfile, ...]
    steady_dates: tuple[str, ...] = ()  # Columns along which the target neither rises nor falls.

    @classmethod
    def of(
        cls,
        schema: Schema,
        inputs: Inputs,
        independent: int | None = None,
        y: np.ndarray | None = None,
    ) -> "Profile":
        """`independent` is the number of groups, where rows come in groups."""
        sample = _sample(inputs)
        return cls(
            rows=min(independent or len(sample), len(sample)),
            numbers=tuple(map(NumberProfile.of, sample.numbers.T)),
            categories=tuple(map(CategoryProfile.of, sample.codes.T)),
            steady_dates=() if y is None else _steady_dates(schema, inputs, y),
        )

    def extrapolation(self, schema: Schema, inputs: Inputs) -> list[Finding]:
        """Dates well outside those of training. A forecast never reads the date itself."""
        findings = []
        for slot, column in schema.dates.items():
            dates, edges = _sorted_values(inputs.cells().numbers[:, slot]), self.numbers[slot].edges
            if not len(dates) or not edges:
                continue
            margin = WELL_PAST * (edges[-1] - edges[0])
            late, early = dates > edges[-1] + margin, dates < edges[0] - margin
            if (share := np.mean(late | early)) < BEYOND_RANGE:
                continue
            message = (
                f"In {share:.0%} of these rows, {column.name!r} is well outside the training "
                f"dates, {moment(edges[0])} to {moment(edges[-1])}, as far as "
                f"{moment(dates[-1 if late.any() else 0])}. That is extrapolation: a trend in time "
                "may not be followed."
            )
            severity: Severity = "note" if column.name in self.steady_dates else "warning"
            fix = "Train again on rows from nearer that time."
            findings.append(Finding("extrapolation", severity, message, fix, (column.name,)))
        return findings

    def drift(
        self, schema: Schema, inputs: Inputs, independent: int | None = None
    ) -> list[Finding]:
        if not len(sample := _sample(inputs)):
            return []
        columns = schema.used
        rows = min(independent or len(sample), len(sample))
        # The Dvoretzky-Kiefer-Wolfowitz bound, shared out among the columns.
        noise = math.sqrt(
            math.log(2 * len(columns) / _FALSE_ALARM) / 2 * (1 / rows + 1 / self.rows)
        )
        profiles: list[NumberProfile | CategoryProfile] = [*self.numbers, *self.categories]
        drifted = [
            (*found, column.name)
            for profile, values, column in zip(profiles, sample.columns, columns, strict=True)
            if (found := profile.drift(values, column, noise))
        ]
        if not drifted:
            return self.extrapolation(schema, sample)
        drifted.sort(reverse=True)
        evidence = listed([f"{name!r} ({change})" for _, change, name in drifted], most=3)
        message = (
            f"These rows differ from the training rows in {evidence}. The population, a unit or "
            "the way of recording may have changed, and the model may do worse than it tested."
        )
        fix = "Check how these columns were recorded. If the change is real, train on newer rows."
        drift = Finding("drift", "warning", message, fix, tuple(name for *_, name in drifted))
        return [drift, *self.extrapolation(schema, sample)]


def _steady_dates(schema: Schema, inputs: Inputs, y: np.ndarray) -> tuple[str, ...]:
    rows, steady = slice(None, None, len(y) // _MOST_ROWS + 1), []
    for slot, column in schema.dates.items():
        known = ~np.isnan(dates := inputs.cells().numbers[rows, slot])
        targets = y[rows][known]
        if y.ndim == 1:
            targets = targets[:, None] == np.argsort(-np.bincount(y))[:_COMMON_LEVELS]
        targets = targets - targets.mean(0)
        dates = dates[known] - dates[known].mean()
        # Three standard errors of their covariance, were there no trend.
        chance = 3 * dates.std() * targets.std(0) * math.sqrt(len(dates))
        if (np.abs(dates @ targets) <= chance).all():
            steady.append(column.name)
    return tuple(steady)


def _sample(inputs: Inputs) -> TableInputs:
    if len(inputs := inputs.cells()) <= _MOST_ROWS:
        return inputs
    rows = np.random.default_rng(0).choice(len(inputs), _MOST_ROWS, replace=False)
    return inputs.take(np.sort(rows))


def _sorted_values(cells: np.ndarray) -> np.ndarray:
    return np.sort(cells[~np.isnan(cells)])


def _shares_below(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    below, through = np.searchsorted(values, edges), np.searchsorted(values, edges, "right")
    return np.append(below, through) / len(values)


def _level_shares(cells: np.ndarray, codes: np.ndarray) -> np.ndarray:
    counts = np.bincount(cells, minlength=codes.max(initial=0) + 1)[codes]
    return np.append(counts, len(cells) - counts.sum()) / len(cells)
