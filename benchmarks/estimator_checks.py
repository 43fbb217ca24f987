"""scikit-learn's estimator checks, with the default recipe.

python benchmarks/estimator_checks.py
"""

import sys
import time
import warnings
from collections import Counter

from sklearn.utils.estimator_checks import check_estimator

from fitwright import NetClassifier, NetRegressor

REPEATED_ROWS = "check_sample_weight_equivalence_on_dense_data"


def main():
    warnings.simplefilter("ignore")
    failed = False
    for estimator in (NetClassifier(), NetRegressor()):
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


if __name__ == "__main__":
    sys.exit(main())
