"""A function for each command. Each imports what it needs, so that `predict` starts quickly."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fitwright.cli.streams import ReaderLeft
from fitwright.errors import InputError
from fitwright.io.files import write_text
from fitwright.recipe.shorthands import SHORTHANDS, with_shorthands

if TYPE_CHECKING:
    from fitwright.model.predictor import Predictor
    from fitwright.recipe.keys import Values
    from fitwright.record import Json
    from fitwright.workflow.request import Request


def run(arguments: Namespace) -> None:
    from fitwright.workflow import folder, pipeline

    with _request(arguments) as request:
        path = pipeline.train(arguments.command, request)
    _show(arguments, folder.read_json(path, folder.SUMMARY), "summary")


train = tune = run


def check(arguments: Namespace) -> int:
    from fitwright.workflow import pipeline

    with _request(arguments) as request:
        summary = pipeline.check(request)
    _show(arguments, summary, "summary")
    return int(any(finding["severity"] == "error" for finding in summary["findings"]))


def cv(arguments: Namespace) -> None:
    from fitwright.workflow.cross_validation import cross_validate

    with _request(arguments) as request:
        result = cross_validate(request)
    _show(arguments, result, "scores")


def inspect(arguments: Namespace) -> None:
    from fitwright.recipe.keys import build
    from fitwright.workflow.describe import inspect

    _show(arguments, inspect(arguments.data, build(_values(arguments))), "inspection")


def init(arguments: Namespace) -> None:
    from fitwright.workflow.template import commented_recipe

    if arguments.out and arguments.out.exists():
        raise InputError(f"{arguments.out} already exists. Choose another name, or delete it.")
    with _request(arguments) as request:
        text = commented_recipe(request)
    if arguments.out:
        write_text(arguments.out, text)
        _tell(f"Wrote {arguments.out}. Use it with --recipe.")
    else:
        sys.stdout.buffer.write(text.encode())  # Redirected on Windows, `print` has no λ.


def predict(arguments: Namespace) -> None:
    from fitwright.report.summary import to_json
    from fitwright.workflow.predict import predict_file

    out = None if str(arguments.out) == "-" else arguments.out
    if arguments.json and not out:
        raise InputError("With --json, standard output holds the summary, so give --out FILE.")
    _refuse_to_overwrite_model(out)
    keep, quantiles = arguments.keep or [], arguments.quantile or []
    rows, findings = predict_file(
        _model(arguments), arguments.data, out, keep, quantiles, arguments.interval
    )
    for finding in findings:
        _tell(f"{finding.severity} {finding.code}: {finding.message} {finding.fix}")
    if arguments.json:
        print(to_json({"rows": rows, "out": str(out), "findings": list(map(vars, findings))}))
    elif out:
        _tell(f"Wrote {rows:,} predictions to {out}.")


def evaluate(arguments: Namespace) -> None:
    from fitwright.workflow.evaluate import evaluate

    _show(arguments, evaluate(_model(arguments), arguments.data), "scores")


def report(arguments: Namespace) -> None:
    from fitwright.workflow.redraw import write_report

    _refuse_to_overwrite_model(arguments.out)
    print(write_report(arguments.run, out=arguments.out))


def compare(arguments: Namespace) -> None:
    from fitwright.workflow.compare import compare

    _show(arguments, compare(arguments.runs), "comparison")


def export(arguments: Namespace) -> None:
    from fitwright.model.export import export_onnx, require_onnx_extra
    from fitwright.workflow.overwriting import require_place_for_onnx

    require_onnx_extra()
    _refuse_to_overwrite_model(arguments.onnx)
    require_place_for_onnx(arguments.onnx)
    gap = export_onnx(_model(arguments), arguments.onnx)
    how = f"within {gap:.1g}" if gap else "exactly"
    _tell(f"Wrote {arguments.onnx}. In onnxruntime it agrees with `predict` {how}.")


def _values(arguments: Namespace) -> "Values":
    """The recipe file, then `--set`, then the options: each overrides the one before."""
    from fitwright.recipe.text import overridden, read_assignments, read_values

    options = vars(arguments)
    shorthands = {name: options.get(name) for name in SHORTHANDS}
    assigned = read_assignments(options.get("set") or [])
    return with_shorthands(overridden(read_values(options.get("recipe")), assigned), shorthands)


@contextmanager
def _request(arguments: Namespace) -> Iterator["Request"]:
    from fitwright.recipe.keys import build
    from fitwright.report.live import live_progress
    from fitwright.workflow.request import Request

    names = ("test", "out", "time", "workers", "cluster", "began")
    options: dict[str, Any] = {name: getattr(arguments, name, None) for name in names}
    recipe = build(_values(arguments))
    with live_progress() as progress:
        yield Request(arguments.data, recipe, progress=progress, **options)


def _model(arguments: Namespace) -> "Predictor":
    from fitwright.model.predictor import load
    from fitwright.workflow.predict import with_settings

    return with_settings(load(arguments.model), _values(arguments))


def _refuse_to_overwrite_model(path: Path | None) -> None:
    if path and path.suffix == ".safetensors":
        raise InputError(f"{path} is a name for a model file, which would be lost. Choose another.")


def _show(arguments: Namespace, result: "Json", view: str) -> None:
    from fitwright.report.summary import to_json

    with suppress(ReaderLeft):  # `check` still exits with its verdict.
        if arguments.json:
            print(to_json(result), flush=True)
        else:
            from fitwright.report import terminal

            getattr(terminal, f"show_{view}")(result)


def _tell(text: str) -> None:
    from fitwright.report.text import printable

    print(printable(text), file=sys.stderr)
