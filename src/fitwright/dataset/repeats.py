"""Finding records that repeat more often than columns of few values would explain."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from fitwright.columns.inputs import TableInputs

FEWEST_GROUPS = 10  # Enough for a test set and folds.
LARGEST_GROUP_SHARE = 0.2
_MOST_CHANCE_COPIES = 0.5  # A record that chance would give more twins than this is just common.
_FREQUENCY_ROWS = 5_000


def find_repeats(inputs: TableInputs, y: np.ndarray) -> np.ndarray | None:
    """A group for each row, shared by the copies of a record. None if chance explains them all."""
    columns = inputs.columns
    size = len(y)
    # A few columns of measurements show cheaply that no row repeats.
    if len(columns) > 4 and not _has_repeats(fingerprints(columns[:4], size)):
        return None
    cuts = sorted({len(columns) * sixths // 6 for sixths in range(7)})
    pieces = [fingerprints(columns[start:stop], size, start) for start, stop in pairwise(cuts)]
    if not _has_repeats(whole := sum(pieces, np.zeros(size, np.uint64))):
        return None
    _, first, record, copies = np.unique(
        whole, return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) < size / 2 and _targets_differ(y, first[record], copies[record] > 1):
        return None  # The same few conditions were observed many times.

    # Twins expected by chance, were all columns independent, or only those either side of a cut.
    sample = np.random.default_rng(0).permutation(size)[:_FREQUENCY_ROWS]
    checked = np.union1d(np.flatnonzero(copies > 1), record[sample])
    rows, own = first[checked], copies[checked]
    twins = size * _frequency(columns, rows, sample)
    for left in accumulate(pieces[:-1]):
        by_cut = (_copies(left, rows) - own) * (_copies(whole - left, rows) - own) / size
        twins = np.maximum(twins, by_cut)
    chance = np.zeros(len(first))
    chance[checked] = twins
    unlikely = chance < _MOST_CHANCE_COPIES
    expected = (chance * unlikely)[record[sample]].mean() * size / 2
    copied = unlikely & (copies > 1) & (copies <= max(2, LARGEST_GROUP_SHARE * size))
    if (copies[copied] - 1).sum() <= 2 * expected + 3 * np.sqrt(expected):
        return None
    groups = np.where(copied[record], first[record], np.arange(size))
    return groups if leaves_enough(groups) else None


def leaves_enough(groups: np.ndarray) -> bool:
    return int(np.count_nonzero(np.bincount(groups))) >= FEWEST_GROUPS


def merge_groups(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The smallest groups that keep every group of both whole."""
    from scipy.sparse import coo_array, csgraph  # Imported late: few tables have both.

    offset = one.max() + 1
    nodes = offset + other.max() + 1
    links = coo_array((np.ones(len(one)), (one, other + offset)), shape=(nodes, nodes))
    return csgraph.connected_components(links, directed=False)[1][one]


def fingerprints(columns: Iterable[np.ndarray], size: int, first_slot: int = 0) -> np.ndarray:
    """64 bits for each row, equal where the rows are equal. Those of a row's parts add up."""
    prints = np.zeros(size, np.uint64)
    for slot, column in enumerate(columns, first_slot):
        prints += _mix(_mix(_bits(column)) + np.uint64(slot))
    return prints


def _bits(column: np.ndarray) -> np.ndarray:
    return np.where(column == column, column + 0.0, np.inf).view(np.uint64)  # One NaN, one zero.


def _mix(prints: np.ndarray) -> np.ndarray:
    prints ^= prints >> np.uint64(32)
    prints *= np.uint64(0x9E3779B97F4A7C15)
    prints ^= prints >> np.uint64(29)
    return prints


def _has_repeats(prints: np.ndarray) -> bool:
    ordered = np.sort(prints)
    return bool((ordered[1:] == ordered[:-1]).any())


def _copies(prints: np.ndarray, rows: np.ndarray) -> np.ndarray:
    values, counts = np.unique(prints, return_counts=True)
    return counts[np.searchsorted(values, prints[rows])]


def _frequency(columns: Sequence[np.ndarray], rows: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The chance of drawing each row if every cell were drawn from its column on its own."""
    chance = np.ones(len(rows))
    for column in columns:
        values, counts = np.unique(_bits(column[sample]), return_counts=True)
        cells = _bits(column[rows])
        at = np.minimum(np.searchsorted(values, cells), len(values) - 1)
        chance *= np.where(values[at] == cells, counts[at] - 1, 0) / len(sample)
        if chance.max() < 1e-15:
            break
    return chance


def _targets_differ(y: np.ndarray, original: np.ndarray, repeated: np.ndarray) -> bool:
    differs = (y != y[original]).reshape(len(y), -1).any(axis=1)
    return bool(differs[repeated].mean() > 0.02)
