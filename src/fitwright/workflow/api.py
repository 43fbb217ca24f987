"""The commands as Python functions.

Each takes `data` (a path, a data frame or an array), `target`, and these by keyword: `recipe` (a
dict, a path or a `Recipe`), `test`, `out`, `time`, `workers`, `cluster`, `progress`; the command
line's other options, such as `drop`, `group`, `time_column`, `metric`, `seed` and `trials`; and
your own `factory`, `loss` or `metric`. `run` and `check` also take `baselines`, your own
scikit-learn estimators by name.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator

from fitwright.errors import InputError
from fitwright.learners.network.layers.custom import Factory
from fitwright.learners.network.losses import CustomLoss
from fitwright.modalities.arrays import axes_of
from fitwright.model.predictor import USUAL_COVERAGE, Predictor, load
from fitwright.recipe.keys import build
from fitwright.recipe.shorthands import with_shorthands
from fitwright.recipe.text import RecipeSource, read_values
from fitwright.record import Json
from fitwright.report.live import live_progress
from fitwright.report.page import render_card
from fitwright.report.progress import Progress
from fitwright.report.terminal import summary_text
from fitwright.workflow import pipeline
from fitwright.workflow.cross_validation import cross_validate
from fitwright.workflow.folder import SUMMARY, read_json
from fitwright.workflow.request import Request
from fitwright.workflow.setup import Custom

Target = str | int | Sequence[Any] | np.ndarray | None  # Columns, or an array's labels.


@dataclass(frozen=True, repr=False)
class Run:
    """A finished run folder. `Run(path)` opens one from earlier."""

    folder: Path
    factory: Factory | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "folder", Path(self.folder))

    @cached_property
    def summary(self) -> Json:
        return read_json(self.folder, SUMMARY)

    @cached_property
    def model(self) -> Predictor:
        return load(self.folder, self.factory)

    def forecast(self, data: object) -> pl.DataFrame:
        return self.model.forecast(data)

    def predict(self, data: object) -> np.ndarray:
        return self.model.predict(data)

    def predict_proba(self, data: object) -> np.ndarray:
        return self.model.predict_proba(data)

    def predict_interval(self, data: object, coverage: float = USUAL_COVERAGE) -> np.ndarray:
        return self.model.predict_interval(data, coverage)

    def __repr__(self) -> str:
        return summary_text(self.summary)

    def _repr_html_(self) -> str:
        return render_card(self.summary)


def run(data: object, target: Target = None, **options: Any) -> Run:
    """The nine steps: checks, baselines, search, a final fit and one honest test."""
    return _in_folder("run", data, target, options)


def train(data: object, target: Target = None, **options: Any) -> Run:
    """One recipe on all the rows, with no search and no test set."""
    return _in_folder("train", data, target, _without_baselines(options))


def tune(data: object, target: Target = None, **options: Any) -> Run:
    """A search and a final fit on all the rows, with no test set."""
    return _in_folder("tune", data, target, _without_baselines(options))


def check(data: object, target: Target = None, **options: Any) -> Json:
    """Steps 1 to 5, as a summary. Nothing is written."""
    with _request(data, target, **options) as request:
        return pipeline.check(request)


def cv(data: object, target: Target = None, **options: Any) -> Json:
    """The pooled score of the whole method under nested cross-validation."""
    with _request(data, target, **_without_baselines(options)) as request:
        return cross_validate(request)


def _without_baselines(options: Json) -> Json:
    if options.get("baselines"):
        raise InputError("Only `run` and `check` score baselines. Use one of those.")
    return options


def _in_folder(command: pipeline.Command, data: object, target: Target, options: Json) -> Run:
    with _request(data, target, **options) as request:
        return Run(pipeline.train(command, request), request.custom.factory)


def _holds_labels(target: object, data: Any) -> bool:
    """Whether `target` is an array's labels, and not the numbers of some of its columns."""
    if isinstance(target, list | tuple):
        return len(target) == len(data)
    return axes_of(target) > 0


@contextmanager
def _request(
    data: object,
    target: object,
    *,
    recipe: RecipeSource = None,
    test: object = None,
    out: str | PathLike[str] | None = None,
    time: str | float | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = True,
    factory: Factory | None = None,
    loss: CustomLoss | None = None,
    baselines: Mapping[str, BaseEstimator] | None = None,
    **shorthands: Any,
) -> Iterator[Request]:
    if not hasattr(data, "columns") and axes_of(data) > 1 and _holds_labels(target, data):
        data, target = {"X": data, "y": target}, None
    shorthands["target"] = target
    own_metric = shorthands.pop("metric") if callable(shorthands.get("metric")) else None
    if baselines is not None and not isinstance(baselines, Mapping):
        raise InputError('baselines= takes estimators by name, such as {"forest": estimator}.')
    built = build(with_shorthands(read_values(recipe), shorthands))
    custom = Custom(factory, loss, own_metric, baselines or {})
    folder = None if out is None else Path(out)
    with live_progress() if progress else nullcontext(Progress()) as shown:
        yield Request(data, built, test, folder, time, workers, cluster, custom, shown)
