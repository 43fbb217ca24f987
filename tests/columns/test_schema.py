import datetime as dt
import io
import shlex
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from made_files import assert_same_inputs, saved, typed

from fitwright.columns.cells import parse_cells, parse_times
from fitwright.errors import InputError
from fitwright.io.frames import as_frame
from fitwright.phrases import kind_option
from fitwright.recipe.text import read_assignments

NAN = float("nan")
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=100)


def numbers(cells, **options):
    return typed({"x": cells}, **options).inputs.numbers[:, 0]


def later(trained, cells):
    return typed({"x": trained}).schema.inputs(pl.DataFrame({"x": cells}))


def seconds(*moment):
    return dt.datetime(*moment, tzinfo=dt.UTC).timestamp()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "?", " 2 ", "#DIV/0!", None], [1, NAN, NAN, 2, NAN, NAN]),
        (["1e39", "inf", "1e-12", "1700000000.25"], [1e39, NAN, 1e-12, 1700000000.25]),
        (["1,234", "567"], [1234, 567]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1'234.5", "12,34,567.5", "−3", "4-", "(5)", "６"], [1234.5, 1234567.5, -3, -4, -5, 6]),
        (["-$5", "$-6", "7 EUR", "8.5 %"], [-5, -6, 7, 0.085]),
        (["1.5 kg", "2 kg", "30 kg"], [1.5, 2, 30]),
        (["02/03/2020", "25/03/2020"], [seconds(2020, 3, 2), seconds(2020, 3, 25)]),
        (["02/03/2020 1:05 PM", "3/25/20"], [seconds(2020, 2, 3, 13, 5), seconds(2020, 3, 25)]),
        (["2020-03", "Apr 2020", "n/a"], [seconds(2020, 3, 1), seconds(2020, 4, 1), NAN]),
        (["2020-03-02 10:00:00.5", "2020-03-02"], [seconds(2020, 3, 2, 10) + 0.5, 1583107200]),
        (["18:30", "0:00:10"], [66600, 10]),
    ],
)
def test_cells_are_read_as_meant(cells, expected):
    np.testing.assert_array_equal(numbers(cells), expected)


@pytest.mark.parametrize(
    ("cells", "option", "settings", "first"),
    [
        (["02/03/2020", "04/05/2020"], "data.day_first", {"day_first": True}, seconds(2020, 3, 2)),
        (["1,234", "2,345"], "data.decimal", {"decimal": "comma"}, 1.234),
        (["1.234", "567"], "data.decimal", {"decimal": "comma"}, 1234),
        (["1.5", "2.5", "about 3"], "--missing", {"missing": "about 3"}, 1.5),
        (["1.5", "2.5", "3,5"], "data.kinds", {"kinds": {"x": "numeric"}}, 1.5),
        (["25/03/2020", "03/26/2020"], "--missing", {"missing": "03/26/2020"}, 1585094400),
    ],
)
def test_an_ambiguous_column_is_named_with_the_option_that_settles_it(
    cells, option, settings, first
):
    with pytest.raises(InputError, match=f"'x'.*{option}"):
        numbers(cells)
    assert numbers(cells, **settings)[0] == first
    assert not typed({"x": cells}, drop="x").schema.numbers


def test_one_column_settles_the_spelling_of_another():
    table = typed(
        {
            "a": ["02/03/2020", "04/05/2020"],
            "b": ["25/03/2020", "04/05/2020"],
            "c": ["1.234", "2.345"],
            "d": ["0,5", "1,25"],
        }
    )
    assert table.inputs.numbers[0].tolist() == [
        seconds(2020, 3, 2),
        seconds(2020, 3, 25),
        1234,
        0.5,
    ]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["007", "07", "7", "7"], ("007", "07", "7")),
        (["NA", "EU", "None", None], ("", "EU", "NA", "None")),
        ([None] * 1100 + ["word"], ("", "word")),
        (["1", "2", "x", "2.0"], ("1", "2", "x")),
        (["b ", " b", "é", "e\u0301"], ("b", "é")),
        (["1-5", "6-10", "11-20"], ("1-5", "11-20", "6-10")),
        (["1.0.2", "1.1.0"], ("1.0.2", "1.1.0")),
    ],
)
def test_words_and_codes_are_categories(cells, levels):
    assert typed({"x": cells}).schema.categories[0].levels == levels
    assert typed({"x": cells[::-1]}).schema.categories[0].levels == levels


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("customer", np.arange(100) + 500, "id"),
        ("customer", np.sort(RANDOM.choice(125, 100, replace=False)), "id"),
        ("OrderID", RANDOM.choice(10**6, 100, replace=False), "id"),
        ("ref", [f"a{number}" for number in range(100)], "id"),
        ("note", [f"called on day {number}" for number in range(100)], "text"),
        ("income", RANDOM.choice(10**6, 100, replace=False), "numeric"),
        ("paid", RANDOM.choice(10**6, 100, replace=False), "numeric"),
        ("year", np.arange(1900, 2000), "numeric"),
        ("id", np.arange(100.0), "numeric"),
        ("1", np.arange(100), "numeric"),
        ("shop_id", np.arange(100) % 7, "numeric"),
        ("tiny", NOISE * 1e-12, "numeric"),
        ("same", ["3"] * 100, "constant"),
        ("gone", ["NA"] * 100, "empty"),
        ("lists", [[1]] * 100, "text"),
    ],
)
def test_kinds(name, cells, kind):
    column = typed({name: cells, "other": NOISE}).schema.columns[0]
    assert (column.kind, column.used) == (kind, kind == "numeric")


