"""Each test forks a fresh interpreter, since this one has long started JAX and polars."""

import json
import sys
from pathlib import Path

import pytest
from short_runs import python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Forking is usual only on Linux.")

FIXTURES = Path(__file__).parents[1] / "fixtures/format_1"
START = """
import json, multiprocessing, sys
import numpy as np
model_file, rows = sys.argv[1:]
X = np.random.default_rng(0).normal(size=(60, 3))

def predict():
    import fitwright
    return len(fitwright.load(model_file).predict(rows))

def fit():
    import fitwright
    fitwright.NetRegressor().fit(X, X[:, 0])

def train():
    import fitwright
    fitwright.train(X, X[:, 0])

def in_child(call):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(call).get(60)
        except RuntimeError as error:
            return str(error)
"""
POLARS = "import polars as pl; pl.read_csv(rows).group_by(pl.first()).len()"
JAX = "import jax; jax.numpy.ones(3).sum().block_until_ready()"


def outcomes(before, calls):
    code = f"{START}\n{before}\nprint(json.dumps([{calls}]))"
    return json.loads(python(code, FIXTURES / "model.safetensors", FIXTURES / "new.csv"))


def test_after_a_prediction_a_forked_child_is_refused_and_the_advice_works():
    before = "import fitwright, joblib; fitwright.train, fitwright.NetRegressor; predict()"
    calls = "*map(in_child, [predict, fit, train]), predict(), "
    calls += "*joblib.Parallel(2)([joblib.delayed(predict)()])"
    *forked, in_parent, under_joblib = outcomes(before, calls)
    assert ["spawn" in it and "joblib" in it for it in forked] == [True] * 3
    assert in_parent == under_joblib == 20


@pytest.mark.parametrize("before", [f"import fitwright; {POLARS}", POLARS, JAX])
def test_the_users_own_use_of_either_library_counts_even_before_the_import(before):
    (forked,) = outcomes(before, "in_child(predict)")
    assert "spawn" in forked


@pytest.mark.parametrize("before", ["from fitwright import load", "import jax, polars"])
def test_a_child_forked_before_anything_started_works(before):
    assert outcomes(before, "in_child(predict)") == [20]
