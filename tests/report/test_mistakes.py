from math import inf

import numpy as np
import polars as pl
import pytest
from made_tables import table
from sklearn.metrics import root_mean_squared_error

from fitwright.evaluation.metrics import METRICS
from fitwright.modalities.table.prepare import labelled
from fitwright.report import mistakes


@pytest.fixture
def examined(runs, markup):
    """Fresh rows, the eighth with a wild answer, and what `examine` makes of them."""
    model = runs("train").model
    frame = table(1500, "regression", seed=5).with_columns(
        pl.col("colour").replace({"red": "<u>red</u>"})
    )
    frame[7, "y"] = 12.0
    names = {"x0": markup["script"], "x3": markup["image"], "x2": markup["escape"]}
    frame = frame.rename(names | {"y": model.target.names[0]})
    rows = labelled(frame, model.schema, model.target, model.recipe.data)

    def examine(seconds=inf):
        predictions = model.predictions(rows.inputs)
        return mistakes.examine(model, METRICS["rmse"], rows, predictions, 0, seconds)

    return model, frame, examine


def test_importance_agrees_with_shuffling_the_users_own_columns(examined):
    model, frame, examine = examined
    found, y = examine()["importance"], frame[model.target.names[0]]
    before = root_mean_squared_error(y, model.predict(frame))
    for name, rise in zip(found["columns"], found["rises"], strict=True):
        shuffled = frame.with_columns(pl.col(name).shuffle(seed=1))
        after = root_mean_squared_error(y, model.predict(shuffled))
        assert rise == pytest.approx(after - before, abs=0.08), name
    assert found["rises"][0] > 0.3 > 0.05 > found["rises"][-1]


def test_the_worst_row_is_named_by_its_place_in_the_file(examined):
    model, frame, examine = examined
    worst = examine()["worst"]
    first = worst["rows"][0]
    assert (first["row"], first["actual"]) == (8, [12.0])
    np.testing.assert_allclose(first["predicted"], model.predict(frame[7]), atol=1e-4)
    cells = dict(zip(worst["columns"], first["cells"], strict=True))
    assert cells["colour"] == frame[7, "colour"]
    assert float(cells["x1"]) == pytest.approx(frame[7, "x1"])


def test_importance_yields_to_its_budget_and_to_the_time_limit(examined, monkeypatch):
    *_, examine = examined
    assert examine(seconds=-1)["importance"] is None
    monkeypatch.setattr(mistakes, "BUDGET", mistakes.BUDGET / 1000)
    small = examine()["importance"]
    assert small["networks"] == 1
    assert mistakes.FEWEST_SHUFFLED <= small["rows"] < 500
    monkeypatch.setattr(mistakes, "BUDGET", 1)
    assert examine()["importance"] is None
