"""The models that are compared, each given its inputs in the form that suits it."""

import numpy as np
import pandas as pd
from joblib import cpu_count

from benchmarks.shared.processes import seconds_of


class Prepared:
    """A peer behind the preparation that it needs. The preparation is part of its fit time."""

    def __init__(self, model, *, fills_blanks=False, names_categories=False):
        self.model, self.fills_blanks, self.names_categories = model, fills_blanks, names_categories

    def fit(self, X, y):
        self.words = list(X.select_dtypes(exclude="number"))
        self.kinds = {c: pd.CategoricalDtype(X[c].fillna("").unique()) for c in self.words}
        self.medians = X.median(numeric_only=True)
        if self.names_categories:
            self.model.set_params(cat_features=self.words)
        self.model.fit(self._inputs(X), y)
        self.classes_ = getattr(self.model, "classes_", None)
        return self

    def predict(self, X):
        return self.model.predict(self._inputs(X))

    def predict_proba(self, X):
        probabilities = self.model.predict_proba(self._inputs(X)).astype(np.float64)
        return probabilities / probabilities.sum(1, keepdims=True)

    def _inputs(self, X):
        X = X.fillna(dict.fromkeys(self.words, ""))
        if self.names_categories:
            return X
        X = X.fillna(self.medians) if self.fills_blanks else X
        known = {c: X[c].where(X[c].isin(kind.categories)) for c, kind in self.kinds.items()}
        return X.assign(**known).astype(self.kinds)


def fitwright(task, **options):
    from fitwright import AutoClassifier, AutoRegressor

    return (AutoRegressor if task == "regression" else AutoClassifier)(**options)


def network(task, **options):
    from fitwright import NetClassifier, NetRegressor

    return (NetRegressor if task == "regression" else NetClassifier)(**options)


def _pytabkit(family, task, **options):
    import pytabkit

    options |= {"random_state": 0, "device": "cpu", "n_threads": cpu_count()}
    if task != "regression":
        options["val_metric_name"] = "cross_entropy"
    kind = getattr(pytabkit, f"{family}_{'Regressor' if task == 'regression' else 'Classifier'}")
    return Prepared(kind(**options), fills_blanks=True)


def realmlp(task, **options):
    """Without label smoothing, as its authors advise for ROC AUC and log loss."""
    return _pytabkit("RealMLP_TD", task, use_ls=False, **options)


def realmlp_bag5(task):
    return realmlp(task, n_cv=5)


def realmlp_tuned(task, trials):
    return _pytabkit("RealMLP_HPO", task, n_hyperopt_steps=trials)


def tabm(task):
    """With the numeric embeddings that pytabkit's default leaves off."""
    return _pytabkit("TabM_D", task, num_emb_type="pwl")


def catboost(task):
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostRegressor if task == "regression" else CatBoostClassifier
    return Prepared(kind(verbose=0, allow_writing_files=False), names_categories=True)


def lightgbm(task):
    from lightgbm import LGBMClassifier, LGBMRegressor

    return Prepared((LGBMRegressor if task == "regression" else LGBMClassifier)(verbose=-1))


MODELS = {
    make.__name__: make
    for make in (fitwright, network, realmlp, realmlp_bag5, tabm, catboost, lightgbm)
}


def accuracy_and_seconds(train, test, recipe):
    """Of fitwright's classifier, on arrays."""
    model = fitwright("classification", recipe=recipe)
    seconds = seconds_of(model.fit, *train)
    return model.score(*test), seconds
