"""Predicting for a file of any size, a batch at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from fitwright.data.cells import find_column
from fitwright.data.read import stream_table
from fitwright.data.schema import Inputs
from fitwright.data.write import write_batches
from fitwright.errors import InputError
from fitwright.findings import Finding
from fitwright.model.predictor import Predictor, describe_unfamiliar, interval_ends
from fitwright.recipe.keys import Values, build, given

USUAL_COVERAGE = 0.9


def with_settings(predictor: Predictor, values: Values) -> Predictor:
    """The same model with another threshold, metric, or way of reading files."""
    if fixed := [key for key in values if key not in _CHANGEABLE]:
        raise InputError(f"{fixed[0]} was settled in training, and cannot be changed now.")
    # How the training file was laid out says nothing of this one.
    own = {key: value for key, value in given(predictor.recipe).items() if key not in _LAYOUT}
    recipe = build(own | values)
    if "threshold" not in values:
        return replace(predictor, recipe=recipe)
    if predictor.target.task != "binary":
        raise InputError(
            f"A threshold needs two classes, and this task is {predictor.target.task}."
        )
    return replace(predictor, recipe=recipe, threshold=recipe.threshold)


_LAYOUT = ("data.header", "data.separator", "data.encoding", "data.sheet")
_CHANGEABLE = ("threshold", "metric", "seed", "data.weight", "data.group", *_LAYOUT)


def predict_file(
    predictor: Predictor,
    path: Path,
    out: Path | None,
    keep: Sequence[str],
    quantiles: Sequence[float],
    coverage: float | None,
) -> tuple[int, list[Finding]]:
    """Write a row for each row of `path`. Gives their number, and what was odd about them."""
    if out and out.exists() and path.exists() and out.samefile(path):
        raise InputError(f"--out {out} would overwrite the data. Choose another name.")
    levels = {f"q_{level:g}": level for level in quantiles}
    if coverage is not None or predictor.has_mixture:
        ends = interval_ends(USUAL_COVERAGE if coverage is None else coverage)
        levels = dict(zip(("low", "high"), ends, strict=True)) | levels
    schema, rows = predictor.schema, 0
    unfamiliar: Counter[str] = Counter()
    drift: list[Finding] = []

    def batches() -> Iterator[pl.DataFrame]:
        nonlocal rows
        names = [column.name for column in schema.columns]
        for frame in stream_table(path, predictor.recipe.data, names):
            ids = [it.name for it in schema.columns if it.kind == "id" and it.name in frame.columns]
            kept = dict.fromkeys([*ids, *(find_column(frame, name, names) for name in keep)])
            inputs = schema.inputs(frame)
            rows += len(inputs)
            unfamiliar.update(inputs.unfamiliar)
            drift[:] = drift or predictor.profile.drift(schema, inputs)
            results = _results(predictor, inputs, levels)
            clashes = {name: f"input_{name}" for name in kept if name in results.columns}
            yield frame[list(kept)].rename(clashes).hstack(results) if kept else results

    write_batches(batches(), out)
    if unfamiliar:
        drift.append(Finding("unfamiliar-cells", "note", describe_unfamiliar(unfamiliar)))
    return rows, drift


def _results(predictor: Predictor, inputs: Inputs, levels: dict[str, float]) -> pl.DataFrame:
    target, predictions = predictor.target, predictor.predictions(inputs)
    quantiles = predictor.quantiles(inputs, list(levels.values())) if levels else None
    if target.classes:
        labels = pl.Series(target.classes).gather(predictor.decisions(predictions))
        names = (f"p_{label}" for label in target.classes)
        return pl.DataFrame({"prediction": labels, **dict(zip(names, predictions.T, strict=True))})
    columns = {}
    for index, name in enumerate(target.names):
        suffix = f"_{name}" if len(target.names) > 1 else ""
        columns[f"prediction{suffix}"] = predictions[:, index]
        if quantiles is not None:
            columns |= {f"{key}{suffix}": quantiles[:, index, k] for k, key in enumerate(levels)}
    return pl.DataFrame(columns)
