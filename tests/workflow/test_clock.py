"""What a time limit does. How closely it holds is for the benchmark `search time-limit`."""

from math import inf

import numpy as np
import pytest
from made_tables import days, table
from short_runs import NEW_ROWS, ROWS, short

import fitwright
from fitwright.learners.budget import seconds_of
from fitwright.modalities.opening import Opened
from fitwright.recipe.keys import build
from fitwright.workflow.setup import Custom, set_up


def test_limits_are_read_in_their_units():
    written = [None, 90, 0.5, "90s", "5m", "1.5 min", "2H"]
    assert list(map(seconds_of, written)) == [inf, 90, 0.5, 90, 300, 90, 7200]
    for bad in ("", "soon", "-5s", "5d", "0", "inf"):
        with pytest.raises(fitwright.InputError, match="like 90s"):
            seconds_of(bad)


@pytest.mark.parametrize("final", ["bag", "refit", "both", "refit-to-loss"])
def test_a_limit_that_is_over_at_once_still_leaves_a_tested_model(final, tmp_path):
    recipe = short(train__epochs=100_000, final=final)
    run = fitwright.run(ROWS, "y", recipe=recipe, time=0.001, out=tmp_path, progress=False)
    skipped = [step["name"] for step in run.summary["steps"] if step["verdict"] == "skipped"]
    assert skipped == ["first-epochs", "overfit", "regularize", "search"]
    assert run.summary["test"]["rows"] == 24
    assert np.isfinite(run.predict_proba(NEW_ROWS)).all()


def prepared(frame, seconds, test_frame=None, **keys):
    recipe = build({"data.target": "y", "model.layers": [512, 512]} | keys)
    return set_up(Opened(frame, test_frame), recipe, Custom(), seal=True, seconds=seconds)


def test_a_table_too_large_for_the_limit_is_sampled_and_the_user_is_told():
    frame = table(20_000).with_columns(days(20_000))
    keys = {"data.time_column": "day"}
    (whole, roomy), (sample, tight) = (prepared(frame, it, **keys) for it in (600, 5))
    assert (len(whole.dataset), len(sample.dataset)) == (16_000, 5_000)
    assert [it.code for it in tight.findings if it not in roomy.findings] == ["time-limit"]
    assert sample.dataset.y.mean() == pytest.approx(whole.dataset.y.mean(), abs=1e-3)
    assert np.ptp(sample.dataset.times) > 0.99 * np.ptp(whole.dataset.times)
    assert set(tight.test.open().rows) < set(roomy.test.open().rows)
    assert len(tight.test.open()) == len(tight.test) == 1_250
    assert len(prepared(frame, 5, frame.head(3_000))[1].test.open()) == 3_000
