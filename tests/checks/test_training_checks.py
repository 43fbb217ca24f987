from collections.abc import Callable
from dataclasses import replace

import equinox as eqx
import jax
import numpy as np
import polars as pl
import pytest
from made_tables import table, with_code
from made_work import context_on, settings_in

from fitwright.learners.network import probe, programs
from fitwright.learners.network.cross_fit import cross_fit
from fitwright.learners.network.probe import Probe
from fitwright.recipe.text import overridden
from fitwright.workflow.steps.first_epochs import first_epochs
from fitwright.workflow.steps.overfit import overfit

pytestmark = pytest.mark.filterwarnings("error")
ROWS = table(400, "regression")
PLAIN = {"preset": "textbook", "model.layers": [32, 32], "model.output_init": "zero"}
LARGE = {"model.init": "normal", "model.init_scale": 4}
DEEP = {"model.layers": [16] * 8, "model.init": "normal"}


class Module(eqx.Module):
    mlp: eqx.nn.MLP
    last: Callable = eqx.field(static=True)

    def __call__(self, x):
        return self.last(jax.vmap(self.mlp)(x))


def with_module(last):
    def factory(inputs, outputs, key):
        return Module(eqx.nn.MLP(inputs, outputs, 32, 1, key=key), last)

    return context_on(ROWS, {"preset": "textbook"}, factory=factory)


def codes(step):
    return [finding.code for finding in step.findings]


def test_a_sound_network_passes_on_the_program_that_then_trains_it():
    context = context_on(ROWS, PLAIN | {"train.epochs": 2})
    first, second = first_epochs(context), overfit(context)
    assert (codes(first), codes(second)) == ([], [])
    seen = first.evidence
    assert seen["initial_loss"] == pytest.approx(seen["expected_loss"], rel=1e-5)
    assert seen["losses"][-1] < seen["initial_loss"] / 2
    assert [layer["name"] for layer in seen["layers"]] == ["layer 1", "layer 2", "output"]
    assert second.evidence["losses"][-1] <= second.evidence["goal"] < second.evidence["losses"][0]

    made = programs._program.cache_info().misses
    cross_fit(context.runner, {"": context.default})
    assert programs._program.cache_info().misses == made


@pytest.mark.parametrize(
    ("code", "keys"),
    [
        ("initial-loss", LARGE | {"model.output_init": "same"}),
        ("not-learning", {"train.lr": 1e-7}),
        ("diverged", {"train.lr": 50}),
        ("symmetric-init", {"model.init": "constant"}),
        ("vanishing-gradients", DEEP | {"model.init_scale": 0.01}),
        ("exploding-gradients", DEEP | {"model.init_scale": 2}),
        ("dead-units", {"train.optimizer": "adam", "train.lr": 1}),
        ("saturated-units", LARGE | {"model.activation": "tanh"}),
    ],
)
def test_a_planted_fault_is_named_and_its_fix_removes_it(code, keys):
    (finding,) = with_code(first_epochs(context_on(ROWS, PLAIN | keys)).findings, code)
    assert finding.severity != "note"
    mended = overridden(PLAIN | keys, settings_in(finding))
    assert code not in codes(first_epochs(context_on(ROWS, mended)))


def test_targets_of_pure_noise_are_no_fault_of_training():
    context = context_on(ROWS.with_columns(pl.col("y").shuffle(0)), PLAIN)
    assert codes(first_epochs(context)) + codes(overfit(context)) == []


def test_a_module_that_mixes_rows_is_named():
    assert "batch-mixing" in codes(
        first_epochs(with_module(lambda z: z - z.mean(0, keepdims=True)))
    )


def test_a_module_that_squashes_its_outputs_cannot_overfit_but_mixes_nothing():
    context = with_module(lambda z: jax.nn.sigmoid(z) / 10)
    assert "batch-mixing" not in codes(first_epochs(context))
    assert [(it.code, it.severity) for it in overfit(context).findings] == [
        ("cannot-overfit", "error")
    ]


def test_regularisers_are_off_while_overfitting():
    heavy = {"regularize.dropout": 0.9, "regularize.weight_decay": 20}
    heavy_run, plain_run = (overfit(context_on(ROWS, PLAIN | it)) for it in (heavy, {}))
    assert heavy_run.evidence["losses"] == plain_run.evidence["losses"]


def test_equal_rows_with_different_targets_are_not_asked_to_be_told_apart():
    inputs = ROWS.drop("y")[np.arange(400) % 5]
    step = overfit(context_on(inputs.with_columns(ROWS["y"]), PLAIN))
    assert (step.verdict, step.evidence["rows"]) == ("pass", 5)


def test_a_large_table_is_probed_on_a_sample_of_one_folds_training_rows(monkeypatch):
    monkeypatch.setattr(probe, "MOST_ROWS", 100)
    monkeypatch.setattr(probe, "SAMPLED_ROWS", 50)
    context = context_on(ROWS, PLAIN)
    sampled = Probe(context.problem, context.default)
    rows = sampled.trainer.problem.dataset.rows[sampled.rows]
    assert len(rows) == 50
    assert set(rows) <= set(context.problem.folds[0].train)


def test_a_linear_model_is_not_asked_to_memorise():
    context = context_on(ROWS, PLAIN)
    linear = context.problem.resolve(context.default, {"model.layers": []})
    assert overfit(replace(context, default=linear)).verdict == "skipped"


def test_outliers_outside_the_watched_rows_raise_no_alarm():
    context = context_on(ROWS, PLAIN)
    unwatched = int(Probe(context.problem, context.default).rows[-1])
    wild = ROWS.clone()
    wild[unwatched, "y"] = 1e4
    assert codes(first_epochs(context_on(wild, PLAIN))) == []
