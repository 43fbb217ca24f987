import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_signals import FORECAST, forecaster, series

from fitwright import InputError
from fitwright.modalities.forecast.baselines import FORECASTERS
from fitwright.modalities.forecast.continuation import continuation
from fitwright.modalities.forecast.windows import labelled_windows
from fitwright.modalities.opening import Opened
from fitwright.recipe.keys import build
from fitwright.recipe.shorthands import as_keys
from fitwright.workflow.setup import Custom, set_up

ROW = pl.int_range(pl.len())
LAST_DAY = series()["day"].max()


def prepared(frame, seal=True, test=None, **options):
    return set_up(Opened(frame, test), build(as_keys(FORECAST | options)), Custom(), seal=seal)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    keys = {"train.epochs": 150, "train.patience": None}
    return forecaster(series(), tmp_path_factory.mktemp("shops"), keys, known_ahead="promotion")


def asked(table):
    """The last four days have no sales yet."""
    return table.with_columns(pl.when(pl.col("day") <= LAST_DAY - dt.timedelta(4)).then("sales"))


def test_a_forecast_continues_each_series_and_uses_what_is_known_ahead(model):
    table = series(seed=3)
    found = model.forecast(asked(table))
    assert found.columns == ["shop", "day", "steps_ahead", "prediction"]
    both = found.join(table, ["shop", "day"])
    assert both["day"].max() == LAST_DAY and both.height == 8 and both["promotion"].sum()
    assert (both["prediction"] - both["sales"]).abs().max() < 3


def test_changing_the_future_changes_no_forecast(model):
    table = asked(series(seed=3))
    future = pl.col("sales").is_null()
    changed = table.with_columns(
        heat=pl.when(future).then(1e6).otherwise("heat"),
        sky=pl.when(~future).then("sky").otherwise(pl.lit("sun")),
    )
    np.testing.assert_array_equal(model.predict(changed), model.predict(table))
    promoted = table.with_columns(
        promotion=pl.when(future).then(1 - pl.col("promotion")).otherwise("promotion")
    )
    assert np.abs(model.predict(promoted) - model.predict(table)).min() > 3


def test_no_scored_forecast_sees_a_step_after_its_window(model):
    table, cut = series(seed=3), dt.date(2021, 4, 1)
    later = pl.col("day") > cut
    changed = table.with_columns(
        pl.when(later).then(-pl.col(it)).otherwise(it).alias(it) for it in ("sales", "heat")
    )
    rows = [
        labelled_windows(it, model.schema, model.target, model.recipe.data)
        for it in (table, changed)
    ]
    before, after = (model.predictions(it.inputs) for it in rows)
    early = rows[0].times <= (cut - dt.date(1970, 1, 1)).total_seconds()
    np.testing.assert_array_equal(before[early], after[early])
    assert (before[~early] != after[~early]).all()


def test_unsorted_rows_and_absent_rows_are_the_same_as_sorted_and_blank(model):
    table = asked(series(seed=3))
    gap = pl.col("day").is_between(LAST_DAY - dt.timedelta(9), LAST_DAY - dt.timedelta(7))
    blank = table.with_columns(pl.when(~gap).then(pl.col("sales", "heat", "promotion")))
    blank = blank.with_columns(pl.when(~gap).then("sky").otherwise(pl.lit("unheard of")))
    shuffled = table.filter(~gap).sample(fraction=1, shuffle=True, seed=0)
    np.testing.assert_array_equal(model.predict(shuffled), model.predict(blank))


def test_what_is_known_ahead_must_be_given(model):
    with pytest.raises(InputError, match="'promotion' for the next 4 days"):
        model.predict(series())


@settings(max_examples=15)
@given(horizon=st.integers(1, 12), window=st.integers(1, 20), seed=st.integers(0, 9))
def test_no_training_target_falls_in_a_later_split(horizon, window, seed):
    table = series(seed=seed).sample(fraction=0.85, shuffle=True, seed=seed)
    problem, both = prepared(table, group="shop", horizon=horizon, window=window)
    train, test = problem.dataset, both.test.open()
    assert train.target_time.max() <= test.times.min()
    assert all(
        train.target_time[it.train].max() <= train.times[it.valid].min() for it in problem.folds
    )
    for rows in (train, test):  # Each row's target is the one of its series at its time.
        source = table[rows.rows]
        np.testing.assert_array_equal(rows.y[:, 0], source["sales"])
        np.testing.assert_array_equal(rows.target_time, source["day"].dt.epoch("s"))
        np.testing.assert_array_equal(
            rows.target_time - rows.times, (rows.inputs.place + 1) * 86_400
        )


def test_training_holds_no_cell_of_the_test_period():
    table = series()
    start = prepared(table, group="shop")[1].test.open().times.min()
    later = pl.col("day").dt.epoch("s") > start
    changed = table.with_columns(
        pl.when(later).then(1e9).otherwise(it).alias(it) for it in ("sales", "heat")
    )
    one, other = (prepared(it, group="shop")[0].dataset for it in (table, changed))
    assert one.schema == other.schema
    np.testing.assert_array_equal(one.inputs.steps.numbers, other.inputs.steps.numbers)


def test_the_naive_baselines_are_shifted_copies_of_the_series():
    table = series(shops=1)
    problem, both = prepared(table, horizon=10)
    test = both.test.open()
    sales, ahead = table["sales"].to_numpy(), test.inputs.place + 1
    for name, back in {"last_value": ahead, "seasonal": np.ceil(ahead / 7).astype(int) * 7}.items():
        model = FORECASTERS[name](problem.dataset, None)
        np.testing.assert_allclose(model.predict(test.inputs)[:, 0], sales[test.rows - back])


