"""Durations and compact dates, in each form in which programs save them."""

import datetime as dt
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from made_columns import found, later, numbers
from made_files import saved, typed

from fitwright.errors import InputError
from fitwright.io.frames import as_frame

LONG = np.random.default_rng(0).integers(60, 4 * 86_400, 60).tolist()
SHORT = [seconds % 86_400 for seconds in LONG]


def workbook(seconds, folder):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet, elapsed = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
        sheet.write(0, 0, "x")
        sheet.write_column(1, 0, [it / 86_400 for it in seconds], elapsed)
    return typed(saved(folder, buffer.getvalue())).frame


def frame(seconds):
    return pd.DataFrame({"x": pd.to_timedelta(seconds, unit="s")})


def pandas_csv(seconds, folder):
    return typed(saved(folder, frame(seconds).assign(n=1.5).to_csv(index=False))).frame[["x"]]


def written(write):
    return lambda seconds, _: pl.DataFrame({"x": [write(it) for it in seconds]})


FORMS = {
    "pandas frame": lambda seconds, _: as_frame(frame(seconds)),
    "pandas csv": pandas_csv,
    "polars frame": written(lambda it: dt.timedelta(seconds=it)),
    "python": written(lambda it: str(dt.timedelta(seconds=it))),
    "clock": written(lambda it: f"{it // 3600}:{it // 60 % 60:02}:{it % 60:02}"),
    "iso": written(lambda it: pd.Timedelta(seconds=it).isoformat()),
    "workbook": workbook,
}


@pytest.mark.parametrize("training", FORMS)
@pytest.mark.parametrize("trained", [LONG, SHORT], ids=["long", "under a day"])
def test_a_model_reads_durations_in_every_other_form(training, trained, tmp_path):
    table = typed(FORMS[training](trained, tmp_path))
    np.testing.assert_allclose(table.inputs.numbers[:, 0], trained)
    for form in FORMS.values():
        for seconds in (LONG, SHORT):
            inputs = table.schema.inputs(form(seconds, tmp_path))
            np.testing.assert_allclose(inputs.numbers[:, 0], seconds)
            assert not inputs.findings and not inputs.unfamiliar


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["-1 days +23:00:00", "-1 day, 23:59:59.5", "-1:30:00"], [-3600, -0.5, -5400]),
        (["-PT1H30M", "P-1DT23H0M0S", "PT0.5S", "P2W"], [-5400, -3600, 0.5, 1_209_600]),
        (["1h 30m", "45m", "-1d -2h", "2 hours, 5 mins"], [5400, 2700, -93_600, 7500]),
        (["3 days", "0 days", "-2 days", "1 day"], [259_200, 0, -172_800, 86_400]),
        (["1.02:00:00", "0", "37:30:00"], [93_600, 0, 135_000]),
        (["37:30", "8:15"], [135_000, 29_700]),
        (["59:30", "1:02:03"], [3570, 3723]),
        (["1:23.45", "31:05.2"], [83.45, 1865.2]),
        (["5 min", "12 min", "1 minute"], [5, 12, 1]),
    ],
)
def test_durations_are_seconds_and_one_unit_stays_as_it_is(cells, seconds):
    assert numbers(cells) == seconds


@pytest.mark.parametrize(
    "cells", [["16:9", "4:3"], ["P1", "P2", "PT"], ["1 day", "1 week"], ["2D", "3S", "4H"]]
)
def test_lookalikes_of_durations_are_categories(cells):
    assert typed({"x": cells}).kinds == {"x": "category"}


def test_a_slip_among_durations_is_refused_with_advice_that_works():
    cells = [f"{hour}:10:00" for hour in range(20, 60)] + ["DNF"]
    with pytest.raises(InputError, match=r"holds durations, but data row 41 has 'DNF'.*--missing"):
        numbers(cells)
    assert np.isnan(numbers(cells, missing="DNF")).tolist() == [False] * 40 + [True]
    assert typed({"x": cells}, kinds={"x": "category"}).kinds == {"x": "category"}


def test_plain_numbers_of_another_size_than_the_durations_are_doubted():
    trained = [f"{days} days" for days in range(1, 30)]
    assert [it.code for it in later(trained, ["3", "12"]).findings] == ["mixed-units"]
    assert later([1.5, 20.0], ["5 m"]).unfamiliar == {"x": 1}


MINUTES = [f"{it} min" for it in range(100, 200)]
UNDER_AN_HOUR = [f"0:{it:02}:12" for it in range(1, 60)]


@pytest.mark.parametrize(
    "trained",
    [UNDER_AN_HOUR, MINUTES, [dt.timedelta(seconds=it) for it in LONG], ["30:05:06", "1:00:00"]],
    ids=["clocks", "one unit", "typed", "long clocks"],
)
def test_a_short_clock_that_training_never_showed_is_refused_with_advice_that_works(trained):
    with pytest.raises(InputError, match=r"'09:12' could be hours and minutes.*0:09:12"):
        later(trained, ["09:12"])
    seconds = 552 / 60 if trained is MINUTES else 552
    assert later(trained, ["0:09:12"]).numbers[0, 0] == seconds
    assert later(trained, ["09:12", "1:02:03"]).numbers[0, 0] == seconds
    assert later(trained, ["9:12.00"]).numbers[0, 0] == seconds


@pytest.mark.parametrize(
    ("trained", "seconds"),
    [
        (["59:30", "1:02:03"], 552),
        (["1:23", "1:23.45"], 552),
        (["37:30", "8:15"], 33_120),
        (["0:45", "1:30"], 33_120),
        (["08:15:00", "17:30:10"], 33_120),
        ([dt.time(8, 15), dt.time(17, 30)], 33_120),
    ],
)
def test_a_short_clock_is_read_as_training_showed(trained, seconds):
    inputs = later(trained, ["09:12"])
    assert inputs.numbers[0, 0] == seconds and not inputs.findings


