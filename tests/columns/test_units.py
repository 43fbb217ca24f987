"""Percentages, currencies, units and limits among numbers."""

import numpy as np
import polars as pl
import pytest
from made_columns import advice, found, later, numbers, prepared
from made_files import typed

from fitwright.columns.inputs import TableInputs
from fitwright.errors import InputError
from fitwright.modalities.forecast.prepare import prepare_forecast
from fitwright.modalities.table.prepare import labelled
from fitwright.recipe.data import DataOptions
from fitwright.recipe.validation import ValidationOptions

RANDOM = np.random.default_rng(0)
AMOUNTS, NOISE = RANDOM.uniform(1, 99, 60).round(1), RANDOM.normal(size=(2, 60))
PERCENTAGES = [f"{it}%" for it in AMOUNTS]


def in_turn(*forms):
    return [forms[at % len(forms)].format(it) for at, it in enumerate(AMOUNTS)]


def beside_noise(cells):
    return {"-x": cells, "other": NOISE[0], "y": NOISE[1]}


def test_a_percentage_is_the_very_fraction_that_a_workbook_holds():
    assert numbers(["12.3%", "(5%)", "-0.7 %", "1e-05%", "150％"])[:3] == [0.123, -0.05, -0.007]
    assert numbers(["12,3 %", "7 %"]) == [0.123, 0.07]
    fractions = [float(f"{it}e-2") for it in AMOUNTS]
    for inputs in (later(PERCENTAGES, fractions), later(fractions, PERCENTAGES)):
        assert inputs.numbers[:, 0].tolist() == fractions
        assert not inputs.findings


def test_a_missing_code_is_matched_as_written():
    assert np.isnan(numbers(["5%", "-999%", "7%"], missing="-999")).tolist() == [False, True, False]


def test_a_model_of_0_2_keeps_its_own_reading():
    inputs = later(PERCENTAGES, ["12%", "<1"], stored_by_0_2=True)
    np.testing.assert_array_equal(inputs.numbers[:, 0], [12, np.nan])


def test_a_target_in_percent_is_a_fraction_and_says_so():
    made = prepared({"x": NOISE[0], "y": PERCENTAGES})
    np.testing.assert_allclose(made.train.y[:, 0], AMOUNTS / 100)
    assert "0.12 means 12%" in made.findings[0].message
    target = typed({"y": ["5%", "20%"]}, target="y").target()
    assert target.values(pl.DataFrame({"y": [0.2, 0.05]})).tolist() == [1, 0]


@pytest.mark.parametrize(
    "forms",
    [
        ("{}%", "{}"),
        ("${}", "¥{}"),
        ("{} €", "{} GBP"),
        ("${}", "C${}"),
        ("CAD {}", "JPY {}"),
        ("{} kg", "{} lb"),
        ("{}kg",) * 59 + ("{}g",),
        ("${}K", "${}M"),
        ("{} Mb", "{} MB"),
        ("{} mW", "{} MW"),
        ("US${}", "HK${}"),
        ("{} m", "{} ms"),
        ("{}K", "{}"),
        ("{} kg",) + ("{}e3",) * 9,
        ("{} kg", "{}e3"),
        ("{} widgets", "{} crates"),
    ],
    ids=lambda forms: forms[-1],
)
def test_mixed_units_are_a_warning_whose_advice_works(forms):
    columns = beside_noise(in_turn(*forms))
    (finding,) = found(columns, "mixed-units")
    assert (finding.severity, finding.columns) == ("warning", ("-x",))
    (options,) = advice(finding)
    assert not found(columns, "mixed-units", **options)
    assert prepared(columns).train.schema.columns[0].reason in ("", "mixed units")


@pytest.mark.parametrize(
    "forms",
    [
        ("HK${}", "HKD {}"),
        ("{} GB", "{}gb"),
        ("${}", "{}", "USD {}", "{} US$"),
        ("{} kg", "{}KG", "{} kgs"),
        ("{} kg", "{}"),
        ("{}%",),
    ],
    ids=lambda forms: forms[-1],
)
def test_one_unit_in_several_spellings_is_no_mixture(forms):
    made = prepared(beside_noise([*in_turn(*forms)[1:], "0"]))
    assert not made.findings
    assert made.train.schema.columns[0].kind == "numeric"
    assert not np.isnan(made.train.inputs.numbers).any()


@pytest.mark.parametrize(
    "cells",
    [["500 GB", "1 TB", "2 TB"] * 20, [f"{row}{seat}" for row in range(15) for seat in "ABCD"]],
    ids=["sizes", "seats"],
)
def test_categories_and_codes_are_no_mixture(cells):
    assert not found(beside_noise(cells), "mixed-units")


@pytest.mark.parametrize(
    "units", [("€{}K", "€{}M"), ("{}k", "{}M"), ("HK${}K", "HK${}M"), ("{} mg/dL", "{} mmol/L")]
)
def test_amounts_in_mixed_units_are_left_out_as_that_even_if_some_repeat(units):
    cells = [units[at % 2].format(at) for at in range(300)] + [units[0].format(500)] * 20
    assert typed({"x": cells}).schema.columns[0].reason == "mixed units"


ONE_IN_POUNDS = [*in_turn("{} kg")[:6], "150 lb", *in_turn("{} kg")[7:]]


