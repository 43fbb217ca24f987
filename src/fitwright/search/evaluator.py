"""The one evaluator: it scores any method's proposals on the run's shared folds."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf, isfinite

from fitwright.errors import InputError
from fitwright.recipe.keys import Values
from fitwright.recipe.options import Recipe
from fitwright.search.journal import Journal, Status, Trial
from fitwright.search.methods import Proposal, Rounds
from fitwright.training.crossfit import CrossFit, cross_fit, fold_jobs
from fitwright.training.runner import Runner

FINALISTS = 16  # Only these keep their weights, so that memory and disk stay level.


@dataclass
class Evaluator:
    runner: Runner
    candidate: Callable[[Values], Recipe]
    journal: Journal
    on_trial: Callable[[Trial], None]
    protected: Recipe  # Its states are kept even if it is no finalist.
    finalists: list[Trial] = field(default_factory=list)  # The best that ran to their end.
    refusal: InputError | None = None  # Why a proposal was invalid.
    _paused: dict[int, Trial] = field(default_factory=dict)
    _replayed: int = 0

    def run(self, rounds: Rounds) -> None:
        with suppress(StopIteration):
            proposals = next(rounds)
            while len(trials := self._round(proposals)) == len(proposals):
                proposals = rounds.send([self.error(trial) for trial in trials])
        self._discard(list(self._paused.values()))

    def error(self, trial: Trial) -> float:
        failed = trial.score is None or trial.status == "diverged"
        return inf if failed else self.runner.problem.metric.error(trial.score or 0.0)

    def _round(self, proposals: list[Proposal]) -> list[Trial]:
        """The proposals' results in order; fewer if time runs out."""
        promoted = {proposal.trial for proposal in proposals}
        self._discard([self._paused.pop(n) for n in self._paused.keys() - promoted])
        trials = self.journal.trials[self._replayed : self._replayed + len(proposals)]
        for trial in trials:
            self._note(trial)
        at_once = max(1, 2 * self.runner.executor.workers // len(self.runner.problem.folds))
        while len(trials) < len(proposals) and self._has_time():
            for trial in self._train(proposals[len(trials) : len(trials) + at_once]):
                self.journal.add(trial)
                self._note(trial)
                trials.append(trial)
        return trials

    def _has_time(self) -> bool:
        """A trial that is squeezed into half the usual time is still of use; one in less is not."""
        recent = [trial.seconds for trial in self.journal.trials[-4:]]
        return self.runner.seconds_left > sum(recent) / max(len(recent), 1) / 2

    def _train(self, proposals: list[Proposal]) -> list[Trial]:
        began, recipes = time.monotonic(), {}
        for proposal in proposals:
            try:
                recipes[f"trial-{proposal.trial}"] = self.candidate(proposal.params)
            except InputError as refusal:
                self.refusal = refusal
        fits = dict(
            zip(recipes, cross_fit(self.runner, recipes, proposals[0].pause_at), strict=True)
        )
        seconds = round((time.monotonic() - began) / len(proposals), 3)
        return [_trial(it, fits.get(f"trial-{it.trial}"), seconds) for it in proposals]

    def _note(self, trial: Trial) -> None:
        self._replayed += 1
        self._paused.pop(trial.trial, None)
        if trial.status == "paused":
            self._paused[trial.trial] = trial
        elif isfinite(self.error(trial)):
            others = [other for other in self.finalists if other.trial != trial.trial]
            ranked = sorted([*others, trial], key=self.error)
            self.finalists = ranked[:FINALISTS]
            self._discard(ranked[FINALISTS:])
        elif trial.status != "invalid":
            self._discard([trial])
        self.on_trial(trial)

    def _discard(self, trials: list[Trial]) -> None:
        if not trials:
            return
        # Trials that drew the same values share their states.
        needed = [self.protected, *(self.candidate(it.params) for it in self.finalists)]
        for trial in trials:
            if (recipe := self.candidate(trial.params)) not in needed:
                jobs = fold_jobs(self.runner.problem, recipe)
                self.runner.checkpoints.discard(job.key for job in jobs)


def _trial(proposal: Proposal, fit: CrossFit | None, seconds: float) -> Trial:
    number, params, bracket = proposal.trial, proposal.params, proposal.bracket
    if fit is None:
        return Trial(number, params, proposal.pause_at or 0, None, "invalid", seconds, bracket)
    endings = {state.ending for state in fit.states}
    statuses: tuple[Status, ...] = ("diverged", "paused", "out of time")
    status: Status = next((status for status in statuses if status in endings), "complete")
    score = fit.score if isfinite(fit.error) else None
    epochs = proposal.pause_at or fit.recipe.train.epochs
    return Trial(number, params, epochs, score, status, seconds, bracket)
