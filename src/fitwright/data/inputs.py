"""Parsed inputs. A row is one thing to predict: a table's row, a sequence, a step or an image."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitwright.findings import Finding
from fitwright.form import Form

MOST_CELLS = 200_000  # Steps or pixels enough for any statistic.


@dataclass(frozen=True)
class Inputs:
    numbers: np.ndarray  # float64 [rows, numbers]; NaN if missing, a date as seconds since 1970.
    codes: np.ndarray  # int32 [rows, categories]; 0 if never seen, i + 1 for levels[i].
    unfamiliar: dict[str, int]  # New categories, first blanks and unreadable cells, by column.
    signals: "Signals | None" = None  # With these, the rows have no columns of their own.
    doubts: tuple[Finding, ...] = ()  # Of columns that are not written as in training.

    @classmethod
    def of(cls, signals: "Signals") -> "Inputs":
        none = np.zeros((len(signals.example), 0))
        unfamiliar = signals.steps.unfamiliar if isinstance(signals, Sequences) else {}
        return cls(none, none.astype(np.int32), unfamiliar, signals)

    @classmethod
    def joined(cls, parts: Sequence["Inputs"]) -> "Inputs":
        """The batches of one table."""
        if len(parts) == 1:
            return parts[0]
        numbers, codes = ([getattr(it, name) for it in parts] for name in ("numbers", "codes"))
        unfamiliar = sum((Counter(part.unfamiliar) for part in parts), Counter[str]())
        doubts = tuple(dict.fromkeys(doubt for part in parts for doubt in part.doubts))
        return cls(np.concatenate(numbers), np.concatenate(codes), unfamiliar, doubts=doubts)

    def take(self, rows: np.ndarray | slice) -> "Inputs":
        """These rows. `unfamiliar` still counts the whole frame."""
        signals = self.signals and self.signals.take(rows)
        return Inputs(self.numbers[rows], self.codes[rows], self.unfamiliar, signals, self.doubts)

    @property
    def cells(self) -> "Inputs":
        """What the schema's columns hold: the rows themselves, or a sample of steps or pixels."""
        return self.signals.cells() if self.signals else self

    @property
    def examples(self) -> np.ndarray | None:
        """Each row's sequence or window, where one has several rows."""
        has_places = isinstance(self.signals, Sequences) and self.signals.place is not None
        return self.signals.example if self.signals and has_places else None

    @property
    def findings(self) -> tuple[Finding, ...]:
        if isinstance(self.signals, Sequences):
            return (*self.signals.findings, *self.signals.steps.doubts)
        return self.doubts

    @property
    def size(self) -> int:
        """The cells that are held."""
        if isinstance(self.signals, Images):
            return self.signals.pixels.size
        return self.signals.steps.size if self.signals else self.numbers.size + self.codes.size

    def __len__(self) -> int:
        return len(self.numbers)


@dataclass(frozen=True)
class Sequences:
    """Stretches of one table of steps, so that windows which overlap share their memory."""

    form: Form
    steps: Inputs
    starts: np.ndarray  # For each example.
    lengths: np.ndarray  # A forecast's horizon follows its window, and is not counted.
    names: np.ndarray | None
    example: np.ndarray  # For each row.
    place: np.ndarray | None = None  # The step, or the step ahead from 0, that a row answers for.
    alone: bool = False  # Each row is run by itself, and not with the others of its example.
    findings: tuple[Finding, ...] = ()  # What was odd about a series that is continued.

    def take(self, rows: np.ndarray | slice) -> "Sequences":
        place = None if self.place is None else self.place[rows]
        return replace(self, example=self.example[rows], place=place)

    def cells(self) -> Inputs:
        used, room = np.flatnonzero(np.bincount(self.example)), len(self.steps) + 1
        starts = self.starts[used]
        edges = np.bincount(starts, None, room) - np.bincount(
            starts + self.lengths[used], None, room
        )
        return self.steps.take(_sample(np.flatnonzero(np.cumsum(edges))))

    @property
    def places(self) -> int:
        """The answers that an example has room for."""
        return self.form.outlook.horizon if self.form.outlook else int(self.lengths.max())

    @property
    def answered(self) -> np.ndarray:
        """Each row's own step; for a whole sequence, its last."""
        starts, lengths = self.starts[self.example], self.lengths[self.example]
        if self.place is None:
            return starts + lengths - 1
        return starts + self.place + (lengths if self.form.outlook else 0)


@dataclass(frozen=True)
class Images:
    form: Form
    pixels: np.ndarray  # [examples, height, width, channels]; bytes, unless the source had more.
    names: np.ndarray | None
    example: np.ndarray  # For each row.

    def take(self, rows: np.ndarray | slice) -> "Images":
        return replace(self, example=self.example[rows])

    def cells(self) -> Inputs:
        positions, rng = self.form.positions, np.random.default_rng(0)
        if (count := len(self.example) * positions) <= MOST_CELLS:
            drawn = np.arange(count)
        else:
            drawn = rng.integers(count, size=MOST_CELLS)
        flat = self.pixels.reshape(len(self.pixels), positions, -1)
        numbers = flat[self.example[drawn // positions], drawn % positions].astype(np.float64)
        return Inputs(numbers, np.zeros((len(numbers), 0), np.int32), {})


Signals = Sequences | Images


def _sample(rows: np.ndarray) -> np.ndarray:
    """At random, since an even stride could keep meeting the same step of each sequence."""
    if len(rows) <= MOST_CELLS:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, MOST_CELLS, replace=False))
