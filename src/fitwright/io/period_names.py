"""Telling a header of years, dates or evenly spaced numbers from a row of data."""

import re
from collections.abc import Sequence
from itertools import pairwise

_YEAR = re.compile(r"((?:18|19|20)\d\d)(?:\.0)?\W*")
_DATE = re.compile(
    r"(19|20)\d\d[-/]?(0[1-9]|1[0-2])([0-3]\d)?|\d\d?/(19|20)\d\d|(19|20)\d\d[-/–](\d\d){1,2}"
    r"|\d{1,4}(?P<mark>[-/.])\d\d?(?P=mark)\d{1,4}([ T][\d:]+)?"
)
_NUMBER = re.compile(r"-?\d{1,9}(\.\d+)?")
_FEWEST_NUMBERS = 5  # Fewer are evenly spaced by chance too often.
_LONGEST_STEP_YEARS = 10


def heads_columns(cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether these cells form a series, while hardly any row below them does."""
    if not below or len(set(cells)) < max(len(cells), 2):
        return False
    return any(
        is_series(cells) and 10 * sum(map(is_series, below)) < len(below)
        for is_series in (_are_years, _are_dates, _are_evenly_spaced)
    ) and not _are_mostly_periods(below)


def _are_mostly_periods(rows: Sequence[Sequence[str]]) -> bool:
    """Columns of years or dates, in which one row may be in order by chance."""
    cells = [cell for row in rows for cell in row if cell]
    return 2 * sum(bool(_YEAR.fullmatch(it) or _DATE.fullmatch(it)) for it in cells) > len(cells)


def _are_years(cells: Sequence[str]) -> bool:
    years = [int(match[1]) for match in map(_YEAR.fullmatch, cells) if match]
    if len(years) < len(cells) or years not in (sorted(years), sorted(years, reverse=True)):
        return False
    return len(years) > 2 or abs(years[0] - years[-1]) <= _LONGEST_STEP_YEARS


def _are_dates(cells: Sequence[str]) -> bool:
    return all(map(_DATE.fullmatch, cells))


def _are_evenly_spaced(cells: Sequence[str]) -> bool:
    if len(cells) < _FEWEST_NUMBERS or not all(map(_NUMBER.fullmatch, cells)):
        return False
    steps = {round(after - before, 6) for before, after in pairwise(map(float, cells))}
    return len(steps) == 1 and steps != {0}
