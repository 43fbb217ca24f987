"""Columns that a careless cast or scaling would lose."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from model.small_models import RECIPE

import fitwright

SIGNAL = np.random.default_rng(0).normal(size=240)


@pytest.mark.parametrize(
    "cells",
    [SIGNAL * 1e-12, SIGNAL + 1.7e9, np.append([1e39, -1e300], SIGNAL[2:])],
    ids=["tiny", "on a large offset", "beside huge cells"],
)
def test_the_signal_is_learnt_and_a_constant_column_is_inert(cells):
    X = pl.DataFrame({"x": cells, "constant": 3.5})
    recipe = RECIPE | {"train": {"epochs": 20, "batch_size": 16, "lr": 0.02}}
    fitted = fitwright.NetClassifier(recipe).fit(X, SIGNAL > 0)
    assert fitted.score(X, SIGNAL > 0) > 0.95
    probabilities = fitted.predict_proba(X)
    assert np.isfinite(probabilities).all()
    np.testing.assert_array_equal(fitted.predict_proba(X.with_columns(constant=9e9)), probabilities)


def test_a_long_tail_and_durations_are_learnt_and_the_rest_is_named(tmp_path):
    hours = np.random.default_rng(1).integers(1, 90, 240)
    towns = [("Lima", "Oslo", f"a {at}", f"b {at}", f"c {at}")[at % 5] for at in range(240)]
    X = pd.DataFrame({"town": towns, "wait": pd.to_timedelta(hours, unit="h"), "site": "x"})
    y = hours + 80.0 * (X["town"] == "Oslo")
    recipe = RECIPE | {"train": {"epochs": 20, "batch_size": 16, "lr": 0.02}}
    fitted = fitwright.NetRegressor(recipe).fit(X, y)
    assert fitted.score(X, y) > 0.95
    assert [it.columns for it in fitted.findings_ if it.code == "unused-column"] == [("site",)]
    X.to_csv(path := tmp_path / "new.csv", index=False)
    np.testing.assert_array_equal(fitted.predict(pd.read_csv(path)), fitted.predict(X))