def dates(start, step, count=60):
    return pl.datetime_range(start, dt.datetime(2200, 1, 1), step, eager=True).head(count)


JANUARY = dt.datetime(2001, 1, 1)
WEEKDAYS = dates(JANUARY, "1d", 90).filter(dates(JANUARY, "1d", 90).dt.weekday() < 6)


@pytest.mark.parametrize(
    ("times", "said"),
    [
        (dates(dt.datetime(2199, 12, 1), "15m"), "4 steps = 1 hour|4 steps = 60 minutes"),
        (dates(JANUARY, "1w"), "4 weeks"),
        (dates(JANUARY, "4w"), "16 weeks"),
        (dates(JANUARY, "1mo"), "4 months"),
        (dates(JANUARY, "1mo").dt.month_end(), "4 months"),
        (dates(JANUARY, "3mo"), "12 months"),
        (dates(JANUARY, "1y"), "4 years"),
        (WEEKDAYS.head(62), "4 weekdays"),
        (pl.Series(range(1900, 2020, 2)), "8 units"),
        (pl.Series(np.arange(60) / 10), "0.4 units"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_the_step_is_said_and_the_times_go_on(times, said):
    table = pl.DataFrame({"day": times, "sales": np.sin(np.arange(len(times)))})
    problem, both = prepared(table.head(-4), seal=False)
    assert pl.Series([both.split]).str.contains(said).item()
    data = problem.dataset
    names, _ = continuation(table.head(-4), data.schema, data.target, build(as_keys(FORECAST)).data)
    assert names["day"].cast(times.dtype).to_list() == times.tail(4).to_list()


def test_a_long_gap_is_not_filled_and_a_repeated_hour_is_borne():
    hours = pl.concat([dates(dt.datetime(2199, month, 1), "1h", 100) for month in (1, 12)])
    table = pl.DataFrame({"day": hours.append(hours[5:6]), "sales": np.sin(np.arange(201))})
    problem, both = prepared(table, seal=False)
    assert len(problem.dataset.inputs.steps) < 400
    assert {finding.code for finding in both.findings} == {"gaps", "repeated-time"}


def test_a_test_file_goes_on_from_the_training_rows():
    table = series(shops=1)
    test = prepared(table.head(130), test=table.tail(30))[1].test.open()
    assert set(test.y[:, 0]) == set(table["sales"].tail(30))
    with pytest.raises(InputError, match="must begin after"):
        prepared(table.head(130), test=table.tail(40))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (series(), {}, "--group"),
        (series(shops=1), {"time_column": None}, "Try --time-column day"),
        (
            series().with_columns(shop=pl.col("shop").str.replace("s", "1") + ":00"),
            {},
            "day --time-column shop",
        ),
        (series(shops=1), {"horizon": 100}, "too few"),
        (series(shops=1), {"target": "sky"}, "needs numbers"),
        (series(shops=1), {"time_column": "heat"}, "evenly spaced"),
        (
            series(shops=1).with_columns(day=200001 + ROW // 12 * 100 + ROW % 12),
            {},
            "written as numbers",
        ),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_what_is_no_series_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        prepared(table, **options)


def test_what_is_fixed_for_a_series_is_never_read_from_a_later_row():
    table = series().with_columns(size=pl.col("shop").str.slice(1).cast(int) + 5)
    late = pl.col("day") > LAST_DAY - dt.timedelta(3)
    changed = table.with_columns(size=pl.when(late).then(99).otherwise("size"))
    test = prepared(changed, group="shop")[1].test.open()
    sequences, column = test.inputs, [it.name for it in test.schema.used].index("size")
    read = sequences.steps.numbers[
        (sequences.starts + sequences.lengths)[sequences.example], column
    ]
    first_changed = (LAST_DAY - dt.timedelta(2) - dt.date(1970, 1, 1)).total_seconds()
    np.testing.assert_array_equal(read == 99, test.times >= first_changed)


@pytest.mark.parametrize(
    ("step", "following"), [("1d", "2199-05-30"), ("1h", "2199-04-03T10:00:00.000000+0000")]
)
def test_zoned_days_stay_local_and_zoned_hours_are_marked(step, following):
    times = dates(dt.datetime(2199, 3, 31) + dt.timedelta(step == "1h"), step)
    table = pl.DataFrame(
        {"day": times.dt.strftime("%Y-%m-%dT%H:%M+02:00"), "sales": np.sin(np.arange(60))}
    )
    data = prepared(table, seal=False)[0].dataset
    names, _ = continuation(table, data.schema, data.target, build(as_keys(FORECAST)).data)
    assert names.write_csv().splitlines()[1] == f"{following},1"


def test_a_series_with_hardly_any_past_is_named(model):
    table = asked(series(seed=3))
    table = table.filter((pl.col("shop") == "s0") | (pl.col("day") > LAST_DAY - dt.timedelta(6)))
    with pytest.warns(UserWarning, match="mostly blank in the series 's1'"):
        assert np.isfinite(model.predict(table)).all()


def test_a_test_file_may_be_spelt_another_way_but_needs_every_column():
    table = series(shops=1).cast(pl.String)
    commas = table.tail(30).with_columns(
        pl.col("sales", "heat").str.replace(".", ",", literal=True)
    )
    plain, other = (
        prepared(table.head(130), test=it)[1].test.open() for it in (table.tail(30), commas)
    )
    np.testing.assert_array_equal(plain.inputs.steps.numbers, other.inputs.steps.numbers)
    with pytest.raises(InputError, match="no column 'heat'"):
        prepared(table.head(130), test=commas.drop("heat"))
