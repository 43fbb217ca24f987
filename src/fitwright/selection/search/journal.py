"""`trials.jsonl`: a line for each trial and rung, which is also what a search resumes from."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fitwright.errors import InputError
from fitwright.recipe.keys import Values

Status = Literal["complete", "paused", "diverged", "invalid", "out of time"]


@dataclass(frozen=True)
class Trial:
    trial: int
    params: Values
    epochs: int  # The most that it was allowed so far.
    score: float | None  # Out of fold.
    status: Status
    seconds: float
    bracket: int | None = None

    def as_json(self) -> Values:
        return {k: value for k, value in vars(self).items() if (k, value) != ("bracket", None)}


class Journal:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.trials: list[Trial] = []
        if path is not None:
            with path.open("ab+") as file:
                file.seek(0)
                whole, newline, _ = file.read().rpartition(b"\n")
                file.truncate(len(whole + newline))  # A kill can leave half a line.
            try:
                self.trials = [Trial(**json.loads(line)) for line in whole.splitlines()]
            except (ValueError, TypeError):
                raise InputError(f"{path} is damaged. Delete it to search afresh.") from None

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        if self.path is None:
            return
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(trial.as_json()) + "\n")
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror}.") from error
