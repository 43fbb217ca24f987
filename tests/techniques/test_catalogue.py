"""The contract: every technique trains, changes the result, and survives saving and export."""

import json
from functools import cache
from typing import Literal, get_args, get_origin

import numpy as np
import pytest
from made_tables import table
from onnx_runs import assert_onnx_agrees
from techniques.catalogue import TECHNIQUES, TRUNK_TECHNIQUES
from techniques.fitting import FRESH, TINY, answers, fitted

import fitwright
from fitwright.learners.network.losses import LOSSES
from fitwright.recipe.keys import KEYS, value_of


@cache
def trained(task, recipe):
    # With enough rows and a zero output, each of the first epochs gains, so the last is kept.
    rows = table(600, "regression" if task == "counts" else task)
    if task == "counts":
        task, rows = "regression", rows.with_columns(rows["y"].clip(0).round())
    return fitted(task, {"model.output_init": "zero"} | json.loads(recipe), rows)


def assert_survives(model, tmp_path, exported):
    model.save(tmp_path / "model.safetensors")
    loaded = fitwright.load(tmp_path / "model.safetensors")
    assert np.isfinite(answers(model)).all()
    np.testing.assert_array_equal(answers(loaded), answers(model))
    if exported:
        assert_onnx_agrees(loaded, FRESH, tmp_path)
    return loaded


@pytest.mark.parametrize("technique", TECHNIQUES, ids=str)
def test_a_technique_changes_the_result_and_survives_saving(technique, tmp_path):
    model = trained(technique.task, json.dumps(technique.on | technique.keys))
    loaded = assert_survives(model, tmp_path, technique.exported)
    without = trained(technique.task, json.dumps(technique.on))
    assert np.abs(answers(model) - answers(without)).max() > 1e-4
    for key in technique.keys:
        assert value_of(loaded.recipe, key) == value_of(model.recipe_, key)


def test_no_key_or_choice_is_left_out_of_the_contract():
    plain = trained("multiclass", "{}").recipe_
    for key, field in KEYS.items():
        if key.startswith(("model.", "regularize.", "train.", "final")):
            tried = [
                technique.keys[key]
                for technique in TECHNIQUES + TRUNK_TECHNIQUES
                if key in technique.keys
            ]
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            assert tried or len(choices) == 1, key
            for choice in LOSSES if key == "train.loss" else choices:
                bases = [technique.on.get(key) for technique in TRUNK_TECHNIQUES]
                assert choice in [*tried, *bases, value_of(plain, key)], (key, choice)


EVERY_REGULARISER = {
    f"regularize.{key}": 0.01
    for key in ("input_dropout", "dropconnect", "elastic_net", "noise", "swap", "mixup")
}


@pytest.mark.parametrize(
    ("task", "recipe"),
    [
        (
            "regression",
            EVERY_REGULARISER
            | {"model.activation": "maxout", "model.norm": "batch", "model.init": "lsuv"}
            | {"train.loss": {"mixture": 1, "huber": 1}, "train.average": 0.5, "train.clip": 1},
        ),
        (
            "binary",
            {"model.activation": "prelu", "model.norm": "layer", "model.norm_position": "after"}
            | {"model.residual": True, "train.loss": "hinge", "train.class_weight": "balanced"}
            | {"train.optimizer": "gd", "train.schedule": "plateau", "final": "refit-to-loss"},
        ),
    ],
)
def test_techniques_combine_on_the_default_network(task, recipe, tmp_path):
    small = {"model.layers": TINY["model.layers"], "validation.scheme": "holdout"}
    model = fitted(task, recipe, base=small | {"train.epochs": 100})
    assert_survives(model, tmp_path, exported=True)
    # The tables' noise allows an RMSE of 0.7 and an AUC of 0.93. A constant has 1.6 and 0.5.
    assert model.validation_score_ < 1.15 if task == "regression" else model.validation_score_ > 0.8
