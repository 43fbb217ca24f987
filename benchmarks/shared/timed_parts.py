"""A command with its checks, logs and report timed (`whole`) or left out (`bare`).

python -m benchmarks.shared.timed_parts whole|bare run ...
"""

import json
import sys
import time
from collections import Counter
from pkgutil import resolve_name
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


def timed_command(kind, arguments):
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


if __name__ == "__main__":
    timed_command(sys.argv[1], sys.argv[2:])
