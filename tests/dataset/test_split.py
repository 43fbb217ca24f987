import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_tables import dataset, days, subjects
from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit

from fitwright.dataset.roles import Roles
from fitwright.dataset.split import make_folds
from fitwright.errors import InputError
from fitwright.recipe.validation import ValidationOptions

pytestmark = pytest.mark.filterwarnings("error")
SORTED = np.repeat(np.arange(5), 20)


def folds_of(y=SORTED, groups=None, times=None, given_folds=None, seed=0, **options):
    rows = Roles(y, None, groups, times, given_folds, np.arange(len(y)))
    return make_folds(rows, ValidationOptions(**options), seed)


def validated(folds):
    return [fold.valid.tolist() for fold in folds]


def test_a_file_sorted_by_class_gets_seeded_stratified_folds():
    folds = folds_of()
    assert [np.bincount(SORTED[fold.valid]).tolist() for fold in folds] == [[4] * 5] * 5
    assert validated(folds) == validated(folds_of()) != validated(folds_of(seed=1))


@pytest.mark.parametrize(
    ("scheme", "splitter"), [("kfold", KFold), ("stratified", StratifiedKFold)]
)
def test_named_schemes_give_the_folds_of_scikit_learn(scheme, splitter):
    expected = splitter(5, shuffle=True, random_state=3).split(SORTED, SORTED)
    assert validated(folds_of(scheme=scheme, seed=3)) == [valid.tolist() for _, valid in expected]


def test_time_folds_are_those_of_scikit_learn_where_times_are_distinct():
    folds = folds_of(np.zeros((120, 1)), times=np.arange(120.0))
    expected = [(a.tolist(), b.tolist()) for a, b in TimeSeriesSplit(5).split(np.arange(120))]
    assert [(fold.train.tolist(), fold.valid.tolist()) for fold in folds] == expected


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({"scheme": "holdout", "share": 0.3}, [30]),
        ({"scheme": "resample", "repeats": 7, "share": 0.1}, [10] * 7),
        ({"scheme": "resample", "folds": 3}, [20] * 3),
        ({"folds": 4, "repeats": 2}, [25] * 8),
        ({"scheme": "leave_one_out"}, [1] * 100),
        ({"given_folds": np.repeat([4, 0, 9], [50, 30, 20])}, [30, 50, 20]),
        ({"scheme": "leave_one_out", "groups": np.arange(100) % 4}, [25] * 4),
        ({"groups": np.arange(100) % 2}, [50] * 2),
    ],
)
def test_each_scheme_holds_out_what_it_says(options, sizes):
    folds = folds_of(**options)
    assert [len(fold.valid) for fold in folds] == sizes
    assert len(set(map(tuple, validated(folds)))) == len(folds)
    assert all(sorted([*fold.train, *fold.valid]) == list(range(100)) for fold in folds)


@pytest.mark.parametrize("scheme", ["auto", "stratified"])
def test_rare_classes_are_spread_without_a_warning(scheme):
    y = np.repeat([0, 1, 2, 3], [10, 10, 1, 2])
    folds = folds_of(y, scheme=scheme)
    assert sorted(np.concatenate([fold.valid for fold in folds])) == list(range(23))
    assert all({0, 1} <= set(y[fold.valid]) and 3 in y[fold.train] for fold in folds)


def test_ten_rows_get_fewer_folds():
    assert [len(fold.valid) for fold in folds_of(np.arange(10) % 2)] == [3, 4, 3]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(*map(st.integers, (0, 0, 0), (2, 9, 12))), min_size=6, max_size=60),
    st.sampled_from(["auto", "kfold", "stratified", "holdout", "resample", "leave_one_out"]),
    st.booleans(),
    st.booleans(),
)
def test_groups_and_time_hold_under_every_scheme_or_it_is_refused(rows, scheme, grouped, timed):
    y, groups, times = np.array(rows).T
    try:
        folds = folds_of(y, groups if grouped else None, times if timed else None, scheme=scheme)
    except InputError:
        assert timed or (grouped and len(set(groups)) == 1)
        return
    for fold in folds:
        assert len(fold.train) and len(fold.valid) and not set(fold.train) & set(fold.valid)
        assert not grouped or not set(groups[fold.train]) & set(groups[fold.valid])
        assert not timed or times[fold.train].max() < times[fold.valid].min()


def test_inner_folds_keep_both_rules():
    frame = subjects().sample(fraction=1, shuffle=True, seed=0).with_columns(days(240))
    data = dataset(frame, group="subject", time_column="day")
    inner = data.take(make_folds(data, ValidationOptions(), 0)[-1].train)
    for fold in make_folds(inner, ValidationOptions(folds=3), 0):
        before, after = frame[inner.rows[fold.train]], frame[inner.rows[fold.valid]]
        assert before["day"].max() < after["day"].min()
        assert not set(before["subject"]) & set(after["subject"])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"times": np.arange(100.0), "scheme": "kfold"}, "would train on rows later"),
        ({"times": np.arange(100.0), "repeats": 2}, "drop validation.repeats"),
        ({"times": np.zeros(100)}, "Too few points in time"),
        ({"scheme": "time"}, "needs --time-column"),
        ({"scheme": "group"}, "needs --group"),
        ({"scheme": "column"}, "needs data.fold_column"),
        ({"y": np.zeros((50, 1)), "scheme": "stratified"}, "needs classes"),
        ({"groups": np.zeros(100, int)}, "Too few groups"),
        ({"given_folds": SORTED, "scheme": "holdout"}, "cannot be holdout"),
        ({"given_folds": SORTED, "groups": np.arange(100) % 7}, "in different folds"),
        ({"y": np.zeros((1001, 1)), "scheme": "leave_one_out"}, "would make 1,001"),
    ],
)
def test_what_cannot_hold_is_refused_with_the_reason(options, reason):
    with pytest.raises(InputError, match=reason):
        folds_of(**options)


def test_no_window_that_is_trained_on_reaches_into_its_validation_period():
    times = np.random.default_rng(0).permutation(120).astype(float)
    rows = Roles(np.zeros((120, 1)), None, None, times, None, np.arange(120), ends=times + 39)
    folds = make_folds(rows, ValidationOptions(), 0)
    assert len(folds) == 5
    assert all(times[it.train].max() + 40 == times[it.valid].min() for it in folds)


TIMES, OWN = np.arange(100.0), np.arange(100) % 4


@pytest.mark.parametrize(
    ("refused", "advice", "change"),
    [
        ({"times": TIMES, "given_folds": OWN}, "Remove it, or --time-column", {"times": None}),
        ({"times": TIMES, "given_folds": OWN}, "Remove it", {"given_folds": None}),
        ({"times": TIMES, "scheme": "kfold"}, "scheme auto", {"scheme": "auto"}),
        ({"times": TIMES, "repeats": 2}, "drop validation.repeats", {"repeats": 1}),
        ({"given_folds": 0 * OWN}, "Give data.fold_column", {"given_folds": OWN}),
        ({"groups": 0 * OWN}, "Give --group a column with more", {"groups": OWN}),
        ({"times": 0 * TIMES}, "Give --time-column a column with more", {"times": TIMES}),
        ({"scheme": "group"}, "needs --group", {"groups": OWN}),
    ],
)
def test_the_advice_of_a_refusal_ends_it(refused, advice, change):
    with pytest.raises(InputError, match=advice):
        folds_of(**refused)
    assert folds_of(**refused | change)
