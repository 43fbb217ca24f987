"""The one evaluator: it scores any method's proposals on the run's shared folds."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from math import inf, isfinite

from fitwright.errors import InputError
from fitwright.learners.network.cross_fit import CrossFit, cross_fit, fold_jobs
from fitwright.learners.network.runner import Runner
from fitwright.recipe.keys import Values
from fitwright.recipe.options import Recipe
from fitwright.selection.search.journal import Journal, Status, Trial
from fitwright.selection.search.methods import Proposal, Rounds

# Only these keep their states, so that memory and disk stay level. Jobs are pure, so a trial that
# is promoted after its state was dropped gets the same state again, at 1/η of its next rung's cost.
FINALISTS = 16
PAUSED_BYTES, FEWEST_PAUSED = 80_000_000, 3


@dataclass
class Evaluator:
    runner: Runner
    candidate: Callable[[Values], Recipe]
    journal: Journal
    on_trial: Callable[[Trial], None]
    default: Recipe  # Its states are kept even if it is no finalist.
    reserve: Callable[[list[Trial]], float]  # The seconds that these finalists will still need.
    finalists: list[Trial] = field(default_factory=list)  # The best that ran to their end.
    refusal: InputError | None = None  # Why a proposal was invalid.
    _paused: dict[int, Trial] = field(default_factory=dict)
    _kept: dict[int | None, list[str]] = field(default_factory=dict)  # Each trial's job keys.
    _journalled: defaultdict[int, deque[Trial]] = field(default_factory=lambda: defaultdict(deque))

    def run(self, rounds: Rounds) -> None:
        self._kept[None] = self._keys(self.default)
        for trial in self.journal.trials:
            self._journalled[trial.trial].append(trial)
        with suppress(StopIteration):
            proposals = next(rounds)
            while len(trials := self._round(proposals)) == len(proposals):
                proposals = rounds.send([self.error(trial) for trial in trials])
        if self._paused:  # Time ran out within a bracket. Its leader still goes to the end.
            leader = min(self._paused.values(), key=lambda it: (-it.epochs, self.error(it)))
            self._round([Proposal(leader.trial, leader.params, None, leader.bracket)])

    def error(self, trial: Trial) -> float:
        failed = trial.score is None or trial.status == "diverged"
        return inf if failed else self.runner.problem.metric.error(trial.score or 0.0)

    def _round(self, proposals: list[Proposal]) -> list[Trial]:
        """The proposals' results in order; fewer if time runs out."""
        for number in self._paused.keys() - {proposal.trial for proposal in proposals}:
            del self._paused[number]
            self._release(number)
        trials: list[Trial] = []
        while waiting := proposals[len(trials) :]:
            if earlier := self._journalled.get(waiting[0].trial):
                results = [earlier.popleft()]
            elif not (results := self._train_some(waiting)):
                break
            for trial in results:
                self._note(trial)
            trials += results
            self._limit_paused(trials)
        return trials

    def _train_some(self, waiting: list[Proposal]) -> list[Trial]:
        """Train as many as keep the workers busy, if there is time for them."""
        runner, pause_at, folds = self.runner, waiting[0].pause_at, len(self.runner.problem.folds)
        budget, slowest_start = runner.budget, runner.budget.pace.slowest_start
        usual = budget.training_seconds(folds * self.default.train.epochs)
        reserve = self.reserve(self.finalists)
        if pause_at and self._paused:
            reserve += max(usual, 2 * slowest_start)  # For the leader.
        budget = budget.keeping(reserve)
        # A trial that is squeezed into half the usual time is still of use; one in less is not.
        least = min(usual / 2, budget.training_seconds(folds * pause_at) if pause_at else inf)
        if budget.seconds_left <= max(least, slowest_start):
            return []
        at_once = min(2 * runner.executor.workers // folds, budget.seconds_left / (usual or 1e-9))
        trials = self._train(runner.within(budget), waiting[: max(1, int(at_once))])
        for trial in trials:
            self.journal.add(trial)
        return trials

    def _train(self, runner: Runner, proposals: list[Proposal]) -> list[Trial]:
        began, recipes = time.monotonic(), {}
        for proposal in proposals:
            try:
                recipes[f"trial-{proposal.trial}"] = self.candidate(proposal.params)
            except InputError as refusal:
                self.refusal = refusal
        fits = dict(zip(recipes, cross_fit(runner, recipes, proposals[0].pause_at), strict=True))
        seconds = round((time.monotonic() - began) / len(proposals), 3)
        return [_trial(it, fits.get(f"trial-{it.trial}"), seconds) for it in proposals]

    def _note(self, trial: Trial) -> None:
        self._paused.pop(trial.trial, None)
        if trial.status != "invalid":
            self._kept[trial.trial] = self._keys(self.candidate(trial.params))
        if trial.status == "paused":
            self._paused[trial.trial] = trial
        elif isfinite(self.error(trial)):
            others = [other for other in self.finalists if other.trial != trial.trial]
            ranked = sorted([*others, trial], key=self.error)
            self.finalists = ranked[:FINALISTS]
            for beaten in ranked[FINALISTS:]:
                self._release(beaten.trial)
        else:
            self._release(trial.trial)
        self.on_trial(trial)

    def _limit_paused(self, rung: list[Trial]) -> None:
        held = [it for it in rung if it.status == "paused" and it.trial in self._kept]
        held.sort(key=self.error)
        totals = accumulate(self.runner.checkpoints.size(self._kept[it.trial]) for it in held)
        for trial, total in list(zip(held, totals, strict=True))[FEWEST_PAUSED:]:
            if total > PAUSED_BYTES:
                self._release(trial.trial)

    def _release(self, number: int) -> None:
        keys = self._kept.pop(number, [])
        if keys not in self._kept.values():  # Trials that drew the same values share their states.
            self.runner.checkpoints.discard(keys)

    def _keys(self, recipe: Recipe) -> list[str]:
        return [job.key for job in fold_jobs(self.runner.problem, recipe)]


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
