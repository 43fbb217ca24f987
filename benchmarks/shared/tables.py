"""The benchmark tables and their protocol: a seeded fifth is the test set.

`--data DIR` holds `index.csv` (file, kind, task, target), the tables, and `peer_results.csv`.
A folder `more` inside it may hold further tables in the same way.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from benchmarks.shared.processes import seconds_of

QUICK = ["credit_g", "phoneme", "segment", "concrete"]


@dataclass(frozen=True)
class Table:
    name: str
    task: str
    target: str
    path: Path

    def split(self, seed):
        """The training and test frames. Defaults are chosen on seeds from 1; 0 is for reporting."""
        frame = pd.read_csv(self.path, keep_default_na=False, na_values=[""])
        order = np.random.RandomState(seed).permutation(len(frame))
        test, train = np.split(order, [len(frame) // 5])
        return [frame.iloc[rows].reset_index(drop=True) for rows in (train, test)]

    def parts(self, frame):
        return frame.drop(columns=self.target), frame[self.target]

    def error(self, y, predicted, classes=None):
        """1 - ROC AUC for two classes, log loss for more, RMSE for regression."""
        if self.task == "regression":
            return root_mean_squared_error(y, predicted)
        if self.task == "binary":
            return 1 - roc_auc_score(y == classes[1], predicted[:, 1])
        return log_loss(y, predicted, labels=classes)

    def error_of(self, model, frame):
        X, y = self.parts(frame)
        if self.task == "regression":
            return self.error(y, model.predict(X))
        return self.error(y, model.predict_proba(X), model.classes_)


def tables(data, names=None):
    """Those that are named; or for `quick` a few small ones, and for `more` that folder's."""
    if names == ["more"]:
        return tables(data / "more")
    found = {}
    for folder in (data, *data.glob("more")):
        for row in pd.read_csv(folder / "index.csv").query("kind == 'table'").itertuples():
            name = Path(row.file).name.split(".")[0]
            found[name] = Table(name, row.task, row.target, folder / row.file)
    return [found[name] for name in (QUICK if names == ["quick"] else names or found)]


def error_and_seconds(table, make, split=0, options=None):
    """Of the model that `make(task, **options)` gives, fitted on the training rows."""
    (train, test), model = table.split(split), make(table.task, **options or {})
    seconds = seconds_of(model.fit, *table.parts(train))
    return table.error_of(model, test), seconds
