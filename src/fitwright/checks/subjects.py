"""Finding rows that are near-copies of one subject, and the column that names the subject."""

import re
from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import NearestNeighbors

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.dataset import Dataset
from fitwright.features.standard import StandardFeatures

MOST_COPIES = 25  # Without a column to name them, larger sets of copies go unseen.
_FEWEST_SUBJECTS = 8
_ALIKE_INPUTS, _ALIKE_TARGETS = 0.4, 0.6  # Squared differences within subjects, against between.
_GAP = 2  # How much farther the nearest stranger is than the farthest copy.
_PAIRS = 500
_SAMPLE_CELLS = 4_000_000
_SUBJECT_NAME = re.compile(r"(?i)id$|subject|patient|person|user|customer|speaker|group|name")


@dataclass(frozen=True)
class Subject:
    column: str
    cells: np.ndarray
    count: int
    distance: float  # Typical difference within a subject, as a share of that between subjects.


def find_subject_column(dataset: Dataset[TableInputs], rng: np.random.Generator) -> Subject | None:
    """A column whose equal values mark rows that are alike, and whose near values do not."""
    numbers, codes = dataset.inputs.numbers, dataset.inputs.codes
    rows = _sample(dataset, rng)
    sample = dataset.take(rows)
    features = StandardFeatures.of(sample)
    table, sides = features.as_numbers(sample.inputs), _sides(sample)
    columns = dataset.schema.used
    used = zip((column.name for column in columns), [*numbers.T, *codes.T], strict=True)
    found, is_category, like_targets = [], features.is_category, _like_targets(sample.y, rng)
    for slot, (name, cells) in enumerate([*used, *dataset.unused.items()]):
        others = features.strongest != slot
        if not others.any() or (pairs := _neighbouring_pairs(cells[rows], sides, rng)) is None:
            continue
        # A column that only encodes the target marks rows no more alike than the target does.
        matched = like_targets[:, np.not_equal(*cells[rows][like_targets])][:, :_PAIRS]
        if matched.shape[1] < _FEWEST_SUBJECTS // 2:
            continue
        within, *strangers = (_differences(table, is_category, p) for p in (*pairs, matched))
        between = np.minimum(*strangers)
        others &= between > 0
        alike = np.minimum(within[others] / between[others], 1).mean() if others.any() else 1
        if alike < _ALIKE_INPUTS and _share_targets(sample.y, pairs[0]):
            found.append(Subject(name, cells, len(np.unique(cells)), float(np.sqrt(alike))))
    # A subject's fixed traits tell subjects apart nearly as well as its key does.
    return min(
        found,
        key=lambda subject: (not _SUBJECT_NAME.search(subject.column), subject.distance),
        default=None,
    )


def near_copy_share(dataset: Dataset[TableInputs], rng: np.random.Generator) -> float:
    """The share of rows whose nearest rows stand well apart from all others and share a target."""
    sample = dataset.take(_sample(dataset, rng))
    features = StandardFeatures.of(sample)
    if len(sample) < 2 * MOST_COPIES or len(features.strongest) < 3:
        return 0.0  # On a line or a plane, such gaps come by chance.
    table, sides = features.for_neighbours(sample.inputs), _sides(sample)
    index = NearestNeighbors(n_neighbors=MOST_COPIES + 1, algorithm="brute").fit(table)
    asked = np.arange(min(_PAIRS, len(sample)))
    neighbours = index.kneighbors(table[asked], return_distance=False)
    distances = np.linalg.norm(table[neighbours] - table[asked, None], axis=2)
    # Exact copies are left to `duplicate-rows`.
    crossing = (sides[neighbours] != sides[asked, None]) & (distances > 0)
    gaps = distances[:, 1:] > _GAP * distances[:, :-1]
    inside = np.cumsum(gaps[:, ::-1], axis=1)[:, ::-1] > 0
    copies = crossing[:, :-1] & inside
    if not (has_copy := copies.any(axis=1)).any():
        return 0.0
    pairs = np.array([asked, neighbours[asked, copies.argmax(axis=1)]])[:, has_copy]
    return float(has_copy.mean()) if _share_targets(sample.y, pairs) else 0.0


def _share_targets(y: np.ndarray, pairs: np.ndarray) -> bool:
    """Whether these pairs agree on the target more than neighbours in shuffled rows do."""
    table, is_class = y.reshape(len(y), -1), np.array(y.ndim == 1)
    anyone = np.array([np.arange(len(y) - 1), np.arange(1, len(y))])
    these, others = (_differences(table, is_class, which) for which in (pairs, anyone))
    return bool((these < _ALIKE_TARGETS * others).any())


def _like_targets(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffled pairs of rows of one class, or of the nearest values."""
    order = np.argsort(y.reshape(len(y), -1)[:, 0], kind="stable")
    pairs = np.array([order[:-1], order[1:]])
    if y.ndim == 1:
        pairs = pairs[:, np.equal(*y[pairs])]
    return rng.permutation(pairs, axis=1)


def _sample(dataset: Dataset[TableInputs], rng: np.random.Generator) -> np.ndarray:
    width = len(dataset.schema.numbers) + len(dataset.schema.categories)
    return rng.permutation(len(dataset))[: int(np.clip(_SAMPLE_CELLS // width, 2_000, 100_000))]


def _sides(dataset: Dataset[TableInputs]) -> np.ndarray:
    """Rows with equal numbers here are never split."""
    if dataset.given_folds is not None:
        return dataset.given_folds
    return np.arange(len(dataset)) if dataset.groups is None else dataset.groups


def _neighbouring_pairs(
    cells: np.ndarray, sides: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray] | None:
    """Rows [2, pairs] with equal cells, and with the next cell up. None if it is no key column."""
    if cells.dtype.kind == "f":
        if (cells[:100] % 1 > 0).any():
            return None
        order = np.argsort(cells)[: np.count_nonzero(~np.isnan(cells))]
    else:
        order = np.argsort(cells)
    pairs = np.array([order[:-1], order[1:]])
    equal = cells[pairs[0]] == cells[pairs[1]]
    sizes = np.diff(np.flatnonzero(~equal), prepend=-1, append=len(equal))
    within = np.flatnonzero(equal & (sides[pairs[0]] != sides[pairs[1]]))
    if len(sizes) < _FEWEST_SUBJECTS or sizes.max() > len(cells) / 4:
        return None
    if len(within) < max(20, len(cells) / 20):
        return None
    chosen = (rng.permutation(which)[:_PAIRS] for which in (within, np.flatnonzero(~equal)))
    return pairs[:, next(chosen)], pairs[:, next(chosen)]


def _differences(table: np.ndarray, is_category: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each column, the mean squared difference, or how often the category differs."""
    gaps = table[pairs[0]] - table[pairs[1]]
    return np.where(is_category, gaps != 0, np.square(gaps)).mean(axis=0)
