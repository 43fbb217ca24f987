"""`NetRegressor()` on 100,000 and 1,000,000 rows of 50 columns, with a non-linear target."""

import resource
import time

import numpy as np
import pandas as pd
from processes import in_fresh_process
from tables import markdown

COLUMNS, NOISE = 50, 0.5


def table(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, COLUMNS))
    signal = np.sin(2 * X[:, 0] + X[:, 1]) + X[:, 2] * X[:, 3] + np.abs(X[:, 4:10]).max(1)
    return X, signal + NOISE * rng.standard_normal(rows)


def measure(rows):
    from fitwright import NetRegressor

    (X, y), (X_test, y_test) = table(rows, 0), table(50_000, 1)
    began = time.perf_counter()
    model = NetRegressor().fit(X, y)
    return {
        "Rows": f"{rows:,}",
        "Seconds": f"{time.perf_counter() - began:.1f}",
        "Peak GB": f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-9:.2f}",
        f"RMSE (noise is {NOISE})": f"{np.mean((model.predict(X_test) - y_test) ** 2) ** 0.5:.4f}",
    }


if __name__ == "__main__":
    print(markdown(pd.DataFrame([in_fresh_process(measure, n) for n in (100_000, 1_000_000)])))
