"""Every key for sequences, forecasts and images trains, changes the result and survives saving."""

import json
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from made_signals import classifier, forecaster, images, sequences, series
from techniques.catalogue import TRUNK_TECHNIQUES

import fitwright

DATA = {"sequences": sequences(ragged=False), "images": images(), "forecast": (series(80),)}


@cache
def trained(task, text):
    recipe = {"preset": "textbook", "train.lr": 0.02, "train.tolerance": 9} | json.loads(text)
    if task != "forecast":
        return classifier(DATA[task], recipe).predictor_
    with tempfile.TemporaryDirectory() as folder:
        return forecaster(*DATA[task], Path(folder), recipe)


def answers(model, task):
    return (model.predict if task == "forecast" else model.predict_proba)(DATA[task][0])


@pytest.mark.parametrize("technique", TRUNK_TECHNIQUES, ids=lambda it: f"{it.task},{it}")
def test_a_technique_changes_the_result_and_survives_saving(technique, tmp_path):
    model, task = trained(technique.task, json.dumps(technique.on | technique.keys)), technique.task
    model.save(tmp_path / "model.safetensors")
    loaded, without = fitwright.load(tmp_path), trained(task, json.dumps(technique.on))
    np.testing.assert_array_equal(answers(loaded, task), answers(model, task))
    assert np.abs(answers(model, task) - answers(without, task)).max() > 1e-5
