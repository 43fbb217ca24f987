import numpy as np
import polars as pl
import pytest
from made_signals import QUICK, classifier, images, long_table, sequences, step_labels

import fitwright
from fitwright import InputError
from fitwright.modalities.opening import open_source
from fitwright.recipe.keys import build
from fitwright.workflow.setup import Custom, set_up

LONG = {"data.sequence": "unit", "data.time_column": "tick"}


def prepared(data, keys=None):
    recipe = build(keys or {})
    return set_up(open_source(data, recipe.data), recipe, Custom(), seal=True)


@pytest.mark.parametrize(
    "keys",
    [
        {"model.kind": "conv", "model.strides": [2, 2]},
        {"model.kind": "lstm", "model.pooling": "last"},
        {"model.kind": "transformer"},
    ],
    ids=lambda keys: keys["model.kind"],
)
def test_padding_changes_no_answer(keys):
    model, rng = classifier(sequences(), keys), np.random.default_rng(1)
    short, long = rng.normal(size=(3, 2)), rng.normal(size=(50, 2))
    alone = model.predict_proba([short])
    np.testing.assert_allclose(model.predict_proba([long, short])[1:], alone, atol=1e-6)
    exact = rng.normal(size=(16, 2))  # It fills its block, so it is run without a mask.
    masked = model.predict_proba([exact, short])[:1]
    np.testing.assert_allclose(masked, model.predict_proba([exact]), atol=1e-6)


def test_padding_stays_out_of_scaling_and_training():
    X, y = sequences()
    lengths, answers = np.array(list(map(len, X))), []
    for filler, given in ((np.nan, {}), (1e9, {"lengths": lengths})):
        padded = np.full((len(X), 20, 2), filler)
        padded[np.arange(20) < lengths[:, None]] = np.concatenate(X)
        problem, _ = prepared({"X": padded, "y": y} | given)
        answers.append(problem.encoder(problem.resolve(build({})), 0).centre)
        assert problem.dataset.schema.spec.size == (12,)
    np.testing.assert_array_equal(*answers)
    assert np.abs(answers[0]).max() < 1


def test_strong_augmentation_leaves_predictions_repeatable():
    strong = {"regularize.noise": 1, "regularize.scaling": 1, "regularize.shift": 0.5}
    model, X = classifier(sequences(), strong), sequences(seed=1)[0]
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(X))


def test_each_step_can_have_a_label():
    X, fresh = sequences(120)[0], sequences(seed=1)[0]
    model = classifier((X, step_labels(X)), {"train.epochs": 30, "train.lr": 0.02})
    assert [len(it) for it in model.predict(fresh)] == [len(it) for it in fresh]
    assert model.score(fresh, step_labels(fresh)) > 0.9
    equal = sequences(5, ragged=False)[0]
    assert model.predict_proba(equal).shape == (5, 12, 2)


def test_a_sequences_steps_and_its_copies_stay_on_one_side():
    X = sequences(30)[0] * 2
    problem, both = prepared({"X": X, "y": step_labels(X)})
    sequence = np.repeat(np.arange(60) % 30, list(map(len, X)))
    train, test = sequence[problem.dataset.rows], sequence[both.test.open().rows]
    assert not set(train) & set(test)
    assert all(not set(train[it.train]) & set(train[it.valid]) for it in problem.folds)


def test_a_long_table_in_any_order_is_the_same_sequences():
    table = long_table()
    model = classifier((table.drop("label"), table["label"]), LONG | {"train.epochs": 15})
    fresh = long_table(20, seed=1)
    labels = fresh.unique("unit", maintain_order=True)["label"]
    assert model.score(fresh, labels) == model.score(fresh, fresh["label"]) > 0.9
    backward = model.predict_proba(fresh.reverse())[::-1]  # Answers follow first appearances.
    np.testing.assert_allclose(backward, model.predict_proba(fresh), atol=1e-6)


def test_a_long_tables_step_labels_keep_its_rows():
    table = (
        long_table()
        .with_columns(label=pl.col("noise") > 0)
        .sample(fraction=1, shuffle=True, seed=0)
    )
    keys = LONG | {"train.epochs": 25, "train.lr": 0.02}
    model = classifier((table.drop("label"), table["label"]), keys)
    assert (model.predict(table) == table["label"].to_numpy()).mean() > 0.9


