import numpy as np
import polars as pl
import pytest
from made_tables import days, subjects, table

import fitwright
from fitwright.workflow import cross_validation

ROWS = 36
LINEAR = {"preset": "textbook", "model.layers": [], "train.lr": 0.1, "train.epochs": 15}
LINEAR |= {"model.output_init": "zero"}
FRAME = table(ROWS).drop("colour")


def cv(frame, recipe, **options):
    return fitwright.cv(frame, "y", recipe=LINEAR | recipe, progress=False, workers=1, **options)


@pytest.fixture
def inner(monkeypatch):
    """The problem that each outer fold's model is chosen and trained on."""
    seen, real = [], cross_validation.fit_model

    def watched(runner, *others):
        seen.append(runner.problem)
        return real(runner, *others)

    monkeypatch.setattr(cross_validation, "fit_model", watched)
    return seen


@pytest.mark.parametrize(
    ("recipe", "sizes"),
    [
        ({"validation.scheme": "holdout", "validation.share": 1 / 3}, [12]),
        ({"validation.scheme": "resample", "validation.share": 1 / 3}, [12] * 5),
        ({"validation.scheme": "kfold", "validation.folds": 3}, [12] * 3),
        ({"validation.scheme": "stratified", "validation.folds": 3}, [12] * 3),
        ({"validation.folds": 3, "validation.repeats": 2}, [12] * 6),
        ({"validation.scheme": "leave_one_out"}, [1] * ROWS),
        ({"data.fold_column": "part"}, [12, 24]),
        ({"validation.scheme": "group", "validation.folds": 3, "data.group": "part"}, [12, 12, 12]),
        ({"validation.scheme": "time", "validation.folds": 2, "data.time_column": "day"}, [12] * 2),
    ],
)
def test_every_scheme_pools_rows_that_its_models_never_saw(recipe, sizes, inner):
    frame = FRAME
    if "data.fold_column" in recipe or "data.group" in recipe:
        parts = np.arange(ROWS) // 3 if "data.group" in recipe else np.arange(ROWS) >= 12
        frame = frame.with_columns(part=parts)
    if "data.time_column" in recipe:
        frame = frame.with_columns(day=days(ROWS))
    result = cv(frame, recipe, metric="accuracy", threshold=0.5)
    assert [fold["rows"] for fold in result["folds"]] == sizes
    right = sum(fold["rows"] * fold["score"] for fold in result["folds"])
    assert result["score"] == pytest.approx(right / sum(sizes))
    if "data.time_column" in recipe:  # 24 days are too few.
        assert result["low"] is result["high"] is None
    else:
        assert result["low"] < result["score"] < result["high"]
    learnt_from = [12, 24] if "data.time_column" in recipe else [ROWS - size for size in sizes]
    assert [len(problem.dataset) for problem in inner] == learnt_from


def test_groups_hold_in_inner_folds_too(inner):
    recipe = {"validation.folds": 2, "validation.inner_folds": 2}
    cv(subjects(count=40, copies=4, noise=0.3), recipe, group="subject")
    assert len(inner) == 2
    for problem in inner:
        groups = problem.dataset.groups
        assert np.unique(groups, return_counts=True)[1].tolist() == [4] * 20
        assert len(problem.folds) == 2
        assert not any(set(groups[it.train]) & set(groups[it.valid]) for it in problem.folds)


def test_time_runs_forward_in_inner_folds_too(inner):
    frame = FRAME.with_columns(day=days(ROWS).shuffle(0))
    cv(frame, {"validation.folds": 2}, time_column="day")
    for problem, last_day in zip(inner, [11, 23], strict=True):
        times = problem.dataset.times
        assert len(np.unique(times)) == last_day + 1
        assert all(times[it.train].max() < times[it.valid].min() for it in problem.folds)
    assert inner[0].dataset.times.max() < inner[1].dataset.times.max()


def test_an_outer_folds_labels_choose_nothing(monkeypatch):
    models, real = [], cross_validation.fit_model
    monkeypatch.setattr(
        cross_validation, "fit_model", lambda *given: models.append(real(*given)) or models[-1]
    )
    frame = FRAME.with_columns(part=np.arange(ROWS) >= 12)
    flipped = frame.with_columns(y=pl.concat([frame["y"][:12].shuffle(0), frame["y"][12:]]))
    assert not flipped.equals(frame)
    search = {"data.fold_column": "part", "search.space": {"regularize.weight_decay": [0, 1]}}
    for rows in (frame, flipped):
        result = cv(rows, search, metric="f1", method="grid", positive="yes")
        assert "roc_auc" not in result["metrics"]  # Decisions were pooled, by tuned thresholds.
    first, second = models[0].predictor, models[2].predictor
    assert first.threshold == second.threshold
    np.testing.assert_array_equal(first.predict_proba(frame), second.predict_proba(frame))
