"""Keys are obeyed, or refused with the reason."""

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from techniques.catalogue import TECHNIQUES

from fitwright import InputError
from fitwright.columns.schema import Schema
from fitwright.modalities.table.modality import TableModality
from fitwright.recipe import keys
from fitwright.recipe.conflicts import refuse_idle_keys
from fitwright.recipe.defaults import resolve
from fitwright.recipe.shape import ProblemShape
from fitwright.recipe.shorthands import SHORTHANDS, as_keys
from fitwright.recipe.text import read_assignments, read_values, to_yaml


def resolved(values, task="multiclass", **shape):
    recipe = keys.build(values)
    result = resolve(
        recipe, ProblemShape(TableModality(Schema(columns=())), task, rows=500, columns=5, **shape)
    )
    refuse_idle_keys(recipe, result)
    return result


@settings(max_examples=60)
@given(st.lists(st.sampled_from(TECHNIQUES), max_size=5), st.sampled_from(["default", "textbook"]))
def test_an_accepted_recipe_keeps_every_key_and_resolves_to_itself(techniques, preset):
    values = {"preset": preset}
    for technique in techniques:
        values |= technique.on | technique.keys
    try:
        recipe = resolved(values)
    except InputError:
        reject()
    in_effect = keys.in_effect(recipe)
    assert in_effect | keys.given(keys.build(values)) == in_effect
    assert resolved(in_effect) == recipe


@pytest.mark.parametrize("preset", ["default", "textbook"])
def test_every_technique_is_accepted_by_both_presets(preset):
    plain = {"train.optimizer": "sgd"}  # Momentum needs it.
    for technique in TECHNIQUES:
        needs = plain if technique.keys.keys() & {"train.momentum", "train.nesterov"} else {}
        task = "regression" if technique.task == "counts" else technique.task
        values = {"preset": preset} | needs | technique.on | technique.keys
        assert keys.in_effect(resolved(values, task)).items() >= technique.keys.items()


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"train.optimiser": "sgd"}, "Did you mean 'train.optimizer'"),
        ({"model.dropout": 0.1}, "Did you mean 'regularize.dropout'"),
        ({"regularize.dropout": 1}, "less than 1"),
        ({"train.lr": float("nan")}, "finite"),
        ({"model.pieces": 3}, "only when model.activation is maxout"),
        ({"train.optimizer": "adam", "train.nesterov": True}, "only when train.optimizer is sgd"),
        ({"train.optimizer": "gd", "train.batch_size": 8}, "train.batch_size has an effect only"),
        ({"train.loss": "hinge", "regularize.label_smoothing": 0.1}, "only when train.loss"),
        ({"train.loss": "hinge", "calibrate": False}, "no probabilities"),
        ({"train.schedule": "step", "train.step_every": 9, "train.epochs": 9}, "would not drop"),
        ({"model.layers": [], "regularize.dropout": 0.1}, "without hidden layers"),
        ({"model.layers": [], "train.optimizer": "muon"}, "linear model has none"),
        ({"model.layers": [], "model.init": "he", "model.output_init": "zero"}, "only output"),
        ({"model.layers": [8, 4], "model.residual": True}, "equal width"),
        ({"model.norm": "batch", "train.batch_size": 1}, "no variance"),
        ({"regularize.mixup": 0.2, "train.batch_size": 1}, "pair the rows"),
        ({"regularize.l1_ratio": 0.9}, "only with regularize.elastic_net"),
        ({"threshold": 0.3}, "two classes"),
        ({"data.fold_column": "part", "validation.folds": 3}, "gives the folds"),
        (
            {"validation.scheme": "resample", "validation.folds": 3, "validation.repeats": 4},
            "both count the draws",
        ),
    ],
)
def test_a_key_that_cannot_be_obeyed_is_refused(values, reason):
    with pytest.raises(InputError, match=reason):
        resolved(values)


@pytest.mark.parametrize("values", [{"calibrate": True}, {"train.class_weight": "balanced"}])
def test_keys_for_classes_are_refused_for_numbers(values):
    with pytest.raises(InputError, match="needs classes"):
        resolved(values, "regression")


def test_textbook_is_the_plain_network():
    recipe = resolved({"preset": "textbook"})
    model, train = recipe.model, recipe.train
    assert (model.scaling, model.embedding, model.gate) == ("standard", "none", False)
    assert (model.activation, model.norm, model.residual) == ("relu", "none", False)
    assert (model.output_init, train.optimizer, train.schedule) == ("same", "sgd", "constant")
    assert not any([train.warmup, train.average, train.clip, train.patience, recipe.calibrate])
    assert not any(recipe.regularize.model_dump(exclude={"l1_ratio"}).values())
    assert recipe.validation.scheme == "holdout"


def test_a_file_keeps_names_as_spelt_and_survives_being_written(tmp_path):
    path = tmp_path / "recipe.yaml"
    path.write_text("data: {target: no, drop: [1e3, on]}\ntrain: {lr: 1e-3, class_weight: {no: 2}}")
    recipe = keys.build(read_values(path) | read_assignments(["model.layers=[4, 4]"]))
    assert (recipe.data.target, recipe.data.drop) == (("no",), ("1e3", "on"))
    assert (recipe.train.lr, recipe.train.class_weight) == (0.001, {"no": 2})
    path.write_text(to_yaml(keys.given(recipe)))
    assert keys.build(read_values(path)) == recipe


@pytest.mark.parametrize("text", ["train: {lr: 1, lr: 2}", "train: {lr: 1}\ntrain.lr: 2"])
def test_a_key_that_is_given_twice_is_refused(text, tmp_path):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(InputError, match="twice"):
        read_values(tmp_path / "recipe.yaml")


def test_every_shorthand_stands_for_a_key():
    assert set(SHORTHANDS.values()) <= keys.KEYS.keys()
    with pytest.raises(InputError, match="'group'"):
        as_keys({"groups": "subject"})
