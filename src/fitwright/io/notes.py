"""What the reader skipped or guessed, collected so that the user can be told."""

from collections import Counter
from collections.abc import Iterable

from fitwright.findings import Finding
from fitwright.phrases import counted

_SHOWN_CHARACTERS = 60


class ReadingNotes:
    def __init__(self) -> None:
        self._guesses: list[Finding] = []
        self._skipped = Counter[str]()
        self._first_skipped: dict[str, str] = {}

    def add(self, finding: Finding) -> None:
        if finding not in self._guesses:  # Each batch of a file may give the same one.
            self._guesses.append(finding)

    def skip(self, kind: str, cells: Iterable[object]) -> None:
        """Count a row that is not read as data. `kind` is a noun, such as "comment"."""
        self._skipped[kind] += 1
        text = ", ".join(str(cell).strip() for cell in cells if cell not in (None, ""))
        self._first_skipped.setdefault(kind, text[:_SHOWN_CHARACTERS])

    @property
    def findings(self) -> list[Finding]:
        if not self._skipped:
            return list(self._guesses)
        kinds = "; ".join(
            f"{counted(count, kind)}{', starting with' if count > 1 else ','} "
            f"{self._first_skipped[kind]!r}"
            for kind, count in self._skipped.items()
        )
        return [*self._guesses, Finding("skipped-rows", "note", f"Not read as data: {kinds}.")]
