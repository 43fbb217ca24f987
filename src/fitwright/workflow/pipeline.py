"""The steps in order, for each command that takes some of them."""

import platform
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from math import inf
from pathlib import Path
from typing import Literal

from fitwright.dataset.dataset import Prepared
from fitwright.io.files import write_text
from fitwright.learners.network.checkpoints import Checkpoints
from fitwright.learners.network.executors import usable_workers
from fitwright.learners.network.runner import Runner
from fitwright.model.file import FILE_NAME
from fitwright.recipe.keys import Values, in_effect
from fitwright.recipe.text import to_yaml
from fitwright.record import Json
from fitwright.report.summary import FORMAT, STEP_NAMES, Step, summarise, to_json
from fitwright.report.tensorboard import Board
from fitwright.selection.final import Final
from fitwright.selection.search.journal import Journal
from fitwright.selection.search.plan import Plan
from fitwright.workflow import folder as files
from fitwright.workflow.clock import SAFETY_SHARE, WRITING_SECONDS, testing_seconds
from fitwright.workflow.context import RunContext, Watcher
from fitwright.workflow.redraw import write_report
from fitwright.workflow.request import Request
from fitwright.workflow.steps import refit
from fitwright.workflow.steps.baselines import ScoredBaseline, score_baselines
from fitwright.workflow.steps.data import audit
from fitwright.workflow.steps.final_fit import fit
from fitwright.workflow.steps.first_epochs import first_epochs
from fitwright.workflow.steps.network import build_network
from fitwright.workflow.steps.overfit import overfit
from fitwright.workflow.steps.regularize import ablate
from fitwright.workflow.steps.search import tune
from fitwright.workflow.steps.test import open_test

Command = Literal["run", "check", "train", "tune"]
STEPS_OF: dict[Command, tuple[str, ...]] = {
    "run": STEP_NAMES,
    "check": STEP_NAMES[:5],
    "train": ("data", "network", "final-fit"),
    "tune": ("data", "network", "search", "final-fit"),
}
FEWEST_SECONDS_TO_CHECK = 5.0  # With less left, the time goes to the model, not to steps 4 and 5.


def check(request: Request) -> Json:
    """Steps 1 to 5, on the rows that `run` would train on. Nothing is written."""
    problem, prepared = request.set_up(seal=True)
    with request.executor() as executor:
        runner = Runner(problem, executor, deadline=request.deadline)
        context = _work(request, runner, None)
        return _follow("check", request, _checks(context, prepared))[0]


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
        runner = Runner(problem, executor, checkpoints, watcher, request.deadline)
        runner = runner.until(runner.after_share(1 - SAFETY_SHARE) - WRITING_SECONDS)
        steps = _training(request, _work(request, runner, board), prepared, plan, folder)
        summary, evidence = _follow(command, request, steps)
        summary["folder"] = str(folder)
        write_text(folder / files.EVIDENCE, to_json({"format": FORMAT, **evidence}))
        write_report(folder, summary)
        write_text(folder / files.SUMMARY, to_json(summary))  # Last: it marks the run as finished.
        shutil.rmtree(folder / files.CHECKPOINTS, ignore_errors=True)
    return folder


def _checks(context: RunContext, prepared: Prepared) -> Iterator[Step]:
    yield audit(context, prepared.findings, prepared.split)
    yield build_network(context)
    yield score_baselines(context)[0]
    yield first_epochs(context)
    yield overfit(context)


def _training(
    request: Request, whole: RunContext, prepared: Prepared, plan: Plan | None, folder: Path
) -> Iterator[Step]:
    sealed, journal = prepared.test, Journal(folder / files.TRIALS)
    context, recipe, trials = whole, whole.default, 0
    baselines: dict[str, ScoredBaseline] = {}
    helpful: Values = {}
    yield audit(context, prepared.findings, prepared.split)
    yield build_network(context)
    if sealed is not None:
        step, baselines = score_baselines(context)
        if (deadline := context.runner.deadline) < inf:
            models = [baseline.model for baseline in baselines.values()]
            deadline -= testing_seconds(context.problem.dataset, len(sealed), models)
            if prepared.seals_the_latest:
                deadline -= refit.TIME_SHARE * context.runner.seconds_left
            context = replace(context, runner=context.runner.until(deadline))
        yield step
        if context.runner.seconds_left > FEWEST_SECONDS_TO_CHECK:
            yield first_epochs(context)
            yield overfit(context)
        else:
            reason = "Skipped: the time limit left no room."
            yield from (Step(name, reason, skipped=True) for name in ("first-epochs", "overfit"))
        step, helpful = ablate(context)
        yield step
    if plan is not None:
        step, recipe = tune(context, plan, journal, helpful)
        trials = step.facts["search"]["trials"]
        yield step
    step, final = fit(context, recipe, baselines)
    if not prepared.seals_the_latest:
        _save(final, folder, timed=context.runner.deadline < inf)
    yield step
    if sealed is None:
        return
    step = open_test(whole, sealed, final, baselines, trials, folder)
    if prepared.seals_the_latest:
        step, final = refit.refit_on_all(whole, request.set_up(seal=False)[0], final, step)
        _save(final, folder, timed=context.runner.deadline < inf)
    yield step


def _save(final: Final, folder: Path, timed: bool) -> None:
    final.predictor.save(folder / FILE_NAME)
    write_text(folder / files.RECIPE, _recipe_text(final, timed))


def _work(request: Request, runner: Runner, board: Board | None) -> RunContext:
    recipe, workers = request.recipe, usable_workers(request.workers)
    return RunContext(
        runner, recipe, runner.problem.resolve(recipe), workers, request.progress, board
    )


def _follow(command: Command, request: Request, steps: Iterator[Step]) -> tuple[Json, Json]:
    """Take the steps one by one, telling each. Gives the summary and the evidence."""
    done, seconds, began = [], {}, request.began
    for name in STEPS_OF[command]:
        request.progress.step_began(name)
        done.append(step := next(steps))
        seconds[name] = time.monotonic() - began
        began += seconds[name]
        request.progress.step_ended(step, seconds[name])
    versions = {name: version(name) for name in ("fitwright", "jax", "scikit-learn", "polars")}
    head = {
        "command": command,
        "data": request.name,
        "seed": request.recipe.seed,
        "seconds": round(began - request.began, 1),
        "versions": versions | {"python": platform.python_version()},
    }
    return summarise(head, done, seconds), {step.name: step.evidence for step in done}


def _recipe_text(final: Final, timed: bool) -> str:
    values = in_effect(final.predictor.recipe)
    values = {key: value for key, value in values.items() if not key.startswith("search.")}
    epochs = "; ".join(", ".join(map(str, own)) for own in final.epochs)
    hurried = "# It trains in full whatever --time cut short, so that model may differ.\n" * timed
    return (
        "# The same command with --recipe on this file trains the same model, without a search.\n"
        f"{hurried}"
        f"# The epoch whose weights each network kept: {epochs}.\n"
    ) + to_yaml(values | {"search.trials": 0})
