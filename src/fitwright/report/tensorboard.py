"""TensorBoard's logs, written while training runs.

The recipe's own networks get a run for each fold. A trial, or a step of the ablation, gets one
run, of its first fold. Only the best trials keep theirs, so a long search leaves a small folder.
"""

import shutil
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from math import inf
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary, SummaryMetadata
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.summary.writer.record_writer import RecordWriter

from fitwright.errors import InputError
from fitwright.learners.network.jobs import Epoch, Job, JobState
from fitwright.learners.network.skeleton import Skeleton, Weights
from fitwright.learners.network.trainer import Trainer
from fitwright.recipe.keys import KEYS, Values, value_of
from fitwright.report.graph import graph_of
from fitwright.report.text import spelt_value
from fitwright.selection.search.journal import Trial
from fitwright.selection.search.plan import Plan

FILE_NAME = "events.out.tfevents.0.fitwright"
KEPT_TRIALS = 50
SNAPSHOTS = 8  # Of the weights, over a job's schedule. An experiment has one, at the end.
BUCKETS, MOST_BINNED = 24, 4096
TUNABLE = [key for key in KEYS if key.startswith(("model.", "regularize.", "train."))]
SCALARS = {
    "loss/train": "train_loss",
    "loss/validation": "valid_loss",
    "validation/error": "error",
    "schedule/rate": "rate",
    "schedule/seconds": "seconds",
}


class Board:
    """Holds no file open. Jobs call it from their threads, each job from one at a time."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._logged: dict[str, int] = {}  # Epochs, by run.
        self._errors: dict[str, float] = {}  # Of the trials that have a run.
        self._trials = 0
        self._best = inf
        self._network: dict[str, tuple[int, ...]] = {}

    def on_epoch(self, trainer: Trainer) -> None:
        if (run := _run_of(trainer.job)) is None:
            return
        history, done = trainer.history, self._logged.get(run, 0)
        events = self._new_epochs(run, history)
        snapshots = 1 if _is_experiment(trainer.job) else SNAPSHOTS
        before = history[done - 1].progress if 0 < done <= len(history) else 0.0
        passed = [int(it * snapshots + 1e-6) for it in (before, history[-1].progress)]
        if not trainer.job.fold and (passed[1] > passed[0] or (not done and snapshots > 1)):
            names = trainer.blueprint.skeleton.names
            events.append(_event(len(history), _describe(names, trainer.carry.used)))
        self._write(run, events)

    def on_end(self, job: Job, state: JobState) -> None:
        if (run := _run_of(job)) is None:
            return
        unseen = run not in self._logged  # As on a cluster, where only the end is heard of.
        events = self._new_epochs(run, state.history)
        if unseen and not job.fold and [it.shape for it in state.best] == [*self._network.values()]:
            events.append(_event(state.best_epoch, _describe(list(self._network), state.best)))
        self._write(run, events)

    def add_network(self, skeleton: Skeleton, weights: Weights) -> None:
        self._network = {name: it.shape for name, it in zip(skeleton.names, weights, strict=True)}
        graph = graph_of(skeleton, weights).SerializeToString()
        self._write("network", [Event(wall_time=time.time(), graph_def=graph)])

    def add_trial(self, trial: Trial, plan: Plan) -> None:
        metric, run = plan.problem.metric, f"search/trial-{trial.trial}"
        self._trials += 1
        self._errors[run] = error = inf if trial.score is None else metric.error(trial.score)
        # The table of settings shows the first few tags by name, so the score's must come early.
        score = [] if trial.score is None else [_scalar("hparams/score", trial.score)]
        # TensorBoard hides a key that some trial lacks, so a trial logs the default's value too.
        keys = TUNABLE if plan.method == "auto" else plan.space  # `auto` may change any of them.
        options = {key: [value_of(plan.default, key)] for key in keys}
        for key, dimension in plan.space.items():
            options[key] = [value_of(plan.default, key), *dimension.values]
        self._write(run, [_event(trial.epochs, [_session(run, trial.params, options), *score])])
        if trial.score is not None and error < self._best:
            self._best = error
            score.append(_scalar("hparams/best_score", trial.score))
        self._write("search", [_event(self._trials, score)] if score else [])
        if len(self._errors) > KEPT_TRIALS:
            worst = max(self._errors, key=self._errors.__getitem__)
            del self._errors[worst]
            self._logged.pop(worst, None)
            shutil.rmtree(self._folder / worst, ignore_errors=True)

    def _new_epochs(self, run: str, history: Sequence[Epoch]) -> list[Event]:
        done, self._logged[run] = self._logged.get(run, 0), len(history)
        began = time.time() - history[-1].seconds if history else 0.0
        return [
            _event(
                number,
                [_scalar(tag, getattr(epoch, field)) for tag, field in SCALARS.items()],
                began + epoch.seconds,
            )
            for number, epoch in enumerate(history[done:], done + 1)
        ]

    def _write(self, run: str, events: list[Event]) -> None:
        if not events:
            return
        path = self._folder / run / FILE_NAME
        try:
            with self._lock:
                if not path.exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    events = [Event(wall_time=time.time(), file_version="brain.Event:2"), *events]
                with path.open("ab") as file:
                    for event in events:
                        RecordWriter(file).write(event.SerializeToString())
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _is_experiment(job: Job) -> bool:
    return job.label.startswith(("trial-", "ablation-"))


def _run_of(job: Job) -> str | None:
    if not _is_experiment(job):
        return f"{job.label or 'default'}/fold-{job.fold + 1}" if job.fold < 10 else None
    if job.fold:
        return None
    return job.label.replace("ablation-", "ladder/").replace("trial-", "search/trial-")


def _event(step: int, values: Iterable[Summary.Value], wall_time: float | None = None) -> Event:
    return Event(wall_time=wall_time or time.time(), step=step, summary=Summary(value=values))


def _scalar(tag: str, value: float) -> Summary.Value:
    return Summary.Value(tag=tag, simple_value=value)


def _describe(names: Sequence[str], weights: Weights) -> Iterator[Summary.Value]:
    for name, array in zip(names, weights, strict=True):
        values, tag = np.asarray(array, np.float64).ravel(), name.removeprefix("body.")
        if not values.size or not np.isfinite(values).all():
            continue
        yield _scalar(f"norm/{tag}", float(np.sqrt(np.square(values).sum())))
        sample = values[:: values.size // MOST_BINNED | 1]  # An odd stride meets every column.
        counts, edges = np.histogram(sample, BUCKETS)
        histogram = HistogramProto(
            min=sample.min(),
            max=sample.max(),
            num=sample.size,
            sum=sample.sum(),
            sum_squares=np.square(sample).sum(),
            bucket_limit=edges[1:].tolist(),
            bucket=counts.tolist(),
        )
        yield Summary.Value(tag=f"weights/{tag}", histo=histogram)


def _session(run: str, params: Values, options: dict[str, list[object]]) -> Summary.Value:
    """A trial's settings. A key is a number in every trial, or text in every trial."""
    data = HParamsPluginData()
    data.session_start_info.group_name = run
    for key, known in options.items():
        value = params.get(key, known[0])
        if all(type(it) in (int, float) for it in (value, *known)):
            data.session_start_info.hparams[key].number_value = value
        else:
            data.session_start_info.hparams[key].string_value = spelt_value(value)
    plugin = SummaryMetadata.PluginData(plugin_name="hparams", content=data.SerializeToString())
    metadata = SummaryMetadata(plugin_data=plugin)
    return Summary.Value(tag="_hparams_/session_start_info", metadata=metadata)
