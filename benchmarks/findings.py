"""How often a planted fault is named on real tables, and how often an alarm is false."""

import json
import re
import shlex
import time
from collections import Counter, defaultdict
from itertools import chain, product
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import fitwright
from benchmarks.shared.command import DATA, NAMES, SEEDS, measurement, option, print_table, some_of
from benchmarks.shared.data_faults import PLANTS, Case, Sample
from benchmarks.shared.processes import scratch_folder
from benchmarks.shared.tables import tables
from benchmarks.shared.training_faults import OUTCOME, SOUND, TRAINING
from fitwright.checks.data import check_data
from fitwright.checks.drift import check_drift
from fitwright.columns.cells import parse_cells
from fitwright.columns.spelling import infer_spellings
from fitwright.dataset.split import make_folds
from fitwright.io.read import read_table
from fitwright.modalities.table.prepare import prepare
from fitwright.recipe.data import DataOptions
from fitwright.recipe.options import Recipe
from fitwright.recipe.validation import ValidationOptions

PLANTED_ROWS, TRAINED_ROWS = 2_000, 1_000


@measurement(DATA, NAMES, SEEDS)
def data(data, names, seeds):
    """The data checks, on the tables as they are and with a fault planted."""
    named, missed = Counter(), defaultdict(list)
    print("Errors and warnings on the tables as they are")
    for table in tables(data, names):
        name, target = table.name, table.target
        options = DataOptions(target=target)
        frame = read_table(table.path, options)
        typed = parse_cells(frame, infer_spellings(frame, options))
        typed = typed.unique([c for c in typed.columns if c != target], maintain_order=True)
        raised, times = Counter(), []
        for seed in seeds:
            findings, seconds = data_findings(Case(frame), target, seed)
            raised.update(
                (f.severity, f.code, *f.columns) for f in findings if f.severity != "note"
            )
            times.append(seconds)
            rng = np.random.default_rng(seed)
            rows = typed[rng.permutation(typed.height)[:PLANTED_ROWS]]
            sample = Sample(rows, target, table.task == "regression", rng)
            for code, plants in PLANTS.items():
                for plant in plants:
                    if (case := plant(sample)) is None:
                        continue
                    found = [f for f in data_findings(case, target, seed)[0] if f.code == code]
                    if any(case.column is None or case.column in f.columns for f in found):
                        named[plant] += 1
                    else:
                        missed[plant].append(name)
        shown = "; ".join(f"{' '.join(key)} in {count} seeds" for key, count in raised.items())
        print(f"  {name:20} checked in {np.median(times):.2f} s  {shown or 'none'}", flush=True)

    print("Planted faults that were named")
    for code, plants in PLANTS.items():
        for plant in plants:
            total = named[plant] + len(missed[plant])
            misses = ", ".join(f"{name} x{count}" for name, count in Counter(missed[plant]).items())
            print(f"  {code:15} {plant.__name__:21} {named[plant]:3} of {total:3}  {misses}")


def data_findings(case, target, seed):
    """The findings, and the seconds that the checks of step 1 took."""
    data, validation = DataOptions(target=target, **case.options), ValidationOptions()
    prepared = prepare(
        case.frame, data, validation, None, seed, seal=True, test_frame=case.test_frame
    )
    folds = make_folds(prepared.train, validation, seed)
    start = time.perf_counter()
    checked = check_data(prepared.train, folds, Recipe(seed=seed, data=data))
    seconds = time.perf_counter() - start
    return prepared.findings + checked + check_drift(prepared.train, prepared.test.open()), seconds


@measurement(DATA, NAMES, SEEDS, some_of("--codes", TRAINING | OUTCOME))
def training(data, names, seeds, codes):
    """Planted faults of training and of its outcome.

    Where a finding of step 4 or 5 gives --set options, they are applied to see whether it goes.
    """
    named, cured = defaultdict(list), defaultdict(list)
    for table, code, seed in product(tables(data, names), codes, seeds):
        needs_a_run = code in OUTCOME and code != "no-signal"
        for name, case in (TRAINING | OUTCOME)[code].items():
            findings = training_findings(case, table, seed, needs_a_run=needs_a_run)
            found = [it for it in findings if it["code"] == code]
            named[code, name].append(bool(found))
            if not found:
                others = [it["code"] for it in findings]
                print(f"missed {code}, {name}: {table.name}, seed {seed}; found {others}")
            elif code in TRAINING and (fix := settings_in(found[0]["fix"])):
                after = training_findings(case, table, seed, fix)
                cured[code, name].append(all(it["code"] != code for it in after))

    def tally(flags):
        return f"{sum(flags)} of {len(flags)}" if flags else ""

    rows = [(f"`{key[0]}`", key[1], tally(it), tally(cured[key])) for key, it in named.items()]
    rows.append(("All", "", *(tally([*chain(*it.values())]) for it in (named, cured))))
    print_table(pd.DataFrame(rows, columns=["Code", "Planted", "Named", "Gone after the fix"]))


def training_findings(case, table, seed, fix=None, needs_a_run=False):
    frame = table.split(seed)[0].head(TRAINED_ROWS)
    if case.target:
        frame = case.target(frame, table, np.random.default_rng(seed))
    keys = {key: it for key, it in (case.keys | (fix or {})).items() if it != "default"}
    if keys.get("model.init") == "auto":
        keys.pop("model.init_scale", None)
    factory = case.factory if case.fault else None
    options = {"recipe": keys, "seed": seed, "factory": factory, "progress": False}
    if not needs_a_run:
        return fitwright.check(frame, table.target, **options)["findings"]
    trials = None if "search.space" in keys else 0
    with scratch_folder() as scratch:
        run = fitwright.run(frame, table.target, trials=trials, out=scratch / "run", **options)
        return run.summary["findings"]


def settings_in(fix):
    pairs = [shlex.split(it)[0].split("=", 1) for it in re.findall(r"--set ('.*?'|\S+)", fix)]
    return {key: yaml.safe_load(value.rstrip(".,")) for key, value in pairs}


@measurement(DATA, NAMES, SEEDS)
def clean(data, names, seeds):
    """Steps 1 to 5 on the tables as they are, where a warning may be a false alarm."""
    print_alarms(
        (it.name, fitwright.check(it.path, it.target, seed=seed, progress=False)["findings"])
        for it, seed in product(tables(data, names), seeds)
    )


@measurement(DATA, NAMES, SEEDS)
def clean_recipes(data, names, seeds):
    """Steps 4 and 5 of other ordinary recipes."""

    def of_training(case, table, seed):
        return [
            it | {"message": f"{table.name}: {it['message']}"}
            for it in training_findings(case, table, seed)
            if it["step"] in ("first-epochs", "overfit")
        ]

    print_alarms(
        (name, of_training(SOUND[name], table, seed))
        for name, table, seed in product(SOUND, tables(data, names), seeds)
    )


@measurement(option("folder", type=Path, help="a folder of run folders"))
def clean_runs(folder):
    """All nine steps, from the folders that `accuracy runs` leaves."""
    summaries = (json.loads(it.read_text("utf-8")) for it in sorted(folder.rglob("summary.json")))
    print_alarms((summary["data"], summary["findings"]) for summary in summaries)


def print_alarms(results):
    """`results` are pairs of a name and one run's findings."""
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
    print_table(pd.DataFrame(rows, columns=["", "Runs", "Errors", "Warnings", "Notes"]))