@pytest.mark.parametrize("write", [int, str])
@pytest.mark.parametrize("first", [2**53, -(10**18), 10**19])
def test_whole_numbers_that_a_float_cannot_tell_apart_are_codes(first, write):
    codes = [write(first + step) for step in range(5)]
    table = typed({"x": codes * 20})
    assert table.kinds == {"x": "category"}
    assert len(set(later(codes * 20, list(map(str, codes))).codes[:, 0]) - {0}) == 5


def test_timestamps_in_nanoseconds_stay_numbers():
    moments = 17 * 10**17 + 10**9 * np.arange(300) ** 2
    assert typed({"x": [*moments, moments[0] + 1]}).kinds == {"x": "numeric"}


def test_roles_leave_columns_out_but_time_is_an_input():
    table = typed(
        dict.fromkeys("abcdef", NOISE),
        **{"target": "a", "drop": 2, "weight": "c", "group": "d", "fold_column": "e"},
        time_column="f",
    )
    reasons = [column.reason for column in table.schema.columns]
    assert reasons == ["target", "dropped", "weight", "group", "fold", ""]
    with pytest.raises(InputError, match="Did you mean 'churned'"):
        typed({"churned": NOISE}, target="churnd")
    with pytest.raises(InputError, match="is the target"):
        typed({"y": NOISE}, target="y", weight="y")


@pytest.mark.parametrize(
    ("rest", "value", "count", "flagged"),
    [
        (NOISE, -200, 10, True),
        (NOISE, 999, 10, True),
        (np.arange(1500), -200, 100, True),
        (NOISE, 999, 1, False),
        (np.arange(98), 99, 10, False),
        (NOISE, 500, 10, False),
        (np.arange(30), -1, 10, False),
    ],
)
def test_a_missing_code_is_frequent_and_far(rest, value, count, flagged):
    cells = np.r_[rest, [value] * count].astype(float)
    table = typed({"x": cells})
    assert table.schema.numbers[0].missing_code == (value if flagged else None)
    assert table.inputs.numbers[-1, 0] == value
    assert typed({"x": cells}, not_missing=value).schema.numbers[0].missing_code is None
    assert np.isnan(numbers(cells, missing=value)).sum() == count


def test_columns_are_matched_by_name():
    table = typed({"a": [1.0, 2.0], "b": ["x", "y"], "c": [3.0, 4.0]})
    shuffled = table.frame.select("c", pl.lit(0).alias("new"), pl.col("b").alias("B"), "a")
    assert_same_inputs(table.schema.inputs(shuffled), table.inputs)
    assert table.inputs.take(np.array([1])).numbers.tolist() == [[2, 4]]
    with pytest.raises(InputError, match="no column 'b'"):
        table.schema.inputs(table.frame.drop("b"))


@pytest.mark.parametrize("copies", [1, 200])
def test_unfamiliar_cells_are_neutral_and_counted(copies):
    words = later(["a", "b"], ["b", "new", None] * copies)
    assert words.codes[:3, 0].tolist() == [2, 0, 0]
    assert words.unfamiliar == {"x": 2 * copies}
    assert later(["1", "2"], ["3", None, "oops"] * copies).unfamiliar == {"x": 2 * copies}
    assert later(["1", "2", None], ["3", None, "oops"] * copies).unfamiliar == {"x": copies}


@pytest.mark.parametrize(
    "cells", [["1", "2", None], [1, 2, None], [1.0, 2.0, NAN], ["1.0", "2", ""]]
)
@pytest.mark.parametrize("copies", [1, 200])
def test_saved_codes_are_matched_by_value(cells, copies):
    assert later(["1", "2", "x"], cells * copies).codes[:3, 0].tolist() == [1, 2, 0]


def test_a_code_that_lost_its_zeros_matches_only_if_that_is_certain():
    assert later(["007", "07", "008"], [7, 8]).codes[:, 0].tolist() == [0, 2]


