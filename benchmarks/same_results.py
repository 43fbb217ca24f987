"""Whether seeded runs on every kind of data give what another version of the source gave.

python benchmarks/same_results.py --against OTHER/src --out FOLDER

For a change that should change no result. The other version's runs are kept in FOLDER and reused.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

FEW_EPOCHS = {"train.epochs": 6, "validation.folds": 2}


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
    import fitwright

    for name, (data, target, options) in cases().items():
        began = time.process_time()
        options |= {"recipe": FEW_EPOCHS, "trials": 2, "progress": False, "out": folder / name}
        result = fitwright.run(data, target, **options)
        if name == "forecast":
            data = data.with_columns(y=pl.when(pl.col("day") < data["day"][-5]).then("y"))
        answer = result.predict_proba if result.summary["classes"] else result.predict
        recorded = {"predictions": answer(data).tolist(), "seconds": time.process_time() - began}
        (folder / name / "recorded.json").write_text(json.dumps(recorded))


def differences(one, other, path=""):
    """Where two JSON values differ. Times and paths always do, and sentences may be reworded."""
    if isinstance(one, dict) and isinstance(other, dict):
        keys = (one.keys() | other.keys()) - {"seconds", "folder", "headline", "message", "fix"}
        return [
            it
            for key in sorted(keys)
            for it in differences(one.get(key), other.get(key), f"{path}.{key}")
        ]
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return [it for pair in zip(one, other, strict=True) for it in differences(*pair, path)]
    return [] if one == other else [path]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="the other version's src folder")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    if arguments.against is None:
        return run_all(arguments.out)
    theirs, ours, changed = arguments.out / "theirs", arguments.out / "ours", False
    if not theirs.exists():
        environment = os.environ | {"PYTHONPATH": str(arguments.against)}
        subprocess.run([sys.executable, __file__, "--out", theirs], env=environment, check=True)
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


if __name__ == "__main__":
    sys.exit(main())
