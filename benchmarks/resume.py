"""`kill -9` at random moments. Each run is resumed to its end and compared with the unbroken one.

python benchmarks/resume.py --kills 20
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from math import inf
from pathlib import Path

import numpy as np
import psutil
from sklearn.datasets import load_wine

import fitwright

RECIPE = {
    "data": {"target": "target"},
    "model": {"layers": [16]},
    "train": {"batch_size": 32, "epochs": 9},
    "validation": {"folds": 3},
    "search": {"method": "hyperband"},
}
# A checkpoint after every epoch, not every 20 s, so that these short jobs resume midway too.
COMMAND = """
import sys
from fitwright.cli import main, process
process.prepare("run")
from fitwright.learners.network import runner
runner.CHECKPOINT_SECONDS = 0
sys.exit(main())
"""


def start(home, name):
    """A run, once it has claimed its folder. Before that, a kill has nothing to break."""
    words = ["run", "wine.csv", "--recipe", "recipe.yaml", "--out", f"{name}/run"]
    process = psutil.Popen(
        [sys.executable, "-c", COMMAND, *words],
        cwd=home,
        env=os.environ | {"XDG_CACHE_HOME": str(home / "cache")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while not (home / name / "run/run.json").exists() and process.poll() is None:
        time.sleep(0.01)
    return process


def work_until(process, folder, seconds=inf):
    """Wait for this much processor time, or the run's end. The clock would follow the load."""
    began, used = sum(process.cpu_times()[:2]), 0
    while used < seconds and not (folder / "summary.json").exists() and process.poll() is None:
        time.sleep(0.005)
        used = sum(process.cpu_times()[:2]) - began
    return used


def lines(folder):
    path = folder / "trials.jsonl"
    return path.read_text().split("\n")[:-1] if path.exists() else []


def outcome(run, rows):
    trials = [json.loads(line) | {"seconds": None} for line in lines(run.folder)]
    return run.predict_proba(rows).tolist(), trials, run.summary["test"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    kills, rng = parser.parse_args().kills, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        home, rows = Path(scratch), load_wine(as_frame=True).frame
        rows.to_csv(home / "wine.csv", index=False)
        (home / "recipe.yaml").write_text(json.dumps(RECIPE))
        for name in ("compiling", "unbroken"):
            span = work_until(process := start(home, name), home / name / "run")
            assert process.wait() == 0
        unbroken = fitwright.Run(home / "unbroken/run")
        expected, equal, places, attempt = outcome(unbroken, rows), 0, Counter(), 0
        while places.total() < kills:
            process = start(home, str(attempt := attempt + 1))
            work_until(process, folder := home / f"{attempt}/run", rng.uniform(0, span))
            process.kill()
            process.wait()
            if (folder / "summary.json").exists():
                continue  # Too late to count as a kill.
            kept = lines(folder)
            done = len(kept) == len(expected[1])
            places["after the search" if done else "in the search" if kept else "before it"] += 1
            resumed = fitwright.run(
                home / "wine.csv", recipe=home / "recipe.yaml", out=folder, progress=False
            )
            same = [a == b for a, b in zip(outcome(resumed, rows), expected, strict=True)]
            same.append(lines(folder)[: len(kept)] == kept)
            equal += all(same)
            if not all(same):
                print(f"Kill {attempt}: equal predictions, trials, test, kept lines? {same}")
    print(f"{equal} of {kills} resumed runs equal the unbroken one. Killed: {dict(places)}.")
    return int(equal < kills)


if __name__ == "__main__":
    sys.exit(main())
