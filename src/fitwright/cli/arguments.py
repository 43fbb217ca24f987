"""The commands and their options. Nothing heavy is imported here, so that `--help` is instant."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from fitwright.errors import nearest_hint


def _many(metavar: str, help: str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, "action": "append", **more}


def _one(metavar: str, help: str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **more}


OPTIONS = {
    "data": _one(
        "DATA", "a table (text, xlsx, Parquet), .npz, .ts, IDX, or a folder of images", type=Path
    ),
    "model": _one("MODEL", "a model file or a run folder", type=Path),
    "run": _one("RUN", "a run folder", type=Path),
    "runs": _one("RUN", "run folders", type=Path, nargs="+"),
    "--target": _many("COLUMN", "what to predict: a name, or a number from 1; repeatable"),
    "--out": _one("PATH", "where to write", type=Path),
    "--recipe": _one("FILE", "a YAML recipe, as `init` writes", type=Path),
    "--set": _many("KEY=VALUE", "set a recipe key, such as train.lr=0.01; repeatable"),
    "--test": _one("FILE", "test on this file, instead of a share of DATA", type=Path),
    "--drop": _many("COLUMN", "leave a column out; repeatable"),
    "--missing": _many("VALUE", "a value that means 'missing', such as -200; repeatable"),
    "--group": _one(
        "COLUMN",
        "keep rows that share this column on one side of every split; in a forecast, the series",
    ),
    "--time-column": _many("COLUMN", "split forward in time; twice for a date and a time"),
    "--horizon": _one("STEPS", "forecast this many steps ahead; needs --time-column"),
    "--window": _one("STEPS", "how many past steps a forecast reads"),
    "--known-ahead": _many("COLUMN", "a column that is known for the steps to come; repeatable"),
    "--sequence": _one("COLUMN", "rows that share this column are the steps of one sequence"),
    "--weight": _one("COLUMN", "row weights, for every loss and score"),
    "--task": _one("TASK", "classification, multilabel or regression, where the guess is wrong"),
    "--metric": _one("NAME", "such as roc_auc, log_loss, accuracy, f1, rmse, mae or r2"),
    "--positive": _one("CLASS", "which of two classes is positive"),
    "--threshold": _one("P", "predict the positive class from this probability"),
    "--seed": _one("N", "the one seed for splits, weights and search"),
    "--time": _one("90s|5m", "a limit on the whole command"),
    "--trials": _one("N", "how many candidates the search tries"),
    "--method": _one("NAME", "grid, random, bayes, halving or hyperband"),
    "--workers": _one("N", "jobs side by side; by default, one on each usable core", type=int),
    "--cluster": _one("ADDRESS", "send the jobs to this Dask scheduler"),
    "--keep": _many("COLUMN", "copy a column to the output; repeatable"),
    "--quantile": _many("Q", "with a mixture model, add this quantile; repeatable", type=float),
    "--interval": _one("SHARE", "with a mixture model, what low and high cover (0.9)", type=float),
    "--onnx": _one("FILE", "the ONNX file to write", type=Path, required=True),
    "--json": {"help": "print the result as JSON", "action": "store_true"},
}
_READING = (
    "data --target --recipe --set --drop --missing --group --time-column --weight --task "
    "--metric --positive --horizon --window --known-ahead --sequence"
)
_TRAINING = f"{_READING} --threshold --seed --time --workers --cluster --json"
_SEARCHING = f"{_TRAINING} --trials --method"
COMMANDS = {
    "run": ("the nine steps: check, tune, fit and test once", f"{_SEARCHING} --test --out"),
    "inspect": ("show how a file is read", f"{_READING} --json"),
    "init": ("write a commented recipe for this data", f"{_READING} --threshold --seed --out"),
    "check": ("steps 1 to 5: is there anything wrong?", f"{_TRAINING} --test"),
    "train": ("train one recipe, with no search and no test set", f"{_TRAINING} --out"),
    "cv": ("score the method by nested cross-validation", _SEARCHING),
    "tune": ("search and fit, with no test set", f"{_SEARCHING} --out"),
    "predict": (
        "predict for a file, to --out (.csv or .parquet) or standard output",
        "model data --out --keep --threshold --quantile --interval --set --json",
    ),
    "evaluate": (
        "score a model on labelled rows",
        "model data --metric --threshold --weight --group --seed --set --json",
    ),
    "report": ("draw a run's report.html again", "run --out"),
    "compare": ("set runs side by side", "runs --json"),
    "export": ("write a model as one ONNX graph", "model --onnx"),
}


def with_values_attached(words: Sequence[str]) -> list[str]:
    """`--missing -1e9` as `--missing=-1e9`, since argparse would take the value for an option."""
    attached: list[str] = []
    for word in words:
        awaits_value = attached and "metavar" in OPTIONS.get(attached[-1], {})
        is_option = word == "-h" or re.match("--[a-z]", word)
        if awaits_value and attached[-1].startswith("--") and not is_option:
            attached[-1] += f"={word}"
        else:
            attached.append(word)
    return attached


class _Parser(argparse.ArgumentParser):
    def _get_values(self, action: argparse.Action, words: list[str]) -> Any:
        if action.option_strings and words == ["--"]:  # Python 3.11 drops it from `--missing=--`.
            return self._get_value(action, "--")
        return super()._get_values(action, words)

    def error(self, message: str) -> NoReturn:
        """One line, without the usage that would bury it."""
        if unknown := message.partition("unrecognized arguments: --")[2]:
            name = f"--{unknown.split()[0].partition('=')[0]}"
            if name in OPTIONS:
                message = f"{name} does not apply to this command."
            else:
                message = f"There is no option {name!r}. {nearest_hint(name, OPTIONS)}"
        self.exit(2, f"{self.prog}: {message.rstrip('.')} (see --help)\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"fitwright {version('fitwright')}")
        parser.exit()


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="fitwright",
        description="Train a neural network as a careful expert would, "
        "and learn whether to trust it.",
        epilog="Start with: fitwright run data.csv --target COLUMN",
    )
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (help, options) in COMMANDS.items():
        command = commands.add_parser(name, help=help, description=help, allow_abbrev=False)
        for option in options.split():
            command.add_argument(option, **OPTIONS[option])
    return top
