"""Splitting rows so that groups stay whole, time runs forward and classes keep their shares."""

from dataclasses import dataclass

import numpy as np

from fitwright.dataset.dataset import Dataset
from fitwright.dataset.roles import Roles
from fitwright.errors import InputError
from fitwright.limits import MAX_FOLDS
from fitwright.recipe.validation import Scheme, ValidationOptions

FORWARD_SCHEMES = ("auto", "time", "holdout")
TINY_ROWS, TINY_FOLDS = 15, 3  # Below these rows, more folds would each validate on one or two.

Splittable = Dataset | Roles  # Integer `y` holds classes.


@dataclass(frozen=True)
class Fold:
    train: np.ndarray
    valid: np.ndarray


def make_folds(dataset: Splittable, validation: ValidationOptions, seed: int) -> list[Fold]:
    scheme = resolve_scheme(dataset, validation)
    rng = np.random.default_rng([seed, 1])
    if dataset.given_folds is not None:
        return _given_folds(dataset.given_folds, dataset.groups)
    if scheme == "leave_one_out":
        return _leave_out(_units(dataset))
    if scheme == "holdout":
        return [hold_out(dataset, validation.share, rng)]
    if scheme == "resample":
        return [hold_out(dataset, validation.share, rng) for _ in range(_draws(validation))]
    count = fold_count(dataset, validation)
    shares = np.ones(count + (scheme == "time"))
    if dataset.times is not None:
        return _forward(dataset, dataset.times, shares, rng)
    if validation.scheme in ("kfold", "stratified") and _suits_scikit_learn(dataset, scheme, count):
        return _scikit_learn_folds(dataset.y, scheme, count, validation.repeats, seed)
    deals = (_deal(dataset, shares, rng, scheme != "kfold") for _ in range(validation.repeats))
    return [fold for parts in deals for fold in _leave_out(parts)]


def hold_out(dataset: Splittable, share: float, rng: np.random.Generator) -> Fold:
    """Set aside about `share` of the rows: the latest under time order, else a stratified draw."""
    shares = np.array([1 - share, share])
    if dataset.times is not None:
        return _forward(dataset, dataset.times, shares, rng)[0]
    held = _deal(dataset, shares, rng, stratify=True) == 1
    return Fold(np.flatnonzero(~held), np.flatnonzero(held))


def resolve_scheme(dataset: Splittable, validation: ValidationOptions) -> Scheme:
    """The scheme that `auto` stands for. One that would break a rule of the data is refused."""
    scheme = validation.scheme
    timed, given = dataset.times is not None, dataset.given_folds is not None
    if timed and given:
        raise InputError(
            "data.fold_column would train on rows later than those it scores. Remove it, or "
            "--time-column."
        )
    if timed and scheme not in FORWARD_SCHEMES:
        raise InputError(
            f"validation.scheme {scheme} would train on rows later than those it scores. Use the "
            f"scheme auto, time or holdout: give {' '.join(forward_options(validation))}."
        )
    if given and scheme not in ("auto", "column"):
        raise InputError(f"data.fold_column gives the folds, so the scheme cannot be {scheme}.")
    if timed and validation.repeats > 1:
        raise InputError("Folds forward in time are the same every time: drop validation.repeats.")
    if given and validation.repeats > 1:
        raise InputError("Your own folds are the same every time: drop validation.repeats.")
    unmet = {
        "time": not timed and "--time-column",
        "group": dataset.groups is None and "--group",
        "column": not given and "data.fold_column",
        "stratified": not _has_classes(dataset) and "classes, and this target is a number",
    }
    if need := unmet.get(scheme):
        raise InputError(
            f"validation.scheme {scheme} needs {need}. Without that, give "
            "--set validation.scheme=auto."
        )
    if scheme != "auto":
        return scheme
    if given or timed:
        return "column" if given else "time"
    return "stratified" if _has_classes(dataset) else "kfold"


def forward_options(validation: ValidationOptions) -> list[str]:
    """The options that undo each setting which a split forward in time would refuse."""
    options = []
    if validation.scheme not in FORWARD_SCHEMES:
        options.append("--set validation.scheme=auto")
    if validation.repeats > 1:
        options.append("--set validation.repeats=1")
    if validation.scheme == "resample" and "share" in validation.model_fields_set:
        options.append("--set validation.share=default")
    return options


