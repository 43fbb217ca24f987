import numpy as np
import polars as pl
from made_tables import days
from made_work import context_on

from fitwright.learners.learner import learner_named


def misses(frame, new, truth, **keys):
    context = context_on(frame, keys)
    member = learner_named("linear").fit(context.runner, context.default).member
    return np.abs(member.scores(context.problem.dataset.schema.inputs(new))[:, 0] - truth)


def test_an_exact_line_is_followed_however_skewed_its_columns():
    x = np.random.default_rng(1).lognormal(0, 2.5, (1300, 4))
    frame, y = pl.DataFrame(x), x @ [1, -2, 3, 0.5]
    found = misses(frame[:300].with_columns(y=y[:300]), frame[300:], y[300:])
    assert found.max() < 1e-3


def test_one_wild_cell_spoils_neither_the_fit_nor_its_own_prediction():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 3))
    truth = x @ [1, 2, 3]
    x[0, 2] = x[-1, 2] = 1e6
    frame = pl.DataFrame(x).with_columns(y=truth + rng.normal(0, 0.1, 500))
    found = misses(frame[:400], frame[400:], truth[400:])
    assert found[:-1].mean() < 0.2
    assert found[-1] < 100


def test_a_trend_goes_on_with_its_year_and_its_weekend():
    day, steps = days(1500), np.arange(1500)
    truth = 0.1 * steps + 20 * np.sin(steps / 365.2425 * 2 * np.pi + 1)
    truth += 10 * (day.dt.weekday() > 5).to_numpy()
    frame = pl.DataFrame({"day": day, "y": truth + np.random.default_rng(0).normal(size=1500)})
    assert misses(frame[:1000], frame[1000:], truth[1000:], **{"data.time_column": "day"}).max() < 1
