"""Finding sequences that hold the same stretch of steps, in time near linear in all the steps.

Two windows of one recording agree from the start of one to the end of the other. Sequences that
meet by chance agree for a while and then part. So each sequence's opening steps are looked up in
all the others, and the opening is doubled until no match parts, or no match is left.
"""

from collections import Counter

import numpy as np

from fitwright.modalities.sequence.traces import Trace

_MATCHES_TRIED = 6  # For each opening.
_CROWDED = 8  # An opening met this often for each step of the longest sequence is just common.
_PEAK_CHANGES, _ENOUGH_CHANGES = 2, 8  # An overlap that is mostly flat needs more than one peak.
_SURE_CHANGES = 10  # Beyond twice the opening's, these are too many for chance.
_TELLING_SHARE = 0.4  # Chance gives a short overlap to a quarter of the sequences at most.
_FEWEST_SEQUENCES = 20  # For that share to mean anything.
_PAIRS_TRIED, _STRIDES_TRIED, _FEWEST_PAIRS, _FEWEST_SHARED = 100, 50, 5, 4
_CELLS_AT_ONCE = 2_000_000
_FILTER_SHIFT = np.uint64(42)


# `one` starts `shift` steps after `other`. They have `shared` steps, which hold `changes` of value.
LINK = np.dtype(
    [(it, int) for it in ("one", "other", "shift", "shared", "changes")] + [("sure", bool)]
)


