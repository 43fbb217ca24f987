"""Putting windows that share steps back in their places in the recordings they were cut from."""

from dataclasses import dataclass

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.dataset.repeats import fingerprints
from fitwright.modalities.sequence.inputs import places_in
from fitwright.modalities.sequence.overlaps import (
    LINK,
    find_links,
    find_neighbour_links,
    links_between,
)
from fitwright.modalities.sequence.traces import (
    Trace,
    measured_channels,
    trace_of_shapes,
    trace_of_values,
    without_padding,
)

_FEWEST_STEPS = 3
_MOST_CONFLICTS = 0.1


@dataclass(frozen=True)
class Recordings:
    """For each sequence. One that overlaps no other is a recording by itself."""

    recording: np.ndarray  # Numbered from 0, as they first appear.
    first: np.ndarray  # Its first and last step, counted from the start of the recording.
    last: np.ndarray

    def take(self, sequences: np.ndarray) -> "Recordings":
        return Recordings(self.recording[sequences], self.first[sequences], self.last[sequences])

    def end_to_end(self) -> tuple[np.ndarray, np.ndarray]:
        """The times of each sequence's first and last step, with one recording after another."""
        spans = self._spans()
        before = (np.cumsum(spans) - spans)[self.recording]
        return before + self.first, before + self.last

    def side_by_side(self) -> tuple[np.ndarray, np.ndarray]:
        """The same times, with every recording running from 0 to 1."""
        spans = self._spans()[self.recording]
        return self.first / spans, self.last / spans

    def _spans(self) -> np.ndarray:
        spans = np.zeros(self.recording.max() + 1)
        np.maximum.at(spans, self.recording, self.last + 1)
        return spans


def find_recordings(steps: TableInputs, lengths: np.ndarray) -> Recordings | None:
    """None if no sequences overlap. `steps` holds sequence after sequence."""
    numbers, count = measured_channels(steps.numbers, lengths), len(lengths)
    if not (channels := [*numbers, *measured_channels(steps.codes, lengths)]):
        return None
    skipped, kept = without_padding(numbers or channels, lengths)
    values = trace_of_values(channels, lengths)
    links = np.concatenate([find_neighbour_links(values), _placed(values, skipped, kept)])
    del values
    # Rescaled windows still match exactly where they happen to have the same extremes.
    is_whole = np.ptp(_joined(links, count)[0]) == 0
    if not is_whole and (shapes := trace_of_shapes(numbers, lengths)):
        rescaled = _placed(shapes, skipped, kept - 2)
        if 2 * len(rescaled) > count:  # Rescaling is done to all windows, or to none.
            links = np.concatenate([links, rescaled])
    if not len(links):
        return None
    root, first = _joined(links, count)
    _, appears, recording = np.unique(root, return_index=True, return_inverse=True)
    recording = np.argsort(np.argsort(appears))[recording]
    earliest = np.zeros(len(appears), int)
    np.minimum.at(earliest, recording, first)
    first -= earliest[recording]
    return Recordings(recording, first, first + lengths - 1)


def _placed(trace: Trace, skipped: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """A link from each sequence that overlaps another to one window of the same recording."""
    if len(usable := np.flatnonzero(kept >= _FEWEST_STEPS)) < 2:
        return np.empty(0, LINK)
    firsts, original = _copies(trace.cut(usable, skipped[usable], kept[usable]))
    distinct = usable[firsts]
    links = find_links(trace.cut(distinct, skipped[distinct], kept[distinct]))
    root, place = _joined(links[np.argsort(-links["changes"], kind="stable")], len(distinct))
    # The windows of a signal that only repeats itself fit together in many ways, and in no order.
    conflicts = place[links["one"]] - place[links["other"]] != links["shift"]
    is_recording = np.bincount(root[links["one"]], conflicts - _MOST_CONFLICTS, len(root)) < 0
    roots = distinct[root[original]]
    placed = links_between(usable, roots, place[original] - skipped[usable] + skipped[roots])
    return placed[is_recording[root[original]]]


def _copies(trace: Trace) -> tuple[np.ndarray, np.ndarray]:
    """The first of each distinct sequence, in order; and which of those each sequence equals."""
    longest = trace.lengths.max()
    by_place = fingerprints([np.arange(longest)], longest) | np.uint64(1)
    prints = np.add.reduceat((trace.keys + 1) * by_place[places_in(trace.lengths)], trace.starts)
    _, firsts, original = np.unique(prints, return_index=True, return_inverse=True)
    return np.unique(firsts[original], return_inverse=True)


def _joined(links: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each sequence, the one that stands for its recording, and its start after that one's.

    Where links disagree, the earlier holds.
    """
    root, place = np.arange(count), np.zeros(count, int)
    # Borůvka's method: in each round, every piece joins another by its best link.
    apart = links
    while len(apart := apart[root[apart["one"]] != root[apart["other"]]]):
        gap = place[apart["other"]] + apart["shift"] - place[apart["one"]]
        sides = np.column_stack([root[apart["one"]], root[apart["other"]]])
        pieces, best = np.unique(sides, return_index=True)
        parent, after = np.arange(count), np.zeros(count, int)
        parent[pieces] = sides[:, ::-1].ravel()[best]
        after[pieces] = np.column_stack([gap, -gap]).ravel()[best]
        stays = pieces[(parent[parent[pieces]] == pieces) & (pieces < parent[pieces])]
        parent[stays], after[stays] = stays, 0  # Of two that chose each other.
        while (parent[parent] != parent).any():
            parent, after = parent[parent], after + after[parent]
        root, place = parent[root], place + after[root]
    return root, place
