import numpy as np
import polars as pl
import pytest
from made_tables import dataset, table

from fitwright.checks.extremes import check_extremes, check_scored_extremes
from fitwright.modalities.table.prepare import labelled
from fitwright.recipe.data import DataOptions

pytestmark = pytest.mark.filterwarnings("error")
FRAME, DATA = table(300, "regression"), DataOptions(target="y")
TRAIN = dataset(FRAME)


def with_targets(frame, rows, values):
    return frame.with_columns(frame["y"].clone().scatter(rows, values))


def new_rows(frame):
    return labelled(frame, TRAIN.schema, TRAIN.target, DATA)


@pytest.mark.parametrize(("rows", "coded"), [(200, 1), (200, 60), (8, 1)])
def test_a_missing_code_among_scored_rows_is_named_and_blanking_it_helps(rows, coded):
    frame, predicted = FRAME[:rows], TRAIN.y[:rows] / 2
    spoilt = new_rows(with_targets(frame, range(coded), -9999.0))
    (finding,) = check_scored_extremes(spoilt, DATA, predicted)
    assert "-9999 in data row 1" in finding.message and "--" not in finding.fix
    blanked = new_rows(with_targets(frame, range(coded), None))
    assert not check_scored_extremes(blanked, DATA, predicted[coded:])


def test_a_few_test_rows_are_judged_beside_the_training_rows():
    assert check_extremes(new_rows(with_targets(FRAME[:6], 2, 4321.0)), DATA, TRAIN)
    assert not check_extremes(new_rows(FRAME[:6]), DATA, TRAIN)


@pytest.mark.parametrize("rows", [10, 28])
def test_many_targets_in_another_unit_are_named(rows):
    slipped = with_targets(FRAME, range(rows), (FRAME["y"][:rows] + 50) * 1000)
    (finding,) = check_extremes(dataset(slipped), DATA)
    assert f"and {rows - 3} more" in finding.message and "unit" in finding.fix


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.lognormal(10, 0.9, 300),
        lambda rng: rng.gamma(0.5, 3000, 300) * (rng.random(300) < 0.09),
        lambda rng: rng.gamma(0.5, 3000, 300) * (rng.random(300) < 0.6),
    ],
)
def test_incomes_and_claims_are_seldom_extreme(draw):
    frames = (FRAME.with_columns(y=draw(np.random.default_rng(seed))) for seed in range(50))
    assert sum(len(check_extremes(dataset(frame), DATA)) for frame in frames) <= 2


def test_a_value_that_an_input_also_holds_is_not_advised_as_missing():
    frame = with_targets(FRAME, 5, 250_000.0)
    assert "--missing 250000" in check_extremes(dataset(frame), DATA)[0].fix
    frame = frame.with_columns(limit=pl.Series([250_000, 100_000, 50_000] * 100))
    (finding,) = check_extremes(dataset(frame), DATA)
    assert "--missing" not in finding.fix and "'limit'" in finding.fix