def test_a_column_that_gives_a_sequences_label_away_is_named():
    table = long_table(120).with_columns(code=(pl.col("label") == "up") * 5)
    recipe = QUICK | LONG | {"model.layers": [8, 8]}
    findings = fitwright.check(table, "label", recipe=recipe, progress=False)["findings"]
    assert ["code"] in [it["columns"] for it in findings if it["code"] == "target-leak"]


def test_test_examples_reach_no_statistic():
    X, y = images()
    _, before = prepared({"X": X, "y": y})
    X[before.test.open().rows] //= 7
    _, after = prepared({"X": X, "y": y})
    np.testing.assert_array_equal(*(it.train.inputs.pixels for it in (before, after)))


def test_weights_groups_and_several_targets_reach_sequences():
    X, _ = sequences()
    y, groups = np.array([[it[:, 0].mean(), len(it)] for it in X]), np.arange(60) // 5
    model = fitwright.NetRegressor(QUICK).fit(X, y, np.arange(60) % 3, groups)
    assert model.predict(X[:3]).shape == (3, 2)
    assert [finding.code for finding in model.findings_] == ["zero-weight"]


@pytest.mark.parametrize(
    ("X", "keys", "message"),
    [
        (sequences()[0], {"model.kind": "mlp"}, "differ in length"),
        (sequences()[0], {"regularize.flip": True}, "only when data.kind is images"),
        (sequences()[0], {"model.kind": "transformer", "model.heads": 3}, "multiple of"),
        (sequences()[0][:59], {}, "inconsistent|59 examples"),
        ([np.zeros((4, 2))] * 59 + [np.zeros((4, 3))], {}, "same channels"),
        ([np.zeros((4, 2))] * 59 + [np.zeros((0, 2))], {}, "at least one step"),
        (np.zeros((60, 3, 9, 9)), {}, "channels first"),
        (np.full((60, 9, 9, 1), np.nan), {}, "NaN"),
        (images()[0], {"model.kind": "lstm"}, "Images take"),
        (np.eye(60), {"model.kind": "gru"}, "This is a table"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_what_cannot_be_trained_is_refused(X, keys, message):
    with pytest.raises(InputError, match=message):
        classifier((X, sequences()[1]), keys)


def test_inputs_unlike_the_models_are_refused():
    model, (X, y) = classifier(sequences()), images()
    with pytest.raises(InputError, match="2 channels a step"):
        model.predict(np.zeros((1, 5, 3)))
    model = classifier((X, y))
    with pytest.raises(InputError, match="shape"):
        model.predict(X[:, 1:])
    with pytest.raises(InputError, match="ran from 0 to 255"):
        model.predict(X / 255)
    np.testing.assert_array_equal(model.predict_proba(X * 1.0), model.predict_proba(X))


def test_one_hot_labels_are_classes_and_missing_codes_are_blank():
    X, _ = sequences(ragged=False)
    X[:, 3, 1] = -999
    problem, _ = prepared({"X": X, "y": np.eye(3)[np.arange(60) % 3]}, {"data.missing": [-999]})
    assert problem.dataset.target.classes == (0, 1, 2)
    assert np.nanmin(problem.dataset.inputs.cells().numbers) > -9


def test_a_list_of_frames_is_matched_by_name():
    X, y = sequences()
    frames = [pl.DataFrame(steps, ["a", "b"], orient="row") for steps in X]
    model = classifier((frames, y))
    swapped = [frame["b", "a"] for frame in frames]
    np.testing.assert_array_equal(model.predict_proba(swapped), model.predict_proba(X))


def test_a_long_tables_ids_are_kept_as_spelt_and_left_out():
    number = pl.col("unit").str.slice(1).cast(int)
    ids = pl.format(
        "{}.1{}", number // 2, pl.when(number % 2 > 0).then(pl.lit("0")).otherwise(pl.lit(""))
    )
    table = long_table().with_columns(file="unit", unit=ids)
    schema = prepared(table, LONG | {"data.target": "label"})[0].dataset.schema
    assert not schema.spec.per_step
    assert [column.name for column in schema.used] == ["level", "noise", "mode"]