def fold_count(dataset: Splittable, validation: ValidationOptions) -> int:
    """The folds asked for, or as many as the rows, groups or points in time allow."""
    if dataset.times is not None:
        possible = len(np.unique(_instants(dataset.times, dataset.ends))) - 1
    else:
        possible = len(dataset.y) if dataset.groups is None else _units(dataset).max() + 1
    tiny = len(dataset.y) < TINY_ROWS
    return int(min(validation.folds, max(possible, 2), TINY_FOLDS if tiny else MAX_FOLDS))


def describe_folds(dataset: Splittable, validation: ValidationOptions) -> str:
    scheme = resolve_scheme(dataset, validation)
    if scheme == "column":
        return "your own folds"
    if scheme == "leave_one_out":
        return f"folds that each leave one {'row' if dataset.groups is None else 'group'} out"
    if scheme == "holdout":
        latest = "" if dataset.times is None else "the latest "
        return f"one hold-out of {latest}{validation.share:.0%}"
    if scheme == "resample":
        return f"{_draws(validation)} random hold-outs of {validation.share:.0%}"
    count = fold_count(dataset, validation)
    if scheme == "time":
        return f"{count} folds that each train on the past"
    kind = "stratified" if scheme != "kfold" and _has_classes(dataset) else "random"
    repeats = f", drawn {validation.repeats} times" if validation.repeats > 1 else ""
    return f"{count} {kind} folds{repeats}"


def crosses_folds(groups: np.ndarray, folds: np.ndarray) -> bool:
    fold_of_group = np.empty(groups.max() + 1, folds.dtype)
    fold_of_group[groups] = folds
    return bool((fold_of_group[groups] != folds).any())


def _draws(validation: ValidationOptions) -> int:
    return validation.repeats if validation.repeats > 1 else validation.folds


def _has_classes(dataset: Splittable) -> bool:
    return dataset.y.dtype.kind == "i"


def _units(dataset: Splittable) -> np.ndarray:
    """Each row's group, numbered from 0 without gaps. An ungrouped row is its own group."""
    if dataset.groups is None:
        return np.arange(len(dataset.y))
    return (np.cumsum(np.bincount(dataset.groups) > 0) - 1)[dataset.groups]


def _leave_out(parts: np.ndarray, fix: str = "Try --set validation.scheme=auto.") -> list[Fold]:
    present = np.flatnonzero(np.bincount(parts))
    if not 2 <= len(present) <= MAX_FOLDS:
        raise InputError(
            f"Each fold trains a network, so there must be 2 to {MAX_FOLDS:,} of them, and this "
            f"would make {len(present):,}. {fix}"
        )
    return [Fold(np.flatnonzero(parts != k), np.flatnonzero(parts == k)) for k in present]


def _given_folds(folds: np.ndarray, groups: np.ndarray | None) -> list[Fold]:
    if groups is not None and crosses_folds(groups, folds):
        raise InputError(
            "data.fold_column puts rows of one --group in different folds. Give each group one "
            "fold, or drop one of the two options."
        )
    return _leave_out(folds, "Give data.fold_column a column with that many values.")


def _suits_scikit_learn(dataset: Splittable, scheme: Scheme, count: int) -> bool:
    """scikit-learn's stratified folds warn of rare classes, and are too slow with many groups."""
    return dataset.groups is None and (
        scheme == "kfold" or np.unique(dataset.y, return_counts=True)[1].min() >= count
    )


def _scikit_learn_folds(
    y: np.ndarray, scheme: Scheme, count: int, repeats: int, seed: int
) -> list[Fold]:
    # Imported late: it takes longer than a small fit, and `auto` does without it.
    from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

    splitter = RepeatedKFold if scheme == "kfold" else RepeatedStratifiedKFold
    splits = splitter(n_splits=count, n_repeats=repeats, random_state=seed % 2**32).split(y, y)
    return [Fold(train, valid) for train, valid in splits]


