import itertools
import re

import numpy as np
import polars as pl
import pytest
from made_tables import days, prepared, subjects, table, with_code
from sklearn.datasets import load_breast_cancer

from fitwright.recipe.conflicts import refuse_idle_keys
from fitwright.recipe.keys import build

pytestmark = pytest.mark.filterwarnings("error")


def rng():
    return np.random.default_rng(0)


def windows(rows=400):
    walk = rng().normal(size=rows + 3).cumsum()
    return pl.DataFrame({f"lag{k}": walk[k : k + rows] for k in range(3)} | {"y": walk[3:]})


def test_repeated_records_stay_on_one_side_even_under_new_identifiers():
    frame = pl.concat([table(), table().head(90)]).with_row_index("id")
    result = prepared(frame, seal=True)
    assert not set(result.train.inputs.numbers[:, 0]) & set(result.test.open().inputs.numbers[:, 0])
    assert len(set(result.train.groups)) == len(set(result.train.inputs.numbers[:, 0]))
    (finding,) = with_code(result.findings, "duplicate-rows")
    assert (finding.severity, finding.message[:9]) == ("note", "90 of 390")


def test_ten_copies_of_ten_subjects_are_ten_groups():
    assert len(set(prepared(subjects(10, 10, noise=0).drop("subject")).train.groups)) == 10