def test_the_cells_in_another_unit_are_counted_and_found():
    (finding,) = found(beside_noise(ONE_IN_POUNDS), "mixed-units")
    assert "1 cell, first '150 lb' in data row 7" in finding.message


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_a_column_is_not_emptied_by_calling_it_numeric(dtype):
    cells, forced = pl.Series(ONE_IN_POUNDS, dtype=dtype), {"x": "numeric"}
    with pytest.raises(InputError, match=r"'150 lb' in data row 7.*--missing '150 lb'"):
        numbers(cells, kinds=forced)
    assert np.isnan(numbers(cells, kinds=forced, missing="150 lb")).sum() == 1
    with pytest.raises(InputError, match="none of its cells is a number"):
        numbers(pl.Series(["low", "high"], dtype=dtype), kinds=forced)
    assert numbers(pl.Series(["1,5", "2"] * 200, dtype=dtype), kinds=forced)[:2] == [1.5, 2]


@pytest.mark.parametrize(
    ("trained", "new", "doubted"),
    [
        (PERCENTAGES, AMOUNTS, True),
        (AMOUNTS, PERCENTAGES, True),
        (in_turn("${}"), in_turn("€{}"), True),
        (PERCENTAGES, AMOUNTS / 100, False),
        (PERCENTAGES, PERCENTAGES, False),
        (AMOUNTS, AMOUNTS * 100, False),
    ],
)
def test_a_target_on_another_scale_than_in_training_is_a_warning(trained, new, doubted):
    train = prepared({"x": NOISE[0], "y": trained}).train
    frame = pl.DataFrame({"x": NOISE[0], "y": new})
    findings = labelled(frame, train.schema, train.target, DataOptions(target="y")).findings
    assert [(it.code, it.columns) for it in findings] == [("mixed-units", ("y",))] * doubted


def test_a_target_of_mixed_currencies_is_not_told_to_be_dropped():
    (finding,) = found({"x": NOISE[0], "y": in_turn("${}", "€{}")}, "mixed-units")
    assert finding.columns == ("y",) and not advice(finding)


@pytest.mark.parametrize(
    ("trained", "new", "doubted"),
    [
        (PERCENTAGES, ["1%", "0.01"], True),
        (PERCENTAGES, ["12", "45"], True),
        (PERCENTAGES, [12.0, 45.0], True),
        (AMOUNTS, ["12%", "45%"], True),
        (AMOUNTS, ["$12", "€45"], True),
        (in_turn("${}"), ["€12"], True),
        (in_turn("{} kg"), ["12 lb"], True),
        (PERCENTAGES, ["0.01%", "0"], False),
        (AMOUNTS / 100, ["0.01%"], False),
        (1 + AMOUNTS / 100, ["130%"], False),
        (in_turn("${}"), ["12", "USD 5"], False),
        (in_turn("{} kg"), ["12 KG", "5"], False),
        (AMOUNTS, ["$12"], False),
    ],
)
def test_new_rows_in_other_units_are_a_warning(trained, new, doubted):
    inputs = later(trained, new)
    findings = TableInputs.joined([inputs, inputs.take(slice(None))]).findings
    assert [(it.code, it.severity) for it in findings] == [("mixed-units", "warning")] * doubted


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        *[("<1", 0.5), ("< 0.05", 0.045), (">100", 100.5), ("≤5", 5), (">=7", 7), ("90+", 90)],
        *[("<-2", -2.5), ("<2e-16", 1.5e-16), ("<1%", 0.005), (">$1,000", 1000.5)],
    ],
)
def test_a_limit_is_the_number_next_to_it(limit, value):
    cells = [limit, *in_turn("{}")[1:]]
    assert numbers(cells)[0] == pytest.approx(value, rel=1e-12, abs=0)
    (note,) = found(beside_noise(cells), "converted-values")
    assert (note.severity, note.columns) == ("note", ("-x",))
    inputs = later(AMOUNTS, [limit, "2.5"])
    assert inputs.numbers[0, 0] == pytest.approx(value, rel=1e-12, abs=0)
    assert inputs.findings[0].code == "converted-values"


def test_limits_take_a_unit_and_a_decimal_comma():
    assert numbers(["<0,5 mg", "1,5 mg", "2,25 mg"]) == [0.45, 1.5, 2.25]


@pytest.mark.parametrize(
    "cells",
    [["<=50K", ">50K"], ["<5", "5-10", ">10"], ["<5", "5", ">5"], ["0", "1", "2", "3+"]],
    ids=str,
)
def test_bins_are_categories(cells):
    assert typed({"x": cells}).schema.categories[0].levels == tuple(sorted(cells))


def test_a_target_with_limits_is_an_amount_unless_its_values_are_few():
    many = prepared({"x": NOISE[0], "y": ["<1", *map(str, range(1, 60))]})
    assert many.train.y[:2, 0].tolist() == [0.5, 1]
    few = {"x": NOISE[0], "y": ["0", "1", "2", ">2"] * 15}
    assert prepared(few).train.target.classes == ("0", "1", "2", ">2")
    assert prepared(few, task="regression").train.y[3, 0] == 2.5


def test_a_forecasts_target_may_hold_limits():
    frame = pl.DataFrame({"step": range(60), "y": ["<1", "1", "2", "3"] * 15})
    data = DataOptions(target="y", time_column="step", horizon=2)
    made = prepare_forecast(frame, data, ValidationOptions(), seal=False, test_frame=None)
    assert set(made.train.y[:, 0]) == {0.5, 1, 2, 3}
    assert [it.columns for it in made.findings if it.code == "converted-values"] == [("y",)]


def test_a_word_beside_limits_is_still_a_slip():
    with pytest.raises(InputError, match="'ND'"):
        numbers(["<1", "ND", *in_turn("{}")])
