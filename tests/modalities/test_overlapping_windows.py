"""Windows that share steps stay on one side of every split. Other sequences are left alone."""

import re

import numpy as np
import polars as pl
import pytest
from made_signals import QUICK

import fitwright
from fitwright.dataset.split import make_folds
from fitwright.modalities.examples import labelled_examples
from fitwright.modalities.opening import open_source
from fitwright.recipe.keys import build
from fitwright.recipe.validation import ValidationOptions
from fitwright.workflow.setup import Custom, set_up

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def walk(rng, size):
    return rng.normal(size=(size, 2)).cumsum(0)


def cut(count=300, length=16, stride=1, recordings=1, signal=walk, ragged=False, shuffled=True):
    """Windows, and for each the numbers of its steps: no two recordings have a number in common."""
    rng, windows, steps = np.random.default_rng(3), [], []
    for recording in range(recordings):
        values = signal(rng, count * stride + length).reshape(count * stride + length, -1)
        for start in range(0, count * stride, stride):
            own = start + np.arange(rng.integers(length // 2, length + 1) if ragged else length)
            windows.append(values[own].astype(float))
            steps.append(own + recording * 1_000_000)
    order = rng.permutation(len(windows)) if shuffled else range(len(windows))
    return [windows[at] for at in order], [steps[at] for at in order]


def coin(steps):
    return np.array([own[0] // 7 % 2 for own in steps])


def recording_of(steps):
    return np.array([own[0] // 1_000_000 for own in steps])


def prepared(data, keys=None):
    recipe = build(keys or {})
    return set_up(open_source(data, recipe.data), recipe, Custom(), seal=True)


def assert_apart(problem, both, steps_of_row):
    def steps(rows):
        return set(np.concatenate([steps_of_row[row] for row in rows]).tolist())

    train = problem.dataset.rows
    assert not steps(train) & steps(both.test.open().rows)
    assert len(train) > 0.55 * len(steps_of_row) and len(problem.folds) > 1
    for fold in problem.folds:
        assert not steps(train[fold.train]) & steps(train[fold.valid])


def warnings_of(both):
    return [finding for finding in both.findings if finding.severity != "note"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shuffled": False},
        {"stride": 5},
        {"stride": 15},
        {"recordings": 3, "count": 100},
        {"recordings": 20, "count": 12, "stride": 4},
        {"recordings": 60, "count": 2, "stride": 8},
        {"ragged": True, "stride": 2},
        {"signal": lambda rng, size: rng.integers(4, size=size), "length": 40},
        {"signal": lambda rng, size: walk(rng, size)[:, 0].round(), "length": 30, "stride": 3},
        {"signal": lambda rng, size: np.repeat(rng.normal(size=size), 4)[:size], "length": 24},
        {"signal": lambda rng, size: rng.random(size) < 0.2, "shuffled": False},
    ],
    ids=lambda options: ",".join(options),
)
def test_no_step_is_on_both_sides_of_a_split(options):
    X, steps = cut(**options)
    problem, both = prepared({"X": X, "y": coin(steps)})
    assert_apart(problem, both, steps)
    assert not warnings_of(both)


def test_shuffled_windows_are_split_as_those_in_file_order_are():
    tested = []
    for shuffled in (True, False):
        X, steps = cut(shuffled=shuffled)
        rows = prepared({"X": X, "y": coin(steps)})[1].test.open().rows
        tested.append(sorted(steps[row][0] for row in rows))
    assert tested[0] == tested[1] == list(range(tested[0][0], 300))


@pytest.mark.parametrize(
    "change",
    [
        lambda it: ((it - it.mean(0)) / it.std(0)).astype(np.float32),
        lambda it: ((it - it.min()) / np.ptp(it)).round(5),
        lambda it: it - it[0],
        lambda it: np.column_stack([it, np.arange(len(it)), np.full(len(it), it.mean())]),
        lambda it: np.pad(it, ((0, 30 - len(it)), (0, 0))),
        lambda it: np.pad(it, ((30 - len(it), 0), (0, 0))),
    ],
    ids=["standardised", "0 to 1", "from its start", "own channels", "zeros after", "zeros before"],
)
def test_windows_that_were_each_changed_are_still_kept_apart(change):
    X, steps = cut(length=24, stride=2, ragged=True)
    assert_apart(*prepared({"X": list(map(change, X)), "y": coin(steps)}), steps)


def test_copies_of_windows_and_windows_without_a_label_keep_their_places():
    X, steps = (it + it[:50] for it in cut(stride=8))
    y = np.where(np.arange(350) % 9, coin(steps) + 0.5, np.nan)
    assert_apart(*prepared({"X": X, "y": y}, {"data.task": "regression"}), steps)


def test_a_few_windows_among_other_sequences_stay_together():
    X, steps = cut(count=12, length=30, stride=3)
    others, other_steps = cut(count=200, length=30, stride=30, signal=lambda *it: -walk(*it))
    steps += [own + 1_000_000 for own in other_steps]
    problem, both = prepared({"X": X + others, "y": np.arange(212) % 2})
    assert_apart(problem, both, steps)
    assert problem.dataset.times is None


def test_windows_with_a_label_for_each_step_stay_whole_and_apart():
    X, steps = cut()
    problem, both = prepared({"X": X, "y": [own // 7 % 2 for own in steps]})
    assert_apart(problem, both, [own for own in steps for _ in own])


def as_long_table(X, steps, **columns):
    values, lengths = np.concatenate(X), list(map(len, X))
    columns |= {"window": np.arange(len(X)), "label": coin(steps)}
    table = pl.DataFrame({name: np.repeat(it, lengths) for name, it in columns.items()})
    table = table.with_columns(
        tick=np.concatenate(list(map(np.arange, lengths))), a=values[:, 0], b=values[:, 1]
    )
    return table.with_columns(state=np.where(values[:, 0] > 0, "high", "low")).with_row_index("id")


LONG = {"data.sequence": "window", "data.time_column": "tick", "data.target": "label"}


def test_a_long_tables_windows_are_matched_by_their_inputs_alone(tmp_path):
    X, steps = cut()
    as_long_table(X, steps).write_csv(tmp_path / "windows.csv")
    assert_apart(*prepared(tmp_path / "windows.csv", LONG), steps)


@pytest.mark.parametrize("recordings", [1, 12])
def test_groups_that_windows_cross_hold_as_well(recordings):
    X, steps = cut(count=360 // recordings, recordings=recordings)
    block = np.array([own[0] // 15 for own in steps])
    problem, both = prepared(as_long_table(X, steps, block=block), LONG | {"data.group": "block"})
    assert_apart(problem, both, steps)
    assert not set(block[problem.dataset.rows]) & set(block[both.test.open().rows])


def test_recordings_with_one_label_each_stay_whole_or_get_a_warning():
    X, steps = cut(count=80, recordings=6)
    problem, both = prepared({"X": X, "y": recording_of(steps) % 2})
    assert not set(problem.dataset.groups) & set(both.test.open().groups)
    assert not warnings_of(both)
    problem, both = prepared({"X": X, "y": recording_of(steps)})
    assert_apart(problem, both, steps)
    assert set(both.test.open().y) == set(range(6))
    assert [finding.code for finding in warnings_of(both)] == ["group-leak"]


def test_inner_folds_keep_windows_apart_too():
    X, steps = cut(count=600)
    problem, _ = prepared({"X": X, "y": coin(steps)})
    inner = problem.dataset.take(problem.folds[0].train)
    for fold in make_folds(inner, ValidationOptions(), 0):
        past, later = ([steps[row] for row in inner.rows[it]] for it in (fold.train, fold.valid))
        assert np.max(past) < np.min(later)


def test_a_recording_too_short_to_split_gets_a_warning():
    X, steps = cut(count=40, length=30)
    (finding,) = warnings_of(prepared({"X": X, "y": coin(steps)})[1])
    assert "too short" in finding.message


@pytest.mark.parametrize(
    ("recordings", "keys"),
    [
        (1, {"validation.scheme": "kfold"}),
        (1, {"validation.repeats": 2, "validation.detect_time": False}),
        (12, {"validation.group_duplicates": False}),
    ],
)
def test_a_random_split_that_was_asked_for_gets_advice_that_works(recordings, keys):
    X, steps = cut(count=360 // recordings, recordings=recordings)
    (finding,) = warnings_of(prepared({"X": X, "y": coin(steps)}, keys)[1])
    advised = dict(re.findall(r"--set (\S+)=(\w+)", finding.fix))
    problem, both = prepared({"X": X, "y": coin(steps)}, keys | advised)
    assert_apart(problem, both, steps)
    assert not warnings_of(both)


def test_own_folds_that_part_a_recording_get_a_warning():
    X, steps = cut(count=30, recordings=12)
    keys = LONG | {"data.fold_column": "fold"}
    (finding,) = warnings_of(prepared(as_long_table(X, steps, fold=np.arange(360) % 3), keys)[1])
    assert "your own folds" in finding.message
    problem, both = prepared(as_long_table(X, steps, fold=recording_of(steps) % 3), keys)
    assert_apart(problem, both, steps)
    assert not warnings_of(both)


@pytest.mark.parametrize(("gap", "sharing"), [(0, ["15 of 100"]), (15, [])])
def test_a_test_set_that_shares_steps_with_training_gets_a_warning(gap, sharing):
    X, steps = cut(shuffled=False)
    y, start = coin(steps), 200 + gap
    data = {"X_train": X[:200], "y_train": y[:200], "X_test": X[start:], "y_test": y[start:]}
    assert [finding.message[:9] for finding in warnings_of(prepared(data)[1])] == sharing


@pytest.mark.parametrize("recordings", [1, 12])
def test_rows_that_are_only_scored_know_their_recordings(recordings):
    X, steps = cut(count=360 // recordings, recordings=recordings)
    train = prepared({"X": X, "y": coin(steps)})[0].dataset
    opened = open_source({"X": X, "y": coin(steps)}, build({}).data)
    rows = labelled_examples(
        opened.source, train.schema, train.target, opened.settled(build({}).data)
    )
    if recordings == 1:
        assert rows.times.tolist() == [own[0] for own in steps]
        assert rows.ends.tolist() == [own[-1] for own in steps]
    else:
        assert (
            len(set(zip(rows.groups, recording_of(steps), strict=True))) == rows.independent == 12
        )


def test_an_estimator_splits_shuffled_windows_forward():
    X, steps = cut(count=90, stride=4)
    model = fitwright.NetClassifier(QUICK | {"model.kind": "mlp", "model.layers": [8]}).fit(
        np.array(X), coin(steps)
    )
    assert "windows cut from one recording" in model.findings_[0].message


SEPARATE = {
    "walks": walk,
    "two values": lambda rng, size: rng.integers(2, size=size),
    "four values": lambda rng, size: rng.integers(4, size=size),
    "whole steps": lambda rng, size: rng.integers(500) + rng.choice([-1, 1], size).cumsum(),
    "mostly zero": lambda rng, size: (rng.random(size) < 0.1) * rng.integers(1, 9, size),
    "one peak": lambda rng, size: 5 + np.eye(size)[rng.integers(size)],
    "flat ends": lambda rng, size: np.pad(rng.normal(size=size), 8, constant_values=1),
    "zero padding": lambda rng, size: np.pad(rng.normal(size=size), (rng.integers(9), 9)),
    "states in a cycle": lambda rng, size: (rng.random(size) < 0.7).cumsum() % 4,
    "pure sines": lambda rng, size: np.sin(0.3 * np.arange(size) + rng.uniform(0, 7)),
    "a sawtooth": lambda rng, size: (np.arange(size) + rng.integers(5)) % 5,
    "lines": lambda rng, size: rng.normal() * np.arange(size),
}


@pytest.mark.parametrize("signal", SEPARATE)
@pytest.mark.parametrize("length", [6, 40])
def test_sequences_that_meet_by_chance_are_not_windows(signal, length):
    rng = np.random.default_rng(0)
    X = [SEPARATE[signal](rng, length).astype(float) for _ in range(400)]
    X = [it.reshape(len(it), -1) for it in X]
    problem, both = prepared({"X": X, "y": np.arange(400) % 2})
    assert problem.dataset.times is None
    assert not any("share steps" in finding.message for finding in both.findings)