def test_repeats_join_the_groups_that_they_link():
    frame = pl.concat([table(), table().head(1)]).with_columns(g=np.arange(301) // 10)
    groups = prepared(frame, group="g").train.groups
    assert (groups[300], len(set(groups))) == (groups[9], 30)


@pytest.mark.parametrize(
    "options", [{"validation": {"group_duplicates": False}}, {"fold_column": "fold"}]
)
def test_repeats_that_the_user_splits_are_a_warning(options):
    frame = pl.concat([table(), table()]).with_columns(fold=np.arange(600) // 200)
    result = prepared(frame, **options, **({} if "fold_column" in options else {"drop": "fold"}))
    assert result.train.groups is None
    assert [f.severity for f in with_code(result.findings, "duplicate-rows")] == ["warning"]


@pytest.mark.parametrize(
    "inputs",
    [
        np.tile(list(itertools.product([0, 1], repeat=5)), (10, 1)),
        rng().integers(100, size=(3000, 3)),
        rng().integers(10, size=(1000, 3)),
        np.hstack(
            [np.eye(k)[np.random.default_rng(k).integers(k, size=1000)] for k in (7, 13, 11)]
        ),
        rng().integers(200, size=(500, 1)),
    ],
    ids=["grid", "chance", "crowded", "one-hot", "one column"],
)
def test_repeats_that_few_values_explain_are_not_grouped(inputs):
    frame = pl.DataFrame(inputs).with_columns(y=inputs @ rng().normal(size=inputs.shape[1]))
    assert prepared(frame).train.groups is None


def test_many_observations_of_a_few_places_are_not_copies():
    frame = subjects(30, 20, noise=0).with_columns(y=rng().integers(2, size=600))
    assert prepared(frame).train.groups is None


@pytest.mark.parametrize(
    "times",
    [
        np.datetime64("2020-01-01T00", "ms") + np.arange(120) * np.timedelta64(1, "h"),
        (np.datetime64("2000-01") + np.arange(120).astype("m8[M]")).astype("datetime64[D]"),
        np.busday_offset("2020-01-01", np.arange(120)),
    ],
    ids=["hours", "months", "working days"],
)
def test_one_row_for_each_timestamp_is_split_forward_in_any_file_order(times):
    frame = table(120).with_columns(when=pl.Series(rng().permutation(times)))
    result = prepared(frame, seal=True)
    when = [frame["when"].gather(side.rows) for side in (result.train, result.test.open())]
    assert when[0].max() < when[1].min()
    assert with_code(result.findings, "time-order")[0].columns == ("when",)


def test_a_random_walk_cut_into_windows_is_split_forward():
    result = prepared(windows(), seal=True)
    assert result.test.open().rows.tolist() == list(range(320, 400))
    assert result.split.startswith("The latest 80 rows")


@pytest.mark.parametrize(
    "validation",
    [
        {"detect_time": False},
        {"detect_time": False, "scheme": "holdout", "share": 0.3},
        {"scheme": "kfold", "repeats": 1},
        {"scheme": "resample", "repeats": 3, "share": 0.3},
        {"repeats": 2},
    ],
)
def test_the_forward_split_can_be_overridden_with_a_warning_whose_advice_works(validation):
    result = prepared(windows(), validation)
    (finding,) = with_code(result.findings, "time-order")
    assert result.train.times is None and finding.severity == "warning"
    changes = dict(re.findall(r"--set validation\.(\w+)=(\w+)", finding.fix))
    advised = {key: it for key, it in (validation | changes).items() if it != "default"}
    recipe = build({f"validation.{key}": it for key, it in advised.items()})
    refuse_idle_keys(recipe, recipe)
    assert prepared(windows(), advised).train.times is not None


@pytest.mark.parametrize("shuffled", [False, True])
def test_lags_that_are_listed_newest_first_still_run_forward(shuffled):
    series = rng().normal(size=400).cumsum() if shuffled else rng().normal(size=400)
    now = 10 + (rng().permutation(300) if shuffled else np.arange(300))
    frame = pl.DataFrame({f"lag{k}": series[now - k] for k in range(1, 9)} | {"y": series[now]})
    result = prepared(frame, seal=True)
    assert now[result.train.rows].max() < now[result.test.open().rows].min()


def test_a_forward_split_that_was_asked_for_offers_no_idle_option():
    assert not with_code(prepared(windows(), {"scheme": "time"}).findings, "time-order")[0].fix


def test_copies_in_different_folds_are_not_blamed_on_an_option():
    frame = pl.concat([table(), table()]).with_columns(fold=np.arange(600) // 200)
    result = prepared(frame, {"group_duplicates": False}, fold_column="fold")
    assert "same fold" in with_code(result.findings, "duplicate-rows")[0].fix


@pytest.mark.parametrize("stride", [1, 6])
def test_shuffled_rows_that_are_windows_of_a_series_are_split_forward(stride):
    starts = rng().permutation(300)
    steps = rng().normal(size=2000)[stride * starts[:, None] + np.arange(12)]
    frame = pl.DataFrame(steps).with_columns(age=rng().normal(50, 9, 300), y=starts // 20 % 2)
    result = prepared(frame, seal=True)
    assert starts[result.train.rows].max() < starts[result.test.open().rows].min()
    assert [finding.severity for finding in with_code(result.findings, "time-order")] == ["note"]


@pytest.mark.parametrize(
    "values", [rng().normal(size=(400, 12)), rng().integers(30, size=(400, 12))]
)
def test_columns_that_are_merely_alike_are_no_windows(values):
    train = prepared(pl.DataFrame(values).with_columns(y=np.arange(400) % 2)).train
    assert train.times is None and train.groups is None


def test_the_time_scheme_without_a_column_takes_the_order_of_the_rows():
    assert prepared(table(), {"scheme": "time"}).train.times.tolist() == list(range(300))


def cancer():
    data = load_breast_cancer()
    return pl.DataFrame(data.data[:, 1:]).with_columns(y=data.data[:, 0])


def smooth_grid():
    a, b = (axis.ravel() for axis in np.meshgrid(np.linspace(0, 3, 30), np.linspace(0, 3, 30)))
    return pl.DataFrame({"a": a, "b": b, "y": np.sin(a) * np.cos(b)})


@pytest.mark.parametrize(
    "frame",
    [
        table().sort("y"),
        pl.concat([table().sort("y"), table(seed=1).sort("y")]),
        cancer().sort("y"),
        cancer().sort("column_1"),
        table().with_columns(days(60).gather(np.arange(300) // 5)),
        table().with_columns(days(3000).sample(300, seed=0).sort()),
        subjects(40, 10, noise=0.2).drop("subject"),
        subjects(40, 10).with_columns(y=pl.col("x0")).drop("subject", "x0"),
        smooth_grid(),
    ],
)
def test_tables_that_are_merely_sorted_are_split_at_random(frame):
    assert prepared(frame).train.times is None
