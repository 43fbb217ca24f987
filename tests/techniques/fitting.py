"""Tiny fits on shared tables, so that tests share compiled programs."""

from made_tables import table

from fitwright import NetClassifier, NetRegressor

TINY = {"preset": "textbook", "model.layers": [6, 6], "train.epochs": 4}
TABLES = {task: table(120, task) for task in ("binary", "multiclass", "regression")}
FRESH = table(30, seed=1).drop("y")


def fitted(task, recipe=None, frame=None, *, weights=None, base=TINY, **parts):
    frame = TABLES[task] if frame is None else frame
    estimator = NetRegressor if task == "regression" else NetClassifier
    return estimator(base | (recipe or {}), **parts).fit(frame.drop("y"), frame["y"], weights)


def answers(model, data=FRESH):
    predictor = getattr(model, "predictor_", model)
    return predictor.predict_proba(data) if predictor.target.classes else predictor.predict(data)