def _deal(
    dataset: Splittable, shares: np.ndarray, rng: np.random.Generator, stratify: bool
) -> np.ndarray:
    """Each row's part, from a shuffle of whole groups that spreads every class evenly."""
    units = _units(dataset)
    sizes = np.bincount(units)
    if len(sizes) < len(shares):
        raise InputError(
            "Too few groups: rows of one group stay together, and that leaves nothing to hold "
            "out. Give --group a column with more values."
        )
    order = rng.permutation(len(sizes))
    if stratify and _has_classes(dataset):
        strata = _rarest_class(dataset.y, units)[order]
        position = np.empty(len(order))
        for stratum in np.unique(strata):
            members = np.flatnonzero(strata == stratum)
            rows = sizes[order[members]]
            position[members] = (np.cumsum(rows) - rows / 2) / rows.sum()
        order = order[np.argsort(position, kind="stable")]
    parts = np.empty(len(sizes), np.intp)
    parts[order] = _cut(sizes[order], shares)
    return parts[units]


def _rarest_class(y: np.ndarray, units: np.ndarray) -> np.ndarray:
    """For each group, the rank by size of its rarest class."""
    rarity = np.argsort(np.argsort(np.bincount(y), kind="stable"))
    rarest = np.full(units.max() + 1, len(rarity))
    np.minimum.at(rarest, units, rarity[y])
    return rarest


def _cut(sizes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Cut a line of items into parts whose sizes are near `shares`. No part is empty."""
    middles = np.cumsum(sizes) - sizes / 2
    starts = np.searchsorted(middles, np.cumsum(shares)[:-1] / shares.sum() * sizes.sum())
    before = np.arange(1, len(shares))
    starts = np.maximum.accumulate(np.clip(starts - before, 0, len(sizes) - len(shares))) + before
    return np.repeat(np.arange(len(shares)), np.diff(starts, prepend=0, append=len(sizes)))


def _forward(
    dataset: Splittable, times: np.ndarray, shares: np.ndarray, rng: np.random.Generator
) -> list[Fold]:
    """Cut time into periods, and validate each but the first on all that came before it."""
    _, instants, sizes = np.unique(
        _instants(times, dataset.ends), return_inverse=True, return_counts=True
    )
    if len(sizes) < len(shares) and dataset.ends is not None:
        raise InputError(
            "The recording is too short: windows that share steps stay together, and that leaves "
            "none to hold out. Give a longer recording, or cut shorter windows."
        )
    if len(sizes) < len(shares):
        raise InputError(
            "Too few points in time: rows of one time stay together, and that leaves no later "
            "rows to hold out. Give --time-column a column with more values."
        )
    if dataset.ends is not None:
        sizes[0] = 1  # About as many as these are left out at the cut, so they fill no share.
    periods = _cut(sizes, shares)[instants]
    sides = [(periods < k, periods == k) for k in range(1, len(shares))]
    if dataset.target_time is not None:  # A period's first forecast knows no later value.
        sides = [(past & (dataset.target_time <= times[now].min()), now) for past, now in sides]
        if not all(past.any() for past, _ in sides):
            raise InputError("The series have too few known values to be split forward in time.")
    if dataset.ends is not None:  # No window to train on reaches into the period that is scored.
        sides = [(past & (dataset.ends < times[now].min()), now) for past, now in sides]
    if dataset.groups is not None:
        sides = [_part_groups(_units(dataset), past, present, rng) for past, present in sides]
    return [Fold(np.flatnonzero(past), np.flatnonzero(present)) for past, present in sides]


def _instants(times: np.ndarray, ends: np.ndarray | None) -> np.ndarray:
    """Times that a cut may fall between. None falls before the first window has ended."""
    return times if ends is None else times.clip(min=ends.min())


def _part_groups(
    units: np.ndarray, past: np.ndarray, present: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Give each group that spans the cut to one side, and leave out its rows on the other."""
    early, late = np.bincount(units, past), np.bincount(units, present)
    held = late > 0
    spanning = rng.permutation(np.flatnonzero(held & (early > 0)))
    lateness = late[spanning] / (early + late)[spanning]
    at_least = 0 if (held & (early == 0)).any() else 1
    at_most = len(spanning) - (0 if (early > 0)[~held].any() else 1)
    if at_least > at_most:
        raise InputError(
            "--group and --time-column cannot both hold: one group fills a whole period. "
            "Give --group a column with more values, or drop one of the two options."
        )
    staying = int(np.clip(round(lateness.sum()), at_least, at_most))
    held[spanning[np.argsort(-lateness, kind="stable")[staying:]]] = False
    return past & ~held[units], present & held[units]
