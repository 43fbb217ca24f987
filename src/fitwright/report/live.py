"""Progress on standard error: a line for each step, and a moving one for the step in hand."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from fitwright.record import Json
from fitwright.report.progress import Progress
from fitwright.report.summary import STEP_NAMES, Step
from fitwright.report.text import MARKS, STYLES, duration, printable
from fitwright.report.verdict import leak_warning

HEARTBEAT_SECONDS = 60  # In a log file, a long step shows this often that it is alive.


@contextmanager
def live_progress() -> Iterator[Progress]:
    # A notebook claims to be a terminal, and would store every frame of the moving line.
    interactive = False if "ipykernel" in sys.modules else None
    console = Console(
        stderr=True, force_jupyter=False, force_interactive=interactive, highlight=False
    )
    progress = _Shown(console)
    if not console.is_interactive:
        yield progress
        return
    with Live(progress, console=console, transient=True, redirect_stdout=False):
        yield progress


class _Shown(Progress):
    def __init__(self, console: Console) -> None:
        self._console, self._spinner = console, Spinner("line", style="cyan")
        self._step, self._job = "", ("", 0.0)
        self._began = self._spoke = time.monotonic()
        self._findings: list[Json] = []

    def step_began(self, name: str) -> None:
        self._step, self._job = name, ("", 0.0)
        self._began = self._spoke = time.monotonic()

    def working(self, label: str, share: float) -> None:
        self._job, now = (label or "default", share), time.monotonic()
        if now - self._spoke > HEARTBEAT_SECONDS and not self._console.is_interactive:
            self._spoke = now
            self.say(f"  {duration(now - self._began)}: {self._job[0]} is at {share:.0%}")

    def say(self, text: str) -> None:
        self._console.print(Text(printable(text)))

    def step_ended(self, step: Step, seconds: float) -> None:
        self._findings += map(vars, step.findings)
        said = Text(printable(step.headline))
        if step.name in STEP_NAMES[-2:] and (leak := leak_warning(self._findings)):
            said.append(f" {printable(leak)}", STYLES["warning"])
        mark = Text(MARKS[step.verdict], STYLES[step.verdict])
        self._console.print(_row(mark, step.name, seconds, said))

    def __rich__(self) -> RenderableType:
        (label, share), doing = self._job, Table.grid(padding=(0, 1))
        if label:
            doing.add_row(
                ProgressBar(1, share, width=24, complete_style="cyan"),
                Text(printable(label), "dim"),
            )
        return _row(self._spinner, self._step, time.monotonic() - self._began, doing)


def _row(mark: RenderableType, step: str, seconds: float, rest: RenderableType) -> Table:
    row = Table.grid(padding=(0, 1))
    row.add_column(width=4)
    row.add_column(width=14, style="bold")
    row.add_column(width=7, style="dim", justify="right")
    row.add_column(overflow="fold")
    row.add_row(mark, step and f"{STEP_NAMES.index(step) + 1} {step}", duration(seconds), rest)
    return row