def links_between(one: np.ndarray, other: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    links = np.zeros(len(one), LINK)
    links["one"], links["other"], links["shift"] = one, other, shifts
    return links


def find_links(trace: Trace) -> np.ndarray:
    """Pairs that overlap. They are enough to join each recording's windows, and are not all."""
    count, lengths = len(trace.lengths), trace.lengths
    by_start, by_end = _links_of_openings(trace), _links_of_openings(trace.backwards())
    for side in ("one", "other"):
        by_end[side] = count - 1 - by_end[side]
    by_end["shift"] = lengths[by_end["other"]] - lengths[by_end["one"]] - by_end["shift"]
    links = np.concatenate([by_start, by_end])
    linked = len(np.unique(by_start["one"])) + len(np.unique(by_end["one"]))
    is_usual = count >= _FEWEST_SEQUENCES and linked > 2 * (_TELLING_SHARE * count + count**0.5)
    if not is_usual:
        return links[links["sure"]]
    return links[links["sure"] | (3 * links["shared"] >= np.median(links["shared"]))]


def find_neighbour_links(trace: Trace) -> np.ndarray:
    """Where most sequences follow the one before by one stride. Few values then suffice."""
    count, strides = len(trace.lengths), Counter[int]()
    tried = np.arange(1, count, count // _PAIRS_TRIED + 1)
    for at in tried:
        before = trace.keys[trace.starts[at - 1] : trace.ends[at - 1]]
        if np.array_equal(before, trace.keys[trace.starts[at] : trace.ends[at]]):
            continue  # Copies of a repeating pattern fit at its period too.
        shifts = 1 + np.flatnonzero(before[1:] == trace.keys[trace.starts[at]])[:_STRIDES_TRIED]
        links = _following(trace, np.full(len(shifts), at), shifts)
        strides.update(links["shift"][links["changes"] > 0].tolist())
    stride, pairs = max(strides.items(), key=lambda it: it[1], default=(0, 0))
    if pairs < max(len(tried) / 2, _FEWEST_PAIRS):
        return np.empty(0, LINK)
    return _following(trace, np.arange(1, count), np.full(count - 1, stride))


def _following(trace: Trace, one: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The links of those sequences that do start so many steps after the one before."""
    shared = np.minimum(trace.lengths[one], trace.lengths[one - 1] - shifts)
    one, shifts, shared = (it[shared >= _FEWEST_SHARED] for it in (one, shifts, shared))
    first = trace.starts[one]
    links = links_between(one, one - 1, shifts)
    links["changes"] = trace.changes[first + shared - 1] - trace.changes[first]
    return links[_agree(trace, first, trace.starts[one - 1] + shifts, shared)]


def _links_of_openings(trace: Trace) -> np.ndarray:
    # A flat start says nothing, so an opening begins with the step before the first change.
    openings = np.searchsorted(trace.changes, trace.changes[trace.starts], "right") - 1
    openings = openings[openings + 1 < trace.ends]
    hashes, width = trace.keys, 1  # Of the `width` steps from each step on.
    places, found = np.arange(len(hashes)), [np.empty(0, LINK)]
    while len(openings):
        places, matches, counts = _look_up(trace, hashes, openings, places)
        tried = np.flatnonzero((counts > 1) & (matches[:, 0] >= 0))
        links, settled = _links_of_matches(trace, openings[tried], matches[tried], width)
        found.append(links)
        is_open = counts > 1
        is_open[tried[settled]] = False
        multiplier = np.uint64(0x9E3779B97F4A7C15 + 2 * width)
        hashes, width = hashes[:-width] * multiplier + hashes[width:], 2 * width
        openings, places = (_with_room(trace, it, width) for it in (openings[is_open], places))
    return np.concatenate(found)


def _with_room(trace: Trace, places: np.ndarray, width: int) -> np.ndarray:
    return places[places + width <= trace.ends[trace.owner[places]]]


def _look_up(
    trace: Trace, hashes: np.ndarray, openings: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places that match any opening; and for each opening a few matches, and their number.

    An opening matches itself. Its matches are -1 if it is too common to tell anything.
    """
    wanted, slot_of_opening = np.unique(hashes[openings], return_inverse=True)
    may_match = np.zeros(1 << (64 - int(_FILTER_SHIFT)), bool)  # Far quicker than the search.
    may_match[wanted >> _FILTER_SHIFT] = True
    places = places[may_match[hashes[places] >> _FILTER_SHIFT]]
    slots = np.searchsorted(wanted, hashes[places]).clip(max=len(wanted) - 1)
    hit = wanted[slots] == hashes[places]
    places, slots = places[hit], slots[hit]

    counts, longest = np.bincount(slots), trace.lengths.max()
    is_rare = counts <= _CROWDED * longest
    rare, rare_slots = places[is_rare[slots]], slots[is_rare[slots]]
    rare = rare[np.argsort(rare_slots * longest + rare - trace.starts[trace.owner[rare]])]
    firsts = np.cumsum(counts * is_rare) - counts
    spread = np.outer(counts[is_rare] - 1, np.linspace(0, 1, _MATCHES_TRIED)).round().astype(int)
    matches = np.full((len(wanted), _MATCHES_TRIED), -1)
    matches[is_rare] = rare[firsts[is_rare, None] + spread]
    return places, matches[slot_of_opening], counts[slot_of_opening]


def _links_of_matches(
    trace: Trace, openings: np.ndarray, matches: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The links of the openings whose matches all run on to an end; and which those are."""
    is_new = np.diff(matches, prepend=-1) != 0
    asker, column = np.nonzero(is_new & (matches != openings[:, None]))
    here, there = openings[asker], matches[asker, column]
    one, other = trace.owner[here], trace.owner[there]
    before = np.minimum(here - trace.starts[one], there - trace.starts[other])
    shared = before + np.minimum(trace.ends[one] - here, trace.ends[other] - there)
    first = here - before
    agree = (one != other) & _agree(trace, first, there - before, shared)
    settled = np.bincount(asker[~agree], minlength=len(openings)) == 0

    links = links_between(one, other, (there - trace.starts[other]) - (here - trace.starts[one]))
    links["shared"] = shared
    links["changes"] = changes = trace.changes[first + shared - 1] - trace.changes[first]
    in_opening = trace.changes[here + width - 1] - trace.changes[here]
    links["sure"] = changes >= 2 * in_opening + _SURE_CHANGES
    # A match near an end has few steps in which to part, so it yields to a much longer one.
    longest = np.zeros(len(openings), int)
    np.maximum.at(longest, asker, shared)
    enough = np.clip(2 * in_opening + 1, _PEAK_CHANGES * trace.reach + 1, _ENOUGH_CHANGES)
    is_lively = changes >= np.minimum(enough, shared // 2)
    is_long = 2 * shared >= longest[asker] + width
    return links[settled[asker] & (links["sure"] | is_lively & is_long)], settled


def _agree(trace: Trace, one: np.ndarray, other: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Whether each pair of stretches is equal. Most that are not are dropped within a few steps."""
    agree, pairs, done = np.ones(len(one), bool), np.arange(len(one)), 0
    while len(pairs):
        block = int(np.clip(_CELLS_AT_ONCE // len(pairs), 1, done + 4))
        steps = np.minimum(done + np.arange(block), lengths[pairs, None] - 1)
        agree[pairs] = ~trace.differ(one[pairs, None] + steps, other[pairs, None] + steps).any(1)
        done += block
        pairs = pairs[agree[pairs] & (lengths[pairs] > done)]
    return agree
