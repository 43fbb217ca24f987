"""Declaring a measurement with its options, and printing its results."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd


def option(name, **settings):
    """Takes what `add_argument` takes."""
    return name, settings


DATA = option("--data", type=Path, required=True, help="the folder with index.csv")
NAMES = option("--tables", dest="names", nargs="+", help="names, or `quick` or `more`")
SEEDS = option("--seeds", type=int, nargs="+", default=[0, 1, 2])
RUN_OPTIONS = option("run_options", nargs="*", help="after --, more options for `fitwright run`")


def some_of(name, choices):
    return option(name, nargs="+", choices=list(choices), default=list(choices))


@dataclass(frozen=True)
class Measurement:
    function: Callable  # Takes the options by keyword. It may give an exit status.
    options: tuple

    @property
    def name(self):
        return self.function.__name__.replace("_", "-")

    @property
    def summary(self):
        return self.function.__doc__.splitlines()[0].replace("%", "%%")

    def declare(self, parser):
        parser.description = self.function.__doc__
        parser.set_defaults(measure=self.function)
        for name, settings in self.options:
            parser.add_argument(name, **settings)


def measurement(*options):
    return lambda function: Measurement(function, options)


def gathered(rows, columns=None):
    """The rows as a frame. Each is shown as it comes, since some take minutes."""
    done = []
    for row in rows:
        done.append(row)
        print(row, file=sys.stderr, flush=True)
    return pd.DataFrame(done, columns=columns)


def print_table(frame):
    rows = [frame.columns, ["---"] * frame.shape[1], *frame.to_numpy()]
    print(*(f"| {' | '.join(map(str, row))} |" for row in rows), sep="\n", end="\n\n")
