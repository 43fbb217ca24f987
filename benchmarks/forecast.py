"""`fitwright run` on Beijing's hourly PM2.5, 24 steps ahead, from cold."""

import json
import tempfile
from pathlib import Path

import pandas as pd
from processes import run_fitwright
from tables import markdown, parser

STEPS = (1, 6, 12, 24)


def main():
    data = parser(__doc__).parse_args().data / "sequences/beijing_pm25.csv.gz"
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--target", "pm2.5", "--time-column", "timestamp", "--horizon", 24, "--json"]
        command = ["run", data, *options, "--out", Path(scratch, "run")]
        output, seconds, peak = run_fitwright(*command, cache=scratch)
    test = json.loads(output)["test"]
    pooled = {"fitwright": test["score"]} | test["baselines"]
    by_step = {"fitwright": test["by_step"]} | test["baselines_by_step"]
    rows = [
        [name, score, *(by_step[name][it - 1] for it in STEPS)] for name, score in pooled.items()
    ]
    print(markdown(pd.DataFrame(rows, columns=["RMSE", "All steps", *STEPS]).round(1)))
    print(f"\nLess the best baseline's: {test['versus']}. {seconds:.0f} s, {peak:.2f} GB")


if __name__ == "__main__":
    main()
