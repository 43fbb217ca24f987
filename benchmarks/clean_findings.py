"""The findings on real tables with nothing planted, where a warning may be a false alarm.

python benchmarks/clean_findings.py --data DIR              steps 1 to 5 on each table and seed
python benchmarks/clean_findings.py --data DIR --variants   steps 4 and 5 of other sound recipes
python benchmarks/clean_findings.py --runs FOLDER           all steps, from finished run folders
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd
from tables import markdown, tables
from training_findings import ADAM, PLAIN, Case, work_for

import fitwright
from fitwright.workflow.steps.first_epochs import first_epochs
from fitwright.workflow.steps.overfit import overfit

SOUND = {
    "textbook": Case(PLAIN),
    "textbook, Adam, tanh": Case(ADAM | {"model.activation": "tanh"}),
    "textbook, sigmoid": Case(PLAIN | {"model.activation": "sigmoid"}),
    "textbook, gd": Case(PLAIN | {"train.optimizer": "gd"}),
    "batch norm, AdamW": Case({"model.norm": "batch", "train.optimizer": "adamw"}),
    "heavy noise": Case(
        {"regularize.dropout": 0.4, "regularize.mixup": 0.4, "regularize.l1": 1e-4}
    ),
    "one layer of 16": Case({"model.layers": [16]}),
    "linear": Case({"model.layers": []}),
    "a module of one's own": Case(fault=lambda outputs: outputs),
}


def from_checks(chosen, seeds):
    for table in chosen:
        for seed in seeds:
            summary = fitwright.check(table.path, table.target, seed=seed, progress=False)
            yield table.name, summary["findings"]


def from_variants(chosen, seeds):
    for name, case in SOUND.items():
        for table in chosen:
            for seed in seeds:
                context = work_for(case, table, seed)[0]
                findings = first_epochs(context).findings + overfit(context).findings
                yield (
                    name,
                    [vars(it) | {"message": f"{table.name}: {it.message}"} for it in findings],
                )


def from_runs(folder):
    for path in sorted(folder.rglob("summary.json")):
        summary = json.loads(path.read_text(encoding="utf-8"))
        yield summary["data"], summary["findings"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, help="the folder with index.csv")
    source.add_argument("--runs", type=Path, help="a folder of run folders")
    parser.add_argument("--tables", nargs="+", help="names, or `quick`; all by default")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--variants", action="store_true")
    arguments = parser.parse_args()
    if arguments.runs:
        results = from_runs(arguments.runs)
    else:
        each = from_variants if arguments.variants else from_checks
        results = each(tables(arguments.data, arguments.tables), arguments.seeds)

    runs, counts = Counter(), defaultdict(Counter)
    for name, findings in results:
        runs[name] += 1
        for finding in findings:
            counts[name, finding["severity"]][finding["code"]] += 1
            if finding["severity"] != "note":
                print(f"{name}: {finding['code']}: {finding['message']}", flush=True)

    def listed(name, severity):
        return ", ".join(f"`{code}` ×{count}" for code, count in counts[name, severity].items())

    rows = [
        (name, count, *(listed(name, it) for it in ("error", "warning", "note")))
        for name, count in runs.items()
    ]
    print(markdown(pd.DataFrame(rows, columns=["", "Runs", "Errors", "Warnings", "Notes"])))


if __name__ == "__main__":
    main()
