"""Compare exported models with `predict` on the test rows, and again with blanks and new words.

python benchmarks/onnx_agreement.py --data DIR [--tables NAME...] [--epochs 3]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from tables import markdown, parser, tables

import fitwright
from fitwright.model.export import export_onnx

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from onnx_runs import TOLERANCE, onnx_gap, with_odd_cells

MOST_ROWS = 2000


def measure(table, epochs, path):
    train, test = table.split(0)
    kind = fitwright.NetRegressor if table.task == "regression" else fitwright.NetClassifier
    recipe = {"train": {"epochs": epochs}} if epochs else None
    predictor = kind(recipe).fit(*table.parts(train)).predictor_
    began = time.process_time()
    export_onnx(predictor, path)
    seconds = time.process_time() - began
    rows = with_odd_cells(predictor, test.head(MOST_ROWS))
    return {
        "table": table.name,
        "networks": len(predictor.members),
        "rows": len(rows),
        "largest gap": float(f"{onnx_gap(predictor, path, rows):.2g}"),
        "export CPU s": round(seconds, 1),
        "MB": round(path.stat().st_size / 1e6, 1),
    }


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--epochs", type=int, default=3, help="0 for the default")
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = pd.DataFrame(
            measure(table, arguments.epochs, Path(scratch, "model.onnx"))
            for table in tables(arguments.data, arguments.tables)
        )
    print(markdown(results))
    sys.exit(not np.all(results["largest gap"] < TOLERANCE))