@pytest.mark.parametrize("new", ["0:03:20", dt.timedelta(seconds=200)])
def test_short_clocks_that_turn_out_to_be_minutes_are_a_warning(new):
    songs = [f"{minutes}:{seconds}" for minutes in (2, 3, 4) for seconds in (10, 30, 50)]
    assert [it.code for it in later(songs, [new]).findings] == ["mixed-units"]
    assert not later(songs, ["3:20:00"]).findings


@pytest.mark.parametrize(
    "new", ["2h 30m", "2.5 h", "2:30:00", "PT9000S", "150 mins", "150", dt.timedelta(hours=2.5)]
)
def test_any_duration_is_converted_to_the_one_unit_of_training(new):
    inputs = later(MINUTES, [new] * 12)
    assert inputs.numbers[0, 0] == 150 and not inputs.findings and not inputs.unfamiliar


def test_only_durations_are_converted_and_only_to_units_of_time():
    assert later(MINUTES, ["150 min", "2 h", "120"]).numbers[:, 0].tolist() == [150, 120, 120]
    assert [it.code for it in later(MINUTES, ["2 h", "5 kg"]).findings] == ["mixed-units"]
    assert [it.code for it in later(MINUTES, [9000.0]).findings] == ["mixed-units"]
    assert np.isnan(later(["5 m", "6 m", "7 m"], ["2 h"]).numbers[0, 0])
    assert np.isnan(later(MINUTES, ["2 h"], stored_by_0_2=True).numbers[0, 0])
    assert [it.code for it in later(UNDER_AN_HOUR, [9.5]).findings] == ["mixed-units"]
    assert [it.code for it in later([5, 9], [dt.timedelta(minutes=7)]).findings] == ["mixed-units"]


@pytest.mark.parametrize("trained", [UNDER_AN_HOUR, ["30:05:06", "1:00:00"]])
def test_unreadable_durations_are_not_called_dates(trained):
    with pytest.raises(InputError, match="held durations"):
        later(trained, ["soon"] * 10)


def test_a_target_of_durations_says_its_unit_and_whole_days_stay_days():
    clock = [f"{hour}:10:00" for hour in range(20, 60)]
    (note,) = found({"x": LONG[:40], "y": clock}, "converted-values")
    assert "seconds" in note.message
    table = typed({"y": [f"{days} days" for days in range(2, 60)]}, target="y")
    assert table.target().values(table.frame)[0, 0] == 2


def moment(*parts):
    return dt.datetime(*parts, tzinfo=dt.UTC).timestamp()


def test_compact_dates_are_dates():
    cells = ["20190704T093000", "20190705T0930Z", "20190706T113000.5+0200", "20190707_093000"]
    cells += ["20190708", "2019-07-09"]
    expected = [moment(2019, 7, day, 9, 30) for day in range(4, 8)]
    expected[2] += 0.5
    assert numbers(cells) == [*expected, moment(2019, 7, 8), moment(2019, 7, 9)]
    assert later(["2019-07-04", "2019-07-05"], [20190708]).numbers[0, 0] == moment(2019, 7, 8)


@pytest.mark.parametrize("kind", [str, int, float])
@pytest.mark.parametrize("clock", ["", "000000"])
def test_digits_alone_are_dates_if_all_are(kind, clock):
    cells = [None] * 30 + [kind(f"{day}{clock}") for day in (20190704, 20191231, 20200229)]
    assert numbers(cells)[30:] == [moment(2019, 7, 4), moment(2019, 12, 31), moment(2020, 2, 29)]
    assert numbers(cells, kinds={"x": "numeric"})[30] == float(f"20190704{clock}")


DAYS = [20190700 + day for day in range(1, 30)]


@pytest.mark.parametrize("kinds", [{}, {"x": "date"}])
@pytest.mark.parametrize("write", [str, int, float, lambda it: f"{it}.0"])
@pytest.mark.parametrize("filler", [None, 0, -1, 99991231, 99999999])
def test_compact_dates_may_have_blanks_and_fillers(filler, write, kinds):
    cells = [filler if filler is None else write(filler)] * 8 + list(map(write, DAYS))
    table = typed({"x": cells}, kinds=kinds)
    assert table.kinds == {"x": "date"} and not table.inputs.unfamiliar
    assert np.isnan(table.inputs.numbers[:8]).all()
    assert table.inputs.numbers[8, 0] == moment(2019, 7, 1)


def test_a_slip_among_many_compact_dates_is_refused_with_advice_that_works():
    with pytest.raises(InputError, match=r"'20190231' is not one.*--missing 20190231"):
        numbers([*DAYS, 20190231])
    assert numbers([*DAYS, 20190231], missing="20190231")[0] == moment(2019, 7, 1)


def test_numbers_and_keys_that_only_begin_as_dates_are_no_dates():
    days = [20190704, 20191231, 20200229]
    table = typed(
        {"sum": [20190704, 20191231, 20190229], "order_id": days, "y": days}
        | {"ref": [f"{day}-0001" for day in days]},
        target="y",
    )
    assert table.kinds == {"sum": "numeric", "order_id": "id", "y": "numeric", "ref": "category"}


def test_a_model_of_0_2_reads_neither():
    assert later([1.5, 2.5], ["28:05:06"], stored_by_0_2=True).unfamiliar == {"x": 1}
    dates = ["2019-07-04", "2019-07-05"]
    assert later(dates, ["20190704T093000"], stored_by_0_2=True).unfamiliar == {"x": 1}
