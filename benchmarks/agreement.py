"""Agreement with onnxruntime, scikit-learn's checks, and another version of the source."""

import json
import os
import shutil
import subprocess
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.utils.estimator_checks import check_estimator

import fitwright
from benchmarks.shared import peers
from benchmarks.shared.command import (
    DATA,
    NAMES,
    gathered,
    measurement,
    option,
    print_table,
    some_of,
)
from benchmarks.shared.processes import scratch_folder, seconds_of
from benchmarks.shared.tables import tables

MOST_ROWS = 2000
REPEATED_ROWS = "check_sample_weight_equivalence_on_dense_data"
FEW_EPOCHS = {"train.epochs": 6, "validation.folds": 2}


@measurement(DATA, NAMES, option("--epochs", type=int, default=3, help="0 for the default"))
def onnx(data, names, epochs):
    """Exported models against `predict` on the test rows, and again with blanks and new words."""
    from fitwright.model.export import export_onnx
    from tests.onnx_runs import TOLERANCE, onnx_gap, with_odd_cells

    def exported(table, path):
        train, test = table.split(0)
        model = peers.fitwright(table.task, recipe={"train.epochs": epochs} if epochs else None)
        predictor = model.fit(*table.parts(train)).predictor_
        seconds = seconds_of(export_onnx, predictor, path, clock=time.process_time)
        rows = with_odd_cells(predictor, test.head(MOST_ROWS))
        return {
            "table": table.name,
            "rows": len(rows),
            "largest gap": float(f"{onnx_gap(predictor, path, rows):.2g}"),
            "export CPU s": round(seconds, 1),
            "MB": round(path.stat().st_size / 1e6, 1),
        }

    with scratch_folder() as scratch:
        results = gathered(exported(it, scratch / "model.onnx") for it in tables(data, names))
    print_table(results)
    return int(not np.all(results["largest gap"] < TOLERANCE))


@measurement(
    some_of("--names", ["AutoClassifier", "AutoRegressor", "NetClassifier", "NetRegressor"]),
    option("--recipe", type=Path, help="in place of the default"),
)
def scikit_learn(names, recipe):
    """scikit-learn's estimator checks."""
    warnings.simplefilter("ignore")
    failed = False
    for name in names:
        estimator = getattr(fitwright, name)(recipe and str(recipe))
        began = time.monotonic()
        expected = {REPEATED_ROWS: "Repeated rows fall in other folds and batches."}
        results = check_estimator(estimator, expected_failed_checks=expected, on_fail=None)
        counts = Counter(result["status"] for result in results)
        print(f"{type(estimator).__name__}: {dict(counts)} in {time.monotonic() - began:.0f} s")
        for result in results:
            if result["status"] != "passed":
                print(f"  {result['status']} {result['check_name']}: {result['exception']!s:.200}")
        failed |= "failed" in counts
    return int(failed)


@measurement(
    option("--against", type=Path, help="the other version's src folder; without it, only record"),
    option("--out", type=Path, required=True, help="the other version's runs are kept here"),
)
def versions(against, out):
    """Seeded runs on every kind of data against another version's. A refactoring changes none."""
    if against is None:
        return run_all(out)
    theirs, ours, changed = out / "theirs", out / "ours", False
    if not theirs.exists():
        command = [sys.executable, "-m", "benchmarks", "agreement", "versions", "--out", theirs]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": str(against)}, check=True)
    shutil.rmtree(ours, ignore_errors=True)
    run_all(ours)
    for name in cases():
        files = ("recorded", "summary", "evidence")
        before, after = (
            {it: json.loads((side / name / f"{it}.json").read_text()) for it in files}
            for side in (theirs, ours)
        )
        found = sorted(set(differences(before, after)))
        seconds = [f"{side['recorded']['seconds']:.1f}" for side in (before, after)]
        print(f"{name}: {' '.join(found) or 'equal'}; {' then '.join(seconds)} CPU seconds")
        changed |= bool(found)
    return int(changed)


def cases():
    """Each case's data, target and options."""
    rng, rows = np.random.default_rng(0), 400
    x, days = rng.normal(size=(rows, 3)), np.datetime64("2021-01-01") + np.arange(rows)
    table = pl.DataFrame(x, ["a", "b", "c"]).with_columns(
        city=rng.choice(list("abcdefghijklmnopqrst"), rows),
        y=x[:, 0] + x[:, 1] + rng.normal(size=rows),
    )
    series = pl.concat(
        table.with_columns(
            day=days, shop=pl.lit(shop), y=pl.col("y") + 9 * size * np.is_busday(days)
        )
        for size, shop in enumerate("uv")
    )
    steps, labels = rng.normal(size=(80, 24, 2)), np.arange(80) % 2
    steps[..., 0] += labels[:, None]
    pixels = (rng.integers(0, 200, (80, 16, 16, 3)) + 30 * labels[:, None, None, None]).astype("u1")
    long_table = table.with_columns(unit=np.arange(rows) // 8, y=np.arange(rows) // 8 % 3)
    forecast = {"time_column": "day", "horizon": 5, "group": "shop", "known_ahead": "a"}
    return {
        "classes": (table.with_columns(y=pl.col("y") > 0), "y", {}),
        "numbers in time": (table.with_columns(day=days), "y", {"time_column": "day"}),
        "sequences": ({"X": steps, "y": labels, "lengths": rng.integers(9, 25, 80)}, None, {}),
        "step labels": ({"X": steps, "y": steps[..., 1] > 0}, None, {}),
        "long table": (long_table, "y", {"sequence": "unit"}),
        "forecast": (series.drop("b", "c"), "y", forecast),
        "images": ({"X": pixels, "y": labels}, None, {}),
    }


def run_all(folder):
    for name, (data, target, options) in cases().items():
        began = time.process_time()
        options |= {"recipe": FEW_EPOCHS, "trials": 2, "progress": False, "out": folder / name}
        result = fitwright.run(data, target, **options)
        if name == "forecast":
            data = data.with_columns(y=pl.when(pl.col("day") < data["day"][-5]).then("y"))
        predict = result.predict_proba if result.summary["classes"] else result.predict
        recorded = {"predictions": predict(data).tolist(), "seconds": time.process_time() - began}
        (folder / name / "recorded.json").write_text(json.dumps(recorded))


def differences(one, other, path=""):
    """Where two JSON values differ. Times and paths always do, and sentences may be reworded.

    Baselines may round differently. The model may not.
    """
    if isinstance(one, dict) and isinstance(other, dict):
        keys = (one.keys() | other.keys()) - {
            "seconds",
            "folder",
            "headline",
            "message",
            "fix",
            "meaning",
        }
        return [
            it
            for key in sorted(keys)
            for it in differences(one.get(key), other.get(key), f"{path}.{key}")
        ]
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return [it for pair in zip(one, other, strict=True) for it in differences(*pair, path)]
    if "baselines" in path and isinstance(one, float) and isinstance(other, float):
        return [] if np.isclose(one, other, rtol=1e-6, atol=0) else [path]
    return [] if one == other else [path]
