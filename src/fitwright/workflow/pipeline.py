"""The steps in order, for each command that takes some of them."""

import platform
import shutil
import time
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from fitwright.checks.network_share import in_the_blend
from fitwright.dataset.dataset import Prepared
from fitwright.io.files import write_text
from fitwright.learners.budget import WRITING_SECONDS, scoring_seconds
from fitwright.learners.fold_model import BagFit
from fitwright.learners.network.checkpoints import Checkpoints
from fitwright.learners.network.executors import usable_workers
from fitwright.learners.network.runner import Runner
from fitwright.model.file import FILE_NAME
from fitwright.recipe.keys import Values, in_effect
from fitwright.recipe.options import Recipe
from fitwright.recipe.text import to_yaml
from fitwright.record import Json
from fitwright.report.summary import FORMAT, STEP_NAMES, Step, summarise, to_json
from fitwright.report.tensorboard import Board
from fitwright.selection.final import Final
from fitwright.selection.search.journal import Journal, Trial
from fitwright.selection.search.plan import Plan
from fitwright.selection.search.tuning import SearchResult
from fitwright.workflow import folder as files
from fitwright.workflow.context import RunContext, Watcher
from fitwright.workflow.fit_model import Search, fit_model
from fitwright.workflow.own_baselines import as_yardsticks
from fitwright.workflow.redraw import write_report
from fitwright.workflow.request import Request
from fitwright.workflow.steps import refit
from fitwright.workflow.steps.baselines import predicting_seconds, score_baselines
from fitwright.workflow.steps.data import audit
from fitwright.workflow.steps.final_fit import describe_final
from fitwright.workflow.steps.first_epochs import first_epochs
from fitwright.workflow.steps.network import build_network
from fitwright.workflow.steps.overfit import overfit
from fitwright.workflow.steps.regularize import ablate
from fitwright.workflow.steps.search import describe_search
from fitwright.workflow.steps.test import open_test

Command = Literal["run", "check", "train", "tune"]
STEPS_OF: dict[Command, tuple[str, ...]] = {
    "run": STEP_NAMES,
    "check": STEP_NAMES[:5],
    "train": ("data", "network", "final-fit"),
    "tune": ("data", "network", "search", "final-fit"),
}
SAFETY_SHARE = 0.01  # Of a time limit.
FEWEST_SECONDS_TO_CHECK = 5.0  # With less left, the time goes to the model, not to steps 4 and 5.


def check(request: Request) -> Json:
    """Steps 1 to 5, on the rows that `run` would train on. Nothing is written."""
    problem, prepared = request.set_up(seal=True)
    with request.executor() as executor:
        context = _context(request, Runner(problem, executor, budget=request.budget()), None)
        log = _StepLog("check", request)
        log.add(audit(context, prepared.findings, prepared.split))
        log.add(build_network(context))
        log.add(score_baselines(context)[0])
        log.add(first_epochs(context))
        log.add(overfit(context))
        return log.summary()


def train(command: Command, request: Request) -> Path:
    """Fill a run folder, or finish one that was interrupted. A finished one is left as it is."""
    identity, names = request.identity(command), STEPS_OF[command]
    folder = request.out or files.default_folder(request.name, identity)
    if files.is_finished(folder, identity):
        request.progress.say(f"This run has already finished in {folder}; nothing was trained.")
        return folder
    problem, prepared = request.set_up(seal="test" in names)
    plan = Plan.of(problem, request.recipe) if "search" in names else None
    with request.executor() as executor, files.claimed(folder, identity):
        board = Board(folder / files.TENSORBOARD)
        checkpoints = Checkpoints(folder / files.CHECKPOINTS)
        watcher = Watcher(request.progress, board)
        budget = request.budget().share(1 - SAFETY_SHARE).keeping(WRITING_SECONDS)
        context = _context(request, Runner(problem, executor, checkpoints, watcher, budget), board)
        log = _StepLog(command, request)
        final = _take_steps(log, context, prepared, plan, folder)
        log.steps = [_in_view_of(final, step, request.recipe) for step in log.steps]
        summary = log.summary() | {"folder": str(folder)}
        evidence = {step.name: step.evidence for step in log.steps}
        write_text(folder / files.EVIDENCE, to_json({"format": FORMAT, **evidence}))
        write_report(folder, summary)
        write_text(folder / files.SUMMARY, to_json(summary))  # Last: it marks the run as finished.
        shutil.rmtree(folder / files.CHECKPOINTS, ignore_errors=True)
    return folder


