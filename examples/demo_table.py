"""Write the table for `make demo`: scikit-learn's copy of Breast Cancer Wisconsin (Diagnostic).

The data is by W. Wolberg, W. Street and O. Mangasarian, from the UCI Machine Learning Repository.
"""

import sys
from pathlib import Path

import polars as pl
from sklearn.datasets import load_breast_cancer

cancer, path = load_breast_cancer(), Path(sys.argv[1])
table = pl.DataFrame(cancer.data, schema=cancer.feature_names.tolist())
path.parent.mkdir(exist_ok=True)
table.with_columns(diagnosis=cancer.target_names[cancer.target]).write_csv(path)