def test_a_new_file_in_another_spelling_is_read_rightly_or_refused():
    assert later(["0.5", "1.5"], ["2,5", "1,234"]).numbers[:, 0].tolist() == [2.5, 1.234]
    assert later(["0,5", "1.000,5"], ["1.234"]).numbers[0, 0] == 1234
    assert later(["25/03/2020", "1/1/2020"], ["02/03/2020"]).numbers[0, 0] == seconds(2020, 3, 2)
    for trained, new in [
        (["0.5", "1.5"], ["1,234"]),
        (["0,5", "1,5"], ["1.234"]),
        (["2020-03-25", "2020-01-01"], ["02/03/2020"]),
    ]:
        with pytest.raises(InputError, match="'x'"):
            later(trained, new)


def test_a_spreadsheets_day_counts_are_dates_and_its_hard_spaces_are_spaces():
    found = later(["2020-03-25", "2020-01-01"], ["44193", "44193,75"]).numbers[:, 0]
    assert found.tolist() == [seconds(2020, 12, 28), seconds(2020, 12, 28, 18)]
    assert later(["New York", "Bern"] * 2, ["New\xa0York"]).codes.tolist() == [[2]]


def test_a_column_with_no_readable_cell_is_refused_but_slips_and_blanks_are_not():
    with pytest.raises(InputError, match=r"'x' held numbers.*'2020-03-25'"):
        later(["0.5", "1.5"], ["2020-03-25"] * 10)
    assert later(["0.5", "1.5"], ["soon"] * 10 + ["1"]).unfamiliar == {"x": 10}
    assert later(["0.5", "1.5"], ["NA"] * 10).unfamiliar == {"x": 10}


def test_a_batch_is_freed_at_once_and_not_by_the_collector():
    schema, batch = typed({"x": ["0,5", "1,5"]}).schema, pl.DataFrame({"x": ["1,250"]})
    schema.inputs(batch)
    watched = weakref.ref(batch)
    del batch
    assert watched() is None


def test_a_suggested_option_is_safe_to_paste():
    name = 'it\'s `id` $(x) "y"'
    flag, setting = shlex.split(option := kind_option(name, "category"))
    assert option.startswith("--set '")
    assert (flag, read_assignments([setting])) == ("--set", {"data.kinds": {name: "category"}})


def test_a_date_and_a_time_of_day_make_one_moment():
    table = typed({"day": ["25/03/2020", "26/03/2020"], "time": ["18.00.00", "10.05.00"]})
    moments = parse_times(table.frame, table.spellings, ["day", "time"])
    assert moments.tolist() == [seconds(2020, 3, 25, 18), seconds(2020, 3, 26, 10, 5)]
    with pytest.raises(InputError, match="time-column"):
        parse_times(table.frame, table.spellings, ["day", "day"])


def test_parsed_cells_have_nulls_for_missing():
    table = typed({"a": ["1", "inf"], "b": [" x", " "], "c": ["2020-03-25", "?"]})
    rows = parse_cells(table.frame, table.spellings).rows()
    assert rows == [(1.0, "x", dt.datetime(2020, 3, 25)), (None, None, None)]


@pytest.mark.parametrize("copies", [1, 100])
def test_a_file_and_its_frames_give_the_same_inputs(copies, tmp_path):
    rows = "1.5,1,TRUE,a,2020-03-25,1\n,2,FALSE,,,\n2.5,3,TRUE,b,2020-03-26,x\n"
    content = "x,n,flag,word,day,code\n" + rows * copies
    from_file = typed(saved(tmp_path, content))
    plain = pd.read_csv(io.StringIO(content), parse_dates=["day"])
    zoned = plain.assign(day=plain["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    frames = [plain, zoned, plain.convert_dtypes(), plain.astype(object), pa.table(plain)]
    frames += [plain.astype({"word": "category", "n": "category"}), pl.from_pandas(plain).lazy()]
    for frame in map(as_frame, frames):
        assert_same_inputs(from_file.schema.inputs(frame), from_file.inputs)
        assert_same_inputs(typed(frame).inputs, from_file.inputs)


def test_arrays_and_lists_have_numbered_columns():
    rows = [[1.5, "a"], [2, "b"]]
    for data in (rows, np.array(rows, dtype=object), np.array(rows)):
        table = typed(as_frame(data))
        assert table.kinds == {"1": "numeric", "2": "category"}
        assert table.inputs.numbers[:, 0].tolist() == [1.5, 2]
    assert as_frame(np.eye(2, 3, dtype=np.float32)).rows() == [(1, 0, 0), (0, 1, 0)]
    for data in ([[1, 2], [3]], np.zeros(3), "table"):
        with pytest.raises(InputError, match="2-D"):
            as_frame(data)


def test_pandas_frames_need_no_pyarrow():
    script = (
        "import sys; sys.modules['pyarrow'] = None\n"
        "import pandas; from fitwright.io.frames import as_frame\n"
        "frame = as_frame(pandas.DataFrame({'a': ['x', None] * 50, 'b': 1.5}))\n"
        "assert frame.rows() == [('x', 1.5), (None, 1.5)] * 50"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
