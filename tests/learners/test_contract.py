"""Every learner in the registry, through fit, save, load and ONNX."""

import warnings
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from made_signals import long_table
from made_tables import days, table
from onnx_runs import assert_onnx_agrees, run_onnx, with_odd_cells

import fitwright
from fitwright.learners.learner import LEARNERS, learner_named
from fitwright.learners.network.executors import Threads
from fitwright.learners.network.runner import Runner
from fitwright.modalities.opening import Opened, open_source
from fitwright.model.export import export_onnx
from fitwright.recipe.keys import build
from fitwright.selection.final import predictor_of
from fitwright.workflow.setup import Custom, set_up

QUICK = {"validation.folds": 2, "train.epochs": 12, "model.layers": [8], "model.embedding": "none"}
OF_TABLES = [name for name in LEARNERS if name != "random_kernels"]


def mixed(task, rows=260, seed=0):
    """Numbers with blanks, a whole number with many ties, and categories on both sides of them."""
    frame, rng = table(rows, task, seed, columns=3), np.random.default_rng(seed)
    shop = pl.Series("shop", rng.choice([f"shop {k}" for k in range(9)], rows))
    blanks = pl.when(pl.Series(rng.random(rows) > 0.1)).then(pl.col("x1"))
    frame = frame.with_columns(days(40).sample(rows, with_replacement=True, seed=seed))
    return frame.insert_column(0, shop).with_columns(blanks, pl.col("x2").round())


TABLES = {
    "two classes": (mixed("binary"), "y"),
    "three classes": (mixed("multiclass"), "y"),
    "two numbers": (mixed("regression").with_columns(z=pl.col("y").exp() * 1e3), ["y", "z"]),
    "two labels": (
        mixed("regression").with_columns(y=pl.col("y") > 0, z=pl.col("y") > 1),
        ["y", "z"],
    ),
    "only categories": (mixed("binary").select("shop", "colour", "y"), "y"),
}


def fit(name, opened, target=None, keys=None):
    recipe = build(QUICK | (keys or {}) | ({"data.target": target} if target else {}))
    problem, _ = set_up(opened, recipe, Custom(), seal=False)
    recipe = problem.resolve(recipe)
    found = learner_named(name).fit(Runner(problem, Threads(1)), recipe)
    return problem, found, predictor_of(problem.dataset, recipe, {found.member: 1.0}, None)


def reloaded(predictor, folder):
    predictor.save(folder / "model.safetensors")
    return fitwright.load(folder)


def predictions(predictor, data):
    with warnings.catch_warnings(action="ignore"):  # Of the unfamiliar cells.
        return predictor.predictions(predictor.inputs(data))


# The smooth network is the network's own code at full size, so the blend below covers it.
@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("name", [name for name in OF_TABLES if name != "smooth_network"])
def test_a_learner_fits_is_stored_and_exports(name, kind, tmp_path):
    frame, target = TABLES[kind]
    problem, found, predictor = fit(name, Opened(frame), target)
    metric, rows = problem.metric, problem.held_out
    assert found.member.learner == name
    if name != "constant":
        assert found.score == problem.score(metric, rows, found.predictions, found.threshold)
    if name != "constant" and kind != "only categories":
        constant = fit("constant", Opened(frame), target)[1]
        assert metric.error(found.score) < metric.error(constant.score)

    new, loaded = with_odd_cells(predictor, frame.drop(target)), reloaded(predictor, tmp_path)
    expected = predictions(predictor, new)
    np.testing.assert_allclose(predictions(loaded, new), expected, rtol=1e-9)

    export_onnx(loaded, tmp_path / "model.onnx")
    outputs = run_onnx(tmp_path / "model.onnx", new)
    exported = outputs.get("probabilities", outputs["prediction"])
    np.testing.assert_allclose(exported, expected, atol=1e-4 * max(expected.std(), 1))


def test_members_of_all_learners_make_one_model(tmp_path):
    frame = mixed("regression")
    alone = [fit(name, Opened(frame), "y")[2] for name in OF_TABLES]
    shares = np.arange(1, len(alone) + 1) / sum(range(len(alone) + 1))
    members = {
        next(iter(it.members)): float(share) for it, share in zip(alone, shares, strict=True)
    }
    blend = reloaded(replace(alone[0], members=members), tmp_path)
    each = np.array([it.predict(frame) for it in alone])
    np.testing.assert_allclose(blend.predict(frame), shares @ each, atol=1e-9)
    assert_onnx_agrees(blend, frame.drop("y"), tmp_path)


def long_tables():
    """Sequences of unequal lengths, with blanks and a category."""
    steps = long_table(80).rename({"label": "y"})
    steps = steps.with_columns(pl.when(pl.col("noise") < 1).then(pl.col("level")))
    mean, spread = pl.col("level").mean().over("unit"), pl.col("noise").std().over("unit")
    three = (mean > -1.5).cast(int) + (mean > 1).cast(int)
    mostly_on = (pl.col("mode") == "on").mean().over("unit") > 0.5
    return {
        "two classes": (steps, "y"),
        "three classes": (steps.with_columns(y=three), "y"),
        "two numbers": (steps.with_columns(y=mean, z=1e6 + 1e3 * spread), ["y", "z"]),
        "two labels": (steps.with_columns(y=mean > 0, z=spread > 1), ["y", "z"]),
        "only categories": (steps.select("unit", "mode", y=mostly_on), "y"),
    }


@pytest.mark.parametrize("kind", TABLES)
def test_random_kernels_fit_are_stored_and_export(kind, tmp_path):
    frame, target = long_tables()[kind]
    frame, keys = frame.drop("tick", strict=False), {"data.sequence": "unit"}
    opened = open_source(frame, build(keys | {"data.target": target}).data)
    problem, found, predictor = fit("random_kernels", opened, target, keys)
    metric, rows = problem.metric, problem.held_out
    assert found.score == problem.score(metric, rows, found.predictions, found.threshold)
    constant = fit("constant", opened, target, keys)[1]
    assert metric.error(found.score) < 0.8 * metric.error(constant.score)

    loaded, expected = reloaded(predictor, tmp_path), predictions(predictor, frame)
    np.testing.assert_array_equal(predictions(loaded, frame), expected)
    assert export_onnx(loaded, tmp_path / "model.onnx") < 1e-4


@pytest.mark.parametrize("name", ["linear", "boosted_trees"])
def test_a_learner_of_tables_takes_a_summary_of_sequences(name, tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    arrays = {"X": rng.normal(y[:, None, None], 1, (120, 20, 2)), "y": y}
    _, found, predictor = fit(name, open_source(arrays, build({}).data))
    assert found.score > 0.95
    loaded = reloaded(predictor, tmp_path)
    np.testing.assert_allclose(*(predictions(it, arrays["X"]) for it in (loaded, predictor)))
    with pytest.raises(fitwright.InputError, match="learner of tables"):
        export_onnx(loaded, tmp_path / "model.onnx")


def test_a_file_can_name_no_learner_outside_the_registry():
    with pytest.raises(fitwright.InputError, match="no learner 'os'"):
        learner_named("os")
