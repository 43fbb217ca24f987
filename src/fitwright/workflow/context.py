"""What steps 2 to 8 are given. It holds no test rows, so none of them can see any."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fitwright.learners.folds import Yardstick
from fitwright.learners.network.jobs import Job, JobState
from fitwright.learners.network.problem import Problem
from fitwright.learners.network.runner import Runner
from fitwright.learners.network.trainer import Trainer
from fitwright.modalities.base import Modality
from fitwright.modalities.registry import modality_of
from fitwright.recipe.options import Recipe
from fitwright.report.progress import Progress
from fitwright.report.tensorboard import Board


@dataclass(frozen=True)
class RunContext:
    runner: Runner
    recipe: Recipe  # As the user gave it.
    default: Recipe  # Resolved.
    workers: int
    progress: Progress
    board: Board | None
    own_baselines: Mapping[str, Yardstick] = field(default_factory=dict)

    @property
    def problem(self) -> Problem:
        return self.runner.problem

    @property
    def modality(self) -> Modality:
        return modality_of(self.problem.dataset.schema)


@dataclass(frozen=True)
class Watcher:
    progress: Progress
    board: Board | None

    def on_epoch(self, trainer: Trainer) -> None:
        self.progress.working(trainer.job.label, trainer.history[-1].progress)
        if self.board:
            self.board.on_epoch(trainer)

    def on_end(self, job: Job, state: JobState) -> None:
        if self.board:
            self.board.on_end(job, state)