class _StepLog:
    """Times the steps and tells each. The next begins as soon as one is added."""

    def __init__(self, command: Command, request: Request) -> None:
        self.command, self.request = command, request
        self.steps: list[Step] = []
        self.seconds: dict[str, float] = {}
        request.progress.step_began(STEPS_OF[command][0])

    def add(self, step: Step) -> None:
        seconds = time.monotonic() - self.request.began - sum(self.seconds.values())
        self.steps.append(step)
        self.seconds[step.name] = seconds
        self.request.progress.step_ended(step, seconds)
        if to_come := STEPS_OF[self.command][len(self.steps) :]:
            self.request.progress.step_began(to_come[0])

    def summary(self) -> Json:
        versions = {name: version(name) for name in ("fitwright", "jax", "scikit-learn", "polars")}
        head = {
            "command": self.command,
            "data": self.request.name,
            "seed": self.request.recipe.seed,
            "seconds": round(sum(self.seconds.values()), 1),
            "versions": versions | {"python": platform.python_version()},
        }
        return summarise(head, self.steps, self.seconds)


def _take_steps(
    log: _StepLog, whole: RunContext, prepared: Prepared, plan: Plan | None, folder: Path
) -> Final:
    """Gives the model that was saved."""
    sealed, journal, context = prepared.test, Journal(folder / files.TRIALS), whole
    baselines: dict[str, BagFit] = {}
    helpful: Values = {}
    log.add(audit(context, prepared.findings, prepared.split))
    log.add(build_network(context))
    if sealed is not None:
        step, baselines = score_baselines(context)
        context = _leaving_time_to_test(context, baselines, len(sealed), prepared.seals_the_latest)
        log.add(step)
        if context.runner.budget.seconds_left > FEWEST_SECONDS_TO_CHECK:
            log.add(first_epochs(context))
            log.add(overfit(context))
        else:
            for name in ("first-epochs", "overfit"):
                log.add(Step(name, "Skipped: the time limit left no room.", skipped=True))
        step, helpful = ablate(context)
        log.add(step)
    search = None if plan is None else _search(log, context, plan, journal, helpful)
    final = fit_model(context.runner, context.recipe, search)
    step = describe_final(context, final, baselines)
    if not prepared.seals_the_latest:
        _save(final, folder, context.runner.budget.is_limited)
    log.add(step)
    if sealed is None:
        return final
    trials = len({trial.trial for trial in journal.trials})
    step = open_test(whole, sealed, final, baselines, trials, folder)
    if prepared.seals_the_latest:
        step, final = refit.refit_on_all(whole, log.request.set_up(seal=False)[0], final, step)
        _save(final, folder, context.runner.budget.is_limited)
    log.add(step)
    return final


def _in_view_of(final: Final, step: Step, asked: Recipe) -> Step:
    share = final.predictor.shares.get("network", 0.0)
    return replace(step, findings=[in_the_blend(it, share, asked) for it in step.findings])


def _leaving_time_to_test(
    context: RunContext, baselines: dict[str, BagFit], rows: int, refits: bool
) -> RunContext:
    problem, budget = context.problem, context.runner.budget
    if not budget.is_limited:
        return context
    # The blend's other members take about as long as the baselines.
    predicting = predicting_seconds(baselines, problem.dataset, rows)
    seconds = scoring_seconds(problem, rows) + min(len(context.default.learners), 2) * predicting
    if refits:
        seconds += refit.TIME_SHARE * max(budget.seconds_left, 0)
    return replace(context, runner=context.runner.within(budget.keeping(seconds)))


def _search(
    log: _StepLog, context: RunContext, plan: Plan, journal: Journal, helpful: Values
) -> Search:
    if journal.trials:
        context.progress.say(f"Resuming after the {len(journal.trials)} results in the journal.")

    def on_trial(trial: Trial) -> None:
        if context.board:
            context.board.add_trial(trial, plan)

    def on_end(result: SearchResult) -> None:
        log.add(describe_search(context, plan, result, helpful))

    return Search(plan, journal, helpful, on_trial, on_end)


def _save(final: Final, folder: Path, timed: bool) -> None:
    final.predictor.save(folder / FILE_NAME)
    write_text(folder / files.RECIPE, _recipe_text(final, timed))


def _context(request: Request, runner: Runner, board: Board | None) -> RunContext:
    recipe, workers = request.recipe, usable_workers(request.workers)
    own_baselines = as_yardsticks(request.custom.baselines, runner.problem.dataset)
    default = runner.problem.resolve(recipe)
    return RunContext(runner, recipe, default, workers, request.progress, board, own_baselines)


def _recipe_text(final: Final, timed: bool) -> str:
    values = in_effect(final.predictor.recipe)
    values = {key: value for key, value in values.items() if not key.startswith("search.")}
    epochs = "; ".join(", ".join(map(str, own)) for own in final.networks.epochs)
    hurried = "# It trains in full whatever --time cut short, so that model may differ.\n"
    return (
        "# The same command with --recipe on this file trains the same model, without a search.\n"
        f"{hurried if timed else ''}"
        f"# The epoch whose weights each network kept: {epochs}.\n"
    ) + to_yaml(values | {"search.trials": 0})
