"""What steps 2 to 8 are given. It holds no test rows, so none of them can see any."""

from dataclasses import dataclass

from fitwright.recipe.options import Recipe
from fitwright.report.progress import Progress
from fitwright.report.tensorboard import Board
from fitwright.training.jobs import Job, State
from fitwright.training.problem import Problem
from fitwright.training.runner import Runner
from fitwright.training.trainer import Trainer


@dataclass(frozen=True)
class Work:
    runner: Runner
    recipe: Recipe  # As the user gave it.
    default: Recipe  # Resolved.
    workers: int
    progress: Progress
    board: Board | None

    @property
    def problem(self) -> Problem:
        return self.runner.problem


@dataclass(frozen=True)
class Watcher:
    progress: Progress
    board: Board | None

    def on_epoch(self, trainer: Trainer) -> None:
        self.progress.working(trainer.job.label, trainer.history[-1].progress)
        if self.board:
            self.board.on_epoch(trainer)

    def on_end(self, job: Job, state: State) -> None:
        if self.board:
            self.board.on_end(job, state)
