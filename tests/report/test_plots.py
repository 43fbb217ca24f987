import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fitwright.report.outcome_plots import confusion
from fitwright.report.plot import MOST_TICKS, Axis, Plot, Series
from fitwright.report.search_plots import explained, search


@given(st.lists(st.none() | st.floats(width=32)), st.booleans())
def test_an_axis_holds_every_value_and_its_ticks_say_where_they_are(values, log):
    axis = Axis.over("", values, log=log)
    assert all(axis.low <= it <= axis.high for it in values if it is not None and np.isfinite(it))
    assert 2 <= len(axis.ticks) <= MOST_TICKS + 1
    for value, text in axis.ticks:
        read = float(text.replace("−", "-").replace("k", "e3").replace("M", "e6"))
        assert abs(axis.share(read) - axis.share(value)) < 0.01


def test_a_path_runs_upward_and_skips_what_is_undefined():
    x, y = Axis.over("", [0, 4], pad=0), Axis.over("", [0.01, 100], log=True, pad=0)
    series = Series("line", [0, 1, 2, 4], [0.01, None, 1, 100])
    assert Plot("", x, y, [series]).path(series) == "M0 1000L500 500L1000 0"


def test_a_setting_with_a_sweet_spot_matters_and_an_idle_one_does_not():
    rng = np.random.default_rng(0)
    rate, idle = rng.random((2, 80))
    kind = rng.choice(["a", "b", "c"], 80).tolist()
    scores = (rate - 0.5) ** 2 + rng.normal(0, 0.02, 80)
    assert explained(rate.tolist(), scores) > 0.6
    assert max(explained(idle.tolist(), scores), explained(kind, scores)) < 0.1
    assert explained(kind, np.equal(kind, "b") + scores) > 0.5


def test_settings_are_judged_within_one_rung():
    first = [(k, 1, 1 + k % 2, "paused") for k in range(8)]
    results = [
        {"trial": k, "epochs": epochs, "score": score, "status": status, "params": {"odd": k % 2}}
        for k, epochs, score, status in [*first, (1, 9, 0.1, "complete"), (3, 9, 0.2, "complete")]
    ]
    summary = {"higher_is_better": False, "metric_label": "RMSE"}
    found = search({"results": results, "chosen": {"1": 1.0}}, summary)
    assert (found.compared, found.influence) == (8, [("odd", 1.0)])
    assert [it["trial"] for it in found.best[:2]] == [1, 3]


def test_mix_ups_go_from_the_true_class_to_the_predicted():
    found = confusion({"confusion": {"labels": ["a", "b"], "counts": [[9, 1], [3, 1]]}})
    assert found["mix_ups"] == [("b", "a", 3), ("a", "b", 1)]
    assert found["rows"][1][0] == [3, 0.75]
