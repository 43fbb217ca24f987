"""Memory and the run folder's size over a long search, with the default network and five folds.

python benchmarks/long_search.py --trials 500 --method random
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from sklearn.datasets import load_breast_cancer

MOST_MEGABYTES, MOST_GROWTH = 200, 1.1
SPACE = "{train.lr: {log: [0.001, 0.05]}, regularize.dropout: {linear: [0.01, 0.4]}}"


def megabytes_in(folder):
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--method", default="random")
    parser.add_argument("--epochs", type=int, default=1, help="of a trial; R under halving")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data, folder = Path(scratch, "data.csv"), Path(scratch, "run")
        load_breast_cancer(as_frame=True).frame.head(200).to_csv(data, index=False)
        command = [sys.executable, "-m", "fitwright", "tune", data, "--target", "target"]
        command += ["--out", folder, "--method", options.method, "--trials", str(options.trials)]
        command += ["--set", f"search.space={SPACE}", "--set", f"train.epochs={options.epochs}"]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        samples, journal = [], folder / "trials.jsonl"
        while process.poll() is None:
            with suppress(FileNotFoundError, psutil.Error):
                lines = journal.read_text().count("\n")
                samples.append((lines, process.memory_info().rss / 1e6, megabytes_in(folder)))
            time.sleep(0.3)
        assert process.returncode == 0
        total, final = journal.read_text().count("\n"), megabytes_in(folder)

    print("| Results so far | Peak memory, MB | Peak folder, MB |\n|---|---|---|")
    peaks = []
    for upto in range(total // 5, total + 1, total // 5):
        peaks.append([max(it[k] for it in samples if it[0] <= upto) for k in (1, 2)])
        print(f"| {upto} | {peaks[-1][0]:.0f} | {peaks[-1][1]:.0f} |")
    print(f"The finished folder holds {final:.1f} MB.")
    return int(peaks[-1][0] > MOST_GROWTH * peaks[0][0] or peaks[-1][1] > MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
