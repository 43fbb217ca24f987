import numpy as np

from fitwright import NetRegressor


def test_sparse_gates_find_a_few_signals_among_many_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 60))
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(0, 0.3, 1500)
    small = {"model.layers": [32, 32], "model.embedding": "none", "validation.folds": 2}
    plain = NetRegressor(small | {"regularize.gate_sparsity": 0}).fit(X, y)
    assert NetRegressor(small).fit(X, y).validation_score_ < 0.8 * plain.validation_score_
