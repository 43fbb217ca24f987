"""python -m benchmarks TOPIC [MEASUREMENT] [OPTIONS]"""

import argparse
import sys
from importlib import import_module

from benchmarks.shared.command import Measurement

TOPICS = {
    "accuracy": "the defaults on tables and a forecast, beside other models",
    "autogluon": "`fitwright run` beside AutoGluon's presets, on the same test rows",
    "sequences": "the defaults on sets of sequences, beside other models",
    "images": "accuracy and time on Fashion-MNIST",
    "search": "what a search gains, and its time and memory",
    "coverage": "how often a test score's interval holds the true score",
    "findings": "planted faults that are named, and false alarms",
    "throughput": "the time of a training step, beside other libraries",
    "scaling": "time and memory on large and unusual inputs",
    "reading": "reading a file and deciding its columns' kinds",
    "overhead": "starting up, predicting one row, and what the checks and the report cost",
    "recovery": "killed runs and killed Dask workers",
    "agreement": "with onnxruntime, scikit-learn's checks and another version of the source",
    "limits": "input past each limit, under caps on memory and time",
}


def parser(chosen):
    """Only the chosen topic is imported, since what is loaded counts toward peak memory."""
    top = argparse.ArgumentParser("python -m benchmarks")
    topics = top.add_subparsers(metavar="TOPIC", required=True)
    for name, summary in TOPICS.items():
        topic = topics.add_parser(name, help=summary)
        if name != chosen:
            continue
        module = import_module(f"benchmarks.{name}")
        found = [it for it in vars(module).values() if isinstance(it, Measurement)]
        if len(found) == 1:
            found[0].declare(topic)
            continue
        topic.description = module.__doc__
        choices = topic.add_subparsers(metavar="MEASUREMENT", required=True)
        for it in found:
            it.declare(choices.add_parser(it.name, help=it.summary))
    return top


def main(words):
    options = vars(parser(words[0] if words else None).parse_args(words))
    return options.pop("measure")(**options)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
