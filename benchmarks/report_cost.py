"""What diagnostics, logs and the report add to a run.

    python benchmarks/report_cost.py --data DIR [--tables NAME] [--repeats N] [-- OPTIONS OF run]

The run is timed in fresh processes with empty caches, as it is and with those parts left out. The
baselines and the ladder stay in both: the score and the search rest on them.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from pkgutil import resolve_name
from statistics import median
from unittest.mock import patch

WORKFLOW = "fitwright.workflow"


def parts():
    """Each function's part, and what it gives when it is left out."""
    from fitwright.report.summary import Step

    checks = [
        "data.check_data",
        "baselines.check_signal",
        "search.check_search_edges",
        "test.check_drift",
        "test.check_baselines",
    ]
    logs = ["on_epoch", "on_end", "add_network", "add_trial"]
    return {
        **{f"{WORKFLOW}.steps.{name}": ("other checks", []) for name in checks},
        f"{WORKFLOW}.pipeline.first_epochs": ("steps 4 and 5", Step("first-epochs", "")),
        f"{WORKFLOW}.pipeline.overfit": ("steps 4 and 5", Step("overfit", "")),
        f"{WORKFLOW}.steps.final_fit.check_outcome": ("outcome checks", []),
        **{f"{WORKFLOW}.pipeline.Board.{name}": ("TensorBoard", None) for name in logs},
        f"{WORKFLOW}.steps.test.examine": ("curves and importance", {}),
        f"{WORKFLOW}.pipeline.write_report": ("page", None),
    }


def child(kind, arguments):
    """One run. Its last line of output holds the seconds spent inside each part."""
    from fitwright.cli import main, process

    process.prepare("run")  # Before the imports below bring in JAX.
    spent = Counter()

    def stand_in(function, part, nothing):
        def timed(*args, **options):
            began = time.perf_counter()
            result = function(*args, **options) if kind == "whole" else nothing
            spent[part] += time.perf_counter() - began
            return result

        return timed

    for name, (part, nothing) in parts().items():
        patch(name, stand_in(resolve_name(name), part, nothing)).start()
    if status := main(arguments):
        sys.exit(status)
    print(json.dumps(spent))


def timed_run(kind, table, options):
    with tempfile.TemporaryDirectory() as scratch:
        run = ["run", table.path, "--target", table.target, "--out", Path(scratch, "run"), *options]
        began = time.perf_counter()
        done = subprocess.run(
            [sys.executable, __file__, "--child", kind, *run],
            env=os.environ | {"XDG_CACHE_HOME": scratch},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(done.stderr)
        return time.perf_counter() - began, json.loads(done.stdout.splitlines()[-1])


def main():
    from tables import parser, tables

    options = parser(__doc__)
    options.add_argument("--repeats", type=int, default=3)
    options.add_argument("options", nargs="*", help="more options for `fitwright run`")
    arguments = options.parse_args()
    for table in tables(arguments.data, arguments.tables or ["california_housing"]):
        pairs = [
            [timed_run(kind, table, arguments.options) for kind in ("whole", "bare")]
            for _ in range(arguments.repeats)
        ]
        whole, bare = (median(pair[side][0] for pair in pairs) for side in (0, 1))
        print(f"{table.name}: {whole:.1f} s, and {bare:.1f} s without: {whole / bare - 1:+.1%}")
        print("Inside each part (programs that it compiles may serve training too):")
        for part in pairs[0][0][1]:
            print(f"  {part:<24}{median(pair[0][1][part] for pair in pairs):6.2f} s")


if __name__ == "__main__":
    child(sys.argv[2], sys.argv[3:]) if sys.argv[1:2] == ["--child"] else main()
